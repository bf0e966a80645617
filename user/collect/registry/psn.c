// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/psn.h"

#include <rdma/ib_user_ioctl_verbs.h>

#include "util/util.h"

/* A request is on the wire within this long of being posted, even on a loaded software device. */
#define POST_TO_WIRE_NS (50 * NS_PER_MS)

/* Other drivers may answer with the number that they were given, whatever has been sent since. */
static bool is_live(const struct qp *qp)
{
	return qp->device && qp->type >= QP_TYPE_RC && qp->type <= QP_TYPE_UD &&
	       (qp->device->driver == RDMA_DRIVER_MLX5 || qp->device->driver == RDMA_DRIVER_RXE);
}

static void check_source(struct qp *qp, int64_t psn, uint64_t asked_ns)
{
	if (!is_live(qp) || psn == UNKNOWN || qp->state != QP_STATE_RTS) {
		qp->watched_psn = UNKNOWN;
		qp->psn_moved = false;
		return;
	}
	psn &= PSN_MASK;
	if (psn != qp->first_psn)
		qp->first_psn = UNKNOWN;
	else
		qp->quiet_until_ns = asked_ns - POST_TO_WIRE_NS;
	qp->psn_moved |= qp->watched_psn != UNKNOWN && psn != qp->watched_psn;
	qp->watched_psn = qp->sends.since_ns && qp->sends.since_ns <= asked_ns ? psn : UNKNOWN;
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
	observe(qp, &qp->sent, sq_psn, QP_STATE_RTS, asked_ns);
	observe(qp, &qp->arrived, rq_psn, QP_STATE_RTR, asked_ns);
}

void psn_forget(struct qp *qp)
{
	qp->watched_psn = UNKNOWN;
	qp->psn_moved = false;
	psn_counter_end(&qp->sent);
	psn_counter_end(&qp->arrived);
}

uint64_t psn_query_due(const struct qp *qp)
{
	uint64_t due_ns = qp->sends.since_ns + POST_TO_WIRE_NS;

	if (qp->ended || !is_live(qp) || qp->first_psn == UNKNOWN || !qp->ready_ns ||
	    qp->sends.since_ns <= qp->ready_ns || qp->queried_ns >= due_ns)
		return 0;
	return due_ns;
}

static struct psn_total total(const struct qp *qp, const struct psn_counter *counter,
			      enum verbs_qp_state first_state, uint64_t closing_ns)
{
	bool dormant = qp->state != UNKNOWN && qp->state < first_state && !qp->stale;

	if (!is_live(qp) || (!counter->begun && !dormant))
		return (struct psn_total){};
	return psn_counter_total(counter, closing_ns);
}

struct psn_total psn_sent(const struct qp *qp, uint64_t closing_ns)
{
	return total(qp, &qp->sent, QP_STATE_RTS, closing_ns);
}

/* Datagrams come from anyone, in no sequence. */
struct psn_total psn_arrived(const struct qp *qp, uint64_t closing_ns)
{
	if (verbs_is_datagram(qp->type))
		return (struct psn_total){};
	return total(qp, &qp->arrived, QP_STATE_RTR, closing_ns);
}
