// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/rate_estimator.h"

#include <sys/param.h>

#include "util/util.h"

/* Over a shorter time, a single batch of WRs would give a huge rate. */
#define MIN_MEASURE_NS NS_PER_MS
#define DECAY_NS (250.0 * NS_PER_MS)

uint64_t rate_note(struct rate_estimator *rate, uint64_t moved, uint64_t now_ns)
{
	uint64_t gap_ns = now_ns > rate->read_ns ? now_ns - rate->read_ns : 0;
	double elapsed_ns;

	rate->read_ns = now_ns;
	if (!moved && !rate->pending && rate->per_second < 1) {
		rate->per_second = 0;
		return gap_ns;
	}
	rate->pending += moved;
	rate->pending_ns += gap_ns;
	if (rate->pending_ns < MIN_MEASURE_NS)
		return gap_ns;
	elapsed_ns = (double)rate->pending_ns;
	rate->per_second = MAX((double)rate->pending * NS_PER_SECOND / elapsed_ns,
			       rate->per_second * DECAY_NS / (DECAY_NS + elapsed_ns));
	rate->pending = 0;
	rate->pending_ns = 0;
	return gap_ns;
}

uint64_t rate_time_for(const struct rate_estimator *rate, double distance, uint64_t longest_ns)
{
	if (rate->per_second * (double)longest_ns <= distance * NS_PER_SECOND)
		return longest_ns;
	return (uint64_t)(distance * NS_PER_SECOND / rate->per_second);
}

bool rate_may_have_wrapped(const struct rate_estimator *rate, uint64_t gap_ns, double span,
			   double sudden_rate)
{
	return MAX(2 * rate->per_second, sudden_rate) * (double)gap_ns >= span * NS_PER_SECOND;
}
