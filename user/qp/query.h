/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Asking netlink about single QPs, for their sequence numbers and because a QP can fail without
 * any call that a hook would see. On a card each query is a firmware command, so they are rationed.
 */
#ifndef QP_QUERY_H
#define QP_QUERY_H

#include "qp/control.h"
#include "util/allowance.h"

struct queries {
	struct control *control;
	struct registry *registry;
	struct allowance ration;
	uint64_t next_ns; /* when some sequence number wants reading, report or no report */
};

void queries_init(struct queries *queries, struct registry *registry, struct control *control,
		  uint32_t per_second);

/* Returns false if the ration is used up. Ends the QP if the kernel no longer has it. */
bool queries_ask(struct queries *queries, struct qp *qp);
/* Once, at the start, and outside the ration: the QPs whose state and peer are not known. */
void queries_introduce(struct queries *queries);
/* For a report: as many of the selected QPs as the ration allows, those that move first. */
void queries_round(struct queries *queries);
/* Between reports: those whose numbers could wrap. Returns when to call it again. */
uint64_t queries_keep_up(struct queries *queries);

#endif
