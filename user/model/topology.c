// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/topology.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"

struct part *topology_add(struct topology *topology)
{
	topology->parts = must_grow(topology->parts, topology->count, sizeof(struct part));
	topology->parts[topology->count] =
		(struct part){ .vendor = UNKNOWN, .model = UNKNOWN, .place.node = UNKNOWN };
	return &topology->parts[topology->count++];
}

void topology_clear(struct topology *topology)
{
	free(topology->parts);
	free(topology->nodes.items);
	free(topology->nvlinks);
	free(topology->hip_gpus);
	snapshot_clear(&topology->ports);
	*topology = (struct topology){};
}

static bool share_host_bridge(const struct place *a, const struct place *b)
{
	return a->host_bridge[0] && !strcmp(a->host_bridge, b->host_bridge);
}

static size_t shared_bridges(const struct place *a, const struct place *b)
{
	size_t count = 0;

	while (share_host_bridge(a, b) && count < a->depth && count < b->depth &&
	       !strcmp(a->bridges[count], b->bridges[count]))
		count++;
	return count;
}

enum distance topology_distance(const struct part *first, const struct part *second)
{
	const struct place *a = &first->place, *b = &second->place;
	bool nodes_known = a->node != UNKNOWN && b->node != UNKNOWN;
	size_t shared = shared_bridges(a, b);

	if (first == second)
		return DISTANCE_SELF;
	if (nodes_known && a->node != b->node)
		return DISTANCE_SYS;
	if (a->address[0] && !strcmp(a->address, b->address))
		return DISTANCE_PIX;
	/* Under one switch, only a downstream port lies between each and the shared bridge. */
	if (shared)
		return a->depth - shared <= 1 && b->depth - shared <= 1 ? DISTANCE_PIX :
									  DISTANCE_PXB;
	/* A guest's PCI buses may be unrelated to the host's. */
	if (share_host_bridge(a, b) && (nodes_known || (!a->emulated && !b->emulated)))
		return DISTANCE_PHB;
	return nodes_known ? DISTANCE_NODE : DISTANCE_UNKNOWN;
}

unsigned int topology_nvlinks(const struct topology *topology, size_t a, size_t b)
{
	size_t count = topology->nvidia_count;

	return topology->nvlinks && a < count && b < count ? topology->nvlinks[a * count + b] : 0;
}

bool part_is_active(const struct part *nic)
{
	for (size_t i = 0; i < nic->port_count; i++)
		if (port_is_active(&nic->ports[i]))
			return true;
	return false;
}

enum network {
	NETWORK_SOFTWARE,
	NETWORK_ETHERNET,
	NETWORK_OTHER, /* InfiniBand, Omni-Path or EFA */
	NETWORKS,
};

static enum network network_of(const struct part *nic)
{
	if (nic->software)
		return NETWORK_SOFTWARE;
	return !strcmp(nic->ports->link_layer, "Ethernet") ? NETWORK_ETHERNET : NETWORK_OTHER;
}

/* Of its active ports. One whose rate is not known counts for almost nothing. */
static double rate_of(const struct part *nic)
{
	double rate = 0;

	for (size_t i = 0; i < nic->port_count; i++)
		if (port_is_active(&nic->ports[i]))
			rate += (double)MAX(nic->ports[i].rate_bps, 1);
	return rate;
}

/* A guest cannot tell a virtual function from a whole NIC, so the rates decide. */
void topology_find_fabric(struct topology *topology)
{
	struct part *first = topology->parts + topology->gpu_count;
	struct part *end = topology->parts + topology->count;
	double sums[NETWORKS] = {}, fastest[NETWORKS] = {};
	enum network fabric = NETWORK_SOFTWARE;

	for (struct part *nic = first; nic < end; nic++) {
		sums[network_of(nic)] += rate_of(nic);
		fastest[network_of(nic)] = MAX(fastest[network_of(nic)], rate_of(nic));
	}
	if (sums[NETWORK_ETHERNET] > sums[NETWORK_OTHER])
		fabric = NETWORK_ETHERNET;
	else if (sums[NETWORK_OTHER] > 0)
		fabric = NETWORK_OTHER;
	for (struct part *nic = first; nic < end; nic++)
		nic->on_fabric = part_is_active(nic) && network_of(nic) == fabric &&
				 (fabric != NETWORK_ETHERNET || 2 * rate_of(nic) > fastest[fabric]);
}

/* Orders by distance, and among those behind several switches, by the bridges on the way. */
static size_t remoteness(const struct part *gpu, const struct part *nic)
{
	enum distance distance = topology_distance(gpu, nic);
	size_t bridges =
		gpu->place.depth + nic->place.depth - 2 * shared_bridges(&gpu->place, &nic->place);

	return (size_t)distance * (2 * MAX_PCI_BRIDGES + 1) +
	       (distance == DISTANCE_PXB ? bridges : 0);
}

bool topology_is_nearest(const struct topology *topology, const struct part *gpu,
			 const struct part *nic)
{
	for (size_t i = topology->gpu_count; i < topology->count; i++)
		if (topology->parts[i].on_fabric &&
		    remoteness(gpu, &topology->parts[i]) < remoteness(gpu, nic))
			return false;
	return topology_distance(gpu, nic) < DISTANCE_SYS;
}

const char *name_of_distance(enum distance distance)
{
	static const char *const names[] = { "X", "PIX", "PXB", "PHB", "NODE", "SYS", NULL };

	return names[distance];
}

const char *name_of_capability(enum capability capability)
{
	static const char *const names[CAPABILITIES] = {
		"infiniband", "roce-v1", "roce-v2", "iwarp",	  "omni-path", "efa",
		"sr-iov",     "vf",	 "xrc",	    "mem-window", "fast-reg",  "path-migration",
	};

	return names[capability];
}
