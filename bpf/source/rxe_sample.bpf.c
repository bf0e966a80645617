// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Samples the QPs of processes on rxe, for their connections. User space runs it; it hooks nothing.
 * A process can write anything into its queues, so their places and sizes are the kernel's own.
 */
#include "abi/sample.h"
#include "lib/repeat.h"
#include "rdma_rxe.h"
#include <rdma/ib_user_verbs.h>

/* How many of the newest WQEs and CQEs a profile is taken from. */
#define PROFILE_ENTRIES 16
/* A search of a queue takes two nested loops of this length. */
#define SEARCH_STRIDE 64

/* As verbs have them. */
#define SEND_SIGNALED (1 << 1)
#define WC_RECV (1 << 7)

struct qp_sample samples[SAMPLES_IN_RUN];

/*
 * The queue that is being read, which is walked from `index` backwards. Runs never overlap. Unless
 * it is volatile, clang splits it, and gives the parts BTF that the kernel refuses.
 */
static volatile struct {
	__u64 entries;
	__u32 shift;
	__u32 mask;
	__u32 producer;
	__u32 consumer;
	__u32 index;
	__u32 left;
} ring;

static __always_inline struct qp_sample *sample_at(__u64 which)
{
	barrier_var(which);
	return &samples[which % SAMPLES_IN_RUN];
}

/* Returns how many entries the queue holds, and begins a walk of those. */
__verified_alone __u32 ring_open(__u64 address)
{
	struct rxe_queue *queue = (void *)address;
	struct rxe_queue_buf *buffer = BPF_CORE_READ(queue, buf);

	ring.entries = (__u64)buffer + bpf_core_field_offset(struct rxe_queue_buf, data);
	ring.shift = BPF_CORE_READ(queue, log2_elem_size);
	ring.mask = BPF_CORE_READ(queue, index_mask);
	ring.consumer = BPF_CORE_READ(buffer, consumer_index) & ring.mask;
	ring.index = ring.producer = BPF_CORE_READ(buffer, producer_index) & ring.mask;
	ring.left = (ring.producer - ring.consumer) & ring.mask;
	return ring.left;
}

/* Begins a walk of the newest entries, whether or not they have been consumed. */
static __always_inline void ring_rewind(void)
{
	ring.index = ring.producer;
	ring.left = ring.mask < PROFILE_ENTRIES ? ring.mask : PROFILE_ENTRIES;
}

/* NULL at the walk's end. */
static __always_inline void *ring_next(void)
{
	if (!ring.left)
		return NULL;
	ring.left--;
	return (void *)ring.entries + ((__u64)(--ring.index & ring.mask) << ring.shift);
}

enum {
	FOUND = 1,
	NOT_FOUND,
};

__verified_alone int find_receive(__u64 unused, __u64 unused_too)
{
	struct ib_uverbs_wc wc, *next = ring_next();

	barrier_var(unused);
	barrier_var(unused_too);
	if (!next || bpf_probe_read_kernel(&wc, sizeof(wc), next))
		return NOT_FOUND;
	return wc.opcode & WC_RECV ? FOUND : 0;
}
REPEAT(find_receive_on, find_receive, SEARCH_STRIDE)
REPEAT(find_receive_anywhere, find_receive_on, SEARCH_STRIDE)

__verified_alone int find_send(__u64 unused, __u64 unused_too)
{
	struct rxe_send_wqe *wqe = ring_next();
	__u32 opcode;

	barrier_var(unused);
	barrier_var(unused_too);
	if (!wqe)
		return NOT_FOUND;
	opcode = BPF_CORE_READ(wqe, wr.opcode);
	if (opcode == VERBS_RDMA_WRITE_WITH_IMM || opcode == VERBS_SEND ||
	    opcode == VERBS_SEND_WITH_IMM || opcode == VERBS_SEND_WITH_INV)
		return FOUND;
	return 0;
}
REPEAT(find_send_on, find_send, SEARCH_STRIDE)
REPEAT(find_send_anywhere, find_send_on, SEARCH_STRIDE)

__verified_alone int profile_cqe(__u64 which, __u64 qpn)
{
	struct ib_uverbs_wc wc, *next = ring_next();

	if (!next || bpf_probe_read_kernel(&wc, sizeof(wc), next))
		return 1;
	if (wc.qp_num == qpn && !wc.status && wc.opcode & WC_RECV)
		sample_at(which)->seen |=
			SEEN_RECEIVE | (wc.opcode == WC_RECV ? SEEN_RECEIVED_SEND : 0);
	return 0;
}
REPEAT(profile_cqes, profile_cqe, PROFILE_ENTRIES)

