/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Hooks the commands that processes write to rdma_ucm. It reports those that fail, with their
 * arguments but none of their private data, and follows the IDs through the rest.
 */
#ifndef BPF_EVENTS_CM_CALLS_H
#define BPF_EVENTS_CM_CALLS_H

#include "events/cm_ids.h"
#include "lib/cgroup.h"
#include <asm-generic/errno.h>
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

#define ERESTARTSYS 512

struct cm_command {
	__u64 file;
	__u64 header;
	__u64 start_ns;
};

/* Each thread's current command. Threads block in one to wait for events. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct cm_command);
} cm_commands SEC(".maps");

/* Where a command has each of its parts, counted from its header. Zero: it has no such part. */
struct cm_layout {
	__u16 id;
	__u16 source;
	__u16 destination;
	__u16 qpn;
	__u16 arguments;
	__u8 arguments_size;
	__u8 state; /* to which it takes the ID */
};

#define AT(command, field) FIELD_AT(sizeof(struct rdma_ucm_cmd_hdr), rdma_ucm_##command, field)
#define ARGUMENTS(command, first, size) .arguments = AT(command, first), .arguments_size = (size)
#define BIND(command)                                                            \
	{                                                                        \
		AT(command, id), AT(command, addr), .state = CM_STATE_ADDR_BOUND \
	}
#define RESOLVE(command)                                                       \
	{                                                                      \
		AT(command, id), AT(command, src_addr), AT(command, dst_addr), \
			ARGUMENTS(command, timeout_ms, 4), CM_STATE_ADDR_QUERY \
	}
#define CONNECT(command)                                                             \
	{                                                                            \
		AT(command, id), .qpn = AT(command, conn_param.qp_num),              \
				 ARGUMENTS(command, conn_param.private_data_len, 8), \
				 CM_STATE_CONNECT                                    \
	}

