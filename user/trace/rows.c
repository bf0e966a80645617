// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "trace/rows.h"

#include <rdma/ib_user_ioctl_verbs.h>

#include "host/proc.h"
#include "model/names.h"
#include "qp/cells.h"
#include "source/source.h"
#include "util/util.h"

struct row *rows_add_qp(struct snapshot *snapshot, const struct qp *qp)
{
	struct row *row = snapshot_add_owner(snapshot, &qp->owner->identity);

	row->qp = qp->identity;
	string_copy(row->qp.device, qp->device ? qp->device->info.name : "");
	row->qp.type = name_of_qp_type(qp->type);
	row->qp.state = name_of_qp_state(qp->state);
	row->rdma_status = STATUS_HAS_QPS;
	row->source = qp->sends.source ? qp->sends.source->name : NULL;
	row->qps = 1;
	return row;
}

void rows_add_counts(struct row *row, const struct qp *qp)
{
	row->unread_sends = qp->sends.unread;
	row->unread_receives = qp->receives.unread;
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++) {
		struct cell fresh = cell_fresh(cell);

		if (cell->kind == CELL_ERROR) {
			row->errors += fresh.count;
			if (cell->total.bytes > row->last_error_ns) {
				row->last_error_ns = cell->total.bytes;
				row->last_error = name_of_status(cell->index);
			}
		} else if (cell->kind < OP_COUNT &&
			   row_quality(row, cell->kind)->accuracy != ACCURACY_UNSEEN) {
			row_count(row, cell->kind, cell->index, fresh.count, fresh.bytes);
		}
	}
}

#define WITHOUT_DEVX "UCX_IB_MLX5_DEVX=no makes UCX use queues that can"

void rows_add_devx(struct snapshot *snapshot, const struct owner *owner)
{
	struct row *row = snapshot_add_owner(snapshot, &owner->identity);

	string_copy(row->qp.device, owner->devx->info.name);
	row->rdma_status = STATUS_HAS_QPS;
	row->sends = (struct quality){
		ACCURACY_UNSEEN,
		"the process has made DEVX queues, which cannot be read; " WITHOUT_DEVX
	};
	row->receives = row->sends;
}

/* mlx5 lets a process make queues that the RDMA core never hears of. */
static bool may_use_devx(const struct registry *registry, const struct owner *owner)
{
	const struct device *device;

	LIST_FOREACH(device, &registry->devices.list, link)
		if (device->wanted && device->driver == RDMA_DRIVER_MLX5 &&
		    proc_has_open(owner->thread, device->chardev))
			return true;
	return false;
}

void rows_add_process(struct snapshot *snapshot, const struct registry *registry,
		      const struct owner *owner)
{
	struct row *row = snapshot_add_owner(snapshot, &owner->identity);

	if (owner->qps)
		row->rdma_status = STATUS_HAS_QPS;
	else if (proc_has_open(owner->thread, NULL))
		row->rdma_status = STATUS_NO_QPS;
	else
		row->rdma_status =
			proc_sees_device(owner->thread) ? STATUS_NOT_OPENED : STATUS_NO_DEVICE;
	if (!owner->qps && !registry->sees_devx && may_use_devx(registry, owner)) {
		row->sends = (struct quality){
			ACCURACY_UNSEEN,
			"an mlx5 device is open with no verbs QP, and DEVX queues cannot be read; " WITHOUT_DEVX
		};
		row->receives = row->sends;
		return;
	}
	row->sq_psns.whole = true;
	row->rq_psns.whole = true;
	row->passive = PASSIVE_NO;
}
