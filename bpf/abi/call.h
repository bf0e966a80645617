/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a raw event says of a uverbs command. */
#ifndef BPF_ABI_CALL_H
#define BPF_ABI_CALL_H

#include <rdma/ib_user_verbs.h>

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

#endif
