/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How fast a counter that wraps is moving: when to look again, and whether a look came too late. */
#ifndef UTIL_PACE_H
#define UTIL_PACE_H

#include <stdbool.h>
#include <stdint.h>

struct pace {
	uint64_t looked_ns;
	double rate; /* a second: the recent peak, fading */
	/* Movement that is too recent to give a rate. */
	uint64_t pending;
	uint64_t pending_ns;
};

/* Takes a look that found the counter `moved` further on. Returns the time since the last. */
uint64_t pace_note(struct pace *pace, uint64_t moved, uint64_t now_ns);
/* How long it takes to move so far, or `longest_ns` if that is less. */
uint64_t pace_time_for(const struct pace *pace, double distance, uint64_t longest_ns);
/*
 * Whether a counter of `span` values could have gone right round in `gap_ns`: at twice its own
 * rate, or at `sudden_rate`, which it is taken to be able to reach without warning.
 */
bool pace_may_have_wrapped(const struct pace *pace, uint64_t gap_ns, double span,
			   double sudden_rate);

#endif
