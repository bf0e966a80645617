// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Lays out rings, trees and all-to-alls over the hosts, as NCCL's graph search would. */
#include <stdlib.h>

#include "job.h"
#include "random.h"
#include "util/util.h"

/* Every NIC numbers its QPs from here, so the same QPNs recur on every host. */
#define FIRST_QPN 0x120

struct job job;

static struct lane *add_lane(struct rank *rank)
{
	struct lane *lane = must_alloc(sizeof(*lane));

	lane->rank = rank;
	rank->lanes = must_grow(rank->lanes, rank->lane_count, sizeof(struct lane *));
	rank->lanes[rank->lane_count++] = lane;
	return lane;
}

static uint32_t create_qp(struct rank *rank)
{
	rank->qps++;
	return FIRST_QPN + rank->nic->qps++;
}

static struct link *add_link(struct rank *from, struct rank *to)
{
	int qps = from->host != to->host || job.plan.has_local_rdma ? job.plan.qps : 0;
	struct link *link = must_alloc(sizeof(*link) + qps * sizeof(struct qp_pair));

	*link = (struct link){ .from = from, .to = to, .is_rdma = qps > 0, .weight = 1 };
	for (int qp = 0; qp < qps; qp++) {
		link->pairs[qp].sender_qpn = create_qp(from);
		link->pairs[qp].receiver_qpn = create_qp(to);
	}
	job.links = must_grow(job.links, job.link_count, sizeof(struct link *));
	job.links[job.link_count++] = link;
	return link;
}

static void use_link(struct link *link, struct lane *producer, struct lane *consumer)
{
	link->producer = producer;
	link->consumer = consumer;
	producer->outputs[producer->output_count++] = link;
	consumer->inputs[consumer->input_count++] = link;
	link->from->has_busy_qps |= link->is_rdma;
	link->to->has_busy_qps |= link->is_rdma;
}

/* With a NIC for each rank, each channel passes through a host from a different rank on. */
static struct rank *rank_at(int channel, int host, int place)
{
	int each = job.plan.ranks_per_host, first = job.plan.nics > 1 ? channel : 0;

	return &job.ranks[host * each + (first + place) % each];
}

static struct rank *rank_in_ring(int channel, int place)
{
	int each = job.plan.ranks_per_host;

	return rank_at(channel, place / each % job.plan.hosts, place % each);
}

static void add_ring_lanes(int channel)
{
	struct ring *ring = job.plan.max_lead ? &job.rings[channel] : NULL;

	if (ring) {
		ring->span = 2 * gpu_operations_per_lane();
		ring->passed = must_alloc(ring->span * sizeof(int));
	}
	for (int i = 0; i < job.plan.ranks; i++)
		add_lane(&job.ranks[i])->ring = ring;
}

static void build_ring(int channel, bool is_busy)
{
	if (is_busy)
		add_ring_lanes(channel);
	for (int place = 0; place < job.plan.ranks; place++) {
		struct rank *from = rank_in_ring(channel, place);
		struct rank *to = rank_in_ring(channel, place + 1);
		struct link *link = add_link(from, to);

		if (is_busy)
			use_link(link, from->lanes[channel], to->lanes[channel]);
		/* A broadcast from rank 0 uses every link but the one that leads back to it. */
		if (to->number)
			net_add_history(link, job.plan.broadcast_history);
	}
}

/* In a binary tree whose leaves are the odd hosts. Host 0 is the root, and has none. */
static int parent_in_first_tree(int host)
{
	int bit = host & -host, parent = (host ^ bit) | bit << 1;

	if (!host)
		return UNKNOWN;
	return parent < job.plan.hosts ? parent : host ^ bit;
}

/* The second tree is the first one mirrored or shifted, so that its leaves are the other hosts. */
static int parent_host(int channel, int host)
{
	int hosts = job.plan.hosts, parent;

	if (channel % 2 == 0)
		return parent_in_first_tree(host);
	parent = parent_in_first_tree(hosts % 2 ? (host + hosts - 1) % hosts : hosts - 1 - host);
	if (parent == UNKNOWN)
		return UNKNOWN;
	return hosts % 2 ? (parent + 1) % hosts : hosts - 1 - parent;
}

