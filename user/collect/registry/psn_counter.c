// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/psn_counter.h"

#include "util/util.h"

#define SPAN (PSN_MASK + 1.0)
/* A step back of less than this is a retransmission. No QP has as many packets in flight. */
#define LONGEST_REWIND (1U << 20)
/* What a QP is taken to be able to reach from rest: 400 Gb/s in full packets. */
#define SUDDEN_RATE 12e6
/* Short of a wrap at that rate, and just over the default interval. */
#define LONGEST_PERIOD_NS (1100 * NS_PER_MS)
/* Looks are timed for a quarter of the way round, so that one may be late. */
#define MARGIN 4

static void move_to(struct psn_counter *counter, uint32_t psn)
{
	counter->begun = true;
	counter->furthest = psn & PSN_MASK;
	counter->latest = psn & PSN_MASK;
}

void psn_counter_begin(struct psn_counter *counter, uint32_t psn, uint64_t time_ns)
{
	counter->broken |= counter->begun;
	counter->anchored = true;
	counter->anchor_ns = time_ns;
	counter->rate = (struct rate_estimator){ .read_ns = time_ns };
	move_to(counter, psn);
}

void psn_counter_end(struct psn_counter *counter)
{
	counter->broken |= counter->begun;
	counter->begun = false;
	counter->rate.per_second = 0;
}

void psn_counter_observe(struct psn_counter *counter, uint32_t psn, uint64_t time_ns)
{
	uint32_t forward = (psn - counter->furthest) & PSN_MASK;
	bool behind = forward > PSN_MASK - LONGEST_REWIND;
	bool changed = (psn & PSN_MASK) != counter->latest;
	uint64_t suspect_ns = counter->suspect_ns, gap_ns;
	struct rate_estimator before = counter->rate;

	counter->suspect_ns = 0;
	if (!counter->begun) {
		psn_counter_begin(counter, psn, time_ns);
		counter->broken = true;
		return;
	}
	gap_ns = rate_note(&counter->rate, behind ? 0 : forward, time_ns);
	if (!changed)
		return;
	/* Behind, it may have got further meanwhile. What is sent again is not counted again. */
	if (behind || rate_may_have_wrapped(&before, gap_ns, SPAN, SUDDEN_RATE) ||
	    rate_may_have_wrapped(&counter->rate, gap_ns + suspect_ns, SPAN, 0))
		counter->broken = true;
	if (behind) {
		counter->latest = psn & PSN_MASK;
		return;
	}
	if (!suspect_ns && counter->rate.per_second > 2 * before.per_second)
		counter->suspect_ns = gap_ns;
	counter->moved += forward;
	move_to(counter, psn);
}

uint64_t psn_counter_due(const struct psn_counter *counter)
{
	if (!counter->begun || !counter->anchored)
		return UINT64_MAX;
	return counter->rate.read_ns +
	       rate_time_for(&counter->rate, SPAN / MARGIN, LONGEST_PERIOD_NS);
}

struct psn_total psn_counter_total(const struct psn_counter *counter, uint64_t closing_ns)
{
	bool current = !counter->begun || counter->rate.read_ns >= closing_ns;

	/* Unless it was read at the interval's start, the movement may be an earlier one's. */
	if (!counter->anchored && counter->moved)
		return (struct psn_total){};
	return (struct psn_total){ counter->moved, current && !counter->broken };
}

void psn_counter_reported(struct psn_counter *counter, uint64_t closing_ns)
{
	counter->anchored = counter->rate.read_ns >= closing_ns;
	counter->anchor_ns = counter->rate.read_ns;
	counter->moved = 0;
	counter->broken = false;
}
