/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Recognises mlx5's own uverbs methods, and the firmware commands that DEVX passes in them. */
#ifndef BPF_MLX5_COMMANDS_H
#define BPF_MLX5_COMMANDS_H

#include <asm-generic/errno.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "lib/uverbs.h"
#include "mlx5/queues.h"

/* Added in Linux 6.12, so not in every build host's headers. */
#define MLX5_METHOD_DATA_DIRECT_PATH (MLX5_IB_METHOD_QUERY_PORT + 1)
/* Likewise from Linux 6.1. */
#define MLX5_ATTR_UMEM_REG_DMABUF_FD (MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID + 2)

/* Returns the opcode of the firmware command in this attribute, or zero if it is unreadable. */
static __always_inline __u16 devx_opcode(__u64 ioctl, __u32 attribute)
{
	__be16 opcode;

	return read_user(&opcode, uverbs_value(ioctl, attribute)) ? 0 : bpf_ntohs(opcode);
}

/* Whether a failed method was only a library's test for an mlx5 feature that it can do without. */
static __always_inline bool mlx5_is_feature_test(const struct call_name *name, __u64 ioctl,
						 int error)
{
	if (name->driver != RDMA_DRIVER_MLX5)
		return false;
	switch (name->object) {
	case UVERBS_OBJECT_DEVICE:
		/* libmlx5 asks for a context with DEVX, and for less each time it is refused. */
		if (name->method == UVERBS_METHOD_GET_CONTEXT)
			return error == EINVAL || error == EOPNOTSUPP;
		/* UCX and NCCL try for a data-direct path, and for a write-combining UAR. */
		return name->method == MLX5_METHOD_DATA_DIRECT_PATH && error == ENODEV;
	case MLX5_IB_OBJECT_UAR:
		return name->method == MLX5_IB_METHOD_UAR_OBJ_ALLOC && error == EOPNOTSUPP;
	case MLX5_IB_OBJECT_DEVX:
		/* libmlx5 queries every kind of capability, and a NIC or a VF may refuse some. */
		return name->method == MLX5_IB_METHOD_DEVX_OTHER &&
		       devx_opcode(ioctl, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN) ==
			       FIRMWARE_QUERY_CAPABILITIES;
	default:
		return false;
	}
}

/* Whether it is one of the methods that an rdmasnoop uses on a borrowed descriptor. */
static __always_inline bool mlx5_is_borrowed_use(const struct call_name *name)
{
	const char worker[COMM_SIZE] = WORKER_NAME;
	union {
		char text[COMM_SIZE];
		__u64 words[2];
	} ours, current = {};

	if (name->driver != RDMA_DRIVER_MLX5 ||
	    !(name->object == MLX5_IB_OBJECT_DEVX_ASYNC_CMD_FD ||
	      (name->object == MLX5_IB_OBJECT_DEVX_OBJ &&
	       name->method == MLX5_IB_METHOD_DEVX_OBJ_ASYNC_QUERY) ||
	      (name->object == UVERBS_OBJECT_DEVICE && name->method == UVERBS_METHOD_INFO_HANDLES)))
		return false;
	__builtin_memcpy(ours.text, worker, sizeof(worker));
	bpf_get_current_comm(current.text, sizeof(current.text));
	return current.words[0] == ours.words[0] && current.words[1] == ours.words[1];
}

#endif
