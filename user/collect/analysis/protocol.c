// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Recognises the WRs of NCCL's protocol that carry no data, from a QP's own counts. */
#include <sys/param.h>

#include "abi/sample.h"
#include "collect/analysis/analysis.h"
#include "collect/registry/cells.h"

/* The read that flushes a GPU's writes has a byte or an int. */
#define MAX_FLUSH_BYTES 4

struct receive_totals protocol_receives(const struct qp *qp)
{
	struct receive_totals totals = {};

	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++) {
		if (cell->kind == CELL_WRITTEN)
			totals.written += cell->total.count;
		if (cell->kind != OP_RECV)
			continue;
		totals.count += cell->total.count;
		totals.empty += cell->index ? 0 : cell->total.count;
		if (cell->index < bucket_of(CLEAR_TO_SEND_UNIT) ||
		    cell->index > bucket_of(CLEAR_TO_SEND_MAX))
			totals.unlike_cts += cell->total.count;
	}
	return totals;
}

static bool is_clear_to_send(const struct qp_cell *cell)
{
	return cell->kind == OP_WRITE && cell->index >= bucket_of(CLEAR_TO_SEND_UNIT) &&
	       cell->total.bytes % CLEAR_TO_SEND_UNIT == 0 &&
	       cell->total.bytes <= cell->total.count * CLEAR_TO_SEND_MAX;
}

static bool is_flush(const struct qp_cell *cell)
{
	return cell->kind == OP_READ && cell->total.bytes <= cell->total.count * MAX_FLUSH_BYTES;
}

static bool is_write(const struct qp_cell *cell)
{
	return cell->kind == OP_WRITE;
}

static bool posts_only(const struct qp *qp, bool (*fits)(const struct qp_cell *))
{
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if (cell_is_sent(cell) && cell->total.count && !fits(cell))
			return false;
	return true;
}

/*
 * The two counts of receives are not read at one instant, so they need only be close. A ping-pong
 * of small writes with immediate differs in that nothing of another size ever arrives.
 */
bool protocol_is_receiver(const struct qp *qp)
{
	struct receive_totals receives = protocol_receives(qp);

	return receives.unlike_cts && 2 * receives.written > receives.count &&
	       cells_have_posts(qp) && posts_only(qp, is_clear_to_send);
}

static bool is_flusher(const struct qp *qp)
{
	return qp->identity.peer.qpn != UNKNOWN &&
	       !endpoint_compare(&qp->identity.local, &qp->identity.peer) &&
	       posts_only(qp, is_flush);
}

/* With adaptive routing, the data of 1 to 8 writes is announced by an empty write. */
static bool announces_writes(const struct qp *qp)
{
	uint64_t empty = 0, full = 0;

	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if (is_write(cell))
			*(cell->index ? &full : &empty) += cell->total.count;
	/* Counting may have begun between the two, and a sample may be cut anywhere. */
	return empty && full && empty <= full + 1 + full / 8 && !protocol_receives(qp).count &&
	       posts_only(qp, is_write);
}

static struct wr_total wrs_in(const struct histogram *sizes, bool only_empty)
{
	return only_empty ? (struct wr_total){ sizes->buckets[0], 0 } :
			    (struct wr_total){ sizes->count, sizes->sum };
}

void protocol_judge(const struct qp *qp, struct row *row)
{
	enum op op = row_op(row, OP_READ)->count ? OP_READ : OP_WRITE;
	bool is_all;
	struct wr_total wrs;

	if (!row_posted_wrs(row) || qp->type != QP_TYPE_RC)
		return;
	is_all = op == OP_READ ? is_flusher(qp) : protocol_is_receiver(qp);
	if (!is_all && !announces_writes(qp))
		return;
	wrs = wrs_in(row_op(row, op), !is_all);
	row->protocol_wrs = wrs.wrs;
	row->protocol_bytes = wrs.bytes;
	if (row->estimate)
		row->estimate->uncertain_protocol = wrs_in(&row->estimate->uncertain[op], !is_all);
}
