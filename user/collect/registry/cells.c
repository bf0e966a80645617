// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/cells.h"

#include <math.h>
#include <sys/param.h>

#include "util/util.h"

struct qp_cell *cells_get(struct qp *qp, uint32_t kind, uint32_t index)
{
	for (size_t i = 0; i < qp->cell_count; i++)
		if (qp->cells[i].kind == kind && qp->cells[i].index == index)
			return &qp->cells[i];
	qp->cells = must_resize(qp->cells, qp->cell_count + 1, sizeof(*qp->cells));
	qp->cells[qp->cell_count] = (struct qp_cell){ .kind = kind, .index = index };
	return &qp->cells[qp->cell_count++];
}

struct cell cell_fresh(const struct qp_cell *cell)
{
	return (struct cell){ cell->total.count - cell->reported.count,
			      cell->total.bytes - cell->reported.bytes };
}

bool cell_is_sent(const struct qp_cell *cell)
{
	return cell->kind < OP_COUNT && cell->kind != OP_RECV;
}

uint32_t cell_status(uint32_t index)
{
	return index & ((1U << ERROR_STATUS_BITS) - 1);
}

bool cells_have_posts(const struct qp *qp)
{
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if ((cell_is_sent(cell) || cell->kind == CELL_MISSED) && cell->total.count)
			return true;
	return false;
}

struct failure cells_latest_failure(const struct qp *qp, bool flushes_too)
{
	struct failure latest = {};

	if (qp->errors.past_flush && flushes_too)
		latest = (struct failure){ STATUS_FLUSHED, LONG_AGO };
	else if (qp->errors.past_error)
		latest = (struct failure){ cell_status(qp->errors.past_error), LONG_AGO };
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if (cell->kind == CELL_ERROR && cell->total.bytes > latest.time_ns &&
		    (flushes_too || cell_status(cell->index) != STATUS_FLUSHED))
			latest = (struct failure){ cell_status(cell->index), cell->total.bytes };
	return latest;
}

struct packets cell_packets(const struct qp *qp, const struct qp_cell *cell, double count,
			    double bytes)
{
	double small = qp->mtu ?: MIN_MTU, large = qp->mtu ?: MAX_MTU, size;
	struct packets packets;

	if (count <= 0)
		return (struct packets){};
	/* Most of these are local, but a flush, for one, is a packet. */
	if (cell->kind == OP_OTHER)
		return (struct packets){ .max = count };
	if (verbs_is_datagram(qp->type) || (double)bucket_max(cell->index) <= small)
		return (struct packets){ count, count, count };
	size = bytes / count;
	if (size == (double)bucket_min(cell->index))
		return (struct packets){ count * ceil(size / large), count * ceil(size / large),
					 count * ceil(size / small) };
	packets.min = MAX(count, ceil(bytes / large));
	packets.max = floor((bytes + count * (small - 1)) / small);
	/* Sizes that vary fill half of their last packet, on average. */
	packets.likely =
		size == floor(size) ? count * ceil(size / large) : bytes / large + count / 2;
	packets.likely = MIN(MAX(packets.likely, packets.min), packets.max);
	return packets;
}

bool cell_counts(const struct qp_cell *cell, enum side side)
{
	return cell->kind < OP_COUNT && side_of(cell->kind) == side;
}

double cells_most_packets(const struct qp *qp, enum side side)
{
	double most = 0;

	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if (cell_counts(cell, side))
			most = MAX(most,
				   cell_packets(qp, cell, 1, (double)bucket_max(cell->index)).max);
	return most;
}

struct packets cells_fresh_packets(const struct qp *qp, enum side side)
{
	struct packets sum = {};

	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++) {
		struct cell fresh = cell_fresh(cell);
		struct packets packets;

		if (!cell_counts(cell, side))
			continue;
		packets = cell_packets(qp, cell, (double)fresh.count, (double)fresh.bytes);
		sum.min += packets.min;
		sum.likely += packets.likely;
		sum.max += packets.max;
	}
	return sum;
}
