// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Counts the WRs and completions of kernel ULPs on a driver that has no BTF. An ib_send_wr, an
 * ib_sge and an ib_wc begin in the same way in every kernel that we run on, but a vendor could
 * change that. So nothing is counted until the driver's own traffic has shown the layout, and user
 * space is told of whatever contradicts it.
 */
#include "abi/ulp.h"
#include "lib/nobtf.h"
#include "source/ulp.h"

/* Opcodes up to the first are shared with processes. Then come the kernel's, and the drivers'. */
#define LAST_SHARED_OPCODE 0x1f
#define FIRST_DRIVER_OPCODE 0xf0
#define LAST_DRIVER_OPCODE 0xff
#define LAST_STATUS 0x1f

/* An ib_wc has grown from the smaller size. None of these sizes is a multiple of another. */
#define MIN_WC_SIZE 64
#define MAX_WC_SIZE 120

struct wc_head {
	__u64 wr_id;
	__u32 status;
	__u32 opcode;
	__u32 vendor_err;
	__u32 byte_len;
	__u64 qp;
};

struct layout_proof wr_proof, wc_proof;
static __u64 wc_size;

static bool sge_length(__u32 *length, __u64 sg_list, __u32 index)
{
	__u64 at = sg_list + (__u64)index * VERBS_SGE_SIZE + VERBS_SGE_LENGTH;

	return !bpf_probe_read_kernel(length, sizeof(*length), (const void *)at) &&
	       *length <= MAX_MESSAGE_BYTES;
}

static __always_inline bool wr_is_possible(const struct wr_head *wr, __u32 op)
{
	if (wr->next && !is_kernel_pointer(wr->next))
		return false;
	if (wr->opcode > LAST_KERNEL_OPCODE)
		return wr->opcode >= FIRST_DRIVER_OPCODE && wr->opcode <= LAST_DRIVER_OPCODE;
	return !op_has_payload(op) || !wr->num_sge || is_kernel_pointer(wr->sg_list);
}

static bool wr_read(struct work_request *request, __u64 address)
{
	struct wr_head wr;
	__u32 length;

	if (bpf_probe_read_kernel(&wr, sizeof(wr), (const void *)address))
		return false;
	*request = (struct work_request){ wr.next, wr.sg_list, wr.num_sge, ulp_op_of(wr.opcode) };
	if (!wr_is_possible(&wr, request->op))
		return false;
	/* Padding reads as an empty write, so the proof is a WR in which no field can be zero. */
	if (!wr_proof.is_proven && wr.opcode && op_has_payload(request->op) && wr.num_sge &&
	    wr.num_sge < MAX_SGES && sge_length(&length, wr.sg_list, 0) && length)
		wr_proof.is_proven = true;
	return true;
}

/* The flags follow the opcode. If a vendor has moved them, completions find no post, and say so. */
static void wr_read_signal(struct wr_signal *signal, __u64 address)
{
	signal->wr_id = word_at(FIELD_AT(address, wr_head, wr_id));
	signal->send_flags = word_at(FIELD_AT(address, wr_head, opcode) + sizeof(__u32));
}

static bool batch_is_trusted(const struct batch *batch, bool failed)
{
	/* The driver has accepted what makes no sense to us. */
	if (!failed && batch->miss == MISS_UNREADABLE)
		wr_proof.is_refuted = true;
	if (!wr_proof.is_proven)
		__sync_fetch_and_add(&wr_proof.unread, 1);
	return wr_proof.is_proven;
}

/* Only the status and the QP of a failed completion are valid. */
static __always_inline bool wc_read(struct wc_head *wc, __u64 address)
{
	if (bpf_probe_read_kernel(wc, sizeof(*wc), (const void *)address) ||
	    !is_kernel_pointer(wc->qp) || wc->status > LAST_STATUS)
		return false;
	if (wc->status != IB_WC_SUCCESS)
		return true;
	if (wc->opcode & IB_WC_RECV)
		return wc->opcode <= IB_WC_RECV_RDMA_WITH_IMM && wc->byte_len <= MAX_MESSAGE_BYTES;
	return wc->opcode <= LAST_SHARED_OPCODE;
}

__verified_alone int count_polled(__u64 cq, __u64 address)
{
	struct wc_head wc = {};
	bool is_possible = wc_read(&wc, address);
	struct qp_binding *qp = kernel_qp(wc.qp);

	/* Else clang passes nothing for it, and the verifier refuses the call. */
	barrier_var(cq);
	if (qp && is_possible)
		count_completion(qp, wc.status, wc.vendor_err, wc.opcode, wc.byte_len);
	else if (qp)
		wc_proof.is_refuted = true;
	if (qp && is_possible)
		time_completion(&qp->id, wc.wr_id, wc.status, wc.opcode);
	return 0;
}

/* The second of two completions is where it names the same QP as the first, or one that we know. */
__verified_alone int learn_wc_size(__u64 first)
{
	__u64 qp = word_at(FIELD_AT(first, wc_head, qp));
	struct wc_head wc;

	for (__u64 size = MIN_WC_SIZE; size <= MAX_WC_SIZE; size += sizeof(__u64)) {
		if (wc_read(&wc, first + size) && (wc.qp == qp || kernel_qp(wc.qp))) {
			wc_size = size;
			break;
		}
	}
	return 0;
}

/* A completion proves the layout by naming a QP of its CQ's device. */
static __u64 wc_stride(__u64 cq, __u64 first, int polled)
{
	struct wc_head wc;

	if (!wc_proof.is_proven && wc_read(&wc, first) && word_at(wc.qp) == word_at(cq))
		wc_proof.is_proven = true;
	if (wc_proof.is_proven && polled == 1)
		return MIN_WC_SIZE;
	if (wc_proof.is_proven && !wc_size)
		learn_wc_size(first);
	if (!wc_size)
		__sync_fetch_and_add(&wc_proof.unread, 1);
	return wc_size;
}
