// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "ring/lease.h"

#include <stdatomic.h>

#include "loader/entries.h"

static uint32_t endings_now(const struct lease *lease)
{
	atomic_thread_fence(memory_order_acquire);
	return lease->maps->state->endings[ending_slot(lease->qp.address)];
}

static void ask_maps(struct lease *lease)
{
	struct qp_binding binding;

	lease->endings = endings_now(lease);
	lease->over = entries_find(lease->maps->fds[MAP_QPS], &lease->qp.address, &binding) ||
		      binding.id.born_ns != lease->qp.born_ns || binding.resets != lease->resets;
}

struct lease lease_take(const struct maps *maps, const struct qp_id *qp, uint32_t resets)
{
	struct lease lease = { .maps = maps, .qp = *qp, .resets = resets };

	ask_maps(&lease);
	return lease;
}

bool lease_holds(struct lease *lease)
{
	if (!lease->over && lease->endings != endings_now(lease))
		ask_maps(lease);
	return !lease->over;
}
