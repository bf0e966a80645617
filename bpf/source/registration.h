/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reads how much memory a kernel ULP's IB_WR_REG_MR offers to the peer, and for what. It needs no
 * module's BTF: a WR counts only if its MR is found to hold its key.
 *
 * NFS and SMB Direct give the direction in the access flags. NVMe-oF and SRP always set them all,
 * but keep the WR's ib_cqe in the memory that follows the block layer's request, which has it.
 */
#ifndef BPF_SOURCE_REGISTRATION_H
#define BPF_SOURCE_REGISTRATION_H

#include "lib/nobtf.h"
#include "block.h"
#include <rdma/ib_user_ioctl_verbs.h>

/* The first of the opcodes that only the kernel has, and the last. */
#define OPCODE_REG_MR 0x20
#define LAST_KERNEL_OPCODE 0x2f
#define MAX_MESSAGE_BYTES (1U << 31)
#define ACCESS_REMOTE (IB_UVERBS_ACCESS_REMOTE_READ | IB_UVERBS_ACCESS_REMOTE_WRITE)

/* An ib_mr's rkey, iova and length follow one another within this many words. */
#define MR_WORDS 10
/* A request, a scsi_cmnd and what SRP puts before its ib_cqe are shorter than this together. */
#define MAX_REQUEST_WORDS 160
#define REQUEST_STRIDE 16
#define DISTANCE_BITS 8
#define DISTANCE_SLOTS 64

struct wr_head {
	__u64 next;
	__u64 wr_id; /* the address of an ib_cqe */
	__u64 sg_list;
	__u32 num_sge;
	__u32 opcode;
};

struct reg_wr {
	struct wr_head head;
	__u64 flags_and_immediate;
	__u64 mr;
	__u32 key;
	__u32 access;
};

/*
 * For a ULP, which its completion handler stands for: the handler's address, and below it how many
 * words before the ib_cqe the request begins. That is zero if a search has found none.
 */
static __u64 distances[DISTANCE_SLOTS];

/* Zero if it is not found. */
static __always_inline __u32 mr_length(const struct reg_wr *wr)
{
	__u64 words[MR_WORDS];

	if (!wr->key || bpf_probe_read_kernel(words, sizeof(words), (const void *)wr->mr))
		return 0;
	for (int i = 1; i + 2 < MR_WORDS; i++)
		if (words[i] >> 32 == wr->key)
			return words[i + 2] <= MAX_MESSAGE_BYTES ? words[i + 2] : 0;
	return 0;
}

/* No pointer is followed until the numbers fit, since a stray one could lead to a device. */
__verified_alone int is_request(__u64 address, __u32 length)
{
	struct request *request = (void *)address;
	struct request_queue *queue;

	if (BPF_CORE_READ(request, state) != MQ_RQ_IN_FLIGHT ||
	    BPF_CORE_READ(request, __data_len) < length)
		return false;
	queue = BPF_CORE_READ(request, q);
	return is_kernel_pointer((__u64)queue) && BPF_CORE_READ(request, mq_hctx, queue) == queue;
}

/* The search is in two nested loops, which keeps verification short. */
__verified_alone __u64 search_stride(__u64 cqe, __u32 length, __u64 first)
{
	for (__u64 i = 1; i <= REQUEST_STRIDE; i++)
		if (is_request(cqe - (first + i) * sizeof(__u64), length))
			return first + i;
	return 0;
}

__verified_alone __u64 search_request(__u64 cqe, __u32 length)
{
	__u64 words = 0;

	for (__u64 first = 0; first < MAX_REQUEST_WORDS && !words; first += REQUEST_STRIDE)
		words = search_stride(cqe, length, first);
	return words;
}

/* Searches once for each ULP. Returns zero if there is none. */
static __always_inline __u64 request_of(__u64 cqe, __u32 length)
{
	__u64 handler = word_at(cqe), tag = handler << DISTANCE_BITS;
	__u64 *slot = &distances[(handler >> 4 ^ handler >> 12) % DISTANCE_SLOTS];
	__u64 words = *slot ^ tag, request;

	if (words >> DISTANCE_BITS) {
		words = search_request(cqe, length);
		*slot = tag | words;
	}
	request = cqe - words * sizeof(__u64);
	return words && is_request(request, length) ? request : 0;
}

/* Only a plain read or write is sure to use its whole buffer. */
static __always_inline __u32 kind_of_request(const struct request *request)
{
	__u32 op = BPF_CORE_READ(request, cmd_flags) & REQ_OP_MASK;

	if (op & REQ_OP_WRITE)
		return op == REQ_OP_WRITE ? CELL_TO_BE_READ : CELL_MAY_BE_READ;
	return op == REQ_OP_READ ? CELL_TO_BE_WRITTEN : CELL_MAY_BE_WRITTEN;
}

static __always_inline __u32 kind_of_registration(const struct reg_wr *wr, __u32 length)
{
	__u64 request;

	if (!length)
		return CELL_EXPOSED;
	switch (wr->access & ACCESS_REMOTE) {
	case 0:
		return 0;
	case IB_UVERBS_ACCESS_REMOTE_READ:
		return CELL_TO_BE_READ;
	case IB_UVERBS_ACCESS_REMOTE_WRITE:
		return CELL_MAY_BE_WRITTEN;
	default:
		request = request_of(wr->head.wr_id, length);
		return request ? kind_of_request((void *)request) : CELL_EXPOSED;
	}
}

/* The kind of cell for the WR at `address`, above its length. Zero if it offers no memory. */
__verified_alone __u64 registration_of(__u64 address)
{
	struct reg_wr wr;
	__u32 length;
	__u64 kind;

	if (bpf_probe_read_kernel(&wr, sizeof(wr), (const void *)address) ||
	    wr.head.opcode < OPCODE_REG_MR || wr.head.opcode > LAST_KERNEL_OPCODE)
		return 0;
	/* The length of an MR with protection information is not what crosses the wire. */
	length = wr.head.opcode == OPCODE_REG_MR ? mr_length(&wr) : 0;
	kind = kind_of_registration(&wr, length);
	return kind ? kind << 32 | length : 0;
}

#endif
