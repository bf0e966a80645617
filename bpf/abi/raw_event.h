/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the BPF programs send for `rdmasnoop events`, besides the updates about QPs. */
#ifndef BPF_ABI_RAW_EVENT_H
#define BPF_ABI_RAW_EVENT_H

#include <rdma/ib_user_verbs.h>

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

/* Names a uverbs command: either a numbered command of write(), or an ioctl's object and method. */
#define NO_COMMAND 0xffff
struct call_name {
	__u16 command;
	__u16 object;
	__u16 method;
	__u16 driver; /* of a method */
};

/* Memory that was registered, or was to be. */
struct call_mr {
	__u64 address;
	__u64 length;
	__u32 access;
	__u8 has_length;
	__u8 has_address;
	__u8 dmabuf;
};

/* The limits on pinning memory at the time a call failed. */
struct call_pinning {
	__u64 limit; /* RLIMIT_MEMLOCK */
	__u64 pinned_pages;
	/* The last range that the call tried to pin. The length is zero if none was seen. */
	__u64 address;
	__u64 length;
	__u32 exempt; /* it has CAP_IPC_LOCK on the host */
};

/* What a modify_qp asked for. */
struct call_modify {
	struct ib_uverbs_qp_dest path;
	__u32 mask;
	__u32 state;
	__u32 peer_qpn;
};

#define NO_HANDLE (~0U)
struct call_facts {
	struct call_name name;
	__u32 usage;  /* what it counts as if it succeeds, or USAGE_KINDS */
	__u32 handle; /* of the QP that it is about, in `file` */
	__u64 file;
	__u64 duration_ns; /* zero if the kernel did this without a command */
	struct call_mr mr;
	struct call_pinning pinning;
	struct call_modify change;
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
