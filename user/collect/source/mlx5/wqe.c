// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A WQE is a control segment followed by other segments of 16 bytes, padded to whole WQEBBs. The
 * control segment holds the QP number, and the index of its WQEBB counted from the queue's start.
 */
#include "collect/source/mlx5/wqe.h"

#include <infiniband/mlx5dv.h>
#include <string.h>
#include <sys/param.h>

_Static_assert(WQEBB_SIZE == MLX5_SEND_WQE_BB, "see wqe.h");

/* The unit of DS, the control segment's field for the size of the WQE, and that field's mask. */
#define SEGMENT sizeof(struct mlx5_wqe_data_seg)
#define DS_MASK 0x3f
/* The bytes that identify a WQE. libmlx5 clears the following ones as soon as it begins another. */
#define CTRL_ID_SIZE offsetof(struct mlx5_wqe_ctrl_seg, signature)
/* The Ethernet segment's inline_hdr_sz has flags above the size. */
#define INLINE_HDR_SZ_MASK 0x3ff
/* The NIC takes a data segment's byte_count of zero to mean this. */
#define MAX_DATA_BYTES (1ULL << 31)

/* The mlx5dv.h of rdma-core 33 lacks these MLX5_OPCODE_* values. MMO is a local memory copy. */
#define OPCODE_SET_PSV 0x20
#define OPCODE_FLOW_TBL_ACCESS 0x2c
#define OPCODE_MMO 0x2f

static const struct {
	bool known;
	enum op op;
} opcodes[UINT8_MAX + 1] = {
	[MLX5_OPCODE_RDMA_WRITE] = { true, OP_WRITE },
	[MLX5_OPCODE_RDMA_WRITE_IMM] = { true, OP_WRITE },
	[MLX5_OPCODE_RDMA_READ] = { true, OP_READ },
	[MLX5_OPCODE_SEND] = { true, OP_SEND },
	[MLX5_OPCODE_SEND_IMM] = { true, OP_SEND },
	[MLX5_OPCODE_SEND_INVAL] = { true, OP_SEND },
	[MLX5_OPCODE_TSO] = { true, OP_SEND },
	[MLX5_OPCODE_ATOMIC_CS] = { true, OP_ATOMIC },
	[MLX5_OPCODE_ATOMIC_FA] = { true, OP_ATOMIC },
	[MLX5_OPCODE_ATOMIC_MASKED_CS] = { true, OP_ATOMIC },
	[MLX5_OPCODE_ATOMIC_MASKED_FA] = { true, OP_ATOMIC },
	[MLX5_OPCODE_NOP] = { true, OP_OTHER },
	[MLX5_OPCODE_FMR] = { true, OP_OTHER },
	[MLX5_OPCODE_LOCAL_INVAL] = { true, OP_OTHER },
	[MLX5_OPCODE_CONFIG_CMD] = { true, OP_OTHER },
	[MLX5_OPCODE_UMR] = { true, OP_OTHER }, /* also MW binds and local invalidations */
	[MLX5_OPCODE_TAG_MATCHING] = { true, OP_OTHER },
	[OPCODE_SET_PSV] = { true, OP_OTHER },
	[OPCODE_FLOW_TBL_ACCESS] = { true, OP_OTHER },
	[OPCODE_MMO] = { true, OP_OTHER },
};

/* One segment, as each of the things that it can be. Only the start of a longer one is valid. */
union segment {
	struct mlx5_wqe_ctrl_seg ctrl;
	struct mlx5_wqe_av av;
	struct mlx5_wqe_eth_seg eth;
	struct mlx5_wqe_data_seg data;
};

/* Returns a copy, since the bytes may have any alignment. */
static union segment segment_at(const uint8_t *bytes, uint32_t at)
{
	union segment segment;

	memcpy(&segment, bytes + at * SEGMENT, SEGMENT);
	return segment;
}

/* Returns the length of the WQE with this index that starts at `wqebb`, or zero if none does. */
static uint32_t wqebbs_of(const struct wqe_queue *queue, const uint8_t *wqebb, uint16_t index)
{
	struct mlx5_wqe_ctrl_seg ctrl = segment_at(wqebb, 0).ctrl;
	uint32_t qpn_ds = be32toh(ctrl.qpn_ds);

	if ((uint16_t)(be32toh(ctrl.opmod_idx_opcode) >> 8) != index || qpn_ds >> 8 != queue->qpn)
		return 0;
	return howmany((qpn_ds & DS_MASK) * SEGMENT, WQEBB_SIZE);
}

/* Returns the first segment after the transport's own. It is past `ds` if the WQE is too short. */
static uint32_t skip_transport(struct wqe *wqe, const uint8_t *bytes, uint32_t ds,
			       enum wqe_transport transport)
{
	uint32_t at = 1;

