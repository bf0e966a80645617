/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each port's recent rates, for its sparklines. */
#ifndef TOP_TRAIL_H
#define TOP_TRAIL_H

#include "model/snapshot.h"

#define TRAIL_LENGTH 120

struct trail {
	char name[PORT_NAME_SIZE];
	/* Oldest first: of bytes, or of packets where those are all there is; else UNKNOWN. */
	double rates[DIRECTIONS][TRAIL_LENGTH];
};

/* Starts as zeros. */
struct trails {
	struct trail *items;
	size_t count;
};

/* Forgets the ports that the interval does not have. */
void trails_extend(struct trails *trails, const struct snapshot *interval);
const struct trail *trails_find(const struct trails *trails, const struct port *port);
void trails_clear(struct trails *trails);

/* The sum that best shows a port's traffic in a direction. */
enum port_sum trail_sum(const struct port *port, int way);

#endif
