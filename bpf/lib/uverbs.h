/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reading a uverbs command out of its caller's memory. The layouts are stable ABI, so this is the
 * same for every driver and needs no kernel types. The contents are the process's word.
 */
#ifndef BPF_LIB_UVERBS_H
#define BPF_LIB_UVERBS_H

#include <asm-generic/errno.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "lib/compat.h"
#include "abi/raw_event.h"
#include <bpf/bpf_endian.h>

/* libibverbs gives no method more. */
#define MAX_ATTRIBUTES 24
/* Those that matter here have the lowest ids. */
#define KEPT_ATTRIBUTES 8

/* From Linux 6.17, and so not in every build host's headers. */
#define METHOD_REG_MR 5
#define REG_MR_ADDRESS 4
#define REG_MR_LENGTH 5
#define REG_MR_ACCESS 6
#define REG_MR_FD 7

/* From Linux 6.12. */
#define MLX5_METHOD_DATA_DIRECT_PATH (MLX5_IB_METHOD_QUERY_PORT + 1)

#define REREG_NEW_MEMORY 1
#define REREG_NEW_PD 2

/* A command that is under way. */
struct command {
	__u64 start_ns;
	__u64 header;
	__u64 device;
	__u16 by_ioctl;
	__u16 changes_pd; /* of an MR */
	__u32 present;	  /* a bit for each of `values` */
	__u64 values[KEPT_ATTRIBUTES];
	__u64 body;    /* of a numbered command */
	__u64 mailbox; /* of a DEVX command */
	struct call_facts facts;
};

/* For each thread that is inside one. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 2048);
	__type(key, __u64);
	__type(value, struct command);
} commands SEC(".maps");

static struct command *current_command(void)
{
	__u64 thread = bpf_get_current_pid_tgid();

	return bpf_map_lookup_elem(&commands, &thread);
}

__verified_alone int command_take_attribute(__u64 address)
{
	struct command *command = current_command();
	struct ib_uverbs_attr attribute;
	__u64 id;

	if (!command || read_user(&attribute, address))
		return 1;
	id = attribute.attr_id;
	if (id == MLX5_IB_ATTR_DEVX_OTHER_CMD_IN)
		command->mailbox = attribute.data;
	barrier_var(id);
	if (id >= KEPT_ATTRIBUTES)
		return 0;
	command->present |= 1U << id;
	command->values[id] = attribute.data;
	if (id == UVERBS_ATTR_CORE_IN)
		command->body = attribute.len > sizeof(attribute.data) ?
					attribute.data :
					address + __builtin_offsetof(struct ib_uverbs_attr, data);
	return 0;
}

static __always_inline bool command_read_ioctl(struct command *command)
{
	struct call_name *name = &command->facts.name;
	struct ib_uverbs_ioctl_hdr header;

	if (read_user(&header, command->header))
		return false;
	*name = (struct call_name){ NO_COMMAND, header.object_id, header.method_id,
				    header.driver_id };
	for (__u64 i = 0; i < MAX_ATTRIBUTES && i < header.num_attrs; i++)
		if (command_take_attribute(command->header + sizeof(header) +
					   i * sizeof(struct ib_uverbs_attr)))
			break;
	if (name->object == UVERBS_OBJECT_DEVICE && name->method == UVERBS_METHOD_INVOKE_WRITE)
		name->command =
			command->values[UVERBS_ATTR_WRITE_CMD] & IB_USER_VERBS_CMD_COMMAND_MASK;
	return true;
}

static __always_inline bool command_read_write(struct command *command)
{
	struct ib_uverbs_cmd_hdr header;

	if (read_user(&header, command->header))
		return false;
	command->facts.name.command = header.command & IB_USER_VERBS_CMD_COMMAND_MASK;
	command->body = command->header + sizeof(header);
	if (header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		command->body += sizeof(struct ib_uverbs_ex_cmd_hdr);
	return true;
}

static __always_inline void region_set(struct call_facts *facts, __u64 address, __u64 length,
				       __u32 access)
{
	facts->usage = USAGE_REG_MR;
	facts->mr = (struct call_mr){ address, length, access, true, true, false };
}

static __always_inline void command_decode_change(struct command *command)
{
	struct call_facts *facts = &command->facts;
	struct ib_uverbs_modify_qp body;

	facts->usage = USAGE_MODIFY_QP;
	if (read_user(&body, command->body))
		return;
	facts->handle = body.qp_handle;
	facts->change =
		(struct call_change){ body.dest, body.attr_mask, body.qp_state, body.dest_qp_num };
}

static __always_inline void command_decode_numbered(struct command *command)
{
	struct call_facts *facts = &command->facts;
	union {
		struct ib_uverbs_reg_mr reg;
		struct ib_uverbs_rereg_mr rereg;
		struct ib_uverbs_destroy_qp destroy;
	} body = {};

	switch (facts->name.command) {
	case IB_USER_VERBS_CMD_CREATE_QP:
		facts->usage = USAGE_CREATE_QP;
		break;
	case IB_USER_VERBS_CMD_MODIFY_QP:
		command_decode_change(command);
		break;
	case IB_USER_VERBS_CMD_DESTROY_QP:
		facts->usage = USAGE_DESTROY_QP;
		if (!read_user(&body.destroy, command->body))
			facts->handle = body.destroy.qp_handle;
		break;
	case IB_USER_VERBS_CMD_REG_MR:
		facts->usage = USAGE_REG_MR;
		if (!read_user(&body.reg, command->body))
			region_set(facts, body.reg.start, body.reg.length, body.reg.access_flags);
		break;
	case IB_USER_VERBS_CMD_REREG_MR:
		facts->usage = USAGE_REG_MR;
		if (!read_user(&body.rereg, command->body) && body.rereg.flags & REREG_NEW_MEMORY)
			region_set(facts, body.rereg.start, body.rereg.length,
				   body.rereg.access_flags);
		command->changes_pd = body.rereg.flags & REREG_NEW_PD;
		break;
	case IB_USER_VERBS_CMD_DEREG_MR:
		facts->usage = USAGE_DEREG_MR;
		break;
	}
}

static __always_inline void command_decode_mr_method(struct command *command)
{
	struct call_facts *facts = &command->facts;
	const __u64 *values = command->values;

	switch (facts->name.method) {
	case UVERBS_METHOD_MR_DESTROY:
		facts->usage = USAGE_DEREG_MR;
		break;
	case UVERBS_METHOD_DM_MR_REG:
		region_set(facts, 0, values[UVERBS_ATTR_REG_DM_MR_LENGTH], 0);
		facts->mr.has_address = false;
		break;
	case UVERBS_METHOD_REG_DMABUF_MR:
		region_set(facts, values[UVERBS_ATTR_REG_DMABUF_MR_IOVA],
			   values[UVERBS_ATTR_REG_DMABUF_MR_LENGTH],
			   values[UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS]);
		facts->mr.dmabuf = true;
		break;
	case METHOD_REG_MR:
		region_set(facts, values[REG_MR_ADDRESS], values[REG_MR_LENGTH],
			   values[REG_MR_ACCESS]);
		facts->mr.dmabuf = command->present >> REG_MR_FD & 1;
		break;
	}
}

/* Fills in the facts that this thread's command holds. Returns false if it cannot be read. */
__verified_alone int command_decode(void)
{
	struct command *command = current_command();
	struct call_facts *facts;

	if (!command ||
	    !(command->by_ioctl ? command_read_ioctl(command) : command_read_write(command)))
		return false;
	facts = &command->facts;
	if (facts->name.command != NO_COMMAND) {
		command_decode_numbered(command);
	} else if (facts->name.object == UVERBS_OBJECT_MR) {
		command_decode_mr_method(command);
	} else if (facts->name.object == UVERBS_OBJECT_QP) {
		if (facts->name.method == UVERBS_METHOD_QP_CREATE)
			facts->usage = USAGE_CREATE_QP;
		if (facts->name.method == UVERBS_METHOD_QP_DESTROY) {
			facts->usage = USAGE_DESTROY_QP;
			facts->handle = command->values[UVERBS_ATTR_DESTROY_QP_HANDLE];
		}
	}
	return true;
}

