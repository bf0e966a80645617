/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds a QP's addresses, without BTF, in what the kprobes saw of a query. It does no I/O. */
#ifndef COLLECT_DISCOVERY_PEEKED_PATH_H
#define COLLECT_DISCOVERY_PEEKED_PATH_H

#include "collect/registry/update.h"

/* `answer` is netlink's to the same query. Whatever is not recognised is left as zeros. */
struct qp_path peeked_path(const struct qp_peek *peek, const struct nldev_resource *answer);

#endif
