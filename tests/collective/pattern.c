// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What NCCL's GPU kernel does: the steps of an all-reduce, each of which waits for its data. */
#include <sys/param.h>

#include "collective.h"

/* The connections from which one step takes a message each, or on which it sends one each. */
struct group {
	struct connection *members[2];
	unsigned int count;
};

static const struct group nobody;
static struct group from_previous, to_next;
static struct group from_children, to_children, from_parent, to_parent;
/* The chunks of the present collective are numbered on from those of the one before. */
static uint64_t chunks, reduced, broadcast;
static unsigned int ring_position;

static void join(const struct device *device, struct group *group, bool sends, unsigned int peer)
{
	group->members[group->count++] = connection_create(device, sends, peer);
}

void pattern_create(const struct device *device)
{
	unsigned int rank = settings.rank, ranks = settings.ranks;

	if (!settings.tree) {
		join(device, &from_previous, false, (rank + ranks - 1) % ranks);
		join(device, &to_next, true, (rank + 1) % ranks);
		return;
	}
	if (rank) {
		join(device, &from_parent, false, (rank - 1) / 2);
		join(device, &to_parent, true, (rank - 1) / 2);
	}
	for (unsigned int child = 2 * rank + 1; child <= 2 * rank + 2 && child < ranks; child++) {
		join(device, &from_children, false, child);
		join(device, &to_children, true, child);
	}
}

static uint32_t contribution(unsigned int rank, uint64_t chunk)
{
	return (rank + 1) * (uint32_t)(chunk + 1);
}

static void check_sum(uint32_t sum, uint64_t chunk)
{
	for (unsigned int rank = 0; rank < settings.ranks; rank++)
		sum -= contribution(rank, chunk);
	if (sum)
		errx(1, "rank %u got a wrong sum", settings.rank);
}

static bool is_ready(const struct group *group)
{
	for (unsigned int i = 0; i < group->count; i++)
		if (!connection_is_ready(group->members[i]))
			return false;
	return true;
}

/* Adds what comes in to `value`, and sends the sum on. It does nothing unless it can do both. */
static bool step(const struct group *in, const struct group *out, uint32_t *value)
{
	if (!is_ready(in) || !is_ready(out))
		return false;
	for (unsigned int i = 0; i < in->count; i++)
		*value += connection_consume(in->members[i]);
	for (unsigned int i = 0; i < out->count; i++)
		connection_produce(out->members[i], *value);
	return true;
}

/* A round reduces one chunk for each rank on its way round the ring, and then passes it round. */
static unsigned int messages_in_round(void)
{
	return 2 * (settings.ranks - 1);
}

static bool ring_step(void)
{
	unsigned int ranks = settings.ranks, at = ring_position;
	uint64_t chunk = broadcast + (settings.rank + 2 * ranks - at) % ranks;
	uint32_t value = at < ranks ? contribution(settings.rank, chunk) : 0;
	bool is_last = at == messages_in_round();

	if (broadcast == chunks ||
	    !step(at ? &from_previous : &nobody, is_last ? &nobody : &to_next, &value))
		return false;
	if (at >= ranks - 1)
		check_sum(value, chunk);
	ring_position = is_last ? 0 : at + 1;
	if (is_last)
		broadcast += ranks;
	return true;
}

/* The root turns each chunk round. */
static bool reduce_step(void)
{
	uint32_t value = contribution(settings.rank, reduced);

	if (reduced == chunks ||
	    !step(&from_children, settings.rank ? &to_parent : &to_children, &value))
		return false;
	reduced++;
	if (!settings.rank)
		check_sum(value, broadcast++);
	return true;
}

static bool broadcast_step(void)
{
	uint32_t value = 0;

	if (broadcast == reduced || !step(&from_parent, &to_children, &value))
		return false;
	check_sum(value, broadcast++);
	return true;
}

void pattern_enter(void)
{
	unsigned int rounds = howmany(settings.steps, messages_in_round());

	chunks += settings.tree ? settings.steps : rounds * settings.ranks;
	for (unsigned int i = 0; i < connection_count; i++)
		connections[i].wanted +=
			settings.tree ? settings.steps : rounds * messages_in_round();
}

bool pattern_advance(void)
{
	bool advanced = false;

	while (settings.tree ? reduce_step() || broadcast_step() : ring_step())
		advanced = true;
	return advanced;
}

bool pattern_is_done(void)
{
	for (unsigned int i = 0; i < connection_count; i++)
		if (connections[i].completed < connections[i].wanted)
			return false;
	return broadcast == chunks;
}
