// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/psn.h"

#include "util/util.h"

/* A request is on the wire within this long of being posted, even on a loaded software device. */
#define POST_TO_WIRE_NS (50 * NS_PER_MS)

static bool is_live(const struct qp *qp)
{
	return device_has(qp->device, DRIVER_LIVE_PSNS) && qp->type >= QP_TYPE_RC &&
	       qp->type <= QP_TYPE_UD;
}

static void check_source(struct qp *qp, int64_t psn, uint64_t asked_ns)
{
	if (!is_live(qp) || psn == UNKNOWN || qp->state != QP_STATE_RTS) {
		qp->psns.watched = UNKNOWN;
		qp->psns.moved = false;
		return;
	}
	psn &= PSN_MASK;
	if (psn != qp->psns.first)
		qp->psns.first = UNKNOWN;
	else
		qp->psns.quiet_until_ns = asked_ns - POST_TO_WIRE_NS;
	qp->psns.moved |= qp->psns.watched != UNKNOWN && psn != qp->psns.watched;
	qp->psns.watched = qp->sends.since_ns && qp->sends.since_ns <= asked_ns ? psn : UNKNOWN;
}

static void observe(const struct qp *qp, struct psn_counter *counter, int64_t psn,
		    enum verbs_qp_state first_state, uint64_t asked_ns)
{
	if (is_live(qp) && psn != UNKNOWN && qp->state >= first_state)
		psn_counter_observe(counter, psn, asked_ns);
	else
		psn_counter_end(counter);
}

void psn_observe(struct qp *qp, int64_t sq_psn, int64_t rq_psn, uint64_t asked_ns)
{
	check_source(qp, sq_psn, asked_ns);
	observe(qp, &qp->psns.sent, sq_psn, QP_STATE_RTS, asked_ns);
	observe(qp, &qp->psns.arrived, rq_psn, QP_STATE_RTR, asked_ns);
}

void psn_forget(struct qp *qp)
{
	qp->psns.watched = UNKNOWN;
	qp->psns.moved = false;
	psn_counter_end(&qp->psns.sent);
	psn_counter_end(&qp->psns.arrived);
}

uint64_t psn_query_due(const struct qp *qp)
{
	uint64_t due_ns = qp->sends.since_ns + POST_TO_WIRE_NS;

	if (qp->ended || !is_live(qp) || qp->psns.first == UNKNOWN || !qp->ready_ns ||
	    qp->sends.since_ns <= qp->ready_ns || qp->evidence.queried_ns >= due_ns)
		return 0;
	return due_ns;
}

static struct psn_total total(const struct qp *qp, const struct psn_counter *counter,
			      enum verbs_qp_state first_state, uint64_t closing_ns)
{
	bool dormant = qp->state != UNKNOWN && qp->state < first_state && !qp->evidence.stale;

	if (!is_live(qp) || (!counter->begun && !dormant))
		return (struct psn_total){};
	return psn_counter_total(counter, closing_ns);
}

struct psn_total psn_sent(const struct qp *qp, uint64_t closing_ns)
{
	return total(qp, &qp->psns.sent, QP_STATE_RTS, closing_ns);
}

/* Datagrams come from anyone, in no sequence. */
struct psn_total psn_arrived(const struct qp *qp, uint64_t closing_ns)
{
	if (verbs_is_datagram(qp->type))
		return (struct psn_total){};
	return total(qp, &qp->psns.arrived, QP_STATE_RTR, closing_ns);
}
