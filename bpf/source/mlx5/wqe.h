/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Decodes the WQEs of a send queue. The bytes are a process's, and may be anything. A control
 * segment holds the QP number, and the index of its WQEBB counted from the queue's start.
 */
#ifndef BPF_SOURCE_MLX5_WQE_H
#define BPF_SOURCE_MLX5_WQE_H

#include "source/mlx5/walk.h"

/* Says which segments lie between a WQE's control segment and those of its operation. */
enum wqe_transport {
	WQE_CONNECTED, /* RC and UC: none */
	WQE_XRC,
	WQE_ADDRESSED, /* UD and DC: an address vector */
	WQE_ETHERNET,
	WQE_IPOIB,
	WQE_TRANSPORTS,
};

#define WQE_INVALID (~0ULL)

/* One more than each known opcode's enum op. */
static const __u8 wqe_ops[256] = {
	[WQE_OPCODE_RDMA_WRITE] = 1 + OP_WRITE,
	[WQE_OPCODE_RDMA_WRITE_IMM] = 1 + OP_WRITE,
	[WQE_OPCODE_RDMA_READ] = 1 + OP_READ,
	[WQE_OPCODE_SEND] = 1 + OP_SEND,
	[WQE_OPCODE_SEND_IMM] = 1 + OP_SEND,
	[WQE_OPCODE_SEND_INVAL] = 1 + OP_SEND,
	[WQE_OPCODE_TSO] = 1 + OP_SEND,
	[WQE_OPCODE_ATOMIC_CS] = 1 + OP_ATOMIC,
	[WQE_OPCODE_ATOMIC_FA] = 1 + OP_ATOMIC,
	[WQE_OPCODE_ATOMIC_MASKED_CS] = 1 + OP_ATOMIC,
	[WQE_OPCODE_ATOMIC_MASKED_FA] = 1 + OP_ATOMIC,
	[WQE_OPCODE_NOP] = 1 + OP_OTHER,
	[WQE_OPCODE_FMR] = 1 + OP_OTHER,
	[WQE_OPCODE_LOCAL_INVAL] = 1 + OP_OTHER,
	[WQE_OPCODE_CONFIG_CMD] = 1 + OP_OTHER,
	[WQE_OPCODE_SET_PSV] = 1 + OP_OTHER,
	[WQE_OPCODE_UMR] = 1 + OP_OTHER,
	[WQE_OPCODE_TAG_MATCHING] = 1 + OP_OTHER,
	[WQE_OPCODE_FLOW_TBL_ACCESS] = 1 + OP_OTHER,
	[WQE_OPCODE_MMO] = 1 + OP_OTHER,
};

static __always_inline __u32 round_up_divide(__u32 number, __u32 divisor)
{
	return (number + divisor - 1) / divisor;
}

/* Returns the number of segments of the WQE with this index, or zero if `id` is not that one's. */
static __always_inline __u32 wqe_segments(union wqe_id id, __u32 index, __u32 qpn)
{
	__u32 qpn_ds = bpf_ntohl(id.qpn_ds);

	if ((__u16)((bpf_ntohl(id.opmod_idx_opcode) >> 8) - index) || qpn_ds >> 8 != qpn)
		return 0;
	return qpn_ds & WQE_DS_MASK;
}

static __always_inline bool wqe_takes_receive(union wqe_id id)
{
	__u8 opcode = bpf_ntohl(id.opmod_idx_opcode);

	return opcode == WQE_OPCODE_RDMA_WRITE_IMM || opcode == WQE_OPCODE_SEND ||
	       opcode == WQE_OPCODE_SEND_IMM || opcode == WQE_OPCODE_SEND_INVAL;
}

static __always_inline __u32 wqe_wqebbs(__u32 segments)
{
	return round_up_divide(segments, SEGMENTS_IN_WQEBB);
}

/* The bytes and the length of a data segment or of inline data, from its first word. */
static __always_inline __u64 data_bytes(__u32 byte_count)
{
	return byte_count ? byte_count & ~WQE_INLINE_SEG : WQE_MAX_DATA_BYTES;
}

