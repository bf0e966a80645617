/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How far the truth can lie from an estimated row, and what is left of the row if it is partial. */
#ifndef MODEL_BOUNDS_H
#define MODEL_BOUNDS_H

#include "model/row.h"

/* What is posted, and what is received, each have their own accuracy and bounds. */
enum side {
	SIDE_SENDS,
	SIDE_RECEIVES,
	SIDES,
};

struct wr_total {
	uint64_t wrs;
	uint64_t bytes;
};

struct bounds {
	struct wr_total low;
	struct wr_total high;
};

/* Bounds as distances from a row's figures. An exact row has none, so rows can simply be added. */
struct margins {
	struct wr_total below;
	struct wr_total above;
	bool unknown; /* the estimate is from a recording that has no bounds */
};

struct estimate {
	struct histogram uncertain[OP_COUNT]; /* the part of `sizes` that may not have happened */
	struct wr_total uncertain_protocol;   /* and that of the protocol's WRs */
	struct margins margins[SIDES];
};

static inline enum side side_of(enum op op)
{
	return op == OP_RECV ? SIDE_RECEIVES : SIDE_SENDS;
}

/* Upper bounds can be huge, and must not wrap round to small ones. */
uint64_t add_capped(uint64_t a, uint64_t b);

struct wr_total row_total(const struct row *row, enum side side);
/* Makes the row's estimate if it has none. */
struct estimate *row_estimate(struct row *row);
/* As row_count(), for WRs that were not read. */
void row_infer(struct row *row, enum op op, unsigned int bucket, uint64_t wrs, uint64_t bytes);
/* Any of the WRs that were counted may not have happened. */
void row_doubt(struct row *row, enum side side);
/* Call it once the row has its figures. Bounds that leave those out are widened. */
void row_set_bounds(struct row *row, enum side side, struct bounds bounds);
/* Returns false unless that side is estimated, and has bounds. */
bool row_bounds(const struct row *row, enum side side, struct bounds *bounds);
uint64_t row_certain_op_bytes(const struct row *row, enum op op);
/* The bytes that the row is sure to have sent or received. `way` is SUM_TX_BYTES or SUM_RX_BYTES.
 */
uint64_t row_certain_bytes(const struct row *row, int way);
/*
 * Leaves a partial side with only what is certain, so that it is a lower bound. Call it whenever an
 * estimated row may have become partial.
 */
void row_drop_uncertain(struct row *row);

/* NULL is empty; `*sum` is made when it is needed. */
void estimate_add(struct estimate **sum, const struct estimate *more);

#endif
