/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Works out which umem each older DEVX queue is in. Neither the kernel nor the firmware says, so a
 * place is taken only if its entries name the queue, or if no other place is left for it.
 */
#ifndef COLLECT_DISCOVERY_MLX5_DEVX_LOCATE_H
#define COLLECT_DISCOVERY_MLX5_DEVX_LOCATE_H

#include "collect/discovery/mlx5/devx_list.h"

/* Whether something of this entry has yet to be found. */
bool devx_is_unplaced(const struct devx_entry *entry);
/* Places what it can of the queried entries, and sets `is_newly_placed` in those. */
void devx_locate(struct devx_list *list, const struct devx_prober *prober);

#endif
