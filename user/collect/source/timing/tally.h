/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turns what the timing maps hold of one QP into its latency for each interval. No I/O. */
#ifndef COLLECT_SOURCE_TIMING_TALLY_H
#define COLLECT_SOURCE_TIMING_TALLY_H

#include "abi/timing.h"
#include "collect/registry/qp.h"
#include "model/latency.h"
#include "model/row.h"

/* It starts as zeros. */
struct tally {
	struct timed_qp timed;
	struct timed_qp reported;
	struct latency_cell {
		enum op op;
		unsigned int bucket;
		struct cell total;
		struct cell reported;
	} * cells;
	size_t cell_count;
	uint64_t
		doubted_ns; /* a ULP's WRs that were posted before this may have completed unseen */
	bool is_mismatched; /* its completions may have been matched to the wrong posts ever since
			     */

	/* Of the interval under way, from the WRs that were outstanding at its end. */
	uint64_t outstanding_ns;
	reason_set reasons;
	bool has_leftovers; /* the `posts` map may have some that are to be removed */
};

void tally_clear(struct tally *tally);

/* At each report these are called in this order, each for all that its map has of the QP. The first
 * two may be repeated. */
void tally_take_qp(struct tally *tally, const struct qp *qp, const struct timed_qp *timed,
		   struct interval_span span);
void tally_take_post(struct tally *tally, const struct qp *qp, uint64_t name,
		     const struct post *post, struct interval_span span);
void tally_take_cell(struct tally *tally, const struct cell_key *key, struct cell cell);

/* The hooks that time a QP's WRs also count them, so `row` says what those have missed. */
void tally_report(struct tally *tally, const struct qp *qp, const struct row *row,
		  struct interval_span span, struct latency *latency);
/* After that: whether an entry of the `posts` map is of no more use. */
bool tally_is_leftover(const struct tally *tally, const struct qp *qp, uint64_t name,
		       const struct post *post);

#endif