__verified_alone int profile_wqe(__u64 which, __u64 unused)
{
	struct qp_sample *sample = sample_at(which);
	struct rxe_send_wqe *wqe = ring_next();
	__u32 opcode, length;

	barrier_var(unused);
	if (!wqe)
		return 1;
	opcode = BPF_CORE_READ(wqe, wr.opcode);
	length = BPF_CORE_READ(wqe, dma.length);
	/* A slot that has never been used looks like an empty write. */
	if (opcode == VERBS_RDMA_WRITE)
		sample->seen |= length ? seen_of_write(length) : 0;
	else if (opcode == VERBS_RDMA_WRITE_WITH_IMM &&
		 BPF_CORE_READ(wqe, wr.send_flags) & SEND_SIGNALED)
		sample->seen |= SEEN_WRITE_WITH_IMM;
	else
		sample->seen |= SEEN_OTHER_WR;
	return 0;
}
REPEAT(profile_wqes, profile_wqe, PROFILE_ENTRIES)

static __always_inline void sample_cq(struct qp_sample *sample, struct rxe_cq *cq)
{
	sample->unpolled += ring_open((__u64)BPF_CORE_READ(cq, queue));
	sample->polled += ring.consumer;
	if (find_receive_anywhere(0, 0) == FOUND)
		sample->has |= SAMPLE_UNPOLLED_RECEIVES;
}

static __always_inline void sample_cqs(__u64 which, struct rxe_qp *qp)
{
	struct rxe_cq *sends = BPF_CORE_READ(qp, scq), *receives = BPF_CORE_READ(qp, rcq);
	struct qp_sample *sample = sample_at(which);

	if (sends != receives) {
		sample->seen |= SEEN_TWO_CQS;
		sample_cq(sample, sends);
	}
	sample_cq(sample, receives);
	sample->has |= SAMPLE_UNPOLLED;
	sample->cq = (__u64)receives;
	ring_rewind();
	if (sample->wants_profile)
		profile_cqes(which, BPF_CORE_READ(qp, ibqp.qp_num));
}

static __always_inline void sample_sq(__u64 which, struct rxe_qp *qp)
{
	struct qp_sample *sample = sample_at(which);

	sample->in_flight = ring_open((__u64)BPF_CORE_READ(qp, sq.queue));
	sample->completed = ring.consumer;
	sample->sq_index = ring.producer;
	sample->sq_mask = ring.mask;
	sample->wqe_lengths = 1 << 1;
	sample->has |= SAMPLE_SQ | SAMPLE_IN_FLIGHT;
	if (find_send_anywhere(0, 0) == FOUND)
		sample->has |= SAMPLE_NEEDS_RECEIVE;
	ring_rewind();
	if (sample->wants_profile)
		profile_wqes(which, 0);
}

static __always_inline void sample_psns(struct qp_sample *sample, struct rxe_qp *qp)
{
	sample->sq_psn = BPF_CORE_READ(qp, req.psn);
	sample->rq_psn = BPF_CORE_READ(qp, resp.psn);
	sample->packets = sample->sq_psn - BPF_CORE_READ(qp, attr.sq_psn);
	sample->messages = BPF_CORE_READ(qp, resp.msn);
	sample->has |= SAMPLE_PSNS;
}

static __always_inline void sample_queues(__u64 which, struct rxe_qp *qp)
{
	__u64 rq = BPF_CORE_READ(qp, srq) ? 0 : (__u64)BPF_CORE_READ(qp, rq.queue);
	struct qp_sample *sample = sample_at(which);

	sample_cqs(which, qp);
	ring_open(rq);
	sample->taken = sample->filled = ring.consumer;
	sample_psns(sample, qp);
	sample_sq(which, qp);
	if (!rq)
		return;
	ring_open(rq);
	sample->rq_index = ring.producer;
	sample->rq_mask = ring.mask;
	sample->has |= SAMPLE_RQ | SAMPLE_TAKEN;
	/* A flush consumes receives too. */
	if ((int)BPF_CORE_READ(qp, attr.qp_state) != QP_STATE_ERR)
		sample->has |= SAMPLE_FILLED;
}

static __always_inline bool is_alive(const struct qp_id *id)
{
	__u64 address = id->address;
	const struct qp_binding *binding = bpf_map_lookup_elem(&qps, &address);

	return binding && binding->user && binding->id.born_ns == id->born_ns;
}

__verified_alone int sample_one(__u64 which)
{
	struct qp_sample *sample = sample_at(which);

	if (is_alive(&sample->qp))
		sample_queues(which, (void *)sample->qp.address);
	/* What was read of a QP that has been destroyed meanwhile may be anything. */
	if (!is_alive(&sample->qp))
		sample->has = sample->seen = 0;
	return 0;
}

SEC("raw_tracepoint")
int sample(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 count = ctx->args[0];

	for (__u64 i = 0; i < SAMPLES_IN_RUN && i < count; i++)
		sample_one(i);
	return 0;
}
