/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The hooks on a driver's functions that post WRs and poll CQs for kernel ULPs. The includer knows
 * the layouts: it defines wr_read() and sge_length(), and the three functions that are declared
 * here.
 */
#ifndef BPF_SOURCE_ULP_H
#define BPF_SOURCE_ULP_H

/* A kernel ULP's WR list has few kinds of WR. Batches are copied, so they are kept small. */
#define BATCH_CELLS 24
#define BATCH_REGISTRATIONS

#include "source/registration.h"
#include "source/batch.h"
#include "source/timing/ulp.h"
#include "lib/hook.h"
#include "rdma.h"

/* Whether to count the WRs of a post that has returned. */
static bool batch_is_trusted(const struct batch *batch, bool failed);
/* The distance between the completions that a poll has returned, or zero not to count them. */
static __u64 wc_stride(__u64 cq, __u64 first, int polled);
__verified_alone int count_polled(__u64 cq, __u64 address);

/* No kernel ULP polls for more completions at once. */
#define MAX_POLLED 256
#define POLL_STRIDE 16

const volatile __u32 post_send_arguments = 3;

/* Keyed by bad_wr, which points into the caller's stack and so names one call in any context. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 2048);
	__type(key, __u64);
	__type(value, struct batch);
} batches SEC(".maps");

static struct batch *batch_find(__u64 unused, __u64 bad_wr)
{
	/* Else clang passes nothing for it, and the verifier refuses the call. */
	barrier_var(unused);
	return bpf_map_lookup_elem(&batches, &bad_wr);
}

static inline enum op ulp_op_of(__u32 opcode)
{
	return opcode == IB_WR_RDMA_READ_WITH_INV ? OP_READ : op_of(opcode);
}

/* A process's WRs are counted by other means, even where its provider posts through the kernel. */
static struct qp_binding *kernel_qp(__u64 address)
{
	struct qp_binding *qp = bpf_map_lookup_elem(&qps, &address);

	return qp && !qp->user ? qp : NULL;
}

static __always_inline int on_post_send(const void *ctx)
{
	struct qp_binding *qp = kernel_qp(traced_word(ctx, 0));
	__u64 bad_wr = traced_word(ctx, 2);
	struct batch *batch;

	if (!qp)
		return 0;
	batch = batch_open(&batches, &bad_wr, 0, bad_wr);
	if (!batch)
		return 0;
	batch->qp = qp->id;
	batch->first = traced_word(ctx, 1);
	wr_list_walk(batch, 0);
	time_post(batch, bad_wr);
	return 0;
}
HOOK_ENTRY(post_send, "")

static __always_inline int on_post_send_done(const void *ctx)
{
	__u64 bad_wr = traced_word(ctx, 2), refused = 0;
	struct batch *batch = bpf_map_lookup_elem(&batches, &bad_wr);
	bool failed;

	/* A driver may pass the WRs for QP 1 on to an inner QP, with the same bad_wr. */
	if (!batch || batch->qp.address != traced_word(ctx, 0))
		return 0;
	failed = (int)traced_word(ctx, post_send_arguments) != 0;
	if (failed)
		bpf_probe_read_kernel(&refused, sizeof(refused), (const void *)bad_wr);
	time_post_done(batch, bad_wr, refused);
	if (batch_is_trusted(batch, failed))
		wr_list_commit(batch, failed, refused);
	bpf_map_delete_elem(&batches, &bad_wr);
	return 0;
}
HOOK_RETURN(post_send_done, "", post_send_arguments)

static void count_completion(const struct qp_binding *qp, __u32 status, __u32 vendor_error,
			     __u32 opcode, __u32 length)
{
	if (status != IB_WC_SUCCESS) {
		count_add(&qp->id, CELL_ERROR, error_index(status, vendor_error), 1, 0);
		return;
	}
	if (!(opcode & IB_WC_RECV))
		return;
	if (verbs_is_datagram(qp->type) && length >= GRH_BYTES)
		length -= GRH_BYTES;
	count_add(&qp->id, OP_RECV, size_bucket(length), 1, length);
	if (opcode == IB_WC_RECV_RDMA_WITH_IMM)
		count_add(&qp->id, CELL_WRITTEN, 0, 1, 0);
}

/* `left` is at least 1. */
__verified_alone int count_polled_stride(__u64 cq, __u64 wc, __u64 size, int left)
{
	for (int i = 0; i < POLL_STRIDE; i++) {
		count_polled(cq, wc + (__u64)i * size);
		if (i + 1 == left)
			break;
	}
	return 0;
}

static __always_inline int on_poll_cq_done(const void *ctx)
{
	int polled = (int)traced_word(ctx, 3);
	__u64 cq = traced_word(ctx, 0), wc = traced_word(ctx, 2);
	__u64 size = polled > 0 ? wc_stride(cq, wc, polled) : 0;

	if (!size)
		return 0;
	for (int i = 0; i < MAX_POLLED && i < polled; i += POLL_STRIDE)
		count_polled_stride(cq, wc + (__u64)i * size, size, polled - i);
	if (polled > MAX_POLLED)
		count_loss(LOSS_POLL_TOO_LONG);
	return 0;
}
HOOK_RETURN(poll_cq_done, "", 3)

#endif
