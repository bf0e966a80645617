/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The causes of a failed completion or a refused request that the facts leave possible. No I/O. */
#ifndef COLLECT_EVENTS_CAUSES_H
#define COLLECT_EVENTS_CAUSES_H

#include "model/event.h"
#include "model/row.h"

struct completion_facts {
	uint32_t status;
	uint32_t mtu; /* zero: not known */
	bool is_datagram;
	bool is_rxe;
	bool port_down;
	bool gid_lost;	  /* the QP's local GID was removed while it was connected */
	bool posts_known; /* every WR that it has posted was counted */
	/* By kind, a bound on the bytes of those that were counted; zero: there was none. */
	uint64_t longest[OP_COUNT];
};

/* This goes by the event's addresses too. */
void hint_completion(struct rdma_event *event, const struct completion_facts *facts);
/* Returns whether the loss of the GID explains the status. */
bool hint_lost_gid(struct rdma_event *event, const struct completion_facts *facts);
/* Adds to the hint of the QP that refused. `mtu` is zero if it is not known. */
void hint_refused_request(struct rdma_event *event, uint32_t mtu);

#endif
