/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Netlink's dump of one device's QPs, for want of kernel types or of BPF. The kernel queries each
 * QP that it lists, so a dump is read page by page, within the limit on firmware commands. It makes
 * up for the QPs that the kernel skips between pages, and for a query that fails.
 */
#ifndef COLLECT_DISCOVERY_DUMP_H
#define COLLECT_DISCOVERY_DUMP_H

#include "collect/discovery/programs.h"

struct dump;

struct dump *dump_new(struct registry *registry, struct control *control, struct device *device);
/* Takes NULL. */
void dump_free(struct dump *dump);
struct device *dump_device(const struct dump *dump);

/*
 * Adds QPs to the registry for as long as that leaves `reserve` firmware commands. Returns 0 once
 * all are listed, and -EINPROGRESS if it has to be called again. Any other result ends the dump:
 * -ENODEV if the device is being removed or moved, and -EAGAIN if some QP may have been skipped.
 */
int dump_advance(struct dump *dump, unsigned int reserve);

#endif
