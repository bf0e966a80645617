/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Sums rates over several recordings whose intervals do not line up. A recording's part of a sum
 * holds from the start of one of its intervals to the start of the next.
 */
#ifndef MODEL_LEVELS_H
#define MODEL_LEVELS_H

#include "model/snapshot.h"

/* Starts as zeros. It must stay in place while it has parts. */
struct level {
	double rates[DIRECTIONS];
	size_t parts;
	bool changed;
};

struct levels {
	/* Called for each level that changed, after all the changes of that instant. */
	void (*on_change)(void *context, struct level *level, uint64_t time_ns);
	void *context;

	struct parts *files;
	size_t file_count;
	struct level **changed;
	size_t changed_count;
	uint64_t now_ns;
};

/* Call for each interval and pause, in order of start time. Removes that file's earlier parts. */
void levels_begin(struct levels *levels, const struct frame *frame);
void levels_add(struct levels *levels, const struct frame *frame, struct level *level,
		const double *rates);
/* Reports the last changes, and frees the memory. */
void levels_finish(struct levels *levels);

#endif
