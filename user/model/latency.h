/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * How long WRs take from their post to their completion, and how many are outstanding meanwhile.
 * Only a WR that asks for a CQE has a completion, so only those are timed, if they succeed.
 */
#ifndef MODEL_LATENCY_H
#define MODEL_LATENCY_H

#include "model/histogram.h"
#include "model/quality.h"

struct latency {
	struct quality quality;
	uint64_t wrs;	       /* that were timed */
	uint64_t ns;	       /* the sum of their times */
	double depth_seconds;  /* the outstanding WRs, signaled or not, integrated over the time */
	struct histogram *ops; /* of those times, for each op; NULL while there are none */
};

/* Takes NULL. */
void latency_free(struct latency *latency);
/* Adds `wrs` WRs, whose times are in that bucket and add up to `ns`. */
void latency_count(struct latency *latency, enum op op, unsigned int bucket, uint64_t wrs,
		   uint64_t ns);

#endif
