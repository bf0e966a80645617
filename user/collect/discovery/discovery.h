/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finding the QPs that no event announced: those older than the tool, or whose event was lost. */
#ifndef COLLECT_DISCOVERY_DISCOVERY_H
#define COLLECT_DISCOVERY_DISCOVERY_H

#include "collect/discovery/programs.h"

/* Set the first two, and leave the rest zero. */
struct discovery {
	struct registry *registry;
	struct control *control; /* may be one that was never started; QPs are then only listed */
	struct dump *dump;	 /* under way, or NULL */
	uint64_t next_scan_ns;
	uint64_t skips; /* of the programs, as of the latest scan */
	int error;	/* of the latest device that could not be listed */
};

/* Looks for every QP. Until a device's have all been found, it is `incomplete`. */
void discovery_begin(struct discovery *discovery);
/* Does what is wanted and can be done now. Returns when to call it again, or UINT64_MAX. */
uint64_t discovery_advance(struct discovery *discovery);
/* Goes on until nothing more can be found, or as firmware_pause() gives up: then -EINPROGRESS. */
int discovery_finish(struct discovery *discovery, uint64_t deadline_ns);
/* Without events to go by: has those devices listed again whose number of QPs has changed. */
void discovery_check_counts(struct discovery *discovery);
void discovery_stop(struct discovery *discovery);
/* All of that at once. */
int discover_all(struct registry *registry, struct control *control);

/* For each report: what only asking can tell without kernel types, of QPs and of devices. */
void discover_the_rest(struct registry *registry, struct control *control);
/* Once the programs have started: marks the processes that may have DEVX queues unknown to them. */
void discover_devx_doubts(struct registry *registry);

#endif
