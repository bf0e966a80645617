/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds the ib_uobject that a handle stands for, with the core kernel's types alone. */
#ifndef BPF_LIB_UOBJECTS_H
#define BPF_LIB_UOBJECTS_H

#include "lib/xarray.h"

/* An ib_uverbs_file has its table of objects within this many words. */
#define FILE_WORDS 96

/* A table's root is the only word there that leads to a node which points back at it. */
__verified_alone int is_table(__u64 address)
{
	__u64 root = (__u64)BPF_CORE_READ((struct xarray *)address, xa_head);

	return xarray_is_node(root) && (__s64)root < 0 && root % sizeof(__u64) == XA_TAG_INTERNAL &&
	       (__u64)BPF_CORE_READ((struct xa_node *)(root - XA_TAG_INTERNAL), array) == address;
}

__verified_alone __u64 table_entry(__u64 table, __u64 index)
{
	return xarray_step((void *)table, &index);
}

/* Returns zero if there is none. */
__verified_alone __u64 find_uobject(__u64 file, __u32 handle)
{
	for (__u64 i = 0; i < FILE_WORDS; i++)
		if (is_table(file + i * sizeof(__u64)))
			return table_entry(file + i * sizeof(__u64), handle);
	return 0;
}

#endif
