/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds a uverbs file's table of objects by their handles, with the core kernel's types alone. */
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

/* Returns zero if it is not found, as in a file with just one object. */
__verified_alone __u64 find_table(__u64 file)
{
	for (__u64 i = 0; i < FILE_WORDS; i++)
		if (is_table(file + i * sizeof(__u64)))
			return file + i * sizeof(__u64);
	return 0;
}

#endif
