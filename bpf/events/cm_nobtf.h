/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reports RDMA CM events without BTF, from the commands that a process writes to rdma_ucm, which
 * are stable ABI. An event is seen when the process collects it. Its addresses are those that the
 * process has given or queried, so a listener's new connection has none yet.
 */
#ifndef BPF_EVENTS_CM_NOBTF_H
#define BPF_EVENTS_CM_NOBTF_H

#include <rdma/rdma_user_cm.h>

#include "lib/raw_event.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

struct cm_route {
	__u64 device;
	__u32 port;
	struct cm_facts facts;
};

/* Keyed by the number of the CM id, which is unique on the host. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cm_route);
} cm_routes SEC(".maps");

/* The address of each thread's current command. Threads block in one to wait for events. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, __u64);
} cm_commands SEC(".maps");

#define CM_CONNECT_REQUEST 4

static __always_inline struct cm_route *route_at(__u64 id_address)
{
	struct cm_route blank = { .device = NO_DEVICE };
	__u32 id;

	if (read_user(&id, id_address))
		return NULL;
	bpf_map_update_elem(&cm_routes, &id, &blank, BPF_NOEXIST);
	return bpf_map_lookup_elem(&cm_routes, &id);
}

static __always_inline void route_set(__u64 id_address, __u64 source, __u64 destination)
{
	struct cm_route *route = route_at(id_address);

	if (route) {
		read_user(&route->facts.source, source);
		read_user(&route->facts.destination, destination);
	}
}

/* Before this command returns, another thread may have got its event and learnt the source. */
static __always_inline void route_resolve(__u64 id_address, __u64 source, __u64 destination)
{
	struct cm_route *route = route_at(id_address);

	if (!route)
		return;
	/* An address begins with its family. */
	if (!route->facts.source[0] && !route->facts.source[1])
		read_user(&route->facts.source, source);
	read_user(&route->facts.destination, destination);
}

/* Older libraries leave no room for the device in the answer. */
static __always_inline void route_set_device(__u64 id_address, __u64 port, __u64 device, __u64 end)
{
	struct cm_route *route = route_at(id_address);
	__u32 index;
	__u8 number;

	if (route && device < end && !read_user(&number, port) && number &&
	    !read_user(&index, device)) {
		route->device = index;
		route->port = number;
	}
}

#define TAKE_ANSWER(type, id, at, size)                                                    \
	do {                                                                               \
		route_set(id, FIELD_AT(at, type, src_addr), FIELD_AT(at, type, dst_addr)); \
		route_set_device(id, FIELD_AT(at, type, port_num),                         \
				 FIELD_AT(at, type, ibdev_index), (at) + (size));          \
	} while (0)

__verified_alone int cm_take_query(__u32 command, __u64 body, __u32 answer_size)
{
	__u64 id = FIELD_AT(body, rdma_ucm_query, id);
	struct rdma_ucm_query query;

	if (read_user(&query, body))
		return 0;
	if (command == RDMA_USER_CM_CMD_QUERY_ROUTE)
		TAKE_ANSWER(rdma_ucm_query_route_resp, id, query.response, answer_size);
	else if (query.option == RDMA_USER_CM_QUERY_ADDR)
		TAKE_ANSWER(rdma_ucm_query_addr_resp, id, query.response, answer_size);
	return 0;
}

__verified_alone int cm_report(__u64 id_address, __u32 type, int status)
{
	struct cm_route *route = route_at(id_address);
	struct raw_event *raw = route ? raw_event_start(RAW_EVENT_CM, status) : NULL;

	if (!raw)
		return 0;
	process_describe(&raw->owner, (void *)bpf_get_current_task());
	raw->device = route->device;
	raw->port = route->port;
	raw->cm = route->facts;
	raw->cm.type = type;
	raw->cm.status = status;
	raw_event_send(raw);
	return 0;
}

/* The numbers of CM ids are reused, and a process that is killed destroys none by a command. */
static __always_inline void route_forget(__u64 id_address)
{
	__u32 id;

	if (!read_user(&id, id_address))
		bpf_map_delete_elem(&cm_routes, &id);
}

static __always_inline void cm_take_event(__u64 body)
{
	__u32 type, status;
	__u64 answer;

	if (read_user(&answer, body) ||
	    read_user(&type, FIELD_AT(answer, rdma_ucm_event_resp, event)) ||
	    read_user(&status, FIELD_AT(answer, rdma_ucm_event_resp, status)))
		return;
	if (type == CM_CONNECT_REQUEST)
		route_forget(FIELD_AT(answer, rdma_ucm_event_resp, id));
	cm_report(FIELD_AT(answer, rdma_ucm_event_resp, id), type, (int)status);
}

static __always_inline void cm_take_command(const struct rdma_ucm_cmd_hdr *header, __u64 body)
{
	__u64 answer;

	switch (header->cmd) {
	case RDMA_USER_CM_CMD_CREATE_ID:
		if (!read_user(&answer, FIELD_AT(body, rdma_ucm_create_id, response)))
			route_forget(answer);
		break;
	case RDMA_USER_CM_CMD_RESOLVE_IP:
		route_resolve(FIELD_AT(body, rdma_ucm_resolve_ip, id),
			      FIELD_AT(body, rdma_ucm_resolve_ip, src_addr),
			      FIELD_AT(body, rdma_ucm_resolve_ip, dst_addr));
		break;
	case RDMA_USER_CM_CMD_RESOLVE_ADDR:
		route_resolve(FIELD_AT(body, rdma_ucm_resolve_addr, id),
			      FIELD_AT(body, rdma_ucm_resolve_addr, src_addr),
			      FIELD_AT(body, rdma_ucm_resolve_addr, dst_addr));
		break;
	case RDMA_USER_CM_CMD_QUERY:
	case RDMA_USER_CM_CMD_QUERY_ROUTE:
		cm_take_query(header->cmd, body, header->out);
		break;
	case RDMA_USER_CM_CMD_REJECT:
		cm_report(FIELD_AT(body, rdma_ucm_reject, id), CM_REJECT_SENT, 0);
		break;
	case RDMA_USER_CM_CMD_GET_EVENT:
		cm_take_event(body);
		break;
	}
}

SEC("kretprobe/ucma_write")
int nobtf_cm_done(struct pt_regs *ctx)
{
	__u64 thread = bpf_get_current_pid_tgid();
	__u64 *at = bpf_map_lookup_elem(&cm_commands, &thread);
	struct rdma_ucm_cmd_hdr header;

	if (at && (long)PT_REGS_RC(ctx) >= 0 && !read_user(&header, *at))
		cm_take_command(&header, *at + sizeof(header));
	bpf_map_delete_elem(&cm_commands, &thread);
	return 0;
}

SEC("kprobe/ucma_write")
int nobtf_cm_begun(struct pt_regs *ctx)
{
	__u64 thread = bpf_get_current_pid_tgid(), at = PT_REGS_PARM2(ctx);

	bpf_map_update_elem(&cm_commands, &thread, &at, BPF_ANY);
	return 0;
}

#endif
