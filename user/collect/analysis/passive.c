// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Judges whether the peer wrote or read a QP's memory: it sent packets that no receive explains. */
#include <sys/param.h>

#include "collect/analysis/analysis.h"
#include "collect/registry/cells.h"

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
	/* Receives are counted just after the query, so some of their packets show in the next. */
	*early_packets = MAX(max - count, 0);
	row->passive = unexplained || writes_with_immediate(qp) ? PASSIVE_YES : PASSIVE_UNKNOWN;
	if (verbs_is_datagram(qp->type) || qp->type == QP_TYPE_RAW_PACKET ||
	    (row->passive == PASSIVE_UNKNOWN && row->rq_psns.whole &&
	     (!row->rq_psns.count || (accuracy == ACCURACY_EXACT && count == explained.min))))
		row->passive = PASSIVE_NO;
	return unexplained && are_mostly_signals(qp, receives) ? REASON(empty_immediates) : 0;
}
