// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "trace/stack.h"

#include "host/system.h"

/* ib_core cannot go, as our netlink socket holds it. */
static const struct {
	const char *name;
	unsigned int news;
} modules[STACK_MODULES] = {
	{ "ib_uverbs", NEWS_FOR_QPS | NEWS_FOR_CALLS | NEWS_FOR_ALERTS },
	{ "mlx5_ib", NEWS_FOR_QPS | NEWS_FOR_ALERTS },
	{ "rdma_rxe", NEWS_FOR_QPS },
	{ "rdma_cm", NEWS_FOR_ALERTS },
	{ "rdma_ucm", NEWS_FOR_ALERTS },
	{ "mlx5_core", NEWS_FOR_ALERTS },
};

unsigned int stack_take_news(struct stack *stack)
{
	unsigned int news = 0;

	for (size_t i = 0; i < STACK_MODULES; i++)
		if (system_module_is_new(modules[i].name, &stack->modules[i]))
			news |= modules[i].news;
	return news;
}
