/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A route is a way to find QPs: with the modules' BTF (btf.c), without it (nobtf.c), or by netlink
 * alone, where no program can run. Each reports to the same queue, and changes no QP itself.
 */
#ifndef COLLECT_DISCOVERY_ROUTE_H
#define COLLECT_DISCOVERY_ROUTE_H

#include "collect/discovery/update_queue.h"

/* From a step of a scan: apply its updates, and call it again. */
#define SCAN_AGAIN 1

/* With only the first two members set, the route is netlink alone. */
struct route {
	struct registry *registry;
	struct update_queue *queue;

	void *object; /* as its skeleton allocated it */
	struct bpf_object_skeleton *skeleton;
	/* Optional: reports every QP of every open uverbs file. */
	int (*walk_files)(const struct route *route);
	/* Optional, in place of a dump: reports a part of the device's QPs from `*cursor` on. */
	int (*walk_table)(const struct route *route, const struct device *device, uint64_t *cursor);
	/* Optional: where a kprobe leaves what it saw of our latest query. */
	struct qp_peek *peek;
	/* With that: see mlx5/targets.h. */
	struct target_search *targets;
	int searched_files_fd;
};

/* Returns why the programs are not running, or NULL. */
const char *route_start_btf(struct route *route);
int route_start_nobtf(struct route *route);

/* In bytes. Zero unless what the kprobe saw agrees with netlink's answer to the same query. */
uint32_t route_mtu_of_peek(const struct qp_peek *peek, const struct nldev_resource *answer);
/* Queries one QP, on each port in turn if `port` is zero. Returns what the kprobe saw, if any. */
struct qp_peek route_query(const struct route *route, const struct device *device, uint32_t port,
			   uint32_t qpn, struct netlink_answer *answer);

void netlink_scan_sort(struct nldev_resource *qps, size_t count);
/*
 * Reports QPs, so sorted, that were listed at `asked_ns`. Returns how many it has been through
 * before the next would leave fewer than `reserve` firmware commands.
 */
size_t netlink_scan_take(const struct route *route, struct device *device,
			 const struct nldev_resource *qps, size_t count, uint64_t asked_ns,
			 unsigned int reserve);
/*
 * Only the connection manager knows a QP's addresses, and only of the QPs that it connected. Asks
 * it, if any QP has changed.
 */
void netlink_scan_addresses(const struct route *route);

/* A dump of one device's QPs, for routes that have no `walk_table`. */
struct dump;

struct dump *dump_new(const struct route *route, struct device *device);
/* Takes NULL. */
void dump_free(struct dump *dump);

/*
 * Reports one page of QPs, as far as that leaves `reserve` firmware commands. Returns SCAN_AGAIN,
 * or -EINPROGRESS to wait for the limit. Any other result ends the dump: zero once all are listed,
 * -ENODEV if the device is being removed or moved, and -EAGAIN if some QP may have been skipped.
 */
int dump_advance(struct dump *dump, unsigned int reserve);

#endif