/* A host's ranks form a chain. Other hosts hang from its first rank or, if split, its second. */
static struct rank *parent_rank(int channel, int host, int place, bool is_split)
{
	int parent = parent_host(channel, host);

	if (place)
		return rank_at(channel, host, place - 1);
	return parent == UNKNOWN ? NULL : rank_at(channel, parent, is_split);
}

/* A rank reduces upwards in one lane and broadcasts in another. The root does both in one. */
static void build_tree(int channel, bool is_busy, bool is_split)
{
	struct lane **up = must_alloc(job.plan.ranks * sizeof(struct lane *));
	struct lane **down = must_alloc(job.plan.ranks * sizeof(struct lane *));
	int each = job.plan.ranks_per_host;

	for (int i = 0; is_busy && i < job.plan.ranks; i++) {
		struct rank *rank = rank_at(channel, i / each, i % each);
		bool is_root = i % each == 0 && parent_host(channel, i / each) == UNKNOWN;

		up[rank->number] = add_lane(rank);
		down[rank->number] = is_root ? up[rank->number] : add_lane(rank);
	}
	for (int i = 0; i < job.plan.ranks; i++) {
		struct rank *child = rank_at(channel, i / each, i % each);
		struct rank *parent = parent_rank(channel, i / each, i % each, is_split);
		struct link *upward, *downward;

		if (!parent)
			continue;
		upward = add_link(child, parent);
		downward = add_link(parent, child);
		if (is_busy) {
			use_link(upward, up[child->number], up[parent->number]);
			use_link(downward, down[parent->number], down[child->number]);
		}
	}
	free(up);
	free(down);
}

static void build_all_to_all(void)
{
	for (int distance = 1; distance < job.plan.ranks; distance++) {
		for (int i = 0; i < job.plan.ranks; i++) {
			struct rank *from = &job.ranks[i];
			struct rank *to = &job.ranks[(i + distance) % job.plan.ranks];
			struct link *link = add_link(from, to);
			struct lane *producer = add_lane(from);

			use_link(link, producer, add_lane(to));
			if (job.plan.has_uneven_sizes)
				link->weight = random_between(0.1, 1.9);
		}
	}
}

static void build_hosts(void)
{
	const struct plan *plan = &job.plan;

	job.nics = must_alloc(sizeof(*job.nics) * plan->hosts * plan->nics);
	for (int i = 0; i < plan->hosts * plan->nics; i++)
		job.nics[i] = (struct nic){ .host = i / plan->nics,
					    .number = i % plan->nics,
					    .rate = plan->port_rate };
	job.ranks = must_alloc(sizeof(*job.ranks) * plan->ranks);
	for (int i = 0; i < plan->ranks; i++) {
		int host = i / plan->ranks_per_host;

		job.ranks[i] = (struct rank){ .number = i,
					      .host = host,
					      .nic = &job.nics[plan->nics > 1 ? i : host] };
	}
}

void topology_build(void)
{
	const struct plan *plan = &job.plan;
	uint64_t history = plan->earlier_collectives * plan->loops * plan->messages;
	bool is_ring = plan->pattern == PATTERN_RING, is_tree = plan->pattern == PATTERN_TREE;
	bool is_split = random_chance(0.5);

	build_hosts();
	for (int i = 0; i < plan->channels && (is_ring || plan->has_idle_connections); i++)
		build_ring(i, is_ring);
	for (int i = 0; i < plan->channels && (is_tree || plan->has_idle_connections); i++)
		build_tree(i, is_tree, is_split);
	if (plan->pattern == PATTERN_ALL_TO_ALL)
		build_all_to_all();
	for (size_t i = 0; i < job.link_count; i++)
		net_add_history(job.links[i],
				job.links[i]->producer ? history : plan->idle_history);
}