static __always_inline __u32 data_segments(__u32 byte_count)
{
	if (!(byte_count & WQE_INLINE_SEG))
		return 1;
	return round_up_divide(sizeof(byte_count) + (byte_count & ~WQE_INLINE_SEG), SEGMENT_SIZE);
}

static __always_inline __u32 segment_word(struct walk *walk, __u32 index, __u32 segment,
					  __u32 offset)
{
	__be32 word = 0;

	read_kernel(&word, entry_address(walk, index + segment / SEGMENTS_IN_WQEBB) +
				   (__u64)segment % SEGMENTS_IN_WQEBB * SEGMENT_SIZE + offset);
	return bpf_ntohl(word);
}

/* Adds the data segment that the walk is at. Returns nonzero if that was the last. */
__verified_alone int wqe_add_data(__u32 index, __u32 segments)
{
	struct walk *walk = walk_get();
	__u32 byte_count;

	if (!walk || walk->segment >= segments)
		return 1;
	byte_count = segment_word(walk, index, walk->segment, 0);
	walk->bytes += data_bytes(byte_count);
	walk->segment += data_segments(byte_count);
	return walk->segment >= segments;
}

__verified_alone int wqe_skip_transport(__u32 index)
{
	struct walk *walk = walk_get();

	if (!walk)
		return 0;
	walk->segment = 1 + (walk->transport == WQE_XRC);
	if (walk->transport == WQE_ADDRESSED || walk->transport == WQE_IPOIB)
		walk->segment += segment_word(walk, index, 1, WQE_AV_DQP_DCT) & WQE_EXTENDED_AV ?
					 WQE_EXTENDED_AV_SEGMENTS :
					 1;
	if (walk->transport < WQE_ETHERNET)
		return 0;
	/* IPoIB has one segment of padding before its Ethernet segment. */
	walk->segment += walk->transport == WQE_IPOIB;
	/* The frame's headers are inline here, and the data segments leave them out. */
	walk->bytes = segment_word(walk, index, walk->segment, WQE_ETH_INLINE_HDR_SZ) >> 16 &
		      WQE_ETH_INLINE_HDR_MASK;
	walk->segment += round_up_divide(WQE_ETH_INLINE_HDR_START + walk->bytes, SEGMENT_SIZE);
	return 0;
}

/* Returns the bytes that a WQE moves, or WQE_INVALID unless its segments fill it exactly. */
__verified_alone __u64 wqe_measure(__u32 index, __u32 segments, __u32 op)
{
	struct walk *walk = walk_get();

	if (!walk || op == OP_OTHER)
		return 0;
	walk->bytes = 0;
	wqe_skip_transport(index);
	/* RDMA and atomic operations have a remote address segment. */
	walk->segment += op != OP_SEND;
	if (op == OP_ATOMIC)
		return walk->segment < segments ? ATOMIC_BYTES : WQE_INVALID;
	for (int i = 0; i < WQE_DS_MASK; i++)
		if (wqe_add_data(index, segments))
			break;
	return walk->segment == segments ? walk->bytes : WQE_INVALID;
}

enum {
	WQES_DONE = 1, /* up to the walk's end, or for as long as the tallies had room */
	WQES_MISMATCH,
};

