/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turning the registry's QPs and processes into a snapshot's rows. */
#ifndef COLLECT_ROWS_H
#define COLLECT_ROWS_H

#include "collect/discovery/mlx5/devx.h"

/* A row that says which QP this is and whose. */
struct row *rows_add_qp(struct snapshot *snapshot, const struct qp *qp);

/* The row of a process that has no QP to show, which says why. */
void rows_add_process(struct snapshot *snapshot, const struct registry *registry,
		      const struct owner *owner, const struct unlisted_queues *queues);
/*
 * A row for each device that the owner has called or holds MRs on. They are `aside` if it has other
 * rows.
 */
void rows_add_usage(struct snapshot *snapshot, const struct registry *registry,
		    const struct owner *owner, const struct unlisted_queues *queues, bool aside);

/* Takes the figures over. They are of no device. */
void rows_add_ucx(struct snapshot *snapshot, const struct owner *owner,
		  const struct unlisted_queues *queues, struct ucx_figures *figures);

#endif
