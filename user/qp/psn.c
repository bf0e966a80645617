// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "qp/psn.h"

#include <rdma/ib_user_ioctl_verbs.h>

#include "util/util.h"

/* A request is on the wire within this long of being posted, even on a loaded software device. */
#define POST_TO_WIRE_NS (50 * NS_PER_MS)

/* Other drivers may answer with the number that they were given, whatever has been sent since. */
static bool is_live(const struct qp *qp)
{
	return qp->device &&
	       (qp->device->driver == RDMA_DRIVER_MLX5 || qp->device->driver == RDMA_DRIVER_RXE);
}

void psn_observe(struct qp *qp, int64_t psn, uint64_t asked_ns)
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
	qp->psn_moved = qp->watched_psn != UNKNOWN && psn != qp->watched_psn;
	qp->watched_psn = qp->sends.since_ns && qp->sends.since_ns <= asked_ns ? psn : UNKNOWN;
}

uint64_t psn_query_due(const struct qp *qp)
{
	uint64_t due_ns = qp->sends.since_ns + POST_TO_WIRE_NS;

	if (qp->ended || !is_live(qp) || qp->first_psn == UNKNOWN || !qp->ready_ns ||
	    qp->sends.since_ns <= qp->ready_ns || qp->queried_ns >= due_ns)
		return 0;
	return due_ns;
}
