/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Applies the command line's filters to recordings. */
#ifndef RECORDING_FILTER_H
#define RECORDING_FILTER_H

#include "model/filter.h"
#include "model/snapshot.h"

/* Starts as zeros, but for the filter. */
struct replay_filter {
	const struct filter *filter;
	struct index admitted; /* the processes whose origins pass; the caller frees them */
	size_t unknown;	       /* processes whose origins were not recorded */
	bool has_matched;
	/* Of the frame that is being filtered. */
	size_t file;
	int64_t command;
};

/* Drops what does not match. `command` is the pid that all the file's processes descend from. */
void replay_filter_apply(struct replay_filter *scope, struct frame *frame, int64_t command);
/* Says what the filters could not find. */
void replay_filter_explain(const struct replay_filter *scope);

#endif
