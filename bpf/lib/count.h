/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Adds to the `counts` map. Every BPF source counts through this file. */
#ifndef BPF_LIB_COUNT_H
#define BPF_LIB_COUNT_H

#include "lib/compat.h"

static inline __u32 size_bucket(__u64 size)
{
	__u32 bucket = 0;

	/* A binary search for the highest bit, with no branch for the verifier to follow. */
#pragma unroll
	for (__u32 shift = 32; shift; shift /= 2) {
		__u64 above = -(size >> shift);

		barrier_var(above);
		above = (above >> 63) * shift;
		size >>= above;
		bucket += above;
	}
	bucket += size;
	return bucket < SIZE_BUCKETS ? bucket : SIZE_BUCKETS - 1;
}

/* `name` has the cell's kind above its index, as a function takes five arguments at most. */
__verified_alone int count_in_cell(__u64 address, __u64 born_ns, __u64 name, __u64 count,
				   __u64 bytes)
{
	struct cell_key key = { { address, born_ns }, name >> 32, name };
	struct cell *cell = bpf_map_lookup_elem(&counts, &key), empty = {};

	if (!cell) {
		/* Losing the race to another CPU is fine: the lookup finds its cell. */
		bpf_map_update_elem(&counts, &key, &empty, BPF_NOEXIST);
		cell = bpf_map_lookup_elem(&counts, &key);
	}
	if (!cell) {
		count_loss(LOSS_COUNTS_MAP);
		return 0;
	}
	if ((key.kind & ~CELL_OF_READER) == CELL_ERROR)
		cell->bytes = bpf_ktime_get_ns();
	else
		__sync_fetch_and_add(&cell->bytes, bytes);
	__sync_fetch_and_add(&cell->count, count);
	return 0;
}

static __always_inline void count_add(const struct qp_id *qp, __u32 kind, __u32 index, __u64 count,
				      __u64 bytes)
{
	count_in_cell(qp->address, qp->born_ns, (__u64)kind << 32 | index, count, bytes);
}

#endif
