// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Failed completions. They are counted in a QP's cells, and logged at each report. */
#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <sys/param.h>

#include "collect/events/causes.h"
#include "collect/events/events.h"
#include "collect/registry/cells.h"
#include "model/names.h"
#include "util/util.h"

/* Flushes are held this long, for the rest of them and for the update that may explain them. */
#define GATHER_NS (500 * NS_PER_MS)
/* A driver flushes before the call that asks for it returns. */
#define DRAIN_NS NS_PER_SECOND

static bool is_port_down(struct registry *registry, const struct qp *qp)
{
	int64_t state = UNKNOWN;

	if (qp->device)
		state = devices_port(&registry->devices, qp->device, qp->identity.port, GATHER_NS)
				.state;
	return state != UNKNOWN && state != PORT_ACTIVE;
}

/* Whether the counts of the interval under way may lack a WR that the QP posted. */
static bool may_miss_posts(const struct registry *registry, const struct qp *qp)
{
	const struct coverage *sends = &qp->sends;

	return qp->created_ns == LONG_AGO || !sends->sees_all || !sends->since_ns ||
	       sends->since_ns > qp->ready_ns || sends->standing || sends->reasons ||
	       sends->unread_entries || sends->sampled ||
	       registry->maps->state->lost[LOSS_COUNTS_MAP];
}

static void find_posts(const struct qp *qp, struct completion_facts *facts)
{
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++) {
		if (cell->kind == CELL_MISSED && cell->total.count)
			facts->posts_known = false;
		else if (cell_is_sent(cell) && cell->total.count)
			facts->longest[cell->kind] =
				MAX(facts->longest[cell->kind], MAX(bucket_max(cell->index), 1));
	}
}

static struct completion_facts facts_of(struct event_log *event_log, struct qp *qp, uint32_t status,
					uint64_t time_ns)
{
	const struct qp_history *history = history_of(event_log, qp);
	struct completion_facts facts = {
		.status = status,
		.mtu = qp->mtu,
		.is_datagram = verbs_is_datagram(qp->type),
		.is_rxe = qp->device && qp->device->driver == RDMA_DRIVER_RXE,
		.port_down =
			status == IBV_WC_RETRY_EXC_ERR && is_port_down(event_log->registry, qp),
		.gid_lost =
			history->gid_lost_ns > qp->epoch.began_ns && history->gid_lost_ns < time_ns,
		.posts_known = !history->has_unseen_posts,
	};

	find_posts(qp, &facts);
	return facts;
}

static struct rdma_event *add(struct event_log *event_log, const struct qp *qp, uint64_t time_ns,
			      const char *name, const char *error, uint64_t count)
{
	struct event_meta meta = meta_of_qp(qp, time_ns);
	struct logged_event *item;

	meta.is_count = true;
	item = event_log_add(event_log, &meta, name, error);
	if (!item)
		return NULL;
	logged_event_set_qp(item, qp);
	item->event.count = count;
	return &item->event;
}

static struct rdma_event *add_failure(struct event_log *event_log, struct qp *qp, uint32_t index,
				      uint64_t count, uint64_t time_ns)
{
	uint32_t status = cell_status(index);
	struct completion_facts facts = facts_of(event_log, qp, status, time_ns);
	struct rdma_event *event =
		add(event_log, qp, time_ns, "completion_error", name_of_status(status), count);

	if (!event)
		return NULL;
	rdma_event_add(event, "status", DETAIL_NUMBER, status);
	rdma_event_add(event, "vendor_err", DETAIL_NUMBER, index >> ERROR_STATUS_BITS);
	hint_completion(event, &facts);
	return event;
}

/* One that only the QP's last read found is given the time at which the QP ended. */
static void add_cell_failure(struct event_log *event_log, struct qp *qp, const struct qp_cell *cell)
{
	bool at_end = cell->index == qp->errors.final;
	struct rdma_event *event = add_failure(event_log, qp, cell->index, cell_fresh(cell).count,
					       at_end ? qp->errors.final_ns : cell->total.bytes);

	if (event && at_end)
		rdma_event_add(event, "found_at_end", DETAIL_FLAG, true);
}

static void add_flushes(struct event_log *event_log, struct qp *qp,
			const struct qp_history *history)
{
	struct completion_facts facts =
		facts_of(event_log, qp, STATUS_FLUSHED, history->flushes_ns);
	struct failure cause = cells_latest_failure(qp, false);
	/* After their cause, and after all that has been printed while they waited. */
	uint64_t time_ns = MAX(MAX(history->flushes_ns, cause.time_ns), event_log->closed_ns);
	bool caused = cause.time_ns > qp->epoch.began_ns;
	struct rdma_event *event;

	/* Moving a QP to ERR is how a connection is closed. */
	if (history->drained_ns && history->drained_ns < history->flushes_ns + DRAIN_NS &&
	    !caused) {
		add(event_log, qp, MAX(time_ns, history->drained_ns), "flush", NULL,
		    history->flushes);
		return;
	}
	event = add(event_log, qp, time_ns, "completion_error", name_of_status(STATUS_FLUSHED),
		    history->flushes);
	if (!event)
		return;
	rdma_event_add(event, "status", DETAIL_NUMBER, STATUS_FLUSHED);
	if (caused || history->async_error_ns > qp->epoch.began_ns)
		rdma_event_hint(event, "these only follow from this QP's %s",
				caused ? name_of_status(cause.status) : history->async_error);
	else if (!hint_lost_gid(event, &facts))
		rdma_event_hint(
			event,
			"the QP had failed, with no other completion seen to say why; look for an async event here, or an error at the peer");
}

void describe_completions(struct event_log *event_log, struct qp *qp, uint64_t now_ns, bool last)
{
	struct qp_history *history = history_of(event_log, qp);

	if (qp->ready_ns || cells_have_posts(qp) || cells_latest_failure(qp, false).time_ns)
		history->has_unseen_posts |= may_miss_posts(event_log->registry, qp);
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++) {
		if (cell->kind != CELL_ERROR || !cell_fresh(cell).count)
			continue;
		if (cell_status(cell->index) != STATUS_FLUSHED) {
			add_cell_failure(event_log, qp, cell);
			continue;
		}
		if (!history->flushes)
			history->flushes_ns = cell->total.bytes;
		history->flushes += cell_fresh(cell).count;
	}
	qp->errors.final = 0;
	if (history->flushes && (last || qp->ended || history->flushes_ns + GATHER_NS <= now_ns)) {
		add_flushes(event_log, qp, history);
		history->flushes = 0;
	}
}
