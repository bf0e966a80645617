// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tells whether a QP's queues still belong to it. Once it is destroyed or reset, the same memory
 * can hold another QP's WQEs, with the same QP number, long before the update has been read.
 */
#include "collect/source/mlx5/queue.h"

#include <stdatomic.h>

#include "host/bpf/maps.h"

static uint32_t endings_now(const struct generation *generation)
{
	atomic_thread_fence(memory_order_acquire);
	return generation->maps->state->generations[generation_slot(generation->qp.address)];
}

static void check_qps_map(struct generation *generation)
{
	struct qp_binding binding;

	generation->generations = endings_now(generation);
	generation->over =
		entries_find(generation->maps->fds[MAP_QPS], &generation->qp.address, &binding) ||
		binding.id.born_ns != generation->qp.born_ns ||
		binding.resets != generation->resets;
}

struct generation generation_take(const struct maps *maps, const struct qp_id *qp, uint32_t resets)
{
	struct generation generation = { .maps = maps, .qp = *qp, .resets = resets };

	check_qps_map(&generation);
	return generation;
}

bool generation_is_current(struct generation *generation)
{
	if (!generation->over && generation->generations != endings_now(generation))
		check_qps_map(generation);
	return !generation->over;
}
