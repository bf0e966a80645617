/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the BPF programs send for `rdmasnoop events`, besides the updates about QPs. */
#ifndef BPF_ABI_RAW_EVENT_H
#define BPF_ABI_RAW_EVENT_H

#include "abi/call.h"
#include "abi/cm.h"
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
	ASYNC_EQE, /* an mlx5 QP or DCT. Its number is the address, and the type is an EQE's. */
};

enum eqe_type {
	EQE_PATH_MIG = 0x01,
	EQE_COMM_EST = 0x02,
	EQE_SQ_DRAINED = 0x03,
	EQE_CATASTROPHIC = 0x05,
	EQE_PATH_MIG_FAILED = 0x07,
	EQE_INVALID_REQUEST = 0x10,
	EQE_ACCESS_ERROR = 0x11,
	EQE_LAST_WQE = 0x13,
	EQE_DCT_KEY_VIOLATION = 0x1d,
};

#define EQES_OF_QPS                                                                             \
	(1ULL << EQE_PATH_MIG | 1ULL << EQE_COMM_EST | 1ULL << EQE_SQ_DRAINED |                 \
	 1ULL << EQE_CATASTROPHIC | 1ULL << EQE_PATH_MIG_FAILED | 1ULL << EQE_INVALID_REQUEST | \
	 1ULL << EQE_ACCESS_ERROR | 1ULL << EQE_LAST_WQE | 1ULL << EQE_DCT_KEY_VIOLATION)

/* What happened to a GID, or to a device. */
enum async_change {
	CHANGE_UNKNOWN,
	CHANGE_ADDED,
	CHANGE_REMOVED,
};

struct async_facts {
	__u64 address;
	__u32 object;
	__u32 type; /* an enum ibv_event_type */
	__u32 change;
	__u16 gid_index;
	__u16 gid_type; /* an enum ib_uverbs_gid_type */
	__u8 gid[GID_SIZE];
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
		struct cm_call_facts cm_call; /* for RAW_EVENT_CM with an `error` */
		struct firmware_facts firmware;
	};
};

#endif
