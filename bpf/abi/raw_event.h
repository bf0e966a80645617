/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the BPF programs send for `rdmasnoop events`, besides the updates about QPs. */
#ifndef BPF_ABI_RAW_EVENT_H
#define BPF_ABI_RAW_EVENT_H

#include "abi/call.h"
#include "abi/mlx5.h"
#include "abi/usage.h"

enum events_wanted {
	EVENTS_NONE,
	EVENTS_FAILURES,
	EVENTS_ALL,
};

enum raw_event_kind {
	RAW_EVENT_CALL,
	RAW_EVENT_ASYNC,
	RAW_EVENT_PORT,
	RAW_EVENT_CM,
	RAW_EVENT_FIRMWARE,
};

enum async_object {
	ASYNC_QP,
	ASYNC_CQ,
	ASYNC_SRQ,
	ASYNC_WQ,
};

struct async_facts {
	__u64 address;
	__u32 object;
	__u32 type; /* an enum ibv_event_type */
};

/* A sockaddr_in or a sockaddr_in6. */
#define SOCKET_ADDRESS_SIZE 28
/* Not one of the connection manager's own events. */
#define CM_REJECT_SENT 0xffff

struct cm_facts {
	__u32 type; /* an enum rdma_cm_event_type */
	__s32 status;
	__u32 qpn;
	__u8 source[SOCKET_ADDRESS_SIZE];
	__u8 destination[SOCKET_ADDRESS_SIZE];
};

#define FIRMWARE_NAME_SIZE 48
struct firmware_facts {
	char command[FIRMWARE_NAME_SIZE];
	char status[FIRMWARE_NAME_SIZE];
	__u32 opcode;
	__u32 op_mod;
	__u32 syndrome;
};

struct raw_event {
	__u32 update_kind; /* UPDATE_RAW_EVENT */
	__u32 kind;
	__u64 time_ns;
	__u64 device; /* as in a usage_key, or NO_DEVICE */
	__u32 port;
	__u32 thread;
	__s32 error; /* a positive errno */
	struct process_info owner;
	char kernel_name[KERNEL_NAME_SIZE];
	union {
		struct call_facts call;
		struct async_facts async; /* also for RAW_EVENT_PORT */
		struct cm_facts cm;
		struct firmware_facts firmware;
	};
};

#endif
