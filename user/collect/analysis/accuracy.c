// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Judges how good a QP's counts are for one interval, and why. */
#include <rdma/ib_user_ioctl_verbs.h>
#include <sys/param.h>

#include "collect/analysis/analysis.h"
#include "collect/registry/cells.h"

static const reason_set miss_reasons[MISS_COUNT] = {
	[MISS_TOO_LONG] = REASON(wr_list_too_long),
	[MISS_UNREADABLE] = REASON(wr_unreadable),
	[MISS_BEGUN_EARLIER] = REASON(late_start),
};

/* `active_ns` is the earliest that there can have been anything to count; zero if never. */
static reason_set reasons_of(const struct qp *qp, const struct coverage *coverage,
			     uint64_t active_ns, const struct interval_facts *facts)
{
	uint64_t since_ns = coverage->since_ns ? MAX(coverage->since_ns, qp->bound_ns) : UINT64_MAX;
	reason_set reasons = coverage->standing | coverage->reasons;

	if (!active_ns)
		return reasons_have_effect(reasons, EFFECT_UNSEEN) ? reasons : 0;
	/* QP 0 and QP 1 are never queried, so no later scan changes this. */
	if (verbs_is_special(qp->type) && reasons & REASON(no_module_btf))
		return reasons;
	if (!qp->bound_ns || qp->evidence.unresolved)
		reasons |= qp->evidence.unresolved ? REASON(qp_unresolved) : REASON(no_room_for_qp);
	if (facts->skipped[coverage == &qp->sends ? SIDE_SENDS : SIDE_RECEIVES])
		reasons |= REASON(hook_skipped);
	/* An estimate from packets covers the time before a sample too. */
	if (!coverage->sampled &&
	    since_ns > MAX(active_ns, coverage->reported_ns ?: facts->trace_start_ns))
		reasons |= REASON(late_start);
	return reasons | facts->lost;
}

/* A QP whose state is not known may be in any. */
static uint64_t sending_since(const struct qp *qp)
{
	uint64_t ready_ns = qp->state == UNKNOWN ? qp->created_ns : qp->ready_ns;

	return ready_ns ? MAX(ready_ns, qp->psns.quiet_until_ns) : 0;
}

static uint64_t receiving_since(const struct qp *qp)
{
	return sending_since(qp) || qp->state >= QP_STATE_RTR ? qp->created_ns : 0;
}

/* Looks for signs that WRs bypass a source which sees only the provider's calls. */
static reason_set bypassed(const struct qp *qp)
{
	if (qp->sends.sees_all || cells_have_posts(qp))
		return 0;
	/* The call that moved the PSN may not have returned yet, and has until the next report. */
	if (qp->psns.had_moved || (qp->psns.moved && !qp->sends.in_post))
		return REASON(posts_bypass_provider);
	return sending_since(qp) && qp->device && qp->device->driver == RDMA_DRIVER_EFA ?
		       REASON(efa_direct) :
		       0;
}

struct quality accuracy_of_sends(const struct qp *qp, const struct interval_facts *facts)
{
	reason_set reasons = reasons_of(qp, &qp->sends, sending_since(qp), facts);

	if (!qp->sends.sampled && !reasons_have_effect(reasons, EFFECT_TOO_LOW) &&
	    !reasons_have_effect(reasons, EFFECT_UNSEEN))
		reasons |= bypassed(qp);
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if (cell->kind == CELL_MISSED && !qp->sends.sampled && cell_fresh(cell).count)
			reasons |= miss_reasons[cell->index];
	return quality_judge(qp->sends.source, reasons);
}

struct quality accuracy_of_receives(const struct qp *qp, const struct interval_facts *facts)
{
	if (!qp->receives.source)
		return quality_judge(false, REASON(receives_bypass_kernel));
	return quality_judge(true, reasons_of(qp, &qp->receives, receiving_since(qp), facts));
}

static void start_interval(struct coverage *coverage)
{
	coverage->reasons = 0;
	coverage->read_entries = 0;
	coverage->unread_entries = 0;
	coverage->may_have_wrapped = false;
	coverage->span_ns = 0;
	coverage->sampled = false;
	coverage->in_post = false;
	coverage->out_of_post = false;
}

void accuracy_reported(struct qp *qp, uint64_t now_ns)
{
	/* A QP may prove active only after the report. Its gap must then still be reported. */
	if (sending_since(qp))
		qp->sends.reported_ns = now_ns;
	if (receiving_since(qp))
		qp->receives.reported_ns = now_ns;
	for (size_t i = 0; i < qp->cell_count; i++)
		qp->cells[i].reported = qp->cells[i].total;
	start_interval(&qp->sends);
	start_interval(&qp->receives);
	qp->psns.had_moved = qp->psns.moved;
	qp->psns.moved = false;
}
