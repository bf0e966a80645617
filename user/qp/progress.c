// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "qp/progress.h"

#include "qp/cells.h"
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

/* A QP that had nothing outstanding, and has posted nothing, needs no new look. */
static bool is_current(const struct qp *qp, const struct row *row, uint64_t closing_ns)
{
	return qp->backlog.seen_ns >= closing_ns ||
	       (qp->backlog.seen_ns && !qp->backlog.requests && !qp->sent.moved &&
		qp->backlog.seen_ns >= qp->motion.moved_ns &&
		row->sends.accuracy == ACCURACY_EXACT);
}

void progress_judge(struct qp *qp, struct row *row, uint64_t closing_ns, uint64_t now_ns)
{
	struct motion *motion = &qp->motion;
	const struct backlog *before = &motion->backlog, *now = &qp->backlog;
	bool completed = before->seen_ns && before->completed != now->completed;
	bool posted = before->seen_ns && before->requests != now->requests;
	bool moved = completed || posted || qp->sent.moved || qp->arrived.moved || has_counted(qp);
	bool found_now = !motion->found_ns && qp->created_ns == LONG_AGO;

	if (!motion->found_ns)
		motion->found_ns = found_now ? now_ns : qp->created_ns;
	/* What the queues held when it was found is no news. */
	if (moved && !found_now)
		motion->moved_ns = closing_ns;
	row->active_qps = moved;
	row->progress.since_start = !motion->moved_ns && qp->created_ns == LONG_AGO;
	if (moved)
		row->progress.idle_seconds = 0;
	else if (row->sends.accuracy != ACCURACY_UNSEEN || row->sq_psns.whole)
		row->progress.idle_seconds = seconds(motion->moved_ns ?: motion->found_ns, now_ns);

	/* A long message is under way for as long as its packets go. */
	if (!now->awaited || qp->ended)
		motion->stuck_ns = 0;
	else if (!motion->stuck_ns || completed || qp->sent.moved)
		motion->stuck_ns = now_ns;
	if (qp->ended || is_current(qp, row, closing_ns)) {
		row->progress.outstanding = qp->ended ? 0 : now->requests;
		row->progress.stalled_seconds = seconds(motion->stuck_ns ?: now_ns, now_ns);
	}
	motion->backlog = *now;
}
