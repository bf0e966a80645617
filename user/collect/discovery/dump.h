/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Netlink's dump of one device's QPs, for want of kernel types or of BPF. The kernel queries each
 * QP that it lists, so a dump is read page by page, within the limit on firmware commands. It makes
 * up for the QPs that the kernel skips between pages, and for a query that fails.
 */
#ifndef COLLECT_DISCOVERY_DUMP_H
#define COLLECT_DISCOVERY_DUMP_H

#include "collect/discovery/route.h"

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
