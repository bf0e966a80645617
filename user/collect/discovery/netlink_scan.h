/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * QPs as netlink lists them, for want of BTF or of BPF. Where the programs run, the kernel's object
 * is searched for the address of the process's ibv_qp.
 */
#ifndef COLLECT_DISCOVERY_NETLINK_SCAN_H
#define COLLECT_DISCOVERY_NETLINK_SCAN_H

#include "collect/discovery/route.h"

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
