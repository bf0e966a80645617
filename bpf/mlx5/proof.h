/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Checks what libmlx5 says of a queue against what the driver was given when it pinned that queue.
 * With no BTF for mlx5_ib, no offset in its objects is known. But the values have to be there, and
 * in the order of the members that hold them. No pointer in the driver's own part is followed.
 */
#ifndef BPF_MLX5_PROOF_H
#define BPF_MLX5_PROOF_H

#include "abi/libmlx5.h"
#include "lib/nobtf.h"

/* How far after one value the next is looked for, in steps of its own size. */
#define PROOF_STEPS 192
/* A DMA address has these bits in common with the process's address. */
#define IN_PAGE_MASK 0xfff

/* Each of these three returns the address after the value, or zero. `from` may be zero too. */
__verified_alone __u64 after_number(__u64 from, __u32 number, __u64 end)
{
	for (int i = 0; i < PROOF_STEPS && from && from < end; i++) {
		__u32 found = word_at(from);

		from += sizeof(found);
		if (found == number)
			return from;
	}
	return 0;
}

__verified_alone __u64 after_address(__u64 from, __u64 address)
{
	for (__u64 i = 0; i < PROOF_STEPS; i++)
		if (word_at(from + i * sizeof(__u64)) == address)
			return from + (i + 1) * sizeof(__u64);
	return 0;
}

/* A struct mlx5_db has a pointer to the driver's record of the page, and then the DMA address. */
__verified_alone int is_dma_of(__u64 at, __u64 dbrec)
{
	__u64 dma = word_at(at), before = 0;

	if (dma <= IN_PAGE_MASK || (dma ^ dbrec) & IN_PAGE_MASK || is_kernel_pointer(dma))
		return false;
	for (__u64 i = 1; i <= 4 && !before; i++)
		before = word_at(at - i * sizeof(__u64));
	return is_kernel_pointer(before);
}

__verified_alone __u64 after_dbrec(__u64 from, __u64 dbrec)
{
	if (!from)
		return 0;
	from &= ~(sizeof(__u64) - 1);
	for (__u64 i = 0; i < PROOF_STEPS; i++)
		if (is_dma_of(from + i * sizeof(__u64), dbrec))
			return from + (i + 1) * sizeof(__u64);
	return 0;
}

/* In a struct mlx5_ib_qp: ubuffer.buf_addr, db.dma, sq.wqe_cnt and sq.offset. */
static __always_inline bool sq_is_proven(__u64 qp, const struct libmlx5_sq *sq)
{
	__u64 at = after_dbrec(after_address(qp, sq->buffer), sq->dbrec);

	at = after_number(at, sq->wqebbs, ~0ULL);
	return after_number(at, sq->start - sq->buffer, ~0ULL);
}

/* Returns the ib_cq of this ib_qp that the process knows as `handle`, or zero. */
__verified_alone __u64 cq_of_qp(__u64 qp, __u64 handle)
{
	__u64 device = word_at(qp);

	for (__u64 i = 1; i < HEAD_WORDS; i++) {
		__u64 cq = word_at(qp + i * sizeof(__u64));

		if (word_at(cq) == device && handle_of(cq) == handle)
			return cq;
	}
	return 0;
}

/* In a struct mlx5_ib_cq: ibcq.cqe, mcq.cqn, db.dma and cqe_size. `cq` may be zero. */
static __always_inline bool cq_is_proven(__u64 cq, const struct cq_place *place, __u32 cqn)
{
	__u64 at = after_number(cq, place->entries - 1, cq + HEAD_WORDS * sizeof(__u64));

	at = after_dbrec(after_number(at, cqn, ~0ULL), place->dbrec);
	return after_number(at, place->entry_size, ~0ULL);
}

#endif
