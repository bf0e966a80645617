// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Counts what passes through one driver in the kernel: the WRs and completions of kernel ULPs, and
 * on rxe those of processes too. User space loads a copy for each driver and names the
 * functions. It cannot see WQEs that a driver posts internally.
 */
#include "source/ulp.h"
#include "mlx5/gsi.h"
#include "source/rxe_sq.h"
#include <bpf/bpf_core_read.h>
#include <rdma/ib_user_verbs.h>

static bool wr_read(struct work_request *request, __u64 address)
{
	struct ib_send_wr *wr = (void *)address;
	__u32 opcode;

	if (bpf_core_read(&opcode, sizeof(opcode), &wr->opcode))
		return false;
	request->op = ulp_op_of(opcode);
	request->next = (__u64)BPF_CORE_READ(wr, next);
	request->sg_list = (__u64)BPF_CORE_READ(wr, sg_list);
	request->num_sge = BPF_CORE_READ(wr, num_sge);
	return true;
}

static void wr_read_signal(struct wr_signal *signal, __u64 address)
{
	struct ib_send_wr *wr = (void *)address;

	*signal = (struct wr_signal){ BPF_CORE_READ(wr, wr_id), BPF_CORE_READ(wr, send_flags) };
}

static bool sge_length(__u32 *length, __u64 sg_list, __u32 index)
{
	struct ib_sge *sge = (void *)sg_list + (__u64)index * bpf_core_type_size(struct ib_sge);

	return !bpf_core_read(length, sizeof(*length), &sge->length);
}

static bool batch_is_trusted(const struct batch *batch, bool failed)
{
	return true;
}

static __u64 wc_stride(__u64 cq, __u64 first, int polled)
{
	return bpf_core_type_size(struct ib_wc);
}

__verified_alone int count_polled(__u64 cq, __u64 address)
{
	struct ib_wc *wc = (void *)address;
	struct ib_qp *polled = BPF_CORE_READ(wc, qp);
	struct qp_binding *qp = kernel_qp((__u64)polled) ?: mlx5_gsi_of_inner(polled, cq);

	if (qp)
		count_completion(qp, BPF_CORE_READ(wc, status), BPF_CORE_READ(wc, vendor_err),
				 BPF_CORE_READ(wc, opcode), BPF_CORE_READ(wc, byte_len));
	if (qp && times_wrs)
		time_completion(&qp->id, BPF_CORE_READ(wc, wr_id), BPF_CORE_READ(wc, status),
				BPF_CORE_READ(wc, opcode));
	return 0;
}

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
	if (qp && times_wrs && wc.status == IB_WC_SUCCESS && !(wc.opcode & IB_WC_RECV))
		sq_note_freed(qp->id.address, true);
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

/* Only for timing: no other hook sees the end of a WQE that gets no successful CQE. */
static __always_inline int on_rxe_complete_done(const void *ctx)
{
	return sq_note_freed(loaded_word(ctx, 0), false);
}
HOOK_RETURN(rxe_complete_done, "rxe_completer", 1)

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
