/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Asking netlink, or for DEVX the firmware, about single QPs, for their PSNs and because a QP can
 * fail without any call that a hook would see. On a NIC each query is a firmware command, and comes
 * under the limit on those. Queries of soft devices have a rate limit of their own, which bounds
 * our CPU time. The answers go to the route's queue.
 */
#ifndef COLLECT_DISCOVERY_QUERY_H
#define COLLECT_DISCOVERY_QUERY_H

#include "collect/discovery/mlx5/devx.h"
#include "util/token_bucket.h"

struct queries {
	const struct route *route;
	struct devx *devx;
	struct token_bucket soft_limit;
	unsigned int reserve; /* firmware commands left for ports or other processes */
	unsigned int rounds;
	uint64_t round_ns; /* when the latest began */
	uint64_t next_ns;  /* when some PSN has to be read, report or no report */

	/* The QPs that are to be queried next. None may be removed until it is empty again. */
	struct qp **plan;
	size_t planned;
	size_t done;
	bool spares_idle; /* those that do not move get only what the next report can do without */
};

void queries_init(struct queries *queries, const struct route *route, struct devx *devx);

/* Reads the ibv_qp of each QP that is too little known to be queried. */
void queries_read_verbs(const struct queries *queries);
/* Returns false if the limit is reached. */
bool queries_ask(struct queries *queries, struct qp *qp);
/* The same, but it waits for the limit until the deadline. */
void queries_await(struct queries *queries, struct qp *qp, uint64_t deadline_ns);
/* The firmware commands that it would take to query every selected QP. */
unsigned int queries_demand(const struct queries *queries);

/* For a report: as many of the selected QPs as the limit allows, those that move first. */
void queries_plan_round(struct queries *queries);
/* After that round's answers: again the QPs that have sped up, to learn their rate. */
void queries_plan_repeats(struct queries *queries);
/* Between reports: the QPs whose PSNs could wrap. Returns when to call it again. */
uint64_t queries_plan_due(struct queries *queries);
/* Makes some of the planned queries. Returns false, having made none, once all are done. */
bool queries_run(struct queries *queries);

#endif
