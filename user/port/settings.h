/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which ports' counters to read, and from where. */
#ifndef PORT_SETTINGS_H
#define PORT_SETTINGS_H

#include <stddef.h>
#include <stdint.h>

#define MOST_CHOSEN_COUNTERS 16

/* Most counters cost a firmware command for each reading. Each level has those before it. */
enum port_wants {
	PORTS_NONE,
	PORTS_STATE,   /* and the chosen counters */
	PORTS_TRAFFIC, /* bytes and packets */
	PORTS_HEALTH,  /* drops, errors and congestion */
	PORTS_ALL,
};

struct port_settings {
	enum port_wants wants;
	const char *sysfs; /* a copy, and then nothing of the live host is read; or NULL */
	const char *chosen[MOST_CHOSEN_COUNTERS];
	size_t chosen_count;
	uint64_t interval_ns;
	uint64_t health_period_ns; /* the least between two readings of those; zero: no limit */
};

#endif
