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
	return name->driver == RDMA_DRIVER_MLX5 &&
	       (name->object == MLX5_IB_OBJECT_DEVX_ASYNC_CMD_FD ||
		call_is_method(name, MLX5_IB_OBJECT_DEVX_OBJ,
			       MLX5_IB_METHOD_DEVX_OBJ_ASYNC_QUERY) ||
		call_is_method(name, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INFO_HANDLES));
}

/* The attribute that holds a method's firmware command, or zero. The answer's is the next one. */
static __always_inline __u32 mlx5_firmware_attribute(const struct call_name *name)
{
	if (name->driver != RDMA_DRIVER_MLX5)
		return 0;
	if (call_is_method(name, MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER))
		return MLX5_IB_ATTR_DEVX_OTHER_CMD_IN;
	/* Creations, modifications and both kinds of query number it alike. */
	return name->object == MLX5_IB_OBJECT_DEVX_OBJ ? MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN : 0;
}

#endif
