// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Judges whether the peer wrote or read a QP's memory: it sent packets that no receive explains. */
#include <sys/param.h>

#include "collect/analysis/analysis.h"
#include "collect/registry/cells.h"
#include "model/credit.h"

/* Sampled receives may be this many times too few. */
#define ESTIMATE_MARGIN 2

static uint64_t writes_with_immediate(const struct qp *qp)
{
	uint64_t count = 0;

	for (size_t i = 0; i < qp->cell_count; i++)
		if (qp->cells[i].kind == CELL_WRITTEN)
			count += cell_fresh(&qp->cells[i]).count;
	return count;
}

/* NCCL on InfiniBand writes its data, and then tells the peer by an empty write with immediate. */
static bool are_mostly_signals(const struct qp *qp, const struct histogram *receives)
{
	uint64_t signals = MIN(writes_with_immediate(qp), receives->buckets[0]);

	return signals && 2 * signals >= receives->count;
}

/* A packet does not say whether it was a write's or a read's, but the QP's use may. */
static bool is_only_written(const struct qp *qp, bool unexplained)
{
	struct receive_totals receives = protocol_receives(qp);
	uint64_t signals = MIN(receives.written, receives.empty);

	return qp->type == QP_TYPE_UC || (signals && 2 * signals >= receives.count) ||
	       ((signals || unexplained) && protocol_is_receiver(qp));
}

/*
 * The packets that no receive explains hold up to an MTU each, and may hold nothing. Those of a
 * message that is still arriving count too, so that a sum of the bounds holds.
 */
static void credit_packets(const struct qp *qp, struct packets explained, double early,
			   bool unexplained, struct row *row)
{
	double count = (double)row->rq_psns.count, coverage = row_coverage(row, OP_RECV);
	struct flow receives = row_receives(row), *moved = row->credit.moved;
	uint64_t most = (uint64_t)MAX(count - explained.min, 0) * qp->mtu;
	double likely = coverage > 0 ? MAX(count - explained.likely / coverage, 0) * qp->mtu : 0;

	row->credit = row_credit(row);
	moved[SUM_TX_BYTES] = flow_exact(0);
	moved[SUM_RX_BYTES] = receives;
	if (is_only_written(qp, unexplained)) {
		moved[SUM_TX_BYTES] =
			qp->type == QP_TYPE_UC || !most ? flow_exact(0) : flow_estimate(0, 0, most);
		if (most)
			moved[SUM_RX_BYTES] =
				flow_plus(receives, flow_estimate((uint64_t)likely, 0, most));
	} else if (unexplained || (!receives.bytes && count > early && !protocol_is_receiver(qp))) {
		moved[SUM_TX_BYTES].missing = moved[SUM_RX_BYTES].missing = most;
	} else if (count != explained.min) {
		moved[SUM_TX_BYTES] = flow_estimate(0, 0, most);
		moved[SUM_RX_BYTES] = flow_plus(receives, moved[SUM_TX_BYTES]);
	}
}

reason_set passive_judge(const struct qp *qp, double *early_packets, struct row *row)
{
	const struct histogram *receives = row_op(row, OP_RECV);
	struct packets explained = cells_fresh_packets(qp, SIDE_RECEIVES);
	double count = (double)row->rq_psns.count, early = *early_packets, max = explained.max;
	enum accuracy accuracy = row->receives.accuracy;
	uint64_t read = receives->count - row->unread_receives;
	bool unexplained;

	if (accuracy == ACCURACY_ESTIMATED && read)
		max *= ESTIMATE_MARGIN * (double)receives->count / (double)read;
	/* A message may still be arriving. With no sample, any packet may be a receive's. */
	unexplained = (accuracy == ACCURACY_EXACT || (accuracy == ACCURACY_ESTIMATED && read)) &&
		      count > max + early + cells_most_packets(qp, SIDE_RECEIVES);
	/*
	 * Receives are counted just after the query, so some of their packets show in the next.
	 * Where their number is not certain, the margin must not add up over intervals.
	 */
	*early_packets = MAX(max - (max == explained.min ? MAX(count - early, 0) : count), 0);
	row->passive = unexplained || writes_with_immediate(qp) ? PASSIVE_YES : PASSIVE_UNKNOWN;
	if (verbs_is_datagram(qp->type) || qp->type == QP_TYPE_RAW_PACKET ||
	    (row->passive == PASSIVE_UNKNOWN && row->rq_psns.whole &&
	     (!row->rq_psns.count || (accuracy == ACCURACY_EXACT && count == explained.min))))
		row->passive = PASSIVE_NO;
	if ((row->passive == PASSIVE_YES || row_may_be_target(row)) && row->rq_psns.whole &&
	    qp->mtu && accuracy <= ACCURACY_ESTIMATED && (read || accuracy == ACCURACY_EXACT))
		credit_packets(qp, explained, early, unexplained, row);
	return unexplained && are_mostly_signals(qp, receives) ? REASON(empty_immediates) : 0;
}
