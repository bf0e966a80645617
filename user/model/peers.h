/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds the other end of a connected QP: the one whose addresses and numbers mirror its own. */
#ifndef MODEL_PEERS_H
#define MODEL_PEERS_H

#include "model/identity.h"
#include "util/index.h"

/* Starts as zeros. */
struct peers {
	struct index ends;
};

/*
 * Enters `item` as the end that this QP is, unless the QP has no peer. It replaces an earlier end
 * that has the same host, addresses and numbers. `host` is compared by address, and may be NULL.
 */
void peers_add(struct peers *peers, const char *host, const struct qp_identity *qp, void *item);
/* An end on the QP's own host is preferred. NULL if there is none, or several hosts have one. */
void *peers_find(const struct peers *peers, const char *host, const struct qp_identity *qp);
/* Whether both its ends' addresses and numbers are known. */
bool peers_can_join(const struct qp_identity *qp);
void peers_clear(struct peers *peers);

#endif
