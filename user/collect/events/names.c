// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The names of uverbs commands and of errors. An unknown one is named by its number. */
#include <rdma/ib_user_ioctl_cmds.h>
#include <stdio.h>
#include <string.h>

#include "collect/events/events.h"
#include "util/util.h"

/* Errors internal to the kernel, which some drivers leak to user space. */
#define ERESTARTSYS 512
#define ENOTSUPP 524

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
/* clang-format on */

static const char *method_name(const struct call_name *call)
{
	if (call->object < ARRAY_SIZE(methods) && call->method < MAX_METHODS)
		return methods[call->object][call->method];
	return mlx5_method_name(call);
}

void command_name(char name[EVENT_NAME_SIZE], const struct call_name *call)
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

const char *errno_name(char buffer[EVENT_NAME_SIZE], int error)
{
	if (!error)
		return NULL;
	if (error == ENOTSUPP || error == ERESTARTSYS)
		return error == ENOTSUPP ? "ENOTSUPP" : "ERESTARTSYS";
	snprintf(buffer, EVENT_NAME_SIZE, "ERRNO_%d", error);
	return strerrorname_np(error) ?: buffer;
}
