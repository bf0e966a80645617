/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * QPs as netlink lists them, for want of kernel types or of BPF. Where the programs run, the
 * kernel's object is searched for the way to the process's own.
 */
#ifndef QP_LISTED_H
#define QP_LISTED_H

#include "qp/control.h"

/* The QPs of a dump that began at `asked_ns`. */
void listed_take_all(struct registry *registry, struct control *control, struct device *device,
		     const struct nldev_resource *qps, size_t count, uint64_t asked_ns);
/*
 * Only the connection manager knows a QP's addresses, and only of the QPs that it connected. Asks
 * it, if any QP has changed.
 */
void listed_add_addresses(struct registry *registry);

#endif
