// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Where mlx5's own uverbs methods have their arguments. */
#include "collect/events/verbs/layouts.h"

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

/* clang-format off */
#define ATTR(argument, id) ATTRIBUTE(argument, MLX5_IB_ATTR_##id)
#define FIRMWARE(argument, at, size) { ARG_##argument, IN_BODY_BIG_ENDIAN, at, size, 0 }
#define METHOD(object, method, fields) \
	{ { NO_COMMAND, object, MLX5_IB_METHOD_##method, 0 }, false, fields }

/* Every firmware command and answer starts like this. A general object's type is its op_mod. */
#define DEVX_COMMAND \
	FIRMWARE(opcode, 0, 2), FIRMWARE(op_mod, 6, 2), FIRMWARE(status, DEVX_HEADER_SIZE, 1), \
	FIRMWARE(syndrome, DEVX_HEADER_SIZE + 4, 4)

static const struct field command[] = { DEVX_COMMAND, {} };
static const struct field on_object[] = { DEVX_COMMAND, ATTR(handle, DEVX_OBJ_MODIFY_HANDLE), {} };
static const struct field destroy[] = { ATTR(handle, DEVX_OBJ_DESTROY_HANDLE), {} };

static const struct layout layouts[] = {
	METHOD(MLX5_IB_OBJECT_DEVX, DEVX_OTHER, command),
	METHOD(MLX5_IB_OBJECT_DEVX, DEVX_QUERY_EQN, FIELDS(
		ATTR(comp_vector, DEVX_QUERY_EQN_USER_VEC))),
	METHOD(MLX5_IB_OBJECT_DEVX_OBJ, DEVX_OBJ_CREATE, command),
	METHOD(MLX5_IB_OBJECT_DEVX_OBJ, DEVX_OBJ_MODIFY, on_object),
	METHOD(MLX5_IB_OBJECT_DEVX_OBJ, DEVX_OBJ_QUERY, on_object),
	METHOD(MLX5_IB_OBJECT_DEVX_OBJ, DEVX_OBJ_ASYNC_QUERY, on_object),
	METHOD(MLX5_IB_OBJECT_DEVX_OBJ, DEVX_OBJ_DESTROY, destroy),
	METHOD(MLX5_IB_OBJECT_DEVX_UMEM, DEVX_UMEM_REG, FIELDS(
		ATTR(address, DEVX_UMEM_REG_ADDR), ATTR(length, DEVX_UMEM_REG_LEN),
		ATTR(access, DEVX_UMEM_REG_ACCESS), ATTRIBUTE(fd, MLX5_ATTR_UMEM_REG_DMABUF_FD))),
	METHOD(MLX5_IB_OBJECT_DEVX_UMEM, DEVX_UMEM_DEREG, destroy),
	METHOD(UVERBS_OBJECT_DEVICE, QUERY_PORT, FIELDS(ATTR(port_num, QUERY_PORT_PORT_NUM))),
};
/* clang-format on */

const struct field *mlx5_command_fields(const struct call_name *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts) && name->driver == RDMA_DRIVER_MLX5; i++)
		if (call_is_method(name, layouts[i].name.object, layouts[i].name.method))
			return layouts[i].fields;
	return NULL;
}
