/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turning the registry's QPs and processes into a snapshot's rows. */
#ifndef COLLECT_ROWS_H
#define COLLECT_ROWS_H

#include "collect/registry/registry.h"

/* A row that says which QP this is and whose. */
struct row *rows_add_qp(struct snapshot *snapshot, const struct qp *qp);
/* Adds what the QP's cells gained since they were last reported. */
void rows_add_counts(struct row *row, const struct qp *qp);
/* Whether the next is owed for DEVX queues that the process may have, whatever its other rows. */
bool rows_has_devx_doubt(const struct registry *registry, const struct owner *owner);
/* The row of a process that has no QP to show, which says why. */
void rows_add_process(struct snapshot *snapshot, const struct registry *registry,
		      const struct owner *owner);
/*
 * A row for each device that the owner has called or holds regions on. They are `aside` if it has
 * other rows.
 */
void rows_add_usage(struct snapshot *snapshot, const struct registry *registry,
		    const struct owner *owner, bool aside);
/* For the DEVX queues of a process, whatever QPs it has besides. */
void rows_add_devx(struct snapshot *snapshot, const struct owner *owner,
		   const struct device *device);
/* Takes the figures over. They are of no device. */
void rows_add_ucx(struct snapshot *snapshot, const struct owner *owner,
		  struct ucx_figures *figures);

#endif
