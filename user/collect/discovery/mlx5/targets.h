/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Finds a process's older DCTs and XRC targets without BTF, which netlink does not list as its own.
 * Their receives would otherwise be missing from a row that seems exact.
 */
#ifndef COLLECT_DISCOVERY_MLX5_TARGETS_H
#define COLLECT_DISCOVERY_MLX5_TARGETS_H

#include "collect/discovery/mlx5/devx_file.h"

/* Has the next query, which is of this QP, search the QP's uverbs file if none has yet. */
void targets_ask(const struct route *route, const struct device *device,
		 const struct nldev_resource *listed);
/* After that query. `owner` is the QP's, or NULL if its ibv_qp was not found. */
void targets_report(const struct route *route, struct device *device, struct owner *owner,
		    uint64_t asked_ns);

/*
 * Whether an owner's files have more verbs QPs than the registry has of it: 1 or 0, or a negative
 * errno. That search needs a QP that netlink lists, and Linux 5.10 lists no XRC QP at all.
 */
int targets_are_missing(const struct registry *registry, const struct owner *owner,
			struct devx_file *const *files, size_t count);

#endif
