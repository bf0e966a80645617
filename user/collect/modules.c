// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/modules.h"

#include "host/system.h"

/* ib_core cannot go, as our netlink socket holds it. */
static const struct {
	const char *name;
	unsigned int news;
} hooked[HOOKED_MODULES] = {
	{ "ib_uverbs", NEWS_FOR_QPS | NEWS_FOR_CALLS | NEWS_FOR_EVENTS },
	{ "mlx5_ib", NEWS_FOR_QPS | NEWS_FOR_EVENTS },
	{ "rdma_rxe", NEWS_FOR_QPS },
	{ "rdma_cm", NEWS_FOR_EVENTS },
	{ "rdma_ucm", NEWS_FOR_EVENTS },
	{ "mlx5_core", NEWS_FOR_EVENTS },
};

unsigned int modules_take_news(struct modules *modules)
{
	unsigned int news = 0;

	for (size_t i = 0; i < HOOKED_MODULES; i++)
		if (system_module_is_new(hooked[i].name, &modules->inodes[i]))
			news |= hooked[i].news;
	return news;
}
