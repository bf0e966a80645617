// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * PyTorch counts from its baseTimeNanoseconds, or from 1970 as Ray does. VizTracer counts on
 * CLOCK_MONOTONIC, and says where that starts only when its Python API saves the trace. JAX counts
 * from start_trace(), and leaves the time of that out of its JSON.
 */
#include "recording/chrome_clock.h"

#include <errno.h>
#include <math.h>

#include "util/util.h"

/* As nanoseconds, this still fits 63 bits. */
#define MAX_TIME_US 9e15

static double seconds_of(const struct chrome_merge *merge, double time_us)
{
	return (double)merge->base_ns / NS_PER_SECOND + time_us / 1e6;
}

static void take_start(struct chrome_merge *merge, struct trace_start start, uint64_t recording_ns)
{
	uint64_t base_ns = (start.kind == START_SINCE_RECORDING ? recording_ns : 0) + start.ns;

	/* JAX's first event can come long after its start. Other traces have no other start. */
	if (merge->clock != CHROME_SINCE_START && fabs(merge->first_us) < MAX_TIME_US)
		base_ns -= llround(merge->first_us * 1000);
	merge->base_ns = (int64_t)base_ns;
	merge->is_placed_by_user = true;
}

static int refuse(const struct chrome_merge *merge, const char *why)
{
	log_line("%s %s", merge->input.path, why);
	return -EPROTO;
}

int chrome_clock_align(struct chrome_merge *merge, struct trace_start start, uint64_t recording_ns,
		       uint64_t boot_ns)
{
	if (start.kind != START_UNKNOWN) {
		take_start(merge, start, recording_ns);
		return 0;
	}
	if (merge->clock == CHROME_SINCE_START)
		return refuse(
			merge,
			"has no wall clock, like all of JAX's traces; give --trace-start the time.time() from just after start_trace()");
	if (merge->clock != CHROME_SINCE_BOOT)
		return 0;
	merge->base_ns = merge->base_ns ?: (int64_t)boot_ns;
	/* --align_combine moves each trace's start to zero, but keeps the base. */
	if (merge->first_us <= 0 &&
	    seconds_of(merge, merge->last_us) < (double)recording_ns / NS_PER_SECOND)
		return refuse(
			merge,
			"has lost its clock, as viztracer --align_combine does; use --combine, or give its start with --trace-start");
	if (!merge->base_ns)
		return refuse(
			merge,
			"counts from its host's boot, and the first recording does not say when that was; give the trace's start with --trace-start");
	return 0;
}

static const char *advice(const struct chrome_merge *merge)
{
	if (merge->is_placed_by_user)
		return "check --trace-start, and its time zone";
	return merge->clock == CHROME_SINCE_BOOT ?
		       "are they of the same run, and is the first recording from its host?" :
		       "are they of the same run?";
}

void chrome_clock_check(const struct chrome_merge *merge, uint64_t start_ns, uint64_t end_ns)
{
	double early = (double)start_ns / NS_PER_SECOND - seconds_of(merge, merge->last_us);
	double late = seconds_of(merge, merge->first_us) - (double)end_ns / NS_PER_SECOND;

	if (merge->first_us > merge->last_us || start_ns > end_ns || (early <= 0 && late <= 0))
		return;
	log_line("%s and the recordings have no time in common, as it %s %.3f s %s; %s",
		 merge->input.path, early > 0 ? "ends" : "starts", fmax(early, late),
		 early > 0 ? "before they start" : "after they end", advice(merge));
}
