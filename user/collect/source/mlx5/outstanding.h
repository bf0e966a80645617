/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What an mlx5 QP has posted and not seen completed: the entries from its latest completion to its
 * doorbell. libmlx5 clears neither queue, so both can be read long after the QP has hung.
 */
#ifndef COLLECT_SOURCE_MLX5_OUTSTANDING_H
#define COLLECT_SOURCE_MLX5_OUTSTANDING_H

#include "collect/source/mlx5/mlx5_qp.h"

/* For a report. Brings the QP's backlog up to date if it can. Hold the reader's lock. */
void outstanding_read(struct mlx5_qp *mqp);

#endif
