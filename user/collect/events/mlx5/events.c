// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What only mlx5 has: its own uverbs methods, and the commands that its firmware refuses. */
#include <errno.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "collect/events/events.h"

/* clang-format off */
static const struct {
	uint16_t object;
	const char *methods[MAX_METHODS];
} mlx5_objects[] = {
	{ MLX5_IB_OBJECT_DEVX, { "devx_general_cmd", "devx_query_uar", "devx_query_eqn",
				 "devx_subscribe_event" } },
	{ MLX5_IB_OBJECT_DEVX_OBJ, { "devx_obj_create", "devx_obj_destroy", "devx_obj_modify",
				     "devx_obj_query", "devx_obj_query_async" } },
	{ MLX5_IB_OBJECT_DEVX_UMEM, { "devx_umem_reg", "devx_umem_dereg" } },
	{ MLX5_IB_OBJECT_FLOW_MATCHER, { "create_flow_matcher", "destroy_flow_matcher" } },
	{ MLX5_IB_OBJECT_DEVX_ASYNC_CMD_FD, { "devx_create_cmd_comp" } },
	{ MLX5_IB_OBJECT_DEVX_ASYNC_EVENT_FD, { "devx_create_event_channel" } },
	{ MLX5_IB_OBJECT_VAR, { "alloc_var", "free_var" } },
	{ MLX5_IB_OBJECT_PP, { "pp_alloc", "pp_free" } },
	{ MLX5_IB_OBJECT_UAR, { "alloc_uar", "free_uar" } },
	{ UVERBS_OBJECT_DEVICE, { "query_port", "get_data_direct_sysfs_path" } },
	{ UVERBS_OBJECT_PD, { "query_pd" } },
	{ UVERBS_OBJECT_FLOW, { "create_flow", "destroy_flow" } },
	{ UVERBS_OBJECT_DM, { "dm_map_op_addr", "query_dm" } },
};
/* clang-format on */

const char *mlx5_method_name(const struct call_name *call)
{
	unsigned int own = call->method - (1U << UVERBS_ID_NS_SHIFT);

	for (size_t i = 0; i < ARRAY_SIZE(mlx5_objects); i++)
		if (call->driver == RDMA_DRIVER_MLX5 && call->object == mlx5_objects[i].object &&
		    own < MAX_METHODS)
			return mlx5_objects[i].methods[own];
	return NULL;
}

static void add_name(struct rdma_event *event, const char *name, const char *from)
{
	char text[FIRMWARE_NAME_SIZE];

	string_copy(text, from);
	rdma_event_add_text(event, name, text);
}

void mlx5_describe_firmware(struct event_log *event_log, const struct raw_event *raw)
{
	const struct firmware_facts *facts = &raw->firmware;
	struct event_meta meta = meta_of_raw_event(event_log, raw);
	char buffer[EVENT_NAME_SIZE];
	struct logged_event *item;

	/* Probing for capabilities is expected to fail; see command_is_meant_to_fail() in bpf/. */
	if (raw->owner.pid && facts->opcode == FIRMWARE_QUERY_CAPABILITIES)
		return;
	/* The tracepoint does not say which NIC it was. */
	meta.device = devices_find_only(&event_log->registry->devices, RDMA_DRIVER_MLX5);
	meta.any_device = !meta.device;
	item = event_log_add(event_log, &meta, "firmware", errno_name(buffer, raw->error ?: EIO));
	if (!item)
		return;
	add_name(&item->event, "command", facts->command);
	rdma_event_add(&item->event, "opcode", DETAIL_CODE, facts->opcode);
	rdma_event_add(&item->event, "op_mod", DETAIL_CODE, facts->op_mod);
	add_name(&item->event, "reason", facts->status);
	rdma_event_add(&item->event, "syndrome", DETAIL_CODE, facts->syndrome);
}
