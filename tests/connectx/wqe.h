/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Send WQEs, and the scatter lists of both kinds of WQE. Fields are big-endian. */
#ifndef CONNECTX_WQE_H
#define CONNECTX_WQE_H

#include "util.h"

#define WQEBB 64UL
#define LOG_SEGMENT 4
#define SEGMENT (1UL << LOG_SEGMENT)
#define MAX_WQEBBS 16
#define LOG_MAX_MESSAGE 30
#define GRH_BYTES 40

enum opcode {
	OPCODE_NOP = 0x00,
	OPCODE_SEND_INVALIDATE = 0x01,
	OPCODE_WRITE = 0x08,
	OPCODE_WRITE_IMM = 0x09,
	OPCODE_SEND = 0x0a,
	OPCODE_SEND_IMM = 0x0b,
	OPCODE_READ = 0x10,
	OPCODE_COMPARE_SWAP = 0x11,
	OPCODE_FETCH_ADD = 0x12,
	OPCODE_UMR = 0x25,
};

enum kind {
	SEND,
	WRITE,
	READ,
	ATOMIC,
	OTHER,
	RECV,
	KINDS
};

/* The syndromes of CQEs, and then the reasons to try a WR again. */
enum outcome {
	DONE = 0x00,
	LOCAL_LENGTH = 0x01,
	LOCAL_OPERATION = 0x02,
	LOCAL_PROTECTION = 0x04,
	FLUSHED = 0x05,
	BIND_FAILED = 0x06,
	REMOTE_INVALID = 0x12,
	REMOTE_ACCESS = 0x13,
	REMOTE_OPERATION = 0x14,
	RETRIES_EXCEEDED = 0x15,
	RNR_RETRIES_EXCEEDED = 0x16,
	NO_ANSWER = 0x100,
	NO_RECEIVE,
	ON_ITS_WAY,
};

/* What lies between the control segment and the segments of the operation. */
enum wqe_format {
	WQE_CONNECTED,
	WQE_ADDRESSED,
	WQE_XRC,
	WQE_ETHERNET
};

struct control_segment {
	u8 modifier;
	u16 index;
	u8 opcode, qpn[3], segments, signature, reserved[2], flags;
	u32 immediate; /* or the key of a UMR or an invalidation */
} __attribute__((packed));

enum {
	WQE_SOLICITED = 2,
	WQE_SIGNALLED = 8
};

/* A compact one ends after its first segment. */
struct address_vector {
	u64 key;
	u32 qpn;
	u16 reserved0, lid;
	u8 reserved1[4], mac[6], traffic_class, hop_limit;
	u32 gid_index_flow_label;
	u8 gid[16];
} __attribute__((packed));

struct remote_segment {
	u64 address;
	u32 key, reserved;
} __attribute__((packed));

struct atomic_segment {
	u64 swap_or_add, compare;
} __attribute__((packed));

/* A copy of a send WQE, and where its parts are. Those that it lacks are NULL. */
struct wqe {
	union {
		struct control_segment control;
		u8 bytes[MAX_WQEBBS * WQEBB];
	};
	enum kind kind;
	u32 wqebbs, srqn;
	u64 length;
	const struct address_vector *av;
	const struct remote_segment *remote;
	const struct atomic_segment *atomic;
	const u8 *data, *end;
};

/* These need only the WQE's first WQEBB, and then all of it. */
u32 wqe_count_wqebbs(const struct wqe *wqe);
void wqe_parse(struct wqe *wqe, enum wqe_format format);

/* `payload` has room for the WQE's length. */
enum outcome wqe_gather(const struct wqe *wqe, u32 pd, u8 *payload);
/* With no payload, only checks that the list has room. */
enum outcome wqe_scatter(const u8 *list, const u8 *end, u32 pd, const u8 *payload, u32 length);

#endif
