// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Turns a QP's counts and PSNs for one interval into the figures of its row. */
#include "collect/analysis/analysis.h"

#include <stdlib.h>

#include "model/names.h"
#include "util/util.h"

static void add_counts(struct row *row, const struct qp *qp)
{
	struct failure last = cells_latest_failure(qp, true),
		       root = cells_latest_failure(qp, false);

	row->last_error.status = last.time_ns ? name_of_status(last.status) : NULL;
	row->last_error.time_ns = last.time_ns;
	row->root_error.status = root.time_ns ? name_of_status(root.status) : NULL;
	row->root_error.time_ns = root.time_ns;
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++) {
		struct cell fresh = cell_fresh(cell);

		row->has_written |= cell->kind == OP_WRITE && cell->total.count;
		if (cell->kind == CELL_ERROR)
			row->errors += fresh.count;
		else if (cell->kind < OP_COUNT &&
			 row_quality(row, cell->kind)->accuracy != ACCURACY_UNSEEN)
			row_count(row, cell->kind, cell->index, fresh.count, fresh.bytes);
	}
}

static void add_reasons(struct quality *quality, reason_set reasons)
{
	if (reasons && quality->accuracy != ACCURACY_UNSEEN)
		*quality = quality_judge(true, quality->reasons | reasons);
}

void analysis_judge(struct qp *qp, struct qp_analysis *analysis, const struct interval_facts *facts,
		    struct row *row)
{
	row->sq_psns = psn_sent(qp, facts->closing_ns);
	row->rq_psns = psn_arrived(qp, facts->closing_ns);
	row->sends = accuracy_of_sends(qp, facts);
	row->receives = accuracy_of_receives(qp, facts);
	add_counts(row, qp);
	add_reasons(&row->sends, sends_judge(qp, &analysis->backlog, facts, row));
	add_reasons(&row->receives, receives_judge(qp, &analysis->arrivals, facts, row));
	add_reasons(&row->receives, passive_judge(qp, &analysis->early_packets, row));
	if (qp->sends.registers_io && !analysis->pending_io)
		analysis->pending_io = must_alloc(sizeof(*analysis->pending_io));
	storage_judge(qp, analysis->pending_io, row);
	row_drop_uncertain(row);
	protocol_judge(qp, row);
	stall_judge(qp, &analysis->stall, row, facts->closing_ns, facts->now_ns);
}

void analysis_reported(struct qp *qp, const struct interval_facts *facts)
{
	accuracy_reported(qp, facts->now_ns);
	psn_counter_reported(&qp->psns.sent, facts->closing_ns);
	psn_counter_reported(&qp->psns.arrived, facts->closing_ns);
}

void analysis_clear(struct qp_analysis *analysis)
{
	free(analysis->pending_io);
}