	if (transport == WQE_CONNECTED)
		return at;
	if (transport == WQE_XRC || at >= ds)
		return at + 1;
	if (transport != WQE_ETHERNET)
		at += be32toh(segment_at(bytes, at).av.dqp_dct) & MLX5_EXTENDED_UD_AV ?
			      sizeof(struct mlx5_wqe_av) / SEGMENT :
			      1;
	if (transport == WQE_ADDRESSED)
		return at;
	/* IPoIB has one segment of padding before its Ethernet segment. */
	if (transport == WQE_IPOIB)
		at++;
	if (at >= ds)
		return at + 1;
	/* The frame's headers are inline here, and the data segments leave them out. */
	wqe->bytes = be16toh(segment_at(bytes, at).eth.inline_hdr_sz) & INLINE_HDR_SZ_MASK;
	return at +
	       howmany(offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start) + wqe->bytes, SEGMENT);
}

/* Returns false unless the segments add up exactly to the size in the control segment. */
static bool decode(struct wqe *wqe, const uint8_t *bytes, enum wqe_transport transport)
{
	struct mlx5_wqe_ctrl_seg ctrl = segment_at(bytes, 0).ctrl;
	uint8_t opcode = be32toh(ctrl.opmod_idx_opcode);
	uint32_t ds = be32toh(ctrl.qpn_ds) & DS_MASK, at;

	*wqe = (struct wqe){ opcodes[opcode].known ? opcodes[opcode].op : OP_OTHER,
			     !opcodes[opcode].known, 0, howmany(ds * SEGMENT, WQEBB_SIZE) };
	if (wqe->op == OP_OTHER)
		return true;
	at = skip_transport(wqe, bytes, ds, transport);
	/* RDMA and atomic operations have a remote address segment. */
	if (wqe->op != OP_SEND)
		at++;
	if (wqe->op == OP_ATOMIC) {
		wqe->bytes = ATOMIC_BYTES;
		return at < ds;
	}
	while (at < ds) {
		uint32_t count = be32toh(segment_at(bytes, at).data.byte_count);

		if (count & MLX5_INLINE_SEG) {
			count &= ~MLX5_INLINE_SEG;
			wqe->bytes += count;
			at += howmany(sizeof(struct mlx5_wqe_inl_data_seg) + count, SEGMENT);
		} else {
			wqe->bytes += count ?: MAX_DATA_BYTES;
			at++;
		}
	}
	return at == ds;
}

/*
 * The process writes WQEs in order, ahead of the doorbell record. A WQE that it has overwritten has
 * lost its control segment, with one exception: ibv_post_send() writes the control segment last, so
 * the WQE just past the newest finished one can have a new body under its old control segment.
 */
struct wqe_scan_result wqe_scan(const struct wqe_queue *queue, const struct wqe_window *window,
				void (*take)(void *context, const struct wqe *wqe), void *context)
{
	/* The oldest WQEBB of the window that the process is not known to have overwritten. */
	int64_t safe = (int64_t)window->wqebbs + window->posted_since - queue->wqebbs + 1;
	struct wqe_scan_result result = {};

	for (int64_t at = -WQE_MAX_WQEBBS; at < window->wqebbs;) {
		const uint8_t *again = window->again + (at + WQE_MAX_WQEBBS) * WQEBB_SIZE, *bytes;
		uint16_t index = window->first + at;
		uint32_t wqebbs = wqebbs_of(queue, again, index + queue->wqebbs);
		struct wqe wqe;

		if (wqebbs && at + wqebbs >= safe)
			safe = at + wqebbs + 1;
		wqebbs = at >= safe ? wqebbs_of(queue, again, index) : 0;
		/*
		 * Step over whole WQEs, since an lkey inside one can look like a control segment.
		 */
		if (at < 0) {
			at += wqebbs && at + wqebbs <= 0 ? wqebbs : 1;
			continue;
		}
		bytes = window->copy + at * WQEBB_SIZE;
		if (!wqebbs || at + wqebbs > window->wqebbs ||
		    memcmp(bytes, again, CTRL_ID_SIZE) != 0 ||
		    !decode(&wqe, bytes, queue->transport)) {
			at++;
			continue;
		}
		take(context, &wqe);
		at += wqebbs;
		result.wqebbs += wqebbs;
		result.reached_end = at == window->wqebbs;
	}
	return result;
}

/* A WQE that has been overwritten must have completed, so WQEBBs that start no WQE are skipped. */
struct wqe_outstanding wqe_outstanding(const struct wqe_queue *queue, const uint8_t *copy,
				       uint16_t first, uint32_t wqebbs, bool done)
{
	struct wqe_outstanding outstanding = { .whole = !wqebbs };

	for (uint32_t at = 0, length; at < wqebbs; at += length ?: 1) {
		const uint8_t *bytes = copy + (size_t)at * WQEBB_SIZE;

		length = wqebbs_of(queue, bytes, first + at);
		outstanding.whole = length && at + length == wqebbs;
		if (length && (at || !done)) {
			outstanding.requests++;
			outstanding.signalled |=
				segment_at(bytes, 0).ctrl.fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE;
		}
	}
	return outstanding;
}

bool wqe_was_used(const uint8_t *wqebb)
{
	static const uint8_t blank[CTRL_ID_SIZE];

	return memcmp(wqebb, blank, sizeof(blank)) != 0;
}
