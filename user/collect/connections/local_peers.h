/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds out whether a QP's peer was on this host, and has gone. */
#ifndef COLLECT_CONNECTIONS_LOCAL_PEERS_H
#define COLLECT_CONNECTIONS_LOCAL_PEERS_H

#include "collect/registry/registry.h"

struct local_address {
	const struct device *device;
	struct endpoint address;
};

/* Set `registry`, and leave the rest zero. */
struct local_peers {
	struct registry *registry;
	struct local_address *addresses; /* the GIDs of this host's ports */
	size_t address_count;
	uint64_t addresses_ns;
	/* Of one report. */
	struct local_qp *qps; /* the live ones, in order; NULL until they are needed */
	size_t qp_count;
	unsigned int queries;
};

/* True only if that is certain. Sets `*was_asked` if it took a query. */
bool local_peer_is_gone(struct local_peers *peers, const struct qp *qp, bool *was_asked);
void local_peers_end_report(struct local_peers *peers);
/* Reads `addresses` from the devices' GID tables, unless that was done lately. */
void local_peers_read_addresses(struct local_peers *peers);
/* A device of this host that has the address of the QP's peer, or NULL. */
const struct device *local_peer_device(struct local_peers *peers, const struct qp *qp);
void local_peers_clear(struct local_peers *peers);

#endif
