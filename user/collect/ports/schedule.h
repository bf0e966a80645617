/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Chooses which links and counters each report reads, within its share of the firmware rate limit.
 * Every port's bytes come before any port's packets. Links, and counters of drops, errors and
 * congestion, have a smaller part of their own, and are read less often when that runs out.
 */
#ifndef COLLECT_PORTS_SCHEDULE_H
#define COLLECT_PORTS_SCHEDULE_H

#include "collect/ports/reader.h"

/* Starts as zeros. */
struct schedule {
	bool shares_with_qps;
	uint64_t wait_until_ns;	 /* until then, wait for the limit and read everything */
	bool is_final;		 /* no report follows, so its share need not be kept */
	unsigned int demand;	 /* what the last reading spent, or needed if it was refused */
	double credit;		 /* for links and health; it can be overdrawn */
	size_t first[TIERS + 1]; /* for each tier and for links, the port whose turn it is */
	unsigned int readings;
};

/* For a read outside a report's share, such as of a port that is new. */
bool schedule_take(const struct schedule *schedule, unsigned int cost);
void schedule_read(struct schedule *schedule, struct port_reader **readers, size_t count,
		   uint64_t now_ns);

#endif
