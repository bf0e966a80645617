// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/flow.h"

#include <sys/param.h>

#include "model/bounds.h"

/* An estimate may lack up to one part in this many. */
#define MISSING_PART 2

struct flow flow_exact(uint64_t bytes)
{
	return (struct flow){ bytes, bytes, bytes, .is_seen = true };
}

struct flow flow_at_least(uint64_t bytes)
{
	return (struct flow){ bytes, bytes, bytes, FLOW_UNBOUNDED, .is_seen = true };
}

struct flow flow_estimate(uint64_t bytes, uint64_t low, uint64_t high)
{
	return (struct flow){ bytes, MIN(low, bytes), MAX(high, bytes), 0, true, true };
}

struct flow flow_plus(struct flow a, struct flow b)
{
	return (struct flow){ add_capped(a.bytes, b.bytes), add_capped(a.low, b.low),
			      add_capped(a.high, b.high),   add_capped(a.missing, b.missing),
			      a.is_seen || b.is_seen,	    a.is_estimate || b.is_estimate };
}

enum accuracy flow_accuracy(struct flow flow)
{
	if (!flow.is_seen)
		return ACCURACY_UNSEEN;
	if (flow.is_estimate && flow.missing <= flow.bytes / MISSING_PART)
		return ACCURACY_ESTIMATED;
	return flow.missing ? ACCURACY_PARTIAL : ACCURACY_EXACT;
}

uint64_t flow_value(struct flow flow)
{
	return flow_accuracy(flow) == ACCURACY_PARTIAL ? flow.low : flow.bytes;
}

uint64_t flow_most(struct flow flow)
{
	return add_capped(flow.high, flow.missing);
}

bool flow_is_none(struct flow flow)
{
	return !flow_most(flow);
}
