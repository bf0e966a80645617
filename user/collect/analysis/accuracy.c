// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/analysis/accuracy.h"

#include <rdma/ib_user_ioctl_verbs.h>
#include <sys/param.h>

#include "collect/registry/cells.h"

static const char *const miss_notes[MISS_COUNT] = {
	[MISS_TOO_LONG] =
		"a chain was circular, or too long to read to its end (4096 requests); shorter chains are counted whole",
	[MISS_UNREADABLE] = "a request, or the outcome of posting it, could not be read",
	[MISS_BEGUN_EARLIER] = "a batch was begun before counting was; later intervals are whole",
};

/* `active_ns` is the earliest that there can have been anything to count; zero if never. */
static struct quality judge(const struct qp *qp, const struct watch *watch, uint64_t active_ns,
			    const struct interval_facts *facts)
{
	uint64_t since_ns = watch->since_ns ? MAX(watch->since_ns, qp->bound_ns) : UINT64_MAX;

	if (watch->blind)
		return (struct quality){ ACCURACY_UNSEEN, watch->blind };
	if (!active_ns)
		return (struct quality){ ACCURACY_EXACT, NULL };
	if (qp->unresolved)
		return (struct quality){
			ACCURACY_UNSEEN,
			"the QP has only been listed so far; it is counted from its device's next listing"
		};
	if (!qp->bound_ns)
		return (struct quality){ ACCURACY_UNSEEN,
					 "the maps have no room for this QP; raise --max-qps" };
	if (facts->lost)
		return (struct quality){ ACCURACY_PARTIAL, facts->lost };
	if (facts->skipped)
		return (struct quality){ ACCURACY_PARTIAL, NOTE_SKIPPED };
	if (watch->lack)
		return (struct quality){ ACCURACY_PARTIAL, watch->lack };
	/* An estimate from packets covers the time before a sample too. */
	if (!watch->sampled && since_ns > MAX(active_ns, watch->told_ns ?: facts->trace_start_ns))
		return (struct quality){
			ACCURACY_PARTIAL,
			"the QP was in use before counting began; later intervals are whole"
		};
	if (watch->guess || watch->doubt)
		return (struct quality){ ACCURACY_ESTIMATED, watch->guess ?: watch->doubt };
	return (struct quality){ ACCURACY_EXACT, NULL };
}

/* A QP whose state is not known may be in any. */
static uint64_t sending_since(const struct qp *qp)
{
	uint64_t ready_ns = qp->state == UNKNOWN ? qp->created_ns : qp->ready_ns;

	return ready_ns ? MAX(ready_ns, qp->quiet_until_ns) : 0;
}

static uint64_t receiving_since(const struct qp *qp)
{
	return sending_since(qp) || qp->state >= QP_STATE_RTR ? qp->created_ns : 0;
}

struct quality accuracy_of_sends(const struct qp *qp, const struct interval_facts *facts)
{
	uint64_t ready_ns = sending_since(qp);
	struct quality quality = judge(qp, &qp->sends, ready_ns, facts);

	if (quality.accuracy >= ACCURACY_PARTIAL || qp->sends.sampled)
		return quality;
	/* The call that moved the PSN may not have returned yet, and is given until the next
	 * report. */
	if ((qp->psn_had_moved || (qp->psn_moved && !qp->sends.in_post)) && !qp->sends.sees_all &&
	    !cells_have_posts(qp))
		return (struct quality){
			ACCURACY_UNSEEN,
			"the QP sends packets, but no post was seen: its owner may write the queue itself"
		};
	if (ready_ns && qp->device && qp->device->driver == RDMA_DRIVER_EFA &&
	    !cells_have_posts(qp))
		return (struct quality){
			ACCURACY_UNSEEN,
			"no post was seen, and on EFA libfabric may bypass the provider; FI_EFA_USE_DATA_PATH_DIRECT=0 stops that"
		};
	for (size_t i = 0; i < qp->cell_count; i++) {
		const struct qp_cell *cell = &qp->cells[i];

		if (cell->kind == CELL_MISSED && cell_fresh(cell).count)
			return (struct quality){ ACCURACY_PARTIAL, miss_notes[cell->index] };
	}
	return quality;
}

struct quality accuracy_of_receives(const struct qp *qp, const struct interval_facts *facts)
{
	if (!qp->receives.source)
		return (struct quality){
			ACCURACY_UNSEEN,
			"receives and errors bypass the kernel on this device, and are not counted"
		};
	return judge(qp, &qp->receives, receiving_since(qp), facts);
}

static void start_interval(struct watch *watch)
{
	watch->lack = NULL;
	watch->guess = NULL;
	watch->unread = 0;
	watch->span_ns = 0;
	watch->wrap_wqebbs = 0;
	watch->sampled = false;
	watch->in_post = false;
}

void accuracy_reported(struct qp *qp, uint64_t now_ns)
{
	/* That a QP had become active may be learnt only after the report. Its gap is still owed.
	 */
	if (sending_since(qp))
		qp->sends.told_ns = now_ns;
	if (receiving_since(qp))
		qp->receives.told_ns = now_ns;
	for (size_t i = 0; i < qp->cell_count; i++) {
		qp->cells[i].reported = qp->cells[i].total;
		qp->cells[i].inferred = (struct cell){};
		qp->cells[i].wqebbs = 0;
		qp->cells[i].packets = 0;
	}
	start_interval(&qp->sends);
	start_interval(&qp->receives);
	qp->psn_had_moved = qp->psn_moved;
	qp->psn_moved = false;
}
