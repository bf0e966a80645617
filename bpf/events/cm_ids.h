/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Follows each RDMA CM ID by the commands that its process writes to rdma_ucm, which are stable
 * ABI. Without BTF this also reports the ID's events, when the process collects them. Its addresses
 * are those that the process has given or queried, so a listener's new connection has none yet.
 */
#ifndef BPF_EVENTS_CM_IDS_H
#define BPF_EVENTS_CM_IDS_H

#include <rdma/rdma_user_cm.h>

#include "events.h"
#include "lib/raw_event.h"

const volatile bool reports_cm_events;

struct cm_id {
	__u64 file; /* its event channel */
	__u64 device;
	__u32 port;
	struct cm_id_facts facts;
};

/*
 * Keyed by the ID's number, which is unique on the host. The kernel gives out the lowest that is
 * free, so entries are overwritten and need never be deleted.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct cm_id);
} cm_ids SEC(".maps");

static const struct cm_id cm_id_blank = { .device = NO_DEVICE };

/* Joins of multicast groups have numbers of their own, by which their events name them. */
#define CM_JOIN_KEY (1ULL << 32)

static __always_inline __u32 current_netns(void)
{
	struct task_struct___events *task = (void *)bpf_get_current_task();

	return BPF_CORE_READ(task, nsproxy, net_ns, ns.inum);
}

/* `scope` is zero or CM_JOIN_KEY. With BPF_ANY as `how`, what was known of the number is lost. */
static __always_inline struct cm_id *cm_id_at(__u64 number_address, __u64 scope, __u64 how)
{
	struct cm_id *id;
	__u32 number;
	__u64 key;

	if (read_user(&number, number_address))
		return NULL;
	key = scope | number;
	bpf_map_update_elem(&cm_ids, &key, &cm_id_blank, how);
	id = bpf_map_lookup_elem(&cm_ids, &key);
	if (id && !id->facts.netns)
		id->facts.netns = current_netns();
	return id;
}

static __always_inline void cm_id_report(const struct cm_id *id, __u32 type, int status)
{
	struct raw_event *raw = raw_event_start(RAW_EVENT_CM, status || type >= CM_RETURN_MISSED);

	if (!raw)
		return;
	process_describe(&raw->owner, (void *)bpf_get_current_task());
	raw->device = id->device;
	raw->port = id->port;
	raw->cm.id = id->facts;
	raw->cm.type = type;
	raw->cm.status = status;
	raw_event_send(raw);
}

/* Before a command returns, another thread may have got its event and taken the ID further. */
static __always_inline void cm_id_advance(struct cm_id *id, enum cm_state state)
{
	if (id->facts.state < state)
		id->facts.state = state;
}

static __always_inline void cm_id_set_source(struct cm_id *id, __u64 source)
{
	/* An address begins with its family. */
	if (!id->facts.source[0] && !id->facts.source[1])
		read_user(&id->facts.source, source);
}

/* Older libraries leave no room for the device in the answer. */
static __always_inline void cm_id_set_device(struct cm_id *id, __u64 port, __u64 device, __u64 end)
{
	__u32 index;
	__u8 number;

	if (device < end && !read_user(&number, port) && number && !read_user(&index, device)) {
		id->device = index;
		id->port = number;
	}
}

#define TAKE_ANSWER(id, type, at, size)                                            \
	do {                                                                       \
		read_user(&(id)->facts.source, FIELD_AT(at, type, src_addr));      \
		read_user(&(id)->facts.destination, FIELD_AT(at, type, dst_addr)); \
		cm_id_set_device(id, FIELD_AT(at, type, port_num),                 \
				 FIELD_AT(at, type, ibdev_index), (at) + (size));  \
	} while (0)

static __always_inline void cm_id_take_query(struct cm_id *id,
					     const struct rdma_ucm_cmd_hdr *header, __u64 body)
{
	struct rdma_ucm_query query;

	if (read_user(&query, body))
		return;
	if (header->cmd == RDMA_USER_CM_CMD_QUERY_ROUTE)
		TAKE_ANSWER(id, rdma_ucm_query_route_resp, query.response, header->out);
	else if (query.option == RDMA_USER_CM_QUERY_ADDR)
		TAKE_ANSWER(id, rdma_ucm_query_addr_resp, query.response, header->out);
}

/* `group` is the address of the multicast group's address. */
static __always_inline void cm_id_take_join(const struct cm_id *id, __u64 body, __u64 group)
{
	struct cm_id *join;
	__u64 answer;

	join = read_user(&answer, body) ? NULL : cm_id_at(answer, CM_JOIN_KEY, BPF_ANY);
	if (join) {
		*join = *id;
		read_user(&join->facts.destination, group);
	}
}

__verified_alone int cm_take_creation(__u64 file, __u64 body)
{
	struct rdma_ucm_create_id command;
	struct cm_id *id =
		read_user(&command, body) ? NULL : cm_id_at(command.response, 0, BPF_ANY);

	if (!id)
		return 0;
	id->file = file;
	id->facts.state = CM_STATE_IDLE;
	id->facts.port_space = command.ps;
	id->facts.qp_type = command.ps == RDMA_PS_IB  ? command.qp_type :
			    command.ps == RDMA_PS_TCP ? IB_UVERBS_QPT_RC :
							IB_UVERBS_QPT_UD;
	return 0;
}

static const __u8 cm_state_after[] = {
	[CM_ADDR_RESOLVED] = CM_STATE_ADDR_RESOLVED,   [CM_ADDR_ERROR] = CM_STATE_ADDR_BOUND,
	[CM_ROUTE_RESOLVED] = CM_STATE_ROUTE_RESOLVED, [CM_ROUTE_ERROR] = CM_STATE_ADDR_RESOLVED,
	[CM_CONNECT_REQUEST] = CM_STATE_REQUESTED,     [CM_CONNECT_RESPONSE] = CM_STATE_CONNECT,
	[CM_CONNECT_ERROR] = CM_STATE_DISCONNECT,      [CM_UNREACHABLE] = CM_STATE_DISCONNECT,
	[CM_REJECTED] = CM_STATE_DISCONNECT,	       [CM_ESTABLISHED] = CM_STATE_CONNECT,
	[CM_DISCONNECTED] = CM_STATE_DISCONNECT,
};

__verified_alone int cm_take_event(__u64 file, __u64 body)
{
	struct {
		__u32 type;
		__s32 status;
	} event;
	struct cm_id *id;
	__u64 answer, type;

	if (read_user(&answer, body) ||
	    read_user(&event, FIELD_AT(answer, rdma_ucm_event_resp, event)))
		return 0;
	type = event.type;
	id = cm_id_at(FIELD_AT(answer, rdma_ucm_event_resp, id),
		      type == CM_MULTICAST_JOIN || type == CM_MULTICAST_ERROR ? CM_JOIN_KEY : 0,
		      type == CM_CONNECT_REQUEST ? BPF_ANY : BPF_NOEXIST);
	if (!id)
		return 0;
	id->file = file;
	barrier_var(type);
	if (type < sizeof(cm_state_after))
		id->facts.state = cm_state_after[type];
	if (reports_cm_events)
		cm_id_report(id, type, event.status);
	return 0;
}

#endif
