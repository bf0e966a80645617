/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Finds the queues of a QP that is older than the run, where mlx5_ib has no BTF. The process's
 * libmlx5 says where they are, and a program holds that against the driver's own objects.
 */
#ifndef COLLECT_SOURCE_MLX5_OLDER_H
#define COLLECT_SOURCE_MLX5_OLDER_H

#include "collect/registry/registry.h"

/* It starts as zeros. The program is loaded when the first QP needs it. */
struct older {
	struct mlx5_older_bpf *object;
	bool has_failed;
};

void older_stop(struct older *older);

/*
 * Enters what is proven into the `places` map, and describes it in `queues`. Returns -EAGAIN if it
 * is to be called again later, and otherwise zero, whatever was found.
 */
int older_find_queues(struct older *older, const struct registry *registry, const struct qp *qp,
		      struct mlx5_summary *queues);

#endif
