/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Rates that several recordings add to, each with intervals of its own. A recording's part holds
 * from the start of one of its intervals to that of the next.
 */
#ifndef MODEL_LEVELS_H
#define MODEL_LEVELS_H

#include "model/frame.h"

/* Starts as zeros. It must stay in place while it has parts. */
struct level {
	double rates[DIRECTIONS];
	size_t parts;
	bool changed;
};

struct levels {
	/* Told of each level that has changed, once all that changes at that time has. */
	void (*settle)(void *context, struct level *level, uint64_t time_ns);
	void *context;

	struct parts *files;
	size_t file_count;
	struct level **changed;
	size_t changed_count;
	uint64_t now_ns;
};

/* For each interval and pause, in the order of their starts: ends the parts that its file had. */
void levels_begin(struct levels *levels, const struct frame *frame);
void levels_add(struct levels *levels, const struct frame *frame, struct level *level,
		const double *rates);
/* Settles what is left, and frees what it holds. */
void levels_finish(struct levels *levels);

#endif
