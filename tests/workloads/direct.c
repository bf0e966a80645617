// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Writing an mlx5 send queue as UCX does, with no call into the provider. */
#include <endian.h>
#include <infiniband/mlx5dv.h>

#include "workload.h"

struct entry {
	struct mlx5_wqe_ctrl_seg header;
	struct mlx5_wqe_raddr_seg remote;
	struct mlx5_wqe_data_seg data;
};

void direct_writes(struct pair *pair, unsigned int count)
{
	const struct ibv_mr *mr = pair->device->mr;
	struct mlx5dv_qp queue = {};
	struct mlx5dv_obj object = { .qp = { pair->sender.qp, &queue } };

	CHECK(!mlx5dv_init_obj(&object, MLX5DV_OBJ_QP) && count < queue.sq.wqe_cnt);
	for (uint32_t size = 1; size <= count; size++) {
		uint16_t index = be32toh(queue.dbrec[MLX5_SND_DBR]);
		struct entry *entry =
			queue.sq.buf + (size_t)(index % queue.sq.wqe_cnt) * queue.sq.stride;

		mlx5dv_set_ctrl_seg(&entry->header, index, MLX5_OPCODE_RDMA_WRITE, 0,
				    pair->sender.qpn, 0, sizeof(*entry) / 16, 0, 0);
		entry->remote = (struct mlx5_wqe_raddr_seg){ .raddr = htobe64((uintptr_t)mr->addr),
							     .rkey = htobe32(mr->rkey) };
		mlx5dv_set_data_seg(&entry->data, size, mr->lkey, (uintptr_t)mr->addr);
		__atomic_store_n(&queue.dbrec[MLX5_SND_DBR], htobe32((uint16_t)(index + 1)),
				 __ATOMIC_RELEASE);
		tally_add(&pair->sender.tally, WRITE, size);
	}
}