/* Tallies the WQE that the walk is at, and moves on. */
static __always_inline int wqe_take(struct walk *walk)
{
	__u32 segments, op, byte_count;
	struct wqe_start wqe;
	bool is_simple, has_room;
	__u64 size;

	read_kernel(&wqe, entry_address(walk, walk->index));
	segments = wqe_segments(wqe.id, walk->index, walk->qpn);
	if (!segments || wqe_wqebbs(segments) > walk->end - walk->index)
		return WQES_MISMATCH;
	op = wqe_ops[(__u8)bpf_ntohl(wqe.id.opmod_idx_opcode)] - 1;
	if (op >= OP_COUNT) {
		walk->unknown_opcodes++;
		op = OP_OTHER;
	}
	/* Most WQEs have a single data segment, which is among the bytes that have been read. */
	byte_count = bpf_ntohl(op == OP_SEND ? wqe.second : wqe.third);
	size = data_bytes(byte_count);
	is_simple = walk->transport == WQE_CONNECTED && op <= OP_SEND &&
		    (op == OP_SEND ? 1 : 2) + data_segments(byte_count) == segments;
	if (!is_simple)
		size = wqe_measure(walk->index, segments, op);
	/* It takes two that are alike, so that traffic with no runs pays nothing for them. */
	walk->may_repeat =
		is_simple && segments <= SEGMENTS_IN_WQEBB && walk->op == op && walk->size == size;
	walk->byte_count = byte_count;
	if (size == WQE_INVALID)
		return WQES_MISMATCH;
	walk->signaled += wqe.fm_ce_se / WQE_CQ_UPDATE & 1;
	walk->last_index = walk->index;
	walk->last_id = wqe.id.word;
	walk->index += wqe_wqebbs(segments);
	has_room = tally_add(walk, op, size, 1);
	walk->extra_wqebbs += wqe_wqebbs(segments) - 1;
	return !has_room || walk->index == walk->end ? WQES_DONE : 0;
}

/*
 * Most WQEs are like the one before, and a comparison costs much less than decoding. Returns how
 * many from `address` on, `most` at most, follow the WQE with this `id` and differ from it only in
 * their index, addresses and flags. The upper half has how many of those ask for a CQE.
 */
__verified_alone __u64 wqes_alike(__u64 address, __u64 id, __u64 byte_count_at, __u64 byte_count,
				  __u64 most)
{
	union wqe_id like = { .word = id }, found;
	__u64 result = 0, number = bpf_ntohl(like.opmod_idx_opcode);

	for (__u64 i = 0; i < ALIKE_AT_ONCE && i < most; i++, address += WQEBB_SIZE) {
		__be32 count;
		__u8 flags;

		read_kernel(&found, address);
		read_kernel(&flags, FIELD_AT(address, wqe_start, fm_ce_se));
		read_kernel(&count, address + byte_count_at);
		number += 1 << 8;
		if ((bpf_ntohl(found.opmod_idx_opcode) ^ number) | (found.qpn_ds ^ like.qpn_ds) |
		    (count ^ byte_count))
			break;
		result += 1 + ((__u64)(flags & WQE_CQ_UPDATE) << 29);
	}
	return result;
}

static __always_inline __u32 wqes_take_alike(struct walk *walk)
{
	__u64 address = entry_address(walk, walk->index);
	__u64 found = wqes_alike(address, walk->last_id,
				 (walk->op == OP_SEND ? 1ULL : 2ULL) * SEGMENT_SIZE,
				 bpf_htonl(walk->byte_count), entries_in_unit(walk, address));
	union wqe_id last = { .word = walk->last_id };

	last.opmod_idx_opcode = bpf_htonl(bpf_ntohl(last.opmod_idx_opcode) + ((__u32)found << 8));
	walk->last_id = last.word;
	walk->last_index += found;
	walk->index += found;
	walk->count += found;
	walk->signaled += found >> 32;
	return found;
}

/* Takes one WQE or more. Returns nonzero when the batch is over. */
__verified_alone int wqes_take(void)
{
	struct walk *walk = walk_get();

	if (!walk)
		return WQES_MISMATCH;
	if (walk->may_repeat && wqes_take_alike(walk))
		return walk->index == walk->end ? WQES_DONE : 0;
	return wqe_take(walk);
}

/* Returns the length in WQEBBs of the WQE that starts at this index, or zero if none does. */
static __always_inline __u32 wqe_length_at(__u32 index, __u32 qpn)
{
	return wqe_wqebbs(wqe_segments((union wqe_id){ .word = entry_word(index, 0) }, index, qpn));
}

#endif
