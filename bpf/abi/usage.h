/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The `usage` map, which counts the uverbs commands of each owner on each device. */
#ifndef BPF_ABI_USAGE_H
#define BPF_ABI_USAGE_H

#include "abi/shared.h"

/* What a cell counts, and what its `index` and `sum` then are. All but failures succeeded. */
enum usage_kind {
	USAGE_CREATE_QP,
	USAGE_DESTROY_QP,
	USAGE_MODIFY_QP,
	USAGE_REG_MR, /* the size bucket; bytes */
	USAGE_DEREG_MR,
	USAGE_FAILED,
	USAGE_REG_TIME,	  /* the bucket of a registration's duration; nanoseconds */
	USAGE_CQ_POLL,	  /* zero; completions */
	USAGE_MR_REMOVED, /* removed when its uverbs file was closed */
	USAGE_KINDS,
};

/* For UPDATE_CREATE, UPDATE_MODIFY and UPDATE_DESTROY. */
static inline enum usage_kind usage_of_update(enum update_kind kind)
{
	return kind == UPDATE_CREATE ? USAGE_CREATE_QP :
	       kind == UPDATE_MODIFY ? USAGE_MODIFY_QP :
				       USAGE_DESTROY_QP;
}

/* Marks a device that is identified by its uverbs node, because ib_core has no BTF. */
#define DEVICE_BY_NODE (1ULL << 32)
/* A raw event may identify a device by its ib_device address, which has this bit set. */
#define DEVICE_BY_ADDRESS (1ULL << 63)
#define NO_DEVICE (~0ULL)

struct usage_key {
	__u64 device; /* its index, or DEVICE_BY_NODE and the kernel's dev_t */
	__u64 start_ns;
	__u32 pid;
	__u16 kind;
	__u16 index;
	char kernel_name[KERNEL_NAME_SIZE];
};

/* Cells only grow. */
struct usage_cell {
	__u64 count;
	__u64 sum;
	struct process_info owner; /* as it was when the cell was created */
};

#endif
