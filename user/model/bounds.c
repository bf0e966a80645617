// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/bounds.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/util.h"

uint64_t add_capped(uint64_t a, uint64_t b)
{
	return MIN(MIN(a, INT64_MAX) + MIN(b, INT64_MAX), INT64_MAX);
}

static struct wr_total plus(struct wr_total a, struct wr_total b)
{
	return (struct wr_total){ add_capped(a.wrs, b.wrs), add_capped(a.bytes, b.bytes) };
}

static struct wr_total minus(struct wr_total a, struct wr_total b)
{
	return (struct wr_total){ a.wrs - MIN(a.wrs, b.wrs), a.bytes - MIN(a.bytes, b.bytes) };
}

struct wr_total row_total(const struct row *row, enum side side)
{
	if (side == SIDE_SENDS)
		return (struct wr_total){ row_posted_wrs(row), row_posted_bytes(row) };
	return (struct wr_total){ row_op(row, OP_RECV)->count, row_op(row, OP_RECV)->sum };
}

struct estimate *row_estimate(struct row *row)
{
	if (!row->estimate)
		row->estimate = must_alloc(sizeof(*row->estimate));
	return row->estimate;
}

void row_infer(struct row *row, enum op op, unsigned int bucket, uint64_t wrs, uint64_t bytes)
{
	row_count(row, op, bucket, wrs, bytes);
	histogram_add(&row_estimate(row)->uncertain[op], bucket, wrs, bytes);
	*(op == OP_RECV ? &row->unread_receives : &row->unread_sends) += wrs;
}

void row_doubt(struct row *row, enum side side)
{
	for (int op = 0; op < OP_COUNT; op++)
		if (side_of(op) == side)
			row_estimate(row)->uncertain[op] = *row_op(row, op);
}

void row_set_bounds(struct row *row, enum side side, struct bounds bounds)
{
	struct wr_total total = row_total(row, side);

	row_estimate(row)->margins[side] = (struct margins){ .below = minus(total, bounds.low),
							     .above = minus(bounds.high, total) };
}

bool row_bounds(const struct row *row, enum side side, struct bounds *bounds)
{
	const struct quality *quality = side == SIDE_SENDS ? &row->sends : &row->receives;
	const struct margins *margins = row->estimate ? &row->estimate->margins[side] : NULL;

	if (quality->accuracy != ACCURACY_ESTIMATED || !margins || margins->unknown)
		return false;
	bounds->low = minus(row_total(row, side), margins->below);
	bounds->high = plus(row_total(row, side), margins->above);
	return true;
}

uint64_t row_certain_op_bytes(const struct row *row, enum op op)
{
	return row_op(row, op)->sum - (row->estimate ? row->estimate->uncertain[op].sum : 0);
}

uint64_t row_certain_bytes(const struct row *row, int way)
{
	if (way == SUM_TX_BYTES)
		return row_certain_op_bytes(row, OP_WRITE) + row_certain_op_bytes(row, OP_SEND);
	return row_certain_op_bytes(row, OP_READ) + row_certain_op_bytes(row, OP_RECV);
}

static void drop_side(struct row *row, enum side side)
{
	struct quality *quality = side == SIDE_SENDS ? &row->sends : &row->receives;
	struct estimate *estimate = row->estimate;

	if (quality->accuracy != ACCURACY_PARTIAL)
		return;
	/* Such a recording does not say what was read. Its sum is kept, and is no lower bound. */
	if (estimate->margins[side].unknown) {
		quality->accuracy = ACCURACY_ESTIMATED;
		return;
	}
	for (int op = 0; row->sizes && op < OP_COUNT; op++) {
		if (side_of(op) == side) {
			histogram_subtract(&row->sizes[op], &estimate->uncertain[op]);
			estimate->uncertain[op] = (struct histogram){};
		}
	}
	estimate->margins[side] = (struct margins){};
	if (side == SIDE_RECEIVES) {
		row->unread_receives = 0;
		return;
	}
	row->unread_sends = 0;
	row->protocol_wrs -= MIN(row->protocol_wrs, estimate->uncertain_protocol.wrs);
	row->protocol_bytes -= MIN(row->protocol_bytes, estimate->uncertain_protocol.bytes);
	estimate->uncertain_protocol = (struct wr_total){};
	row->from_port = false;
	row->port_bytes[SUM_TX_BYTES] = row->port_bytes[SUM_RX_BYTES] = 0;
}

void row_drop_uncertain(struct row *row)
{
	for (int side = 0; row->estimate && side < SIDES; side++)
		drop_side(row, side);
}

void estimate_add(struct estimate **sum, const struct estimate *more)
{
	struct histogram *uncertain;

	if (!more)
		return;
	if (!*sum)
		*sum = must_alloc(sizeof(**sum));
	uncertain = (*sum)->uncertain;
	histograms_merge(&uncertain, more->uncertain, OP_COUNT);
	(*sum)->uncertain_protocol = plus((*sum)->uncertain_protocol, more->uncertain_protocol);
	for (int side = 0; side < SIDES; side++) {
		struct margins *margins = &(*sum)->margins[side];

		margins->below = plus(margins->below, more->margins[side].below);
		margins->above = plus(margins->above, more->margins[side].above);
		margins->unknown |= more->margins[side].unknown;
	}
}