static __always_inline bool numbered_is_meant_to_fail(const struct command *command, int error)
{
	switch (command->facts.name.command) {
	/* At every open, with no body, to see whether ioctls work; then the longer form first. */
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

/* libmlx5 asks for every kind of capability, of cards and functions that may refuse. */
static __always_inline bool asks_for_capabilities(const struct command *command)
{
	const struct call_name *name = &command->facts.name;
	__be16 opcode = 0;

	read_user(&opcode, command->mailbox);
	return name->driver == RDMA_DRIVER_MLX5 && name->object == MLX5_IB_OBJECT_DEVX &&
	       name->method == MLX5_IB_METHOD_DEVX_OTHER &&
	       bpf_ntohs(opcode) == FIRMWARE_QUERY_CAPABILITIES;
}

/* UCX and NCCL try for a data-direct path and a write-combining UAR, and do without them. */
static __always_inline bool asks_for_mlx5_feature(const struct call_name *name, int error)
{
	if (name->driver != RDMA_DRIVER_MLX5)
		return false;
	if (name->object == UVERBS_OBJECT_DEVICE)
		return name->method == MLX5_METHOD_DATA_DIRECT_PATH && error == ENODEV;
	return name->object == MLX5_IB_OBJECT_UAR && name->method == MLX5_IB_METHOD_UAR_OBJ_ALLOC &&
	       error == EOPNOTSUPP;
}

/* Whether the libraries ask for this failure to learn what the kernel can do, and then go on. */
static __always_inline bool command_is_meant_to_fail(const struct command *command, int error)
{
	const struct call_name *name = &command->facts.name;

	/* NCCL and UCX test for dma-buf support with no descriptor. Nothing stands in for it. */
	if (name->command == NO_COMMAND && name->object == UVERBS_OBJECT_MR &&
	    name->method == UVERBS_METHOD_REG_DMABUF_MR)
		return (__s32)command->values[UVERBS_ATTR_REG_DMABUF_MR_FD] == -1;
	if (error == EPROTONOSUPPORT || error == ENOTTY)
		return true;
	if (name->command != NO_COMMAND)
		return numbered_is_meant_to_fail(command, error);
	if (asks_for_mlx5_feature(name, error))
		return true;
	if (name->object != UVERBS_OBJECT_DEVICE)
		return asks_for_capabilities(command);
	/* libmlx5 asks for DEVX, and for less each time it is refused. */
	if (name->method == UVERBS_METHOD_GET_CONTEXT)
		return name->driver == RDMA_DRIVER_MLX5 && (error == EINVAL || error == EOPNOTSUPP);
	/* An empty slot of the GID table, which callers walk from end to end. */
	return error == EOPNOTSUPP ||
	       (name->method == UVERBS_METHOD_QUERY_GID_ENTRY && error == ENODATA);
}

#endif