/* clang-format off */
static const struct cm_layout cm_layouts[] = {
	[RDMA_USER_CM_CMD_CREATE_ID] = { ARGUMENTS(create_id, ps, 3) },
	[RDMA_USER_CM_CMD_DESTROY_ID] = { .id = AT(destroy_id, id) },
	[RDMA_USER_CM_CMD_BIND_IP] = BIND(bind_ip),
	[RDMA_USER_CM_CMD_BIND] = BIND(bind),
	[RDMA_USER_CM_CMD_RESOLVE_IP] = RESOLVE(resolve_ip),
	[RDMA_USER_CM_CMD_RESOLVE_ADDR] = RESOLVE(resolve_addr),
	[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = { AT(resolve_route, id),
		ARGUMENTS(resolve_route, timeout_ms, 4), CM_STATE_ROUTE_QUERY },
	[RDMA_USER_CM_CMD_QUERY_ROUTE] = { .id = AT(query, id) },
	[RDMA_USER_CM_CMD_QUERY] = { AT(query, id), ARGUMENTS(query, option, 4) },
	[RDMA_USER_CM_CMD_CONNECT] = CONNECT(connect),
	[RDMA_USER_CM_CMD_ACCEPT] = CONNECT(accept),
	[RDMA_USER_CM_CMD_LISTEN] = { AT(listen, id), ARGUMENTS(listen, backlog, 4),
		CM_STATE_LISTEN },
	[RDMA_USER_CM_CMD_REJECT] = { AT(reject, id), ARGUMENTS(reject, private_data_len, 2),
		CM_STATE_DISCONNECT },
	[RDMA_USER_CM_CMD_DISCONNECT] = { .id = AT(disconnect, id) },
	[RDMA_USER_CM_CMD_INIT_QP_ATTR] = { AT(init_qp_attr, id),
		ARGUMENTS(init_qp_attr, qp_state, 4) },
	[RDMA_USER_CM_CMD_SET_OPTION] = { AT(set_option, id), ARGUMENTS(set_option, level, 12) },
	[RDMA_USER_CM_CMD_NOTIFY] = { AT(notify, id), ARGUMENTS(notify, event, 4) },
	[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = { AT(join_ip_mcast, id),
		.destination = AT(join_ip_mcast, addr) },
	[RDMA_USER_CM_CMD_JOIN_MCAST] = { AT(join_mcast, id), .destination = AT(join_mcast, addr),
		ARGUMENTS(join_mcast, join_flags, 2) },
	[RDMA_USER_CM_CMD_MIGRATE_ID] = { AT(migrate_id, id), ARGUMENTS(migrate_id, fd, 4) },
};
/* clang-format on */

static __always_inline struct cm_layout cm_layout_of(__u64 command)
{
	barrier_var(command);
	return command < sizeof(cm_layouts) / sizeof(cm_layouts[0]) ? cm_layouts[command] :
								      (struct cm_layout){};
}

/* The first is an empty channel or a signal. librdmacm's manual says to ignore the second. */
static __always_inline bool cm_failure_is_expected(__u32 command, int error)
{
	return (command == RDMA_USER_CM_CMD_GET_EVENT &&
		(error == EAGAIN || error == ERESTARTSYS)) ||
	       (command == RDMA_USER_CM_CMD_NOTIFY && error == EISCONN);
}

static __always_inline void cm_read_option(union cm_arguments *arguments, __u64 header)
{
	__u64 value;
	__u8 byte;

	if (arguments->option.level != RDMA_OPTION_ID ||
	    read_user(&value, header + AT(set_option, optval)))
		return;
	if (arguments->option.length == sizeof(arguments->option.value))
		read_user(&arguments->option.value, value);
	else if (arguments->option.length == sizeof(byte) && !read_user(&byte, value))
		arguments->option.value = byte;
}

static __always_inline void cm_read_arguments(struct cm_call_facts *call,
					      const struct cm_layout *layout, __u64 header)
{
	if (layout->source)
		read_user(&call->source, header + layout->source);
	if (layout->destination)
		read_user(&call->destination, header + layout->destination);
	if (layout->qpn)
		read_user(&call->id.qpn, header + layout->qpn);
	call->has_arguments = layout->arguments &&
			      !bpf_probe_read_user(&call->arguments,
						   layout->arguments_size % sizeof(call->arguments),
						   (const void *)(header + layout->arguments));
	if (call->command == RDMA_USER_CM_CMD_SET_OPTION)
		cm_read_option(&call->arguments, header);
}

__verified_alone int cm_take_failure(__u64 file, __u64 header, __u32 command, int error,
				     __u64 start_ns)
{
	struct task_struct___events *task = (void *)bpf_get_current_task();
	struct cm_layout layout = cm_layout_of(command);
	struct raw_event *raw;
	struct cm_id *id = NULL;
	__u32 number;

	if (layout.id && !read_user(&number, header + layout.id))
		id = bpf_map_lookup_elem(&cm_ids, &(__u64){ number });
	raw = raw_event_start(RAW_EVENT_CM, true);
	if (!raw)
		return 0;
	raw->error = error;
	raw->thread = bpf_get_current_pid_tgid();
	process_describe(&raw->owner, (void *)task);
	raw->cm_call.id.netns = current_netns();
	/* The number may be that of an ID which has been destroyed, or of another channel's. */
	if (id && id->file == file && error != ENOENT) {
		raw->device = id->device;
		raw->port = id->port;
		raw->cm_call.id = id->facts;
		/* These two bind a new ID first, and leave it bound if they fail after that. */
		if (id->facts.state == CM_STATE_IDLE &&
		    (layout.state == CM_STATE_ADDR_QUERY || layout.state == CM_STATE_LISTEN))
			id->facts.state = CM_STATE_UNKNOWN;
	}
	raw->cm_call.command = command;
	raw->cm_call.duration_ns = raw->time_ns - start_ns;
	raw->cm_call.other_credentials =
		BPF_CORE_READ(task, cred) != BPF_CORE_READ((struct file___events *)file, f_cred);
	cm_read_arguments(&raw->cm_call, &layout, header);
	raw_event_send(raw);
	return 0;
}

__verified_alone int cm_take_success(__u64 file, __u64 at)
{
	__u64 body = at + sizeof(struct rdma_ucm_cmd_hdr);
	struct rdma_ucm_cmd_hdr header;
	struct cm_layout layout;
	struct cm_id *id;

	if (read_user(&header, at))
		return 0;
	if (header.cmd == RDMA_USER_CM_CMD_CREATE_ID)
		return cm_take_creation(file, body);
	if (header.cmd == RDMA_USER_CM_CMD_GET_EVENT)
		return cm_take_event(file, body);
	layout = cm_layout_of(header.cmd);
	/* Another process may have the number of a destroyed ID already. */
	if (!layout.id || header.cmd == RDMA_USER_CM_CMD_DESTROY_ID)
		return 0;
	id = cm_id_at(at + layout.id, 0, BPF_NOEXIST);
	if (!id)
		return 0;
	id->file = file;
	cm_id_advance(id, layout.state);
	if (layout.source)
		cm_id_set_source(id, at + layout.source);
	if (layout.source && layout.destination)
		read_user(&id->facts.destination, at + layout.destination);
	else if (layout.destination)
		cm_id_take_join(id, body, at + layout.destination);
	else if (header.cmd == RDMA_USER_CM_CMD_QUERY || header.cmd == RDMA_USER_CM_CMD_QUERY_ROUTE)
		cm_id_take_query(id, &header, body);
	else if (header.cmd == RDMA_USER_CM_CMD_REJECT)
		cm_id_report(id, CM_REJECT_SENT, 0);
	return 0;
}

static __always_inline int cm_finish(long result)
{
	__u64 thread = bpf_get_current_pid_tgid();
	struct cm_command *command = bpf_map_lookup_elem(&cm_commands, &thread);
	int error = (int)-result;
	__u32 number;

	if (!command)
		return 0;
	if (result >= 0) {
		cm_take_success(command->file, command->header);
	} else if (!read_user(&number, command->header) && !cm_failure_is_expected(number, error)) {
		report_cgroups();
		cm_take_failure(command->file, command->header, number, error, command->start_ns);
	}
	bpf_map_delete_elem(&cm_commands, &thread);
	return 0;
}

SEC("fexit/ucma_write")
int cm_done(void *ctx)
{
	return cm_finish((long)loaded_word(ctx, 4));
}

/* A kretprobe follows only so many calls at once, and each thread that awaits an event has one. */
SEC("kretprobe/ucma_write")
int nobtf_cm_done(struct pt_regs *ctx)
{
	return cm_finish((long)PT_REGS_RC(ctx));
}

SEC("kprobe/ucma_write")
int cm_begun(struct pt_regs *ctx)
{
	struct cm_command command = { PT_REGS_PARM1(ctx), PT_REGS_PARM2(ctx), bpf_ktime_get_ns() };
	__u64 thread = bpf_get_current_pid_tgid();

	/* An entry that is left over means that the kernel missed the previous command's return. */
	if (bpf_map_update_elem(&cm_commands, &thread, &command, BPF_NOEXIST)) {
		cm_id_report(&cm_id_blank, CM_RETURN_MISSED, 0);
		bpf_map_update_elem(&cm_commands, &thread, &command, BPF_EXIST);
	}
	return 0;
}

#endif
