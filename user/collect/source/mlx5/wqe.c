// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An entry is a header and further segments of 16 bytes, rounded up to blocks of 64. The header
 * has the index of its first block, counted since the queue began, and the QP's number.
 */
#include "collect/source/mlx5/wqe.h"

#include <string.h>

#include "collect/source/mlx5/bytes.h"

#define SEGMENT 16

#define HEADER_INDEX 1
#define HEADER_OPCODE 3
#define HEADER_QPN 4
#define HEADER_SEGMENTS 7
#define HEADER_CHECKED 8 /* bytes; libmlx5 clears the rest as soon as it begins an entry */
#define HEADER_FLAGS 11
#define FLAG_SIGNALLED 0x08
#define SEGMENTS_MASK 0x3f

#define ADDRESS_FORM 8
#define ADDRESS_IS_LONG 0x80
#define LONG_ADDRESS_SEGMENTS 3
#define FRAME_HEADER_SIZE 12
#define FRAME_HEADER 14
#define FRAME_HEADER_SIZE_MASK 0x3ff
#define DATA_INLINE 0x80000000U
#define DATA_COUNT_BYTES 4
#define DATA_LONGEST (1ULL << 31) /* written as zero */

#define UNITS(bytes, unit) (((bytes) + (unit)-1) / (unit))

static const struct {
	bool known;
	enum op op;
} opcodes[UINT8_MAX + 1] = {
	[0x00] = { true, OP_OTHER },  /* no-op */
	[0x01] = { true, OP_SEND },   /* with invalidate */
	[0x08] = { true, OP_WRITE },  /* plain */
	[0x09] = { true, OP_WRITE },  /* with immediate */
	[0x0a] = { true, OP_SEND },   /* plain */
	[0x0b] = { true, OP_SEND },   /* with immediate */
	[0x0e] = { true, OP_SEND },   /* for the card to segment */
	[0x10] = { true, OP_READ },   /* plain */
	[0x11] = { true, OP_ATOMIC }, /* compare and swap */
	[0x12] = { true, OP_ATOMIC }, /* fetch and add */
	[0x14] = { true, OP_ATOMIC }, /* masked compare and swap */
	[0x15] = { true, OP_ATOMIC }, /* masked fetch and add */
	[0x19] = { true, OP_OTHER },  /* fast registration */
	[0x1b] = { true, OP_OTHER },  /* local invalidate */
	[0x1f] = { true, OP_OTHER },  /* configuration */
	[0x20] = { true, OP_OTHER },  /* signature set-up */
	[0x25] = { true, OP_OTHER },  /* key change: binds and invalidations too */
	[0x28] = { true, OP_OTHER },  /* tag list change */
	[0x2c] = { true, OP_OTHER },  /* flow table access */
	[0x2f] = { true, OP_OTHER },  /* local copy */
};

static uint32_t segments_of(const uint8_t *header)
{
	return header[HEADER_SEGMENTS] & SEGMENTS_MASK;
}

/* The length of the entry of that index that begins here, or zero if none does. */
static uint32_t wqebbs_of(const struct wqe_queue *queue, const uint8_t *wqebb, uint16_t index)
{
	if (bytes_16(wqebb + HEADER_INDEX) != index || bytes_24(wqebb + HEADER_QPN) != queue->qpn)
		return 0;
	return UNITS(segments_of(wqebb) * SEGMENT, WQEBB_SIZE);
}

/* Returns where the operation begins, in segments. That is past `end` if the entry is cut short. */
static uint32_t skip_transport(struct wqe *wqe, const uint8_t *entry, uint32_t end,
			       enum wqe_transport transport)
{
	uint32_t at = 1;

	if (transport == WQE_CONNECTED)
		return at;
	if (transport == WQE_XRC || at >= end)
		return at + 1;
	if (transport != WQE_ETHERNET)
		at += entry[SEGMENT + ADDRESS_FORM] & ADDRESS_IS_LONG ? LONG_ADDRESS_SEGMENTS : 1;
	if (transport == WQE_ADDRESSED)
		return at;
	/* A segment of padding. */
	if (transport == WQE_IPOIB)
		at++;
	if (at >= end)
		return at + 1;
	/* The start of the frame is inline, and the data segments leave it out. */
	wqe->bytes =
		bytes_16(entry + (size_t)at * SEGMENT + FRAME_HEADER_SIZE) & FRAME_HEADER_SIZE_MASK;
	return at + UNITS(FRAME_HEADER + wqe->bytes, SEGMENT);
}

