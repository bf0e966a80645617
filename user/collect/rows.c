// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/rows.h"

#include "collect/source/source.h"
#include "host/proc.h"
#include "util/util.h"

struct row *rows_add_qp(struct snapshot *snapshot, const struct qp *qp)
{
	struct row *row = snapshot_add_owner(snapshot, &qp->owner->identity);

	row->kind = ROW_QP;
	row->qp = qp_identify(qp);
	row->rdma_status = STATUS_HAS_QPS;
	row->source = qp->sends.source ? qp->sends.source->name : NULL;
	row->qps = 1;
	row->live_qps = !qp->ended;
	return row;
}

static void set_no_traffic(struct row *row)
{
	row->sends = row->receives = quality_judge(true, 0);
	row->sq_psns.whole = true;
	row->rq_psns.whole = true;
	row->passive = PASSIVE_NO;
	row->progress.outstanding = 0;
	row->progress.stalled_seconds = 0;
}

static void set_no_qps(struct row *row, const struct registry *registry, const struct owner *owner,
		       const struct unlisted_queues *queues)
{
	if (queues->device && !row->qp.device[0])
		string_copy(row->qp.device, queues->device->info.name);
	if (queues->possible) {
		row->sends = row->receives = quality_judge(false, queues->possible);
	} else if (devices_are_incomplete(&registry->devices) && owner_is_process(owner) &&
		   proc_has_open(owner->thread, NULL)) {
		row->sends = row->receives = quality_judge(false, REASON(scan_incomplete));
	} else {
		set_no_traffic(row);
	}
	if (row_holds_qps(row) && row->sends.accuracy == ACCURACY_UNSEEN)
		row->kind = ROW_UNLISTED;
}

void rows_add_process(struct snapshot *snapshot, const struct registry *registry,
		      const struct owner *owner, const struct unlisted_queues *queues)
{
	struct row *row = snapshot_add_owner(snapshot, &owner->identity);

	if (owner->qps)
		row->rdma_status = STATUS_HAS_QPS;
	else if (proc_has_open(owner->thread, NULL))
		row->rdma_status = STATUS_NO_QPS;
	else
		row->rdma_status =
			proc_sees_device(owner->thread) ? STATUS_NOT_OPENED : STATUS_NO_DEVICE;
	set_no_qps(row, registry, owner, queues);
}

static bool is_worth_a_row(const struct registry *registry, const struct usage *usage)
{
	const struct control_figures *figures = &usage->figures;

	return devices_want(&registry->devices, usage->device) &&
	       (control_calls(figures) || figures->mrs || figures->polls);
}

void rows_add_usage(struct snapshot *snapshot, const struct registry *registry,
		    const struct owner *owner, const struct unlisted_queues *queues, bool aside)
{
	for (size_t i = 0; i < owner->usage_count; i++) {
		const struct usage *usage = &owner->usages[i];
		struct row *row;

		if (!is_worth_a_row(registry, usage))
			continue;
		row = snapshot_add_owner(snapshot, &owner->identity);
		row->kind = aside ? ROW_CALLS : ROW_OWNER;
		row->rdma_status = owner->qps || queues->are_known ? STATUS_HAS_QPS : STATUS_NO_QPS;
		row_set_control(row, &usage->figures);
		if (usage->device)
			string_copy(row->qp.device, usage->device->info.name);
		/* Calls are to a device, and not to a port. */
		if (usage->device && usage->device->info.ports == 1)
			row->qp.port = 1;
		if (aside)
			set_no_traffic(row);
		else
			set_no_qps(row, registry, owner, queues);
	}
}

void rows_add_ucx(struct snapshot *snapshot, const struct owner *owner,
		  const struct unlisted_queues *queues, struct ucx_figures *figures)
{
	struct row *row = snapshot_add_owner(snapshot, &owner->identity);

	row->kind = ROW_UCX;
	row->rdma_status = owner->qps || queues->are_known ? STATUS_HAS_QPS : NULL;
	row->ucx = figures;
	set_no_traffic(row);
}
