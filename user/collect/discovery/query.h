/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Asking netlink about single QPs, for their PSNs and because a QP can fail without any call that a
 * hook would see. On a card each query is a firmware command, and comes under the limit on those.
 * A soft device's have a ration of their own, which bounds our CPU time.
 */
#ifndef COLLECT_DISCOVERY_QUERY_H
#define COLLECT_DISCOVERY_QUERY_H

#include "collect/discovery/programs.h"
#include "util/token_bucket.h"

struct queries {
	struct control *control;
	struct registry *registry;
	struct token_bucket ration;
	unsigned int
		reserve; /* firmware commands that are left for ports, or for other processes */
	unsigned int rounds;
	uint64_t next_ns; /* when some sequence number wants reading, report or no report */
};

void queries_init(struct queries *queries, struct registry *registry, struct control *control);

/* Returns false if the limit is reached. Ends the QP if the kernel no longer has it. */
bool queries_ask(struct queries *queries, struct qp *qp);
/* The QPs whose state and peer are not known. Waits for the limit until the deadline. */
void queries_introduce(struct queries *queries, uint64_t deadline_ns);
/* The firmware commands that it would take to query every selected QP. */
unsigned int queries_demand(const struct queries *queries);
/* For a report: as many of the selected QPs as the limit allows, those that move first. */
void queries_round(struct queries *queries);
/* Between reports: those whose numbers could wrap. Returns when to call it again. */
uint64_t queries_keep_up(struct queries *queries);

#endif
