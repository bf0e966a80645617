// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/connections/local_peers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "host/firmware.h"
#include "host/port.h"

#define ADDRESSES_PERIOD_NS (10 * NS_PER_SECOND)
/* A GID table is taken to end at so many empty entries in a row. */
#define MAX_GAP 8
#define MAX_GIDS 1024
/* In one report. */
#define MAX_QUERIES 64

struct local_qp {
	uint32_t device;
	uint32_t qpn;
};

static void add_addresses(struct local_peers *peers, const struct device *device, uint32_t port)
{
	for (uint32_t index = 0, gap = 0; index < MAX_GIDS && gap < MAX_GAP; index++) {
		struct port_gid gid = port_read_gid(device->info.name, port, index);
		struct local_address *address;

		gap = gid.address[0] ? 0 : gap + 1;
		if (gap)
			continue;
		peers->addresses =
			must_grow(peers->addresses, peers->address_count, sizeof(*address));
		address = &peers->addresses[peers->address_count++];
		*address = (struct local_address){ device, ENDPOINT_UNKNOWN };
		string_copy(address->address.gid, gid.address);
	}
}

void local_peers_read_addresses(struct local_peers *peers)
{
	const struct device *device;

	if (peers->addresses_ns && clock_ns() < peers->addresses_ns + ADDRESSES_PERIOD_NS)
		return;
	free(peers->addresses);
	peers->addresses = NULL;
	peers->address_count = 0;
	LIST_FOREACH(device, &peers->registry->devices.list, link)
		for (uint32_t port = 1; device->listed && port <= device->info.ports; port++)
			add_addresses(peers, device, port);
	peers->addresses_ns = clock_ns();
}

/* Another port may be on another subnet, where the same LID is another host's. */
static bool has_peer_address(const struct local_peers *peers, const struct device *device,
			     const struct qp *qp)
{
	const struct endpoint *local = &qp->identity.local, *peer = &qp->identity.peer;

	if (!peer->gid[0])
		return device == qp->device && peer->lid != UNKNOWN && peer->lid == local->lid;
	if (device == qp->device && !strcmp(peer->gid, local->gid))
		return true;
	for (size_t i = 0; i < peers->address_count; i++)
		if (peers->addresses[i].device == device &&
		    !strcmp(peers->addresses[i].address.gid, peer->gid))
			return true;
	return false;
}

const struct device *local_peer_device(struct local_peers *peers, const struct qp *qp)
{
	const struct device *device;

	local_peers_read_addresses(peers);
	if (has_peer_address(peers, qp->device, qp))
		return qp->device;
	LIST_FOREACH(device, &peers->registry->devices.list, link)
		if (device->listed && has_peer_address(peers, device, qp))
			return device;
	return NULL;
}

static int compare_qps(const void *first, const void *second)
{
	const struct local_qp *a = first, *b = second;

	return COMPARE(a->device, b->device) ?: COMPARE(a->qpn, b->qpn);
}

static bool is_in_registry(struct local_peers *peers, struct local_qp wanted)
{
	const struct qp *qp;

	if (!peers->qps) {
		peers->qps = must_resize(NULL, peers->registry->count, sizeof(wanted));
		LIST_FOREACH(qp, &peers->registry->qps, link)
			if (!qp->ended && qp->device)
				peers->qps[peers->qp_count++] =
					(struct local_qp){ qp->device->info.index,
							   qp->identity.local.qpn };
		qsort(peers->qps, peers->qp_count, sizeof(wanted), compare_qps);
	}
	return bsearch(&wanted, peers->qps, peers->qp_count, sizeof(wanted), compare_qps);
}

/* Under a filter the registry need not have every QP, so the kernel has the last word. */
static bool lacks_qp(struct local_peers *peers, const struct device *device, uint32_t qpn,
		     bool *was_asked)
{
	struct nldev_resource answer;

	if (is_in_registry(peers, (struct local_qp){ device->info.index, qpn }) ||
	    peers->queries == MAX_QUERIES || !firmware_take(device_cost(device, COST_QP_QUERY), 0))
		return false;
	peers->queries++;
	*was_asked = true;
	return devices_query_qp(&peers->registry->devices, device, 0, qpn, &answer) == -ENOENT;
}

bool local_peer_is_gone(struct local_peers *peers, const struct qp *qp, bool *was_asked)
{
	const struct device *device;
	bool is_local = false;

	/* Netlink lists no DEVX QP and no XRC target, and must not be asked for QP 0 or QP 1. */
	if (qp->identity.is_devx || (qp->type != QP_TYPE_RC && qp->type != QP_TYPE_UC) ||
	    qp->identity.peer.qpn <= 1 || !qp->device || qp->device->info.iwarp)
		return false;
	local_peers_read_addresses(peers);
	LIST_FOREACH(device, &peers->registry->devices.list, link) {
		if (!device->listed || !has_peer_address(peers, device, qp))
			continue;
		if (!lacks_qp(peers, device, qp->identity.peer.qpn, was_asked))
			return false;
		is_local = true;
	}
	return is_local;
}

void local_peers_end_report(struct local_peers *peers)
{
	free(peers->qps);
	peers->qps = NULL;
	peers->qp_count = peers->queries = 0;
}

void local_peers_clear(struct local_peers *peers)
{
	local_peers_end_report(peers);
	free(peers->addresses);
}
