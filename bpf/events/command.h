/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Decodes the uverbs command that a thread is in, from the thread's own memory. The layouts are
 * stable ABI, so this needs no BTF. The contents come from the process and are not verified.
 */
#ifndef BPF_EVENTS_COMMAND_H
#define BPF_EVENTS_COMMAND_H

#include "lib/uverbs.h"
#include "mlx5/commands.h"

/* A uverbs command that is in progress. */
struct command {
	__u64 start_ns;
	__u64 header;
	__u64 device;
	__u16 by_ioctl;
	__u16 changes_pd; /* it moves an MR to another PD */
	__u64 body;	  /* of a numbered command */
	/* The last range that it tried to pin. */
	__u64 pin_address;
	__u64 pin_length;
	struct call_facts facts;
};

/* Has an entry for each thread that is inside a command. */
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

static __always_inline bool command_read_ioctl(struct command *command)
{
	struct call_name *name = &command->facts.name;
	struct ib_uverbs_ioctl_hdr header;

	if (read_user(&header, command->header))
		return false;
	*name = (struct call_name){ uverbs_wrapped_command(&header, command->header),
				    header.object_id, header.method_id, header.driver_id };
	if (name->command != NO_COMMAND)
		command->body = uverbs_wrapped_body(command->header);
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

static __always_inline void mr_set(struct call_facts *facts, __u64 address, __u64 length,
				   __u32 access)
{
	facts->usage = USAGE_REG_MR;
	facts->mr = (struct call_mr){ address, length, access, true, true, false };
}

static __always_inline void command_decode_modify(struct command *command)
{
	struct call_facts *facts = &command->facts;

	facts->usage = USAGE_MODIFY_QP;
	if (!read_user(&facts->change, command->body))
		facts->handle = ((struct ib_uverbs_modify_qp *)facts->change)->qp_handle;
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
		command_decode_modify(command);
		break;
	case IB_USER_VERBS_CMD_DESTROY_QP:
		facts->usage = USAGE_DESTROY_QP;
		if (!read_user(&body.destroy, command->body))
			facts->handle = body.destroy.qp_handle;
		break;
	case IB_USER_VERBS_CMD_REG_MR:
		facts->usage = USAGE_REG_MR;
		if (!read_user(&body.reg, command->body))
			mr_set(facts, body.reg.start, body.reg.length, body.reg.access_flags);
		break;
	case IB_USER_VERBS_CMD_REREG_MR:
		facts->usage = USAGE_REG_MR;
		if (!read_user(&body.rereg, command->body) && body.rereg.flags & REREG_NEW_MEMORY)
			mr_set(facts, body.rereg.start, body.rereg.length, body.rereg.access_flags);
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
	__u64 ioctl = command->header;

	switch (facts->name.method) {
	case UVERBS_METHOD_MR_DESTROY:
		facts->usage = USAGE_DEREG_MR;
		break;
	case UVERBS_METHOD_DM_MR_REG:
		mr_set(facts, 0, uverbs_value(ioctl, UVERBS_ATTR_REG_DM_MR_LENGTH), 0);
		facts->mr.has_address = false;
		break;
	case UVERBS_METHOD_REG_DMABUF_MR:
		mr_set(facts, uverbs_value(ioctl, UVERBS_ATTR_REG_DMABUF_MR_IOVA),
		       uverbs_value(ioctl, UVERBS_ATTR_REG_DMABUF_MR_LENGTH),
		       uverbs_value(ioctl, UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS));
		facts->mr.dmabuf = true;
		break;
	case METHOD_REG_MR:
		mr_set(facts, uverbs_value(ioctl, REG_MR_ADDRESS),
		       uverbs_value(ioctl, REG_MR_LENGTH), uverbs_value(ioctl, REG_MR_ACCESS));
		facts->mr.dmabuf = uverbs_find_attribute(ioctl, REG_MR_FD) != 0;
		break;
	}
}

/* Decodes the current thread's command into its `facts`. Returns false if it cannot be read. */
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
			facts->handle =
				uverbs_value(command->header, UVERBS_ATTR_DESTROY_QP_HANDLE);
		}
	}
	return true;
}

static __always_inline bool call_opens_device(const struct call_name *name)
{
	return name->command == IB_USER_VERBS_CMD_GET_CONTEXT ||
	       call_is_method(name, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT);
}

#endif
