/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Estimates a wrapping counter's rate, to say when to poll it again and if a poll came too late. */
#ifndef UTIL_RATE_ESTIMATOR_H
#define UTIL_RATE_ESTIMATOR_H

#include <stdbool.h>
#include <stdint.h>

struct rate_estimator {
	uint64_t read_ns;
	double per_second; /* the recent peak, which decays */
	/* Movement that is too recent to give a rate. */
	uint64_t pending;
	uint64_t pending_ns;
};

/* Notes a poll that found the counter `moved` further on. Returns the time since the last poll. */
uint64_t rate_note(struct rate_estimator *rate, uint64_t moved, uint64_t now_ns);
/* How long the counter takes to move `distance`, or `longest_ns` if that is less. */
uint64_t rate_time_for(const struct rate_estimator *rate, double distance, uint64_t longest_ns);
/*
 * Whether a counter of `span` values could have wrapped in `gap_ns`: at twice its own
 * rate, or at `sudden_rate`, which it is taken to be able to reach without warning.
 */
bool rate_may_have_wrapped(const struct rate_estimator *rate, uint64_t gap_ns, double span,
			   double sudden_rate);

#endif
