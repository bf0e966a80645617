/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Finding QPs. Hooks report those that are created, changed or destroyed while tracing, and scans
 * find those that are older or whose update was lost. All of it goes to the queue, and the caller
 * reads that after each call here.
 */
#ifndef COLLECT_DISCOVERY_DISCOVERY_H
#define COLLECT_DISCOVERY_DISCOVERY_H

#include "collect/discovery/route.h"

/* Set the route's first two members, and leave the rest zero. */
struct discovery {
	struct route route;
	uint64_t past_skips; /* of programs that were replaced */

	/* A scan of the whole host. It is begun by a walk of the open files. */
	struct {
		bool is_begun;
		bool is_first;
		bool has_walked;
		bool makes_incomplete;
	} host_scan;
	uint64_t next_host_scan_ns;

	/* A scan of one device. */
	struct device *device; /* NULL: none is under way */
	struct dump *dump;     /* NULL if the programs walk its table */
	uint64_t cursor;

	uint64_t skips; /* of the programs, as of the latest scan */
	int error;	/* of the latest device that could not be listed */
};

/* Starts programs that fit the modules which are loaded now, in place of any that were running. */
int discovery_start(struct discovery *discovery);
/* Stops the programs, so that only netlink remains. */
void discovery_stop(struct discovery *discovery);

/* Since the start: how often the kernel skipped a hook that the registry depends on. */
uint64_t discovery_skips(const struct discovery *discovery);

/* Begins the first scan. Until a device's QPs have all been found, it is `incomplete`. */
void discovery_begin(struct discovery *discovery);
/*
 * Takes one step of the scans that were due at `due_ns`. Returns when to call it again, which is
 * zero for at once, or UINT64_MAX. A caller that `waits` for the scan gets more firmware commands.
 */
uint64_t discovery_scan(struct discovery *discovery, uint64_t due_ns, bool waits);
/* -EINPROGRESS while waiting may find more; then zero, or why a device could not be listed. */
int discovery_result(const struct discovery *discovery);

/* For use without hooks: asks for a new scan of each device whose number of QPs has changed. */
void discovery_check_counts(struct discovery *discovery);
/* For each report without BTF: queries the addresses of QPs' endpoints and of devices' objects. */
void discovery_ask_addresses(struct discovery *discovery);

#endif
