/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each port's recent rates, for its sparklines. */
#ifndef CLI_TOP_HISTORY_H
#define CLI_TOP_HISTORY_H

#include "model/snapshot.h"

#define HISTORY_LENGTH 120

struct history {
	char name[PORT_NAME_SIZE];
	/* Oldest first: of bytes, or of packets where those are all there is; else UNKNOWN. */
	double rates[DIRECTIONS][HISTORY_LENGTH];
};

/* Starts as zeros. */
struct histories {
	struct history *items;
	size_t count;
};

/* Forgets the ports that the interval does not have. */
void histories_extend(struct histories *histories, const struct snapshot *interval);
const struct history *histories_find(const struct histories *histories, const struct port *port);
void histories_clear(struct histories *histories);

/* The sum that best shows a port's traffic in a direction. */
enum port_sum history_sum(const struct port *port, int way);

#endif
