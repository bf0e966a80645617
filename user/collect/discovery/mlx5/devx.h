/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * mlx5 lets a process create queues through DEVX, which the RDMA core never hears of. This finds
 * out who has some, or may have, so that their rows say `unseen`.
 */
#ifndef COLLECT_DISCOVERY_MLX5_DEVX_H
#define COLLECT_DISCOVERY_MLX5_DEVX_H

#include <string.h>

#include "collect/discovery/route.h"

struct devx {
	const struct route *route;
	unsigned int slot;
};

/* What an owner has besides its QPs. */
struct unlisted_queues {
	bool are_known;	     /* rows have been added for them */
	bool need_row;	     /* they may exist, which has to be said whatever other rows it has */
	reason_set possible; /* they may have existed during the interval */
	const struct device *device; /* where, if that can be only one */
};

void devx_init(struct devx *devx, const struct route *route);
/* After the programs have started: marks the processes that may have queues from before that. */
void devx_find_older(const struct devx *devx);

bool devx_is_used(const struct devx *devx, const struct owner *owner, const struct device *device);
/* Once for each report, for each selected owner. */
struct unlisted_queues devx_report(const struct devx *devx, struct owner *owner,
				   struct snapshot *snapshot);

/* mlx5_ib's own QPs are left out. So is a DCT that Linux 5.10 lists as a QP 0 in RESET. */
static inline bool mlx5_hides_qp(const struct nldev_resource *listed)
{
	return !strcmp(listed->kernel_name, "mlx5_ib") ||
	       (listed->type == QP_TYPE_DRIVER && !listed->qpn);
}

#endif
