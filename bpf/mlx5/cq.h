/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Finds how far the NIC has written an mlx5 CQ of the current process. The doorbell record does not
 * tell: a program can leave CQEs unpolled, and UCX never updates the doorbell record at all.
 */
#ifndef BPF_MLX5_CQ_H
#define BPF_MLX5_CQ_H

#include "lib/compat.h"
#include "abi/mlx5.h"
#include <bpf/bpf_endian.h>

#define CQE_NEVER_WRITTEN (-1)
/* Enough halvings for the largest CQ. */
#define CQ_SEARCH_STEPS 23

/* Returns the owner bit of the CQE at this index, which flips each lap, or CQE_NEVER_WRITTEN. */
static __always_inline int cqe_owner_bit(__u64 address, __u32 entries, __u32 entry_size,
					 __u32 index)
{
	__u8 op_own;

	address += ((__u64)(index & (entries - 1)) + 1) * entry_size - 1;
	if (read_user(&op_own, address) || op_own >> CQE_OPCODE_SHIFT == CQE_OPCODE_INVALID)
		return CQE_NEVER_WRITTEN;
	return op_own & CQE_OWNER_MASK;
}

/*
 * Returns the index of the next CQE that the NIC will write. If the CQ has lapped its doorbell
 * record, only the slot and the owner bit are right, and the result is at least one lap.
 */
__verified_alone __u32 cq_producer_index(__u64 address, __u32 entries, __u32 entry_size,
					 __u32 polled)
{
	__u32 end = polled;

	/* If the doorbell record is zero, the first and last CQEs show which lap the NIC is in. */
	if (!polled && cqe_owner_bit(address, entries, entry_size, entries - 1) == 1)
		end = 2 * entries;
	else if (!polled && cqe_owner_bit(address, entries, entry_size, 0) == 1)
		end = entries;
	for (__u32 step = entries, i = 0; step && i < CQ_SEARCH_STEPS; step /= 2, i++) {
		__u32 index = end + step - 1;

		if (cqe_owner_bit(address, entries, entry_size, index) == ((index & entries) != 0))
			end += step;
	}
	return end;
}

static __always_inline __u32 cq_written(const struct cq_buffer *place, __u32 polled)
{
	if (!place->address)
		return polled;
	return cq_producer_index(place->address, place->entries, place->entry_size, polled);
}

#endif
