// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Counts what passes through one driver in the kernel: the WRs and completions of kernel ULPs, and
 * on rxe those of processes too. User space loads a copy for each driver and names the
 * functions. It cannot see WQEs that a driver posts internally.
 */

/* A kernel ULP's WR list has few kinds of WR. Batches are copied, so they are kept small. */
#define BATCH_CELLS 24

#include "source/batch.h"
#include "lib/hook.h"
#include "mlx5/gsi.h"
#include "source/rxe_sq.h"
#include <bpf/bpf_core_read.h>
#include <rdma/ib_user_verbs.h>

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

static bool wr_read(struct work_request *request, __u64 address)
{
	struct ib_send_wr *wr = (void *)address;
	__u32 opcode;

	if (bpf_core_read(&opcode, sizeof(opcode), &wr->opcode))
		return false;
	request->op = opcode == IB_WR_RDMA_READ_WITH_INV ? OP_READ : op_of(opcode);
	request->next = (__u64)BPF_CORE_READ(wr, next);
	request->sg_list = (__u64)BPF_CORE_READ(wr, sg_list);
	request->num_sge = BPF_CORE_READ(wr, num_sge);
	return true;
}

static bool sge_length(__u32 *length, __u64 sg_list, __u32 index)
{
	struct ib_sge *sge = (void *)sg_list + (__u64)index * bpf_core_type_size(struct ib_sge);

	return !bpf_core_read(length, sizeof(*length), &sge->length);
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

__verified_alone int count_polled(__u64 cq, __u64 address)
{
	struct ib_wc *wc = (void *)address;
	struct ib_qp *polled = BPF_CORE_READ(wc, qp);
	struct qp_binding *qp = kernel_qp((__u64)polled) ?: mlx5_gsi_of_inner(polled, cq);

	if (qp)
		count_completion(qp, BPF_CORE_READ(wc, status), BPF_CORE_READ(wc, vendor_err),
				 BPF_CORE_READ(wc, opcode), BPF_CORE_READ(wc, byte_len));
	return 0;
}

/* `left` is at least 1. */
__verified_alone int count_polled_stride(__u64 cq, __u64 wc, int left)
{
	for (int i = 0; i < POLL_STRIDE; i++) {
		count_polled(cq, wc + (__u64)i * bpf_core_type_size(struct ib_wc));
		if (i + 1 == left)
			break;
	}
	return 0;
}

static __always_inline int on_poll_cq_done(const void *ctx)
{
	int polled = (int)traced_word(ctx, 3);
	__u64 cq = traced_word(ctx, 0), wc = traced_word(ctx, 2);

	for (int i = 0; i < MAX_POLLED && i < polled; i += POLL_STRIDE)
		count_polled_stride(cq, wc + (__u64)i * bpf_core_type_size(struct ib_wc),
				    polled - i);
	if (polled > MAX_POLLED)
		count_loss(LOSS_POLL_TOO_LONG);
	return 0;
}
HOOK_RETURN(poll_cq_done, "", 3)

/* Processes poll rxe without the kernel, but the kernel writes what they find. */
static __always_inline int on_rxe_cq_post_done(const void *ctx)
{
	struct rxe_cq *cq = (void *)traced_word(ctx, 0);
	struct qp_binding *qp;
	struct ib_uverbs_wc wc;
	struct qp_alias alias;

	if ((int)traced_word(ctx, 3) || !BPF_CORE_READ(cq, ibcq.uobject) ||
	    bpf_probe_read_kernel(&wc, sizeof(wc), (const void *)traced_word(ctx, 1)))
		return 0;
	alias = (struct qp_alias){ (__u64)BPF_CORE_READ(cq, ibcq.device), wc.qp_num };
	qp = bpf_map_lookup_elem(&aliases, &alias);
	if (qp)
		count_completion(qp, wc.status, wc.vendor_err, wc.opcode, wc.byte_len);
	return 0;
}
HOOK_RETURN(rxe_cq_post_done, "rxe_cq_post", 3)

static __always_inline int on_rxe_doorbell(const void *ctx)
{
	return sq_take(loaded_word(ctx, 0));
}
HOOK_ENTRY(rxe_doorbell, "rxe_post_send")

/*
 * rxe also takes WQEs whose doorbell is still to come, and the completer frees their slots. So a
 * long WR list can go right round the queue before its doorbell.
 */
static __always_inline int on_rxe_complete(const void *ctx)
{
	return sq_take(loaded_word(ctx, 0));
}
HOOK_ENTRY(rxe_complete, "rxe_completer")

/* User space runs this for an older QP, which is then counted from its next WQE. */
SEC("raw_tracepoint")
int rxe_skip_to_end(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 address = ctx->args[0];
	struct qp_binding *qp = bpf_map_lookup_elem(&qps, &address);

	if (!qp || qp->id.born_ns != ctx->args[1])
		return 1;
	sq_begin(qp, false);
	return 0;
}