/* Returns false unless the entry's parts fill it exactly. */
static bool decode(struct wqe *wqe, const uint8_t *entry, enum wqe_transport transport)
{
	uint8_t opcode = entry[HEADER_OPCODE];
	uint32_t end = segments_of(entry), at;

	*wqe = (struct wqe){ opcodes[opcode].known ? opcodes[opcode].op : OP_OTHER,
			     !opcodes[opcode].known, 0, UNITS(end * SEGMENT, WQEBB_SIZE) };
	if (wqe->op == OP_OTHER)
		return true;
	at = skip_transport(wqe, entry, end, transport);
	/* The remote address. */
	if (wqe->op != OP_SEND)
		at++;
	if (wqe->op == OP_ATOMIC) {
		wqe->bytes = ATOMIC_BYTES;
		return at < end;
	}
	while (at < end) {
		uint32_t count = bytes_32(entry + (size_t)at * SEGMENT);

		if (count & DATA_INLINE) {
			count &= ~DATA_INLINE;
			wqe->bytes += count;
			at += UNITS(DATA_COUNT_BYTES + count, SEGMENT);
		} else {
			wqe->bytes += count ?: DATA_LONGEST;
			at++;
		}
	}
	return at == end;
}

/*
 * The writer goes through the ring in order, ahead of the doorbell. An entry that it has run
 * over has lost its header, with one exception: ibv_post_send writes a header last, so the entry
 * just past the newest finished one can have a new body under its old header.
 */
struct wqe_yield wqe_scan(const struct wqe_queue *queue, const struct wqe_window *window,
			  void (*take)(void *context, const struct wqe *wqe), void *context)
{
	/* The oldest block of the window that the writer is not known to have reached. */
	int64_t safe = (int64_t)window->wqebbs + window->posted_since - queue->wqebbs + 1;
	struct wqe_yield yield = {};

	for (int64_t at = -WQE_MAX_WQEBBS; at < window->wqebbs;) {
		const uint8_t *again = window->again + (at + WQE_MAX_WQEBBS) * WQEBB_SIZE, *entry;
		uint16_t index = window->first + at;
		uint32_t wqebbs = wqebbs_of(queue, again, index + queue->wqebbs);
		struct wqe wqe;

		if (wqebbs && at + wqebbs >= safe)
			safe = at + wqebbs + 1;
		wqebbs = at >= safe ? wqebbs_of(queue, again, index) : 0;
		/* Step over whole entries, as a memory key inside one can pass for a header. */
		if (at < 0) {
			at += wqebbs && at + wqebbs <= 0 ? wqebbs : 1;
			continue;
		}
		entry = window->copy + at * WQEBB_SIZE;
		if (!wqebbs || at + wqebbs > window->wqebbs ||
		    memcmp(entry, again, HEADER_CHECKED) != 0 ||
		    !decode(&wqe, entry, queue->transport)) {
			at++;
			continue;
		}
		take(context, &wqe);
		at += wqebbs;
		yield.wqebbs += wqebbs;
		yield.took_last = at == window->wqebbs;
	}
	return yield;
}

/* An entry that has been overwritten had completed, so whatever has no header is passed over. */
struct wqe_outstanding wqe_outstanding(const struct wqe_queue *queue, const uint8_t *copy,
				       uint16_t first, uint32_t wqebbs, bool done)
{
	struct wqe_outstanding outstanding = { .whole = !wqebbs };

	for (uint32_t at = 0, length; at < wqebbs; at += length ?: 1) {
		const uint8_t *entry = copy + (size_t)at * WQEBB_SIZE;

		length = wqebbs_of(queue, entry, first + at);
		outstanding.whole = length && at + length == wqebbs;
		if (length && (at || !done)) {
			outstanding.requests++;
			outstanding.signalled |= entry[HEADER_FLAGS] & FLAG_SIGNALLED;
		}
	}
	return outstanding;
}

bool wqe_was_used(const uint8_t *wqebb)
{
	static const uint8_t blank[HEADER_CHECKED];

	return memcmp(wqebb, blank, sizeof(blank)) != 0;
}
