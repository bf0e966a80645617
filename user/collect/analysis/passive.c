// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Judges whether the peer wrote or read a QP's memory: it sent packets that no receive explains. */
#include <sys/param.h>

#include "collect/analysis/analysis.h"
#include "collect/registry/cells.h"

/* Sampled receives may be this many times too few. */
#define ESTIMATE_MARGIN 2

static bool was_written(const struct qp *qp)
{
	for (size_t i = 0; i < qp->cell_count; i++)
		if (qp->cells[i].kind == CELL_WRITTEN && cell_fresh(&qp->cells[i]).count)
			return true;
	return false;
}

/* The packets of a message that is still arriving, if it is no larger than any so far. */
static double largest_message(const struct qp *qp)
{
	double max = 0;

	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if (cell->kind == OP_RECV)
			max = MAX(max,
				  cell_packets(qp, cell, 1, (double)bucket_max(cell->index)).max);
	return max;
}

enum passive passive_judge(const struct qp *qp, double *carried, struct psn_total arrived,
			   enum accuracy receives)
{
	struct packets explained = cells_fresh_packets(qp, true);
	double count = (double)arrived.count, early = *carried;
	double max = explained.max * (receives == ACCURACY_ESTIMATED ? ESTIMATE_MARGIN : 1);

	/* Receives are counted just after the query, so some of their packets show in the next. */
	*carried = MAX(max - count, 0);
	if (verbs_is_datagram(qp->type) || qp->type == QP_TYPE_RAW_PACKET)
		return PASSIVE_NO;
	if (was_written(qp))
		return PASSIVE_YES;
	if (arrived.whole && !arrived.count)
		return PASSIVE_NO;
	if (receives >= ACCURACY_PARTIAL)
		return PASSIVE_UNKNOWN;
	if (count > max + early + largest_message(qp))
		return PASSIVE_YES;
	return arrived.whole && receives == ACCURACY_EXACT && count == explained.min ?
		       PASSIVE_NO :
		       PASSIVE_UNKNOWN;
}
