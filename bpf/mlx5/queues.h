/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Finds an mlx5 QP's queues by stable ABI alone, and reads their doorbell records at the moments
 * for which user space would be too late. user/collect/source/mlx5/ reads the queues themselves.
 */
#ifndef BPF_MLX5_QUEUES_H
#define BPF_MLX5_QUEUES_H

#include "mlx5/cq.h"
#include <rdma/mlx5-abi.h>

#define OLDEST_COMMAND_SIZE __builtin_offsetof(struct mlx5_ib_create_qp, ece_options)

/* Whether this firmware command creates a queue that carries traffic. */
static inline bool mlx5_opcode_creates_queue(__u32 opcode)
{
	return opcode == FIRMWARE_CREATE_QP || opcode == FIRMWARE_CREATE_DCT ||
	       opcode == FIRMWARE_CREATE_SQ || opcode == FIRMWARE_CREATE_RQ;
}

/* Decodes the create_qp command that libmlx5 passed to the driver. Reads only its oldest fields. */
static inline void queues_from_copy(struct mlx5_queues *queues, struct qp_binding *binding,
				    const struct mlx5_ib_create_qp *command, __u64 size)
{
	if (size < OLDEST_COMMAND_SIZE)
		return;
	queues->known = true;
	/* An RSS QP has a longer command of its own, and no queues. */
	if (size == sizeof(struct mlx5_ib_create_qp_rss))
		return;
	if (command->flags & MLX5_QP_FLAG_TYPE_DCT) {
		binding->type = QP_TYPE_DCT;
		return;
	}
	if (command->flags & MLX5_QP_FLAG_TYPE_DCI)
		binding->type = QP_TYPE_DCI;
	queues->separate_sq = command->sq_buf_addr != 0;
	queues->sq = command->sq_buf_addr;
	if (!queues->separate_sq)
		queues->sq = command->buf_addr +
			     ((__u64)command->rq_wqe_count << (command->rq_wqe_shift & 31));
	queues->sq_wqebbs = command->sq_wqe_count;
	binding->dbrecs[DBREC_SQ] = command->db_addr + DBREC_SEND_OFFSET;
}

static inline void queues_from_command(struct mlx5_queues *queues, struct qp_binding *binding,
				       __u64 address, __u64 size)
{
	struct mlx5_ib_create_qp command;

	if (!bpf_probe_read_user(&command, OLDEST_COMMAND_SIZE, (const void *)address))
		queues_from_copy(queues, binding, &command, size);
}

/* Reads the doorbell records into the update. The current task must be the QP's owner. */
static __always_inline void mlx5_add_dbrecs(struct kernel_update *update)
{
	__u32 *values = update->dbrec_values.values;

	for (int i = 0; i < DBREC_COUNT; i++) {
		__be32 value = 0;

		if (update->binding.dbrecs[i] && read_user(&value, update->binding.dbrecs[i]))
			return;
		values[i] = bpf_ntohl(value);
	}
	update->dbrec_values.known = true;
	if (update->kind == UPDATE_DESTROY || update->has & HAS_RESET) {
		values[DBREC_SEND_CQ] = cq_written(&update->queues.send_cq, values[DBREC_SEND_CQ]);
		values[DBREC_RECV_CQ] = cq_written(&update->queues.recv_cq, values[DBREC_RECV_CQ]);
	}
}

/*
 * Call this after the `qps` map has changed, and before the process can reuse the queues' memory.
 */
static inline void queues_announce_end(__u64 address)
{
	struct shared_state *shared = state_get();

	if (shared)
		__sync_fetch_and_add(&shared->generations[generation_slot(address)], 1);
}

/* libmlx5 restarts a QP's queues at index zero after a reset. */
static inline void queues_reset(__u64 address)
{
	struct qp_binding *known = bpf_map_lookup_elem(&qps, &address);

	if (known)
		known->resets++;
	queues_announce_end(address);
}

#endif
