/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Recognises libmlx5's private struct mlx5_cq behind an ibv_cq, for the programs and for user
 * space. Its offsets differ between releases, so only the order of these members is assumed:
 *
 *   buf_a, buf_b               each begins with a buffer's address and its size
 *   active_buf, resize_buf     the first points back to one of those two
 *   two counts, a lock
 *   cqn, cons_index
 *   dbrec
 *   cqe_sz                     after arm_sn, and before resize_cqe_sz, which is zero or the same
 *
 * A process can write anything there, so the result is a guess until it has been checked.
 */
#ifndef BPF_ABI_LIBMLX5_H
#define BPF_ABI_LIBMLX5_H

#include "abi/mlx5.h"
#include "abi/shared.h"

/* How far from the ibv_cq `active_buf` is looked for. rdma-core 65 has it at about 400. */
#define LIBMLX5_CQ_SEARCH 768
#define LIBMLX5_BUFFER_ALIGNMENT 4096

/* Where a QP's send queue is. */
struct libmlx5_sq {
	__u64 buffer; /* the address that the kernel was given, which is at or before `start` */
	__u64 start;
	__u64 dbrec; /* of the QP; the send queue's word is the second */
	__u32 wqebbs;
	__u32 is_separate; /* the buffer is not the first, which has the receive queue */
};

enum libmlx5_match {
	LIBMLX5_NO_MATCH,
	LIBMLX5_MATCH,
	LIBMLX5_RESIZING,
};

struct libmlx5_cq_middle {
	__u64 active_buf;
	__u64 resize_buf;
	__u32 counts[2];
	__u32 lock_and_cqn[8];
};

struct libmlx5_cq_end {
	__u64 dbrec;
	__u32 sizes[8];
};

static inline __attribute__((always_inline)) bool libmlx5_is_address(__u64 word, __u64 alignment)
{
	return (__s64)word >= LIBMLX5_BUFFER_ALIGNMENT && !(word & (alignment - 1));
}

/*
 * Tries `offset` as the place of `active_buf`. On a match it fills in the address, doorbell record,
 * entries and entry size of `place`, and `cqn`.
 */
static inline __attribute__((always_inline)) enum libmlx5_match
libmlx5_match_cq(struct cq_place *place, __u32 *cqn, __u64 cq, __u64 offset, verbs_copy_fn *copy,
		 void *process)
{
	__u64 buffer[2], at = 0;
	struct libmlx5_cq_middle middle;
	struct libmlx5_cq_end end;
	__u32 entries, size = 0, number = 0;

	if (copy(process, &middle, sizeof(middle), cq + offset) || middle.active_buf % 8 ||
	    middle.active_buf <= cq + VERBS_CQ_CQE ||
	    middle.active_buf > cq + offset - sizeof(buffer) ||
	    copy(process, buffer, sizeof(buffer), middle.active_buf) ||
	    !libmlx5_is_address(buffer[0], LIBMLX5_BUFFER_ALIGNMENT))
		return LIBMLX5_NO_MATCH;
	if (middle.resize_buf)
		return middle.resize_buf - cq < offset ? LIBMLX5_RESIZING : LIBMLX5_NO_MATCH;

	/* A lock's words are zero, one or negative, and the kernel's own CQs come first. */
	for (int i = 0; i < 8 && !number; i++) {
		if (middle.lock_and_cqn[i] > 1 && middle.lock_and_cqn[i] <= QPN_MASK)
			number = middle.lock_and_cqn[i];
		at = __builtin_offsetof(struct libmlx5_cq_middle, lock_and_cqn) + (i + 2) * 4ULL;
	}
	if (!number || copy(process, &end, sizeof(end), cq + offset + (at + 7) / 8 * 8) ||
	    copy(process, &entries, sizeof(entries), cq + VERBS_CQ_CQE))
		return LIBMLX5_NO_MATCH;
	/* The last, since arm_sn passes through both values. */
	for (int i = 7; i >= 0 && !size; i--)
		if (end.sizes[i] == CQE_SIZE || end.sizes[i] == 2 * CQE_SIZE)
			size = end.sizes[i];
	entries++;
	if (!size || !libmlx5_is_address(end.dbrec, 8) || !entries || entries > CQ_MAX_ENTRIES ||
	    entries & (entries - 1) || (__u64)entries * size > buffer[1])
		return LIBMLX5_NO_MATCH;
	place->address = buffer[0];
	place->dbrec = end.dbrec;
	place->entries = entries;
	place->entry_size = size;
	*cqn = number;
	return LIBMLX5_MATCH;
}

#endif
