/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * How long WRs take from their post to their completion, and how many are outstanding meanwhile.
 * Only a WR that asks for a CQE has a completion, so only those are timed, if they succeed.
 */
#ifndef MODEL_LATENCY_H
#define MODEL_LATENCY_H

#include "model/histogram.h"
#include "model/quality.h"

/* Means that rest on fewer sightings than this are mostly chance, and are not given. */
#define MIN_SIGHTINGS 10

struct latency {
	struct quality quality;
	uint64_t wrs;	      /* that were timed */
	uint64_t ns;	      /* the sum of their times */
	double depth_seconds; /* the outstanding WRs, signaled or not, integrated over the time */
	/* Of those times, for each op; NULL while there are none. */
	struct histogram *ops;

	/* Where a send queue is polled. A WR that is too brief for the polls is in no bucket. */
	uint64_t sightings;	 /* the polls that found a WR outstanding */
	uint64_t poll_period_ns; /* the longest of the intervals' means; zero if none was polled */
};

/* These two take NULL. */
void latency_free(struct latency *latency);
struct latency *latency_copy(const struct latency *latency);
/* Adds `wrs` WRs, whose times are in that bucket and add up to `ns`. */
void latency_count(struct latency *latency, enum op op, unsigned int bucket, uint64_t wrs,
		   uint64_t ns);
/* Either may be NULL; `*sum` is made when needed. */
void latency_add(struct latency **sum, const struct latency *more);

/* The rest take NULL too. Whether any WR was timed or outstanding. */
bool latency_is_busy(const struct latency *latency);
/* It is known that none was. */
bool latency_is_idle(const struct latency *latency);
/* That of the means, which are never lower bounds. */
struct quality latency_quality_of_means(const struct latency *latency);
struct quality latency_quality_of_counts(const struct latency *latency);

#endif
