/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Placing a profiler's trace on the wall clock, which recordings use. */
#ifndef RECORDING_CHROME_CLOCK_H
#define RECORDING_CHROME_CLOCK_H

#include "recording/chrome_merge.h"

/* What the user says of a trace's start. */
struct trace_start {
	enum {
		START_UNKNOWN,
		START_SINCE_1970,
		START_SINCE_RECORDING
	} kind;
	int64_t ns;
};

/*
 * Sets the trace's `base_ns`, or logs why it cannot. The recordings start at `recording_ns`, and
 * the monotonic clock of their first host was zero at `boot_ns`, which is zero if it is not known.
 */
int chrome_clock_align(struct chrome_merge *merge, struct trace_start start, uint64_t recording_ns,
		       uint64_t boot_ns);
/* Warns if the trace has nothing between these times. */
void chrome_clock_check(const struct chrome_merge *merge, uint64_t start_ns, uint64_t end_ns);

#endif
