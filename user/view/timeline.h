/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Recordings as Perfetto tracks: rates, UCX's totals, registrations, failures and accuracy. */
#ifndef VIEW_TIMELINE_H
#define VIEW_TIMELINE_H

#include "model/frame.h"
#include "view/chrome.h"

struct timeline_settings {
	struct chrome chrome;
	bool has_qps; /* each QP gets tracks of its own */
	/*
	 * This host's processes keep their pids, so their tracks join those of a trace made there.
	 */
	const char *home;
	/* Optional: whether that trace has the process, and so has named it. */
	bool (*is_named)(const void *context, int64_t pid);
	const void *context;
};

struct timeline;

struct timeline *timeline_new(const struct timeline_settings *settings);
/* Takes frames in the order of their starts, and groups their rows. */
void timeline_add(struct timeline *timeline, struct frame *frame);
/* Prints what is left, and frees it. */
void timeline_finish(struct timeline *timeline);

#endif
