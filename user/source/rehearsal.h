/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Where the host's own providers have their functions, before any traced process has used them.
 * A stripped library shows that only in a QP, so a child of ours makes some, and sends nothing.
 */
#ifndef SOURCE_REHEARSAL_H
#define SOURCE_REHEARSAL_H

#include "qp/device.h"

/* The addresses are in the memory of `actor`, which lives until this returns. */
typedef void rehearsal_take_fn(void *context, pid_t actor, const struct verbs_qp *verbs);

/* Passes on a QP of each type that the device has. Without libibverbs there are none. */
void rehearsal_run(const struct device *device, rehearsal_take_fn *take, void *context);

#endif
