/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Estimates the latency of one QP's WRs from samples of its send queue. No I/O.
 *
 * WRs complete in order, so the samples show between which two each was posted, and between which
 * two it completed. Its time is taken from the middle of one gap to the middle of the other. For a
 * WR that is briefer than the gaps, that is mostly zero and sometimes a whole gap, and the mean is
 * right as long as the samples fall at random. This is Little's law, for each WR as it completes.
 */
#ifndef COLLECT_SOURCE_MLX5_LATENCY_ESTIMATOR_H
#define COLLECT_SOURCE_MLX5_LATENCY_ESTIMATOR_H

#include "abi/depth.h"
#include "model/latency.h"

/* The time between two samples. */
struct gap {
	uint64_t start_ns; /* zero: it is not known */
	uint64_t end_ns;
};

/* It starts as zeros. */
struct latency_estimator {
	struct depth_sample latest;
	uint64_t round; /* of that one */
	double depth;
	/* The signaled WRs that are outstanding, oldest first, by the gap that they were posted in.
	 */
	struct posted {
		struct gap gap;
		uint64_t wrs;
	} * posted;
	size_t first, count;
	uint64_t outstanding;

	/* Of the interval. */
	struct latency figures;
	bool is_known; /* some sample was */
};

/*
 * Takes the QP's sample of a round. Rounds are numbered without gaps, and `before_ns` is when the
 * one before began, or any later time at which the queue had not moved.
 */
void latency_estimator_add(struct latency_estimator *estimator, const struct depth_sample *sample,
			   uint64_t round, uint64_t before_ns);
/* Moves the interval's figures to `latency`. Returns false if the depth was unknown throughout. */
bool latency_estimator_take(struct latency_estimator *estimator, struct latency *latency);
void latency_estimator_clear(struct latency_estimator *estimator);

#endif
