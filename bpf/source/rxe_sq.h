/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Counts the WRs of processes on rxe, from their send queues. A process writes WQEs into a queue
 * that it shares with the kernel, advances the producer index, and rings a doorbell, which is a
 * post_send command with no WRs. Retries and flushes move neither that index nor a WQE's opcode and
 * length, and a reset leaves the index where it is.
 *
 * The process can write anything there, so the queue's place and size are taken from the kernel's
 * own structure. One that lies can spoil only its own counts.
 */
#ifndef BPF_SOURCE_RXE_SQ_H
#define BPF_SOURCE_RXE_SQ_H

#include "source/batch.h"
#include "source/timing/rxe.h"
#include "rdma_rxe.h"

/* One run takes WQEs in three nested loops of this length. */
#define SQ_STRIDE 32
/* Added to a first position, to tell it from SQ_NEW and SQ_OLDER. No queue has more slots. */
#define SQ_BEGUN (1ULL << 32)

/* A QP that was created earlier may have posted with nothing to see it. */
const volatile __u64 hooked_ns;

static __always_inline __u32 sq_producer(const struct qp_binding *qp)
{
	struct rxe_queue_buf *buffer = (void *)qp->sq_buffer;

	return BPF_CORE_READ(buffer, producer_index);
}

static __always_inline __u32 sq_consumer(const struct qp_binding *qp)
{
	struct rxe_queue_buf *buffer = (void *)qp->sq_buffer;

	return BPF_CORE_READ(buffer, consumer_index);
}

/* The queue never moves, and looking for it at each doorbell would cost more than the counting. */
static __always_inline void sq_begin(struct qp_binding *qp, bool from_the_start)
{
	struct rxe_qp *rxe = (void *)qp->id.address;
	struct rxe_queue *queue = BPF_CORE_READ(rxe, sq.queue);
	__u64 position = qp->sq_position, first;
	__u32 consumer;

	if (position >= SQ_BEGUN)
		return;
	qp->sq_buffer = (__u64)BPF_CORE_READ(queue, buf);
	qp->sq_mask = BPF_CORE_READ(queue, index_mask);
	qp->sq_shift = BPF_CORE_READ(queue, log2_elem_size);
	/* This is read first, so that it cannot have passed the producer index. */
	consumer = from_the_start || !times_wrs ? 0 : sq_consumer(qp);
	first = SQ_BEGUN + (from_the_start ? 0 : sq_producer(qp));
	time_queue(qp, first, consumer);
	__sync_val_compare_and_swap(&qp->sq_position, position, first);
}

/*
 * Counts the WQE at the QP's position, and returns nonzero if there is no other. Runs on other CPUs
 * may race for it, and the one that advances the position counts it. That run has read it intact,
 * since the kernel frees no slot that the position has yet to pass.
 */
__verified_alone int sq_take_one(struct qp_binding *qp)
{
	struct rxe_send_wqe *wqe;
	__u64 position, size;
	__u32 waiting, op;
	struct qp_id id;

	/* Another CPU may be beginning it, and its stores can become visible in any order. */
	if (!qp || !qp->sq_buffer || !qp->sq_shift)
		return 1;
	id = qp->id;
	position = *(volatile __u64 *)&qp->sq_position;
	waiting = (sq_producer(qp) - position) & qp->sq_mask;
	if (!waiting || position < SQ_BEGUN)
		return 1;
	wqe = (void *)qp->sq_buffer + bpf_core_field_offset(struct rxe_queue_buf, data) +
	      ((position & qp->sq_mask) << qp->sq_shift);
	op = op_of(BPF_CORE_READ(wqe, wr.opcode));
	size = op_size(op, BPF_CORE_READ(wqe, dma.length));
	time_wqe(id.address, id.born_ns, position, op, qp->sq_mask);
	if (__sync_val_compare_and_swap(&qp->sq_position, position, position + 1) == position)
		count_add(&id, op, size_bucket(size), 1, size);
	return waiting == 1;
}

__verified_alone int sq_take_some(struct qp_binding *qp)
{
	for (int i = 0; i < SQ_STRIDE; i++)
		if (sq_take_one(qp))
			return 1;
	return 0;
}

__verified_alone int sq_take_many(struct qp_binding *qp)
{
	for (int i = 0; i < SQ_STRIDE; i++)
		if (sq_take_some(qp))
			return 1;
	return 0;
}

/* Counts all that the QP has posted since the last call. */
static __always_inline int sq_take(__u64 address)
{
	struct qp_binding *qp = bpf_map_lookup_elem(&qps, &address);

	if (!qp || !qp->user)
		return 0;
	if (qp->sq_position < SQ_BEGUN)
		sq_begin(qp, qp->sq_position == SQ_NEW && qp->id.born_ns >= hooked_ns);
	if (sq_take_one(qp))
		return 0;
	for (int i = 0; i < SQ_STRIDE; i++)
		if (sq_take_many(qp))
			return 0;
	count_add(&qp->id, CELL_MISSED, MISS_TOO_LONG, 1, 0);
	return 0;
}

/* For timing, once the completer may have freed slots. `has_cqe`: the last has a successful CQE. */
static __always_inline int sq_note_freed(__u64 address, bool has_cqe)
{
	const struct qp_binding *qp = times_wrs ? bpf_map_lookup_elem(&qps, &address) : NULL;

	if (qp && qp->user && qp->sq_position >= SQ_BEGUN)
		time_freed(qp, sq_consumer(qp), has_cqe);
	return 0;
}

#endif
