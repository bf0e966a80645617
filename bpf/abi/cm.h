/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a raw event says of an event or a failed command of the connection manager. */
#ifndef BPF_ABI_CM_H
#define BPF_ABI_CM_H

#include <linux/types.h>

/* As enum rdma_cm_event_type. */
enum cm_event {
	CM_ADDR_RESOLVED,
	CM_ADDR_ERROR,
	CM_ROUTE_RESOLVED,
	CM_ROUTE_ERROR,
	CM_CONNECT_REQUEST,
	CM_CONNECT_RESPONSE,
	CM_CONNECT_ERROR,
	CM_UNREACHABLE,
	CM_REJECTED,
	CM_ESTABLISHED,
	CM_DISCONNECTED,
	CM_DEVICE_REMOVAL,
	CM_MULTICAST_JOIN,
	CM_MULTICAST_ERROR,
	CM_ADDR_CHANGE,
	CM_TIMEWAIT_EXIT,
	CM_ADDRINFO_RESOLVED,
	CM_ADDRINFO_ERROR,
	/* These two are not the connection manager's own. */
	CM_RETURN_MISSED = 0xfffe,
	CM_REJECT_SENT,
};

/* How far an ID has come, by the commands and the events that its process has had. */
enum cm_state {
	CM_STATE_UNKNOWN,
	CM_STATE_IDLE,
	CM_STATE_ADDR_BOUND,
	CM_STATE_ADDR_QUERY,
	CM_STATE_ADDR_RESOLVED,
	CM_STATE_ROUTE_QUERY,
	CM_STATE_ROUTE_RESOLVED,
	CM_STATE_REQUESTED, /* a listener's new ID, which has not been accepted */
	CM_STATE_CONNECT,
	CM_STATE_DISCONNECT, /* or rejected, or unanswered */
	CM_STATE_LISTEN,
};

/* A sockaddr_in, a sockaddr_in6, or a sockaddr_ib as far as its service ID. */
#define SOCKET_ADDRESS_SIZE 32

struct cm_id_facts {
	__u8 source[SOCKET_ADDRESS_SIZE];
	__u8 destination[SOCKET_ADDRESS_SIZE];
	__u32 qpn;
	__u32 netns;	  /* its inode; zero: not known */
	__u16 port_space; /* zero: not known */
	__u8 qp_type;	  /* likewise */
	__u8 state;
};

struct cm_facts {
	struct cm_id_facts id;
	__u32 type; /* an enum cm_event */
	__s32 status;
};

/* A command's arguments other than addresses. Each member is laid out as that part of it is. */
union cm_arguments {
	__u32 number; /* the only one */
	struct {
		__u16 port_space;
		__u8 qp_type;
	} create;
	struct {
		__u8 private_data_len;
		__u8 srq;
		__u8 responder_resources;
		__u8 initiator_depth;
		__u8 flow_control;
		__u8 retry_count;
		__u8 rnr_retry_count;
		__u8 valid;
	} connect;
	struct {
		__u8 private_data_len;
		__u8 reason;
	} reject;
	struct {
		__u32 level;
		__u32 name;
		__u32 length;
		__u32 value; /* if that is a number */
	} option;
	__u16 join_flags;
};

struct cm_call_facts {
	struct cm_id_facts id; /* before the command */
	__u32 command;	       /* an RDMA_USER_CM_CMD_* */
	__u64 duration_ns;
	/* As they were asked for. */
	__u8 source[SOCKET_ADDRESS_SIZE];
	__u8 destination[SOCKET_ADDRESS_SIZE];
	union cm_arguments arguments;
	__u8 has_arguments;
	__u8 other_credentials; /* than those with which the event channel was opened */
};

#endif
