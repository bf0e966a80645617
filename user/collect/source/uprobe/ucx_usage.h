/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One process's use of UCX: what its probes have counted, and how well. No I/O. */
#ifndef COLLECT_SOURCE_UPROBE_UCX_USAGE_H
#define COLLECT_SOURCE_UPROBE_UCX_USAGE_H

#include "model/ucx.h"

struct ucx_usage {
	/* The probe source fills these in. */
	uint64_t due_ns; /* when it next looks at the process; zero: never */
	unsigned int retries;
	uint64_t since_ns;  /* from when the probes have been on; zero: they never were */
	reason_set failure; /* why they cannot be */
	reason_set reasons; /* why this interval's counts are too low */
	bool late;	    /* it had the library before it had probes, while we were tracing */
	bool loaded;	    /* by itself, and not by its parent */

	struct cell mapped[UCX_FUNCTIONS][UCX_UNSIZED + 1]; /* what the `counts` map last held */
	struct ucx_figures fresh;			    /* since the last report */
};

/* Takes a cell of the `counts` map whose kind is CELL_UCX or higher. */
void ucx_usage_take(struct ucx_usage *usage, const struct cell_key *key, struct cell now);
/* Returns the interval's figures, to be freed, or NULL while there is nothing to say. */
struct ucx_figures *ucx_usage_report(struct ucx_usage *usage, bool ended, reason_set lost);

#endif
