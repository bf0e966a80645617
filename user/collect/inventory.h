/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The registry, and the discovery that keeps it current. These functions are the only ones that
 * apply updates, and only the main loop calls them, so no QP changes in the middle of other work.
 */
#ifndef COLLECT_INVENTORY_H
#define COLLECT_INVENTORY_H

#include "collect/discovery/discovery.h"
#include "collect/discovery/mlx5/devx.h"
#include "collect/discovery/query.h"
#include "model/settings.h"

/* Its members point to each other, so it must not be moved. */
struct inventory {
	struct registry registry;
	struct update_queue queue;
	struct discovery discovery;
	struct queries queries;
	struct devx devx;
};

/* Until the programs are started, QPs are known from netlink alone. */
void inventory_init(struct inventory *inventory, const struct filter *filter);
/* After a failure the inventory still works, from netlink alone. */
int inventory_start_programs(struct inventory *inventory, const struct trace_settings *settings);
void inventory_clear(struct inventory *inventory);

/* Applies the updates that are waiting. */
void inventory_update(struct inventory *inventory);
/* Before a report: brings the owners, the devices and the selection up to date too. */
void inventory_refresh(struct inventory *inventory);

/* Applies updates, and runs discovery_scan() as far as it can go. Returns when to call again. */
uint64_t inventory_scan(struct inventory *inventory, bool waits);
/* Scans until nothing more can be found, or until firmware_pause() gives up: then -EINPROGRESS. */
int inventory_await_scan(struct inventory *inventory, uint64_t deadline_ns);

/* One report's share of queries. */
void inventory_query_round(struct inventory *inventory);
/* Between reports: queries the QPs whose PSNs could wrap. Returns when to call it again. */
uint64_t inventory_query_due(struct inventory *inventory);
/* Queries each QP that is stale, waiting for the limit on firmware commands until the deadline. */
void inventory_query_stale(struct inventory *inventory, uint64_t deadline_ns);

/* Checks before starting. With `tracing`, BPF has to be possible too. Each explains its failure. */
int preflight(struct registry *registry, const char *host_root, bool tracing);
/* Two of its parts. The first opens the host's files, and finds the processes of -p. */
int preflight_owners(struct registry *registry, const char *host_root);
int preflight_device_filter(const struct registry *registry);

#endif
