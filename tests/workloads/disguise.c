// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Changes members of libmlx5's private objects that posting and polling do not use. They then still
 * agree with each other, but no longer with what the kernel was given. Neither can be destroyed.
 */
#include <infiniband/mlx5dv.h>

#include "workload.h"

#define OBJECT_BYTES 1024
#define PAGE_BYTES 4096

static uint32_t *find_number(void *from, uint32_t number)
{
	uint32_t *at = from;

	while (*at != number)
		CHECK(++at < (uint32_t *)from + OBJECT_BYTES / sizeof(*at));
	return at;
}

/* Its buffer seems to begin a page earlier. */
void disguise_qp(struct ibv_qp *qp)
{
	struct mlx5dv_qp queues = {};
	struct mlx5dv_obj object = { .qp = { qp, &queues } };
	uint64_t *buffer, *start;

	CHECK(!mlx5dv_init_obj(&object, MLX5DV_OBJ_QP));
	buffer = (uint64_t *)find_number(qp, (uintptr_t)queues.rq.buf);
	start = (uint64_t *)find_number(qp, (uintptr_t)queues.sq.buf + queues.sq.wqe_cnt * 64UL);
	buffer[0] -= PAGE_BYTES;
	buffer[1] += PAGE_BYTES;
	/* sq.offset comes just before the end of the queue. */
	*find_number(start - 1, (char *)queues.sq.buf - (char *)queues.rq.buf) += PAGE_BYTES;
}

/* It seems to have another number. */
void disguise_cq(struct ibv_cq *cq)
{
	struct mlx5dv_cq queue = {};
	struct mlx5dv_obj object = { .cq = { cq, &queue } };

	CHECK(!mlx5dv_init_obj(&object, MLX5DV_OBJ_CQ));
	*find_number(find_number(cq, (uintptr_t)queue.dbrec) - 4, queue.cqn) += 0x5a5a00;
}
