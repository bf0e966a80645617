/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Adding events to a Chrome trace, such as torch.profiler's. Its own text is copied as it is. */
#ifndef RECORDING_CHROME_MERGE_H
#define RECORDING_CHROME_MERGE_H

#include <stdio.h>

#include "recording/input.h"
#include "util/index.h"

/* What a trace's times count from. */
enum chrome_clock {
	CHROME_SINCE_BASE,  /* the time that it states, or else 1970 */
	CHROME_SINCE_BOOT,  /* VizTracer's, which may state when that was */
	CHROME_SINCE_START, /* JAX's, whose pids are made up too */
};

struct chrome_merge {
	struct input input;
	enum chrome_clock clock;
	int64_t base_ns; /* the time on the wall clock from which its events count */
	bool is_placed_by_user;
	double first_us; /* of its events; higher than the last if there are none */
	double last_us;
	struct index pids;   /* of int64_t */
	int64_t highest_id;  /* of its pids and tids, apart from huge ones */
	uint64_t events_end; /* the offset of the bracket that closes its events */
	bool needs_comma;
};

/* Reads the whole trace, and logs any failure. Close it even then. */
int chrome_merge_open(struct chrome_merge *merge, const char *path);
void chrome_merge_close(struct chrome_merge *merge);

/* Copies on, up to offset `end`: `events_end`, and later UINT64_MAX. Logs a failure to read. */
int chrome_merge_copy(struct chrome_merge *merge, FILE *out, uint64_t end);

#endif
