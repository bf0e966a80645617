/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Keeps the `places` map, which tells source/mlx5.bpf.c where each QP's queues are. This part needs
 * stable ABI alone.
 */
#ifndef BPF_MLX5_QUEUES_H
#define BPF_MLX5_QUEUES_H

#include "abi/mlx5.h"
#include "lib/compat.h"
#include <bpf/bpf_endian.h>
#include <rdma/mlx5-abi.h>

#define OLDEST_COMMAND_SIZE __builtin_offsetof(struct mlx5_ib_create_qp, ece_options)

static __always_inline struct mlx5_places *places_find(__u64 qp)
{
	return bpf_map_lookup_elem(&places, &qp);
}

static __always_inline void places_remove(__u64 qp)
{
	bpf_map_delete_elem(&places, &qp);
}

/* Too large for the stack. */
static const struct mlx5_places no_places;

/* If there is no room, the QP's update says that its queues are not known. */
static __always_inline struct mlx5_places *places_add(__u64 qp)
{
	return bpf_map_update_elem(&places, &qp, &no_places, BPF_ANY) ? NULL : places_find(qp);
}

/*
 * Decodes the create_qp command that libmlx5 passed to the driver, in the process that gave it.
 * Reads only its oldest fields.
 */
static __always_inline void places_from_copy(__u64 qp, const struct mlx5_ib_create_qp *command,
					     __u64 size)
{
	struct mlx5_places *all = size < OLDEST_COMMAND_SIZE ? NULL : places_add(qp);

	if (!all)
		return;
	all->mm = (__u64)BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
	/* An RSS QP has a longer command of its own, and no queues. */
	if (size == sizeof(struct mlx5_ib_create_qp_rss))
		return;
	if (command->flags & MLX5_QP_FLAG_TYPE_DCT) {
		all->type = QP_TYPE_DCT;
		return;
	}
	if (command->flags & MLX5_QP_FLAG_TYPE_DCI)
		all->type = QP_TYPE_DCI;
	all->separate_sq = command->sq_buf_addr != 0;
	all->sq = command->sq_buf_addr;
	if (!all->separate_sq)
		all->sq = command->buf_addr +
			  ((__u64)command->rq_wqe_count << (command->rq_wqe_shift & 31));
	all->sq_wqebbs = command->sq_wqe_count;
	all->has_rq = command->rq_wqe_count != 0;
	all->sq_dbrec = command->db_addr + DBREC_SEND_OFFSET;
}

__verified_alone int places_from_command(__u64 qp, __u64 address, __u64 size)
{
	struct mlx5_ib_create_qp command;

	if (!bpf_probe_read_user(&command, OLDEST_COMMAND_SIZE, (const void *)address))
		places_from_copy(qp, &command, size);
	return 0;
}

static __always_inline void places_note_state(__u64 qp, __u32 entered)
{
	struct mlx5_places *all = places_find(qp);

	if (all)
		all->is_connected = entered >= QP_STATE_RTR;
}

/* The RDMA core knows a DCI or a DCT only as QP_TYPE_DRIVER. */
static __always_inline void places_refine_type(struct qp_binding *binding)
{
	struct mlx5_places *all = places_find(binding->id.address);

	if (all && verbs_is_dc(all->type))
		binding->type = all->type;
}

static __always_inline void update_add_queues(struct kernel_update *update)
{
	struct mlx5_places *all = places_find(update->binding.id.address);

	if (all)
		update->queues = mlx5_summarise(all);
}

#endif
