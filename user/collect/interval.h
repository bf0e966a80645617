/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Closing an interval: what was counted and what was lost in it, as a snapshot. */
#ifndef COLLECT_INTERVAL_H
#define COLLECT_INTERVAL_H

#include "collect/calls/calls.h"
#include "collect/events/event_log.h"
#include "collect/inventory.h"
#include "collect/sources.h"

struct interval {
	struct inventory *inventory;
	struct sources *sources;
	struct calls *calls; /* NULL if they are not wanted */
	struct event_log *event_log;
	struct comparer *comparer; /* NULL if QPs' attributes are not kept */
	unsigned int slot;

	uint64_t trace_start_ns; /* when the first was closed, which is only a baseline */
	uint64_t start_ns;
	/* The totals at its start. */
	uint64_t lost[LOSS_CAUSES];
	uint64_t skips;
	bool was_incomplete; /* some device's QPs were still being listed */
	/* Set by the caller. */
	uint64_t closing_ns; /* when the queries for its report began */
	bool restarted;	     /* the hooks were attached again */
};

void interval_init(struct interval *interval, struct inventory *inventory, struct sources *sources,
		   struct event_log *event_log);
/* Fills the snapshot, and opens the next interval. Explains its failure. */
int interval_close(struct interval *interval, struct snapshot *snapshot, bool last);

#endif
