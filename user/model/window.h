/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The latest intervals, for a rolling average. */
#ifndef MODEL_WINDOW_H
#define MODEL_WINDOW_H

#include "model/snapshot.h"

/* Starts as zeros. */
struct window {
	struct snapshot *intervals; /* oldest first; all but the latest without their idle rows */
	size_t count;
};

/* Takes ownership of the interval, and drops those that a span of `seconds` does not need. */
void window_push(struct window *window, struct snapshot *interval, double seconds);
/* Fills an empty snapshot with the latest interval, and earlier ones up to about that span. */
void window_sum(const struct window *window, double seconds, struct snapshot *sum);
void window_clear(struct window *window);

#endif
