// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Judges whether a QP is active, idle or stalled, from one report to the next. */
#include "collect/analysis/analysis.h"
#include "collect/registry/cells.h"
#include "util/util.h"

static bool has_counted(const struct qp *qp)
{
	for (size_t i = 0; i < qp->cell_count; i++)
		if (cell_fresh(&qp->cells[i]).count)
			return true;
	return false;
}

static double seconds(uint64_t from_ns, uint64_t to_ns)
{
	return from_ns < to_ns ? (double)(to_ns - from_ns) / NS_PER_SECOND : 0;
}

/* A QP that had nothing outstanding, and has posted nothing, needs no new poll. */
static bool is_current(const struct qp *qp, const struct stall_state *stall, const struct row *row,
		       uint64_t closing_ns)
{
	return qp->outstanding.seen_ns >= closing_ns ||
	       (qp->outstanding.seen_ns && !qp->outstanding.wrs && !qp->psns.sent.moved &&
		qp->outstanding.seen_ns >= stall->moved_ns &&
		row->sends.accuracy == ACCURACY_EXACT);
}

/* Where PSNs can show that a peer reads or writes the QP's memory, they have to have been read. */
static bool would_see_movement(const struct qp *qp, const struct row *row)
{
	if (device_has(qp->device, DRIVER_LIVE_PSNS) && row->passive == PASSIVE_UNKNOWN &&
	    (qp->type == QP_TYPE_RC || qp->type == QP_TYPE_UC))
		return false;
	return row->sends.accuracy == ACCURACY_EXACT || row->sq_psns.whole ||
	       row->sends.reasons == REASON(no_return_probes);
}

void stall_judge(const struct qp *qp, struct stall_state *stall, struct row *row,
		 uint64_t closing_ns, uint64_t now_ns)
{
	const struct outstanding *before = &stall->outstanding, *now = &qp->outstanding;
	bool completed = before->seen_ns && before->completed != now->completed;
	bool posted = before->seen_ns && before->wrs != now->wrs;
	bool moved = completed || posted || qp->psns.sent.moved || qp->psns.arrived.moved ||
		     has_counted(qp);
	bool found_now = !stall->found_ns && qp->created_ns == LONG_AGO;

	if (!stall->found_ns)
		stall->found_ns = found_now ? now_ns : qp->created_ns;
	/* What the queues held when the QP was found is not new activity. */
	if (moved && !found_now)
		stall->moved_ns = closing_ns;
	row->active_qps = moved;
	row->progress.since_start = !stall->moved_ns && qp->created_ns == LONG_AGO;
	if (moved)
		row->progress.idle_seconds = 0;
	else if (would_see_movement(qp, row))
		row->progress.idle_seconds = seconds(stall->moved_ns ?: stall->found_ns, now_ns);

	/* A long message is under way for as long as its packets go. */
	if (!now->signaled || qp->ended)
		stall->stuck_ns = 0;
	else if (!stall->stuck_ns || completed || qp->psns.sent.moved)
		stall->stuck_ns = now_ns;
	if (qp->ended || is_current(qp, stall, row, closing_ns)) {
		row->progress.outstanding = qp->ended ? 0 : now->wrs;
		row->progress.stalled_seconds = seconds(stall->stuck_ns ?: now_ns, now_ns);
	}
	stall->outstanding = *now;
}
