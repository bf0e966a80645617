/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turns one GPU's readings, whenever they come, into its figures for each report. No I/O. */
#ifndef COLLECT_GPU_TALLY_H
#define COLLECT_GPU_TALLY_H

#include "collect/gpu/reading.h"

struct gpu_tally {
	struct gpu gpu; /* its sums and its note are of what has happened since the last report */
	struct gpu_counter counters[GPU_SUMS]; /* the latest that were read */
	uint64_t read_ns;		       /* of those bytes */
	int64_t link_bps;
	int64_t most_links_up;
	bool has_errors;	     /* they could be read when they were last asked for */
	bool has_gap;		     /* some bytes since the last report were never counted */
	char failure[GPU_NOTE_SIZE]; /* why it cannot be read now */
};

void gpu_tally_add(struct gpu_tally *tally, const struct gpu_reading *reading);
/* Until the next reading, its state is unknown. With no reason, nothing is thought to be missed. */
void gpu_tally_suspend(struct gpu_tally *tally, const char *why);
/* Returns its figures, and starts the next interval. */
struct gpu gpu_tally_take(struct gpu_tally *tally);

#endif
