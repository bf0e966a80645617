/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a raw event says of a uverbs command. */
#ifndef BPF_ABI_CALL_H
#define BPF_ABI_CALL_H

#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

/* From Linux 6.17, and so not in every build host's headers. */
#define METHOD_REG_MR 5
#define REG_MR_PD 1
#define REG_MR_IOVA 3
#define REG_MR_ADDRESS 4
#define REG_MR_LENGTH 5
#define REG_MR_ACCESS 6
#define REG_MR_FD 7
#define REG_MR_FD_OFFSET 8
/* Likewise from Linux 6.1. */
#define MLX5_ATTR_UMEM_REG_DMABUF_FD (MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID + 2)

#define REREG_NEW_MEMORY 1
#define REREG_NEW_PD 2
#define REREG_NEW_ACCESS 4

/* Names a uverbs command: either a numbered command of write(), or an ioctl's object and method. */
#define NO_COMMAND 0xffff
struct call_name {
	__u16 command;
	__u16 object;
	__u16 method;
	__u16 driver; /* of a method */
};

static inline int call_is_method(const struct call_name *name, __u16 object, __u16 method)
{
	return name->command == NO_COMMAND && name->object == object && name->method == method;
}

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

#define NO_HANDLE (~0U)
struct call_facts {
	struct call_name name;
	__u16 usage;	   /* what it counts as if it succeeds, or USAGE_KINDS */
	__u16 has_failure; /* a struct call_failure follows the raw event */
	__u32 handle;	   /* of the QP that it is about, in `file` */
	__u64 file;
	__u64 duration_ns; /* zero if the kernel did this without a command */
	struct call_mr mr;
	__u8 change[sizeof(struct ib_uverbs_modify_qp)]; /* the body of a modify_qp */
};

/* Whatever is not known is zero. */
struct device_limits {
	struct ib_uverbs_query_device_resp device;
	__u32 comp_vectors;
};

#define CALL_BODY_SIZE sizeof(struct ib_uverbs_ex_modify_qp)
#define CALL_MAX_ATTRIBUTES 16
/* A DEVX command's body is this much of the firmware's input, and then as much of its output. */
#define DEVX_HEADER_SIZE 16

/* The start of a command's input, as the process gave it. It never holds a WR or its data. */
struct call_input {
	__u8 by_ioctl;
	__u8 extended;
	__u16 attribute_count;
	__u32 length; /* of the body */
	/* Of a numbered command. For a method, it is what its main attribute points to. */
	__u8 body[CALL_BODY_SIZE];
	struct ib_uverbs_attr attributes[CALL_MAX_ATTRIBUTES];
};

/* The mapping at an address that could not be pinned. It is empty if there is none. */
struct call_mapping {
	__u64 start;
	__u64 end;   /* zero if it is not known, unless it ends at a hole */
	__u32 flags; /* the kernel's VM_* */
	__u16 ends_at_hole;
	/* Of its file, if it has one. */
	__u16 mode;
	__u64 page_offset;
	__u64 file_size;
	__u64 file_system; /* its magic number */
	char name[48];
};

/* This follows the raw event of a command that failed, in the same record, except in a flood. */
struct call_failure {
	struct call_input input;
	struct call_pinning pinning;
	struct call_mapping mapping;
	struct device_limits limits; /* as the kernel has told them to this process */
};

#endif
