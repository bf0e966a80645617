// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/events/names.h"

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <stdio.h>
#include <string.h>

#include "util/util.h"

/* The kernel's own, which some drivers let out. */
#define ERESTARTSYS 512
#define ENOTSUPP 524

#define MAX_METHODS 8
#define FIRST_DRIVER_ID (1U << UVERBS_ID_NS_SHIFT)

/* clang-format off */
static const char *const commands[] = {
	"open_device", "query_device", "query_port", "alloc_pd", "dealloc_pd", "create_ah",
	"modify_ah", "query_ah", "destroy_ah", "reg_mr", "reg_smr", "rereg_mr", "query_mr",
	"dereg_mr", "alloc_mw", "bind_mw", "dealloc_mw", "create_comp_channel", "create_cq",
	"resize_cq", "destroy_cq", "poll_cq", "peek_cq", "req_notify_cq", "create_qp", "query_qp",
	"modify_qp", "destroy_qp", "post_send", "post_recv", "attach_mcast", "detach_mcast",
	"create_srq", "modify_srq", "query_srq", "destroy_srq", "post_srq_recv", "open_xrcd",
	"close_xrcd", "create_srq", "open_qp",
	[IB_USER_VERBS_EX_CMD_CREATE_FLOW] = "create_flow", "destroy_flow", "create_wq",
	"modify_wq", "destroy_wq", "create_rwq_ind_table", "destroy_rwq_ind_table", "modify_cq",
};

static const char *const methods[][MAX_METHODS] = {
	[UVERBS_OBJECT_DEVICE] = { NULL, "info_handles", "query_port", "open_device",
				   "query_context", "query_gid_table", "query_gid" },
	[UVERBS_OBJECT_PD] = { "dealloc_pd" },
	[UVERBS_OBJECT_CQ] = { "create_cq", "destroy_cq" },
	[UVERBS_OBJECT_QP] = { "create_qp", "destroy_qp" },
	[UVERBS_OBJECT_SRQ] = { "create_srq", "destroy_srq" },
	[UVERBS_OBJECT_AH] = { "destroy_ah" },
	[UVERBS_OBJECT_MR] = { "reg_mr", "dereg_mr", "advise_mr", "query_mr", "reg_mr", "reg_mr" },
	[UVERBS_OBJECT_MW] = { "dealloc_mw" },
	[UVERBS_OBJECT_FLOW] = { "destroy_flow" },
	[UVERBS_OBJECT_XRCD] = { "close_xrcd" },
	[UVERBS_OBJECT_RWQ_IND_TBL] = { "destroy_rwq_ind_table" },
	[UVERBS_OBJECT_WQ] = { "create_wq", "destroy_wq" },
	[UVERBS_OBJECT_FLOW_ACTION] = { "create_flow_action", "destroy_flow_action",
					"modify_flow_action" },
	[UVERBS_OBJECT_DM] = { "alloc_dm", "free_dm" },
	[UVERBS_OBJECT_COUNTERS] = { "create_counters", "destroy_counters", "read_counters" },
	[UVERBS_OBJECT_ASYNC_EVENT] = { "alloc_async_event" },
};

/* Its own methods, of its own objects and of the common ones. */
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

static const char *method_name(const struct call_name *call)
{
	unsigned int own = call->method - FIRST_DRIVER_ID;

	if (call->object < ARRAY_SIZE(methods) && call->method < MAX_METHODS)
		return methods[call->object][call->method];
	for (size_t i = 0; i < ARRAY_SIZE(mlx5_objects); i++)
		if (call->driver == RDMA_DRIVER_MLX5 && call->object == mlx5_objects[i].object &&
		    own < MAX_METHODS)
			return mlx5_objects[i].methods[own];
	return NULL;
}

void words_command(char name[EVENT_NAME_SIZE], const struct call_name *call)
{
	const char *known = call->command == NO_COMMAND		 ? method_name(call) :
			    call->command < ARRAY_SIZE(commands) ? commands[call->command] :
								   NULL;

	if (known)
		string_copy_sized(name, EVENT_NAME_SIZE, known);
	else if (call->command == NO_COMMAND)
		snprintf(name, EVENT_NAME_SIZE, "object_%u_method_%u", call->object, call->method);
	else
		snprintf(name, EVENT_NAME_SIZE, "command_%u", call->command);
}

const char *words_errno(char room[EVENT_NAME_SIZE], int error)
{
	if (!error)
		return NULL;
	if (error == ENOTSUPP || error == ERESTARTSYS)
		return error == ENOTSUPP ? "ENOTSUPP" : "ERESTARTSYS";
	snprintf(room, EVENT_NAME_SIZE, "ERRNO_%d", error);
	return strerrorname_np(error) ?: room;
}
