/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The search, without BTF, for the DCTs and XRC targets that share a uverbs file with a queried QP.
 */
#ifndef BPF_ABI_TARGETS_H
#define BPF_ABI_TARGETS_H

#include <linux/types.h>

#define MAX_TARGETS 32

enum targets_outcome {
	TARGETS_NOT_SOUGHT,
	TARGETS_INCOMPLETE,
	TARGETS_COMPLETE,
};

/* The words of an ib_uobject between its handle and its object, which name its file and context. */
#define FILE_KEY_WORDS 6
struct file_key {
	__u64 words[FILE_KEY_WORDS];
};

struct target {
	__u64 address;
	__u64 handle;
	__u64 type; /* as the RDMA core has it */
};

struct target_search {
	/* Of the QP that is about to be queried. There is no search while the number is zero. */
	__u32 qpn;
	__u32 type;

	struct file_key file; /* user space enters it into `searched_files` afterwards */
	__u32 outcome;
	__u32 count;
	struct target found[MAX_TARGETS];
};

#endif
