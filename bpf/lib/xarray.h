/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Walks a kernel xarray without its lock. Each step starts from the root, so an entry that stays
 * for the whole walk is found whatever happens to the others.
 */
#ifndef BPF_LIB_XARRAY_H
#define BPF_LIB_XARRAY_H

#include "lib/compat.h"

/* The low bits of an entry that is no pointer to an object. Above the highest, it is a node. */
#define XA_TAG_MASK 3
#define XA_TAG_INTERNAL 2
#define XA_HIGHEST_INTERNAL 4096
/* Enough for ids of 32 bits in the smallest nodes. */
#define XA_MAX_DEPTH 8

static __always_inline bool xarray_is_node(__u64 entry)
{
	return (entry & XA_TAG_MASK) == XA_TAG_INTERNAL && entry > XA_HIGHEST_INTERNAL;
}

/*
 * Returns the object at `*index`, or zero. Moves the index past that slot, which may stand for many
 * ids, or to the highest number after the last.
 */
static __always_inline __u64 xarray_step(struct xarray *array, __u64 *index)
{
	__u64 slots = bpf_core_field_size(((struct xa_node *)0)->slots) / sizeof(void *);
	__u64 entry = (__u64)BPF_CORE_READ(array, xa_head), at = *index;
	struct xa_node *node = (void *)(entry - XA_TAG_INTERNAL);
	__u8 shift = 0;

	if (xarray_is_node(entry) ? at >> (BPF_CORE_READ(node, shift) & 63) >= slots : at != 0) {
		*index = ~0ULL;
		return 0;
	}
	for (int depth = 0; depth < XA_MAX_DEPTH && xarray_is_node(entry); depth++) {
		node = (void *)(entry - XA_TAG_INTERNAL);
		shift = BPF_CORE_READ(node, shift) & 63;
		bpf_probe_read_kernel(&entry, sizeof(entry),
				      (void **)node->slots + (at >> shift & (slots - 1)));
	}
	*index = ((at >> shift) + 1) << shift;
	return entry & XA_TAG_MASK ? 0 : entry;
}

#endif
