// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/pace.h"

#include <sys/param.h>

#include "util/util.h"

/* Over less than this, one batch of requests looks like a torrent. */
#define SHORTEST_MEASURE_NS NS_PER_MS
#define FADE_NS (250.0 * NS_PER_MS)

uint64_t pace_note(struct pace *pace, uint64_t moved, uint64_t now_ns)
{
	uint64_t gap_ns = now_ns > pace->looked_ns ? now_ns - pace->looked_ns : 0;
	double elapsed_ns;

	pace->looked_ns = now_ns;
	if (!moved && !pace->pending && pace->rate < 1) {
		pace->rate = 0;
		return gap_ns;
	}
	pace->pending += moved;
	pace->pending_ns += gap_ns;
	if (pace->pending_ns < SHORTEST_MEASURE_NS)
		return gap_ns;
	elapsed_ns = (double)pace->pending_ns;
	pace->rate = MAX((double)pace->pending * NS_PER_SECOND / elapsed_ns,
			 pace->rate * FADE_NS / (FADE_NS + elapsed_ns));
	pace->pending = 0;
	pace->pending_ns = 0;
	return gap_ns;
}

uint64_t pace_time_for(const struct pace *pace, double distance, uint64_t longest_ns)
{
	if (pace->rate * (double)longest_ns <= distance * NS_PER_SECOND)
		return longest_ns;
	return (uint64_t)(distance * NS_PER_SECOND / pace->rate);
}

bool pace_may_have_wrapped(const struct pace *pace, uint64_t gap_ns, double span,
			   double sudden_rate)
{
	return MAX(2 * pace->rate, sudden_rate) * (double)gap_ns >= span * NS_PER_SECOND;
}
