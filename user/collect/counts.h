/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading the `counts` map, into which every BPF source adds. */
#ifndef COLLECT_COUNTS_H
#define COLLECT_COUNTS_H

#include "collect/registry/registry.h"

/* Adds what is new to the QPs' cells. Nothing is cleared, so nothing is lost to a race. */
int counts_read(struct registry *registry);
/* Frees an ended QP's cells in the map. */
void counts_release(const struct registry *registry, const struct qp *qp);

#endif
