/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * mlx5 lets a process create queues through DEVX, which the RDMA core never hears of. Hooks report
 * the QPs that are created while tracing, and a scan of each uverbs file finds the older ones.
 * Neither needs a module's BTF. The updates go to the route's queue.
 */
#ifndef COLLECT_DISCOVERY_MLX5_DEVX_H
#define COLLECT_DISCOVERY_MLX5_DEVX_H

#include <string.h>

#include "collect/discovery/route.h"

struct devx {
	const struct route *route;
	unsigned int slot;
	bool locates; /* the queues will be read, and not only the QPs listed */
	uint32_t max_qps;

	struct devx_programs *programs; /* NULL until there is a device, or if they cannot start */
	bool has_failed;
	ino_t module;
	uint64_t past_skips; /* of programs that were replaced */

	LIST_HEAD(, devx_file) files;
	bool wants_walk; /* of every process's descriptors */
	uint64_t next_walk_ns;
};

/* What an owner has besides its QPs. */
struct unlisted_queues {
	bool are_known;	     /* rows have been added for them */
	bool need_row;	     /* they may exist, which has to be said whatever other rows it has */
	reason_set possible; /* they may have existed during the interval */
	const struct device *device; /* where, if that can be only one */
};

void devx_init(struct devx *devx, const struct route *route);
/* Starts the programs once there is a device, and again if its module has been reloaded. */
void devx_follow_devices(struct devx *devx);
void devx_stop(struct devx *devx);
/* Since the start: how often the kernel skipped a hook. */
uint64_t devx_skips(const struct devx *devx);

/* Runs the scans that are due, as discovery_scan() does. */
uint64_t devx_scan(struct devx *devx, bool waits);
/* Whether waiting for them would find more. */
bool devx_is_pending(const struct devx *devx);
/* Queries a DEVX QP. The caller has taken the cost. */
void devx_query(struct devx *devx, const struct qp *qp);

/* Whether the owner has DEVX queues there that get no rows of their own. */
bool devx_has_unlisted(const struct devx *devx, const struct owner *owner,
		       const struct device *device);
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
