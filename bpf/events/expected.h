/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The failures that libraries provoke to learn what works. They are neither shown nor counted. */
#ifndef BPF_EVENTS_EXPECTED_H
#define BPF_EVENTS_EXPECTED_H

#include "events/command.h"

#define DESTROYER_SLOTS 1024

/* The threads whose latest success was to destroy a QP, each in the slot that its id gives. */
__u32 destroyers[DESTROYER_SLOTS];

static __always_inline void expected_note_success(const struct command *command)
{
	__u32 thread = bpf_get_current_pid_tgid();
	__u32 *slot = &destroyers[thread % DESTROYER_SLOTS];

	if (command->facts.usage == USAGE_DESTROY_QP)
		*slot = thread;
	else if (*slot == thread)
		*slot = 0;
}

/*
 * libfabric finds the most inline data by bisection, on every device: it destroys a QP of one
 * signalled WR, and then creates others until one is accepted.
 */
static __always_inline bool is_search_for_inline(const struct command *command)
{
	__u32 thread = bpf_get_current_pid_tgid();
	struct ib_uverbs_qp_cap cap;
	__u8 signals_all = 0;
	__u64 at;

	if (destroyers[thread % DESTROYER_SLOTS] != thread)
		return false;
	if (command->facts.name.command == NO_COMMAND) {
		at = uverbs_value(command->header, UVERBS_ATTR_CREATE_QP_CAP);
		signals_all = (__u32)uverbs_value(command->header, UVERBS_ATTR_CREATE_QP_FLAGS) ==
			      IB_UVERBS_QP_CREATE_SQ_SIG_ALL;
	} else {
		at = FIELD_AT(command->body, ib_uverbs_create_qp, max_send_wr);
		read_user(&signals_all, FIELD_AT(command->body, ib_uverbs_create_qp, sq_sig_all));
	}
	return signals_all && !read_user(&cap, at) && cap.max_send_wr == 1 &&
	       cap.max_recv_wr <= 1 && cap.max_inline_data;
}

static __always_inline bool numbered_failure_is_expected(const struct command *command, int error)
{
	switch (command->facts.name.command) {
	/*
	 * libibverbs tries this at every open with no body, and then tries the longer form first.
	 */
	case IB_USER_VERBS_CMD_QUERY_DEVICE:
		return error == ENOSPC || error == EOPNOTSUPP;
	/* A full queue, on the drivers that post through the kernel. */
	case IB_USER_VERBS_CMD_POST_SEND:
	case IB_USER_VERBS_CMD_POST_RECV:
	case IB_USER_VERBS_CMD_POST_SRQ_RECV:
		return error == ENOMEM;
	default:
		return false;
	}
}

/* Whether an rdmasnoop gave the command, to learn a device's limits or of DEVX objects. */
static __always_inline bool command_is_ours(const struct call_name *name)
{
	const char worker[COMM_SIZE] = WORKER_NAME;
	union {
		char text[COMM_SIZE];
		__u64 words[2];
	} ours, current = {};

	if (name->command != IB_USER_VERBS_CMD_QUERY_DEVICE && !call_opens_device(name) &&
	    !mlx5_is_borrowed_use(name))
		return false;
	__builtin_memcpy(ours.text, worker, sizeof(worker));
	bpf_get_current_comm(current.text, sizeof(current.text));
	return current.words[0] == ours.words[0] && current.words[1] == ours.words[1];
}

/* Whether the failure is a library's test of what the kernel supports, which it recovers from. */
static __always_inline bool command_failure_is_expected(const struct command *command, int error)
{
	const struct call_name *name = &command->facts.name;

	/* NCCL and UCX test for dma-buf support by passing the descriptor -1. */
	if (call_is_method(name, UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR))
		return (__s32)uverbs_value(command->header, UVERBS_ATTR_REG_DMABUF_MR_FD) == -1;
	if (error == EPROTONOSUPPORT || error == ENOTTY || command_is_ours(name))
		return true;
	if (command->facts.usage == USAGE_CREATE_QP)
		return error == EINVAL && is_search_for_inline(command);
	if (name->command != NO_COMMAND)
		return numbered_failure_is_expected(command, error);
	if (mlx5_is_feature_test(name, command->header, error))
		return true;
	if (name->object != UVERBS_OBJECT_DEVICE || name->method == UVERBS_METHOD_GET_CONTEXT)
		return false;
	/* An empty slot of the GID table, which callers walk from end to end. */
	return error == EOPNOTSUPP ||
	       (name->method == UVERBS_METHOD_QUERY_GID_ENTRY && error == ENODATA);
}

#endif
