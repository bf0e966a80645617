// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Infers the rank of a process that had gone before anyone looked. */
#include "model/why/rules.h"

/* No host has more ranks. */
#define MAX_RANKS_PER_HOST 64

static size_t count_hosts(const struct job *job, const char *besides)
{
	size_t count = 1;

	for (size_t i = 0; i < job->process_count; i++) {
		const char *host = job->by_node[i]->owner->host;

		count += host != besides && (!i || host != job->by_node[i - 1]->owner->host);
	}
	return count;
}

/* The lowest rank below `size` that no process has. */
static int64_t first_missing(const struct job *job, int64_t size, int64_t step)
{
	int64_t rank = 0;

	for (size_t i = 0; i < job->process_count; i++)
		if (job->processes[i]->owner->rank / step == rank / step)
			rank += step;
	return rank < size ? rank : UNKNOWN;
}

/* A bit for each place on a host, among its `each` ranks. */
struct places {
	uint64_t here;	     /* that are taken on the host in question */
	uint64_t anywhere;   /* on some other host */
	uint64_t everywhere; /* on every other */
	int64_t first_rank;  /* of that host; UNKNOWN if none is left there */
};

/* Returns false unless each host has its ranks in a row. */
static bool find_places(struct places *places, const struct job *job, const char *host,
			int64_t each)
{
	*places = (struct places){ .everywhere = UINT64_MAX, .first_rank = UNKNOWN };
	for (size_t i = 0; i < job->process_count;) {
		const struct owner_identity *first = job->by_node[i]->owner;
		uint64_t taken = 0;

		for (; i < job->process_count && job->by_node[i]->owner->host == first->host; i++) {
			if (job->by_node[i]->owner->rank / each != first->rank / each)
				return false;
			taken |= 1ULL << job->by_node[i]->owner->rank % each;
		}
		if (first->host == host) {
			places->here = taken;
			places->first_rank = first->rank / each * each;
		} else {
			places->anywhere |= taken;
			places->everywhere &= taken;
		}
	}
	return true;
}

/* Ranks that have no QP are missing too, but they have the same places on every host. */
static int64_t find_by_place(const struct job *job, const char *host, int64_t size)
{
	int64_t hosts = (int64_t)count_hosts(job, host), each = size / hosts;
	struct places places;
	uint64_t vacant;

	if (hosts == 1 || size % hosts || each > MAX_RANKS_PER_HOST ||
	    !find_places(&places, job, host, each))
		return UNKNOWN;
	if (places.first_rank == UNKNOWN)
		places.first_rank = first_missing(job, size, each);
	vacant = places.anywhere & ~places.here;
	if (__builtin_popcountll(vacant) > 1)
		vacant &= places.everywhere;
	return places.first_rank != UNKNOWN && __builtin_popcountll(vacant) == 1 ?
		       places.first_rank + __builtin_ctzll(vacant) :
		       UNKNOWN;
}

int64_t gone_rank(const struct job *job, const char *host)
{
	int64_t size = job->world_size;

	if (!size)
		return UNKNOWN;
	if ((int64_t)job->process_count == size - 1)
		return first_missing(job, size, 1);
	return job->has_unseen_peers ? UNKNOWN : find_by_place(job, host, size);
}
