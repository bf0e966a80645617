/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Where an mlx5 QP's queues are, by stable ABI alone, and how far they had got at the moments
 * that user space comes too late for. The queues themselves are read by user/ring/.
 */
#ifndef BPF_MLX5_QUEUES_H
#define BPF_MLX5_QUEUES_H

#include "lib/maps.h"
#include <bpf/bpf_endian.h>
#include <rdma/mlx5-abi.h>

/* A QP's doorbell record has the count of receives first, then that of send blocks. */
#define DBREC_SEND_OFFSET sizeof(__u32)
#define OLDEST_COMMAND_SIZE __builtin_offsetof(struct mlx5_ib_create_qp, ece_options)

/* Firmware commands that make a queue which carries traffic. */
#define COMMAND_CREATE_QP 0x500
#define COMMAND_CREATE_DCT 0x710
#define COMMAND_CREATE_SQ 0x904
#define COMMAND_CREATE_RQ 0x908

static inline bool queues_are_made_by(__u32 command)
{
	return command == COMMAND_CREATE_QP || command == COMMAND_CREATE_DCT ||
	       command == COMMAND_CREATE_SQ || command == COMMAND_CREATE_RQ;
}

/* From the command that libmlx5 passed to the driver, of which only the oldest part is read. */
static inline void queues_from_copy(struct mlx5_queues *queues, struct qp_binding *binding,
				    const struct mlx5_ib_create_qp *command, __u64 size)
{
	if (size < OLDEST_COMMAND_SIZE)
		return;
	queues->known = true;
	/* A QP that only spreads receives has a longer command of its own, and no queue. */
	if (size == sizeof(struct mlx5_ib_create_qp_rss))
		return;
	if (command->flags & MLX5_QP_FLAG_TYPE_DCT) {
		binding->type = QP_TYPE_DCT;
		return;
	}
	if (command->flags & MLX5_QP_FLAG_TYPE_DCI)
		binding->type = QP_TYPE_DCI;
	queues->sq_apart = command->sq_buf_addr != 0;
	queues->sq = command->sq_buf_addr;
	if (!queues->sq_apart)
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

/* The current task must be the owner. */
static inline void queues_mark(struct dbrec_values *marks, const struct qp_binding *binding)
{
	for (int i = 0; i < DBREC_COUNT; i++) {
		__u32 value = 0;

		if (binding->dbrecs[i] &&
		    bpf_probe_read_user(&value, sizeof(value), (const void *)binding->dbrecs[i]))
			return;
		marks->values[i] = bpf_ntohl(value);
	}
	marks->known = true;
}

/* After the `qps` map has changed, and before the process can reuse the queues' memory. */
static inline void queues_announce_end(__u64 address)
{
	struct shared_state *shared = state_get();

	if (shared)
		__sync_fetch_and_add(&shared->endings[ending_slot(address)], 1);
}

/* libmlx5 starts a QP's queues afresh once it has been reset. */
static inline void queues_reset(__u64 address)
{
	struct qp_binding *known = bpf_map_lookup_elem(&qps, &address);

	if (known)
		known->resets++;
	queues_announce_end(address);
}

#endif
