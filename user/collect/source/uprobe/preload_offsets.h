/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Where the host's own providers have their functions, before any traced process has used them.
 * A stripped library shows that only in a QP, so a child of ours makes some, and sends nothing.
 */
#ifndef COLLECT_SOURCE_UPROBE_PRELOAD_OFFSETS_H
#define COLLECT_SOURCE_UPROBE_PRELOAD_OFFSETS_H

#include "collect/registry/device.h"

/* The addresses are in the memory of `actor`, which lives until this returns. */
typedef void preload_offsets_fn(void *context, pid_t actor, const struct verbs_qp *verbs);

/* Passes on a QP of each type that the device has. Without libibverbs there are none. */
void preload_offsets_find(const struct device *device, preload_offsets_fn *take, void *context);

#endif
