// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Failed completions. They are counted in a QP's cells, and logged at each report. */
#include <infiniband/verbs.h>
#include <sys/param.h>

#include "collect/events/events.h"
#include "collect/registry/cells.h"
#include "model/names.h"
#include "util/util.h"

/* Flushes are held this long, for the rest of them and for the update that may explain them. */
#define GATHER_NS (500 * NS_PER_MS)
/* A driver flushes before the call that asks for it returns. */
#define DRAIN_NS NS_PER_SECOND

/* What the status itself says. Those with `by_peer` follow the peer's name. */
static const struct {
	bool by_peer;
	const char *text;
} causes[] = {
	[IBV_WC_LOC_LEN_ERR] = { false,
				 "a message was longer than the receive buffer, or than the port allows" },
	[IBV_WC_LOC_QP_OP_ERR] = { false,
				   "a WR does not suit this QP: its opcode, scatter list or inline size" },
	[IBV_WC_LOC_PROT_ERR] = { false,
				  "a local buffer is not inside the MR that its lkey names, or that MR is another PD's or not writable" },
	[IBV_WC_LOC_ACCESS_ERR] = { true,
				    "wrote with immediate data to memory that it may not write" },
	[IBV_WC_REM_INV_REQ_ERR] = { true,
				     "refused a request: its QP does not allow that operation, or the message is longer than its receive buffer" },
	[IBV_WC_REM_ACCESS_ERR] = { true,
				    "refused access to its memory: the rkey is wrong or stale, the range is outside that MR, or the MR lacks the remote access flag" },
	[IBV_WC_REM_OP_ERR] = { true, "failed at its own end; its completion there says why" },
	[IBV_WC_RETRY_EXC_ERR] = { true,
				   "acknowledged nothing through all the retries: its QP has gone, failed or is not in RTR yet, or packets do not get through" },
	[IBV_WC_RNR_RETRY_EXC_ERR] = { true,
				       "had no receive posted through all the RNR retries; post receives sooner, or raise rnr_retry (7 never gives up)" },
};

static bool is_port_down(struct registry *registry, const struct qp *qp)
{
	int64_t state = UNKNOWN;

	if (qp->device)
		state = devices_port(&registry->devices, qp->device, qp->identity.port, GATHER_NS)
				.state;
	return state != UNKNOWN && state != PORT_ACTIVE;
}

static void hint(struct registry *registry, struct rdma_event *event, const struct qp *qp,
		 uint32_t status)
{
	char peer[ENDPOINT_NAME_SIZE];

	if (status >= ARRAY_SIZE(causes) || !causes[status].text)
		return;
	name_endpoint(peer, &qp->identity.peer);
	if (causes[status].by_peer)
		rdma_event_hint(event, "the peer %s%s", peer, peer[0] ? " " : "");
	rdma_event_hint(event, "%s", causes[status].text);
	if (status == IBV_WC_RETRY_EXC_ERR && qp->identity.local.gid[0])
		rdma_event_hint(event, " from %s", qp->identity.local.gid);
	if (status == IBV_WC_RETRY_EXC_ERR && is_port_down(registry, qp))
		rdma_event_hint(event, "; this port is down");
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

static struct rdma_event *add_failure(struct event_log *event_log, const struct qp *qp,
				      uint32_t index, uint64_t count, uint64_t time_ns)
{
	uint32_t status = cell_status(index);
	struct rdma_event *event =
		add(event_log, qp, time_ns, "completion_error", name_of_status(status), count);

	if (!event)
		return NULL;
	rdma_event_add(event, "status", DETAIL_NUMBER, status);
	rdma_event_add(event, "vendor_err", DETAIL_NUMBER, index >> ERROR_STATUS_BITS);
	hint(event_log->registry, event, qp, status);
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

static void add_flushes(struct event_log *event_log, const struct qp *qp,
			const struct qp_history *history)
{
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
	if (caused)
		rdma_event_hint(event, "these only follow from this QP's %s",
				name_of_status(cause.status));
	else
		rdma_event_hint(
			event,
			"the QP had failed, with no other completion seen to say why; look for an async event here, or an error at the peer");
}

void describe_completions(struct event_log *event_log, struct qp *qp, uint64_t now_ns, bool last)
{
	struct qp_history *history = history_of(event_log, qp);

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
