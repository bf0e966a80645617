/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * QPs as netlink lists them, for want of kernel types or of BPF. Where the programs run, the
 * kernel's object is searched for the way to the process's own.
 */
#ifndef COLLECT_DISCOVERY_NETLINK_SCAN_H
#define COLLECT_DISCOVERY_NETLINK_SCAN_H

#include "collect/discovery/programs.h"

void listed_sort(struct nldev_resource *qps, size_t count);
/*
 * Adds QPs, so sorted, that were listed at `asked_ns`. Returns how many it has been through before
 * the next would leave fewer than `reserve` firmware commands.
 */
size_t listed_take(struct registry *registry, struct control *control, struct device *device,
		   const struct nldev_resource *qps, size_t count, uint64_t asked_ns,
		   unsigned int reserve);
/* Removes the device's QPs that are known only from netlink, and that it has not had since then. */
void listed_drop_older(struct registry *registry, const struct device *device, uint64_t since_ns);
/*
 * Only the connection manager knows a QP's addresses, and only of the QPs that it connected. Asks
 * it, if any QP has changed.
 */
void listed_add_addresses(struct registry *registry);

#endif
