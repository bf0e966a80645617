// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/timing/tally.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/util.h"

/* For these reasons a ULP's completion, or the refusal of its WR, can have passed unseen. */
#define MISSES_COMPLETIONS                                                      \
	(REASON(hook_skipped) | REASON(kprobe_misses) | REASON(poll_too_long) | \
	 REASON(layout_unproven) | REASON(tracking_map_full) | REASON(wr_unreadable))

static const reason_set untimed_reasons[UNTIMED_CAUSES] = {
	[UNTIMED_NO_POST] = REASON(post_unseen),
	[UNTIMED_SHARED_ID] = REASON(wr_id_shared),
	[UNTIMED_NO_ROOM] = REASON(tracking_map_full),
};

void tally_clear(struct tally *tally)
{
	free(tally->cells);
	*tally = (struct tally){};
}

/* A reset, or the QP's destruction, ends its WRs with no completion. */
static uint64_t outstanding_for(const struct qp *qp, uint64_t posted_ns, struct interval_span span)
{
	uint64_t until_ns = qp->epoch.ended_ns ?: qp->ended ? 0 : span.end_ns;

	return time_within(posted_ns, MIN(until_ns, span.end_ns), span.start_ns);
}

/* A query of rxe's queue corrects for a hook that was skipped as the queue emptied. */
static bool was_emptied_since(const struct qp *qp, uint64_t posted_ns)
{
	return qp->outstanding.seen_ns > posted_ns && !qp->outstanding.wrs;
}

void tally_take_qp(struct tally *tally, const struct qp *qp, const struct timed_qp *timed,
		   struct interval_span span)
{
	tally->timed = *timed;
	tally->outstanding_ns = 0;
	tally->reasons = 0;
	if (timed->first > timed->freed && !was_emptied_since(qp, timed->began_ns))
		tally->outstanding_ns +=
			(timed->first - timed->freed) * outstanding_for(qp, timed->began_ns, span);
}

static bool is_done(const struct tally *tally, const struct qp *qp, uint64_t name,
		    const struct post *post)
{
	if (qp->binding.user)
		return name < tally->timed.freed;
	return post->posted_ns < qp->epoch.began_ns || post_is_overtaken(post, &tally->timed) ||
	       post_is_unsignaled(post, &tally->timed);
}

void tally_take_post(struct tally *tally, const struct qp *qp, uint64_t name,
		     const struct post *post, struct interval_span span)
{
	tally->has_leftovers |= qp->ended;
	if (is_done(tally, qp, name, post)) {
		tally->has_leftovers = true;
	} else if (post_is_ambiguous(post, &tally->timed)) {
		tally->reasons |= REASON(wr_id_shared);
		tally->has_leftovers |= !post_is_shared(post);
	} else if (post->posted_ns < tally->doubted_ns) {
		tally->reasons |= REASON(completion_unseen);
	} else if (qp->binding.user ? !was_emptied_since(qp, post->posted_ns) :
				      !post->is_unflagged || tally->timed.signals_all) {
		tally->outstanding_ns += post->wrs * outstanding_for(qp, post->posted_ns, span);
	}
}

void tally_take_cell(struct tally *tally, const struct cell_key *key, struct cell cell)
{
	enum op op = key->kind - CELL_LATENCY;
	size_t i = 0;

	while (i < tally->cell_count &&
	       (tally->cells[i].op != op || tally->cells[i].bucket != key->index))
		i++;
	if (i == tally->cell_count) {
		tally->cells = must_grow(tally->cells, tally->cell_count++, sizeof(*tally->cells));
		tally->cells[i] = (struct latency_cell){ .op = op, .bucket = key->index };
	}
	tally->cells[i].total = cell;
}

/* The programs presumed that a completion was missed, and neither a skip nor a reset explains it.
 */
static bool presumed_wrongly(const struct tally *tally, const struct qp *qp)
{
	return tally->timed.presumed != tally->reported.presumed && !tally->doubted_ns &&
	       qp->epoch.serial == 1;
}

/* A ULP's queue cannot be read. Its earlier WRs are known to be done once a later one is. */
static bool may_await_earlier_wrs(const struct tally *tally, const struct qp *qp)
{
	return !qp->binding.user && qp->created_ns == LONG_AGO && qp->epoch.serial == 1 &&
	       !verbs_is_datagram(qp->type) && !tally->cell_count && !was_emptied_since(qp, 0);
}

static void report_cells(struct tally *tally, struct latency *latency)
{
	bool discards = tally->is_mismatched || latency->quality.accuracy == ACCURACY_UNSEEN;

	for (size_t i = 0; i < tally->cell_count; i++) {
		struct latency_cell *cell = &tally->cells[i];

		if (!discards)
			latency_count(latency, cell->op, cell->bucket,
				      cell->total.count - cell->reported.count,
				      cell->total.bytes - cell->reported.bytes);
		cell->reported = cell->total;
	}
}

void tally_report(struct tally *tally, const struct qp *qp, const struct row *row,
		  struct interval_span span, struct latency *latency)
{
	uint64_t depth_ns = tally->timed.depth_ns - tally->reported.depth_ns;
	reason_set reasons =
		row->sends.reasons | (row->receives.reasons & MISSES_COMPLETIONS) | tally->reasons;

	if (tally->timed.late_for_ns == span.end_ns)
		depth_ns += tally->timed.late_depth_ns;
	if (!qp->binding.user && reasons & MISSES_COMPLETIONS)
		tally->doubted_ns = span.end_ns;
	else
		depth_ns += tally->outstanding_ns;
	for (int cause = 0; cause < UNTIMED_CAUSES; cause++)
		if (tally->timed.untimed[cause] != tally->reported.untimed[cause])
			reasons |= untimed_reasons[cause];
	if (tally->timed.unrecorded > MAX(tally->timed.completed_ns, tally->timed.freed))
		reasons |= REASON(tracking_map_full);
	if (may_await_earlier_wrs(tally, qp))
		reasons |= REASON(depth_unproven);
	tally->is_mismatched |= presumed_wrongly(tally, qp);
	if (tally->is_mismatched)
		reasons |= REASON(wr_id_shared);
	latency->quality = quality_judge(true, reasons);
	if (latency->quality.accuracy != ACCURACY_UNSEEN)
		latency->depth_seconds = (double)depth_ns / NS_PER_SECOND;
	report_cells(tally, latency);
	tally->reported = tally->timed;
}

/* That includes one whose wr_id may only look shared, because a completion went missing. */
bool tally_is_leftover(const struct tally *tally, const struct qp *qp, uint64_t name,
		       const struct post *post)
{
	if (qp->ended || is_done(tally, qp, name, post))
		return true;
	return post_is_ambiguous(post, &tally->timed) && !post_is_shared(post) &&
	       post->earlier_ns < MAX(qp->epoch.began_ns, tally->doubted_ns);
}
