/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Checks whether a place in a process's pinned memory holds a given kind of queue, so that user
 * space need not read any of it. The includer defines pinned_address().
 */
#ifndef BPF_MLX5_DEVX_PROBE_H
#define BPF_MLX5_DEVX_PROBE_H

#include "abi/devx.h"
#include "abi/mlx5.h"
#include "lib/compat.h"
#include <bpf/bpf_endian.h>

/* Where UCX has the umem id and the offset of a doorbell record, counted from the record. */
#define LABEL_UMEM_AT 8
#define LABEL_OFFSET_AT 16

struct devx_probe probe;

/* Zero if it is not in a pinned page. */
__verified_alone __u64 pinned_word(__u64 address)
{
	__u64 at = address % sizeof(__u64) ? 0 : pinned_address(probe.mm, address), word = 0;

	if (at)
		bpf_probe_read_kernel(&word, sizeof(word), (const void *)at);
	return word;
}

static __always_inline __u64 entry_at(__u32 index)
{
	return probe.address + (__u64)(index & (probe.entries - 1)) * probe.entry_size;
}

/* The length in WQEBBs of the QP's WQE at this index, comparing the index's bits in `mask`. */
__verified_alone __u32 probed_wqe_length(__u32 index, __u32 mask)
{
	union wqe_id id = { .word = pinned_word(entry_at(index)) };
	__u32 qpn_ds = bpf_ntohl(id.qpn_ds);

	if ((bpf_ntohl(id.opmod_idx_opcode) >> 8 ^ index) & mask || qpn_ds >> 8 != probe.number)
		return 0;
	return ((qpn_ds & WQE_DS_MASK) + SEGMENTS_IN_WQEBB - 1) / SEGMENTS_IN_WQEBB;
}

/* Some WQE starts within the length of the longest. UCX marks the last WQEBB of a new queue. */
static __always_inline enum devx_verdict probe_sq(void)
{
	__u64 written = 0;

	for (__u32 i = 0; i < WQE_MAX_WQEBBS; i++) {
		if (probed_wqe_length(i, probe.entries - 1))
			return VERDICT_USED;
		if (i && i + 1 >= probe.entries)
			continue;
		written |= pinned_word(entry_at(i));
	}
	return written ? VERDICT_OTHER : VERDICT_BLANK;
}

/* The verdict on one entry. A CQE's QP number goes into `words`. */
__verified_alone __u32 probe_cqe(__u32 index)
{
	union cqe_last last = { .word = pinned_word(entry_at(index) + probe.entry_size -
						    sizeof(last)) };
	__u32 opcode = last.op_own >> CQE_OPCODE_SHIFT;
	__u32 qpn = bpf_ntohl(last.s_wqe_opcode_qpn) & QPN_MASK;
	bool is_send = opcode == CQE_OPCODE_REQ || opcode == CQE_OPCODE_REQ_ERR;

	if (opcode == CQE_OPCODE_INVALID)
		return VERDICT_BLANK;
	if (!qpn || (opcode > CQE_OPCODE_RESP_SEND_INV && opcode < CQE_OPCODE_REQ_ERR))
		return VERDICT_OTHER;
	probe.words[index % PROBE_WORDS] = qpn | (is_send ? PROBED_SEND : 0);
	return VERDICT_USED;
}

static __always_inline enum devx_verdict probe_cq(void)
{
	for (__u32 i = 1; i < PROBE_WORDS; i++)
		if (probe_cqe(i) == VERDICT_OTHER)
			return VERDICT_OTHER;
	return probe_cqe(0);
}

static __always_inline enum devx_verdict probe_dbrec(void)
{
	union {
		__u64 word;
		__u32 halves[2];
	} record = { pinned_word(probe.dbrec) },
	  label = { pinned_word(probe.dbrec + LABEL_UMEM_AT) };
	__u32 next = bpf_ntohl(record.halves[1]);

	probe.labelled_umem = label.halves[0];
	probe.labelled_offset = pinned_word(probe.dbrec + LABEL_OFFSET_AT);
	if (!next)
		return VERDICT_BLANK;
	for (__u32 length = 1; length <= WQE_MAX_WQEBBS; length++)
		if (probed_wqe_length(next - length, SQ_SPAN - 1) == length)
			return probed_wqe_length(next, SQ_SPAN - 1) ? VERDICT_USED : VERDICT_LATEST;
	return VERDICT_OTHER;
}

/* Answers a probe whose addresses are a process's. */
static __always_inline void probe_process(void)
{
	if (!pinned_address(probe.mm, probe.kind == PROBE_DBREC ? probe.dbrec : probe.address))
		probe.verdict = VERDICT_NOT_PINNED;
	else if (probe.kind == PROBE_SQ)
		probe.verdict = probe_sq();
	else if (probe.kind == PROBE_CQ)
		probe.verdict = probe_cq();
	else if (probe.kind == PROBE_DBREC)
		probe.verdict = probe_dbrec();
	else
		probe.verdict = VERDICT_OTHER;
}

#endif
