/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading a process's own QP objects from outside. */
#ifndef COLLECT_REGISTRY_VERBS_H
#define COLLECT_REGISTRY_VERBS_H

#include "collect/registry/qp.h"

/* Returns false if `handle` does not lead to anything like an ibv_qp. */
bool verbs_read(struct verbs_qp *verbs, const struct owner *owner, uint64_t handle);

#endif
