// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Parses WQEs, and copies through their scatter lists. It shares no code with rdmasnoop's decoder,
 * which is checked against it. Not modelled: masked atomics, signatures and Ethernet offloads.
 */
#include "mkey.h"
#include "wqe.h"

#define SEGMENT_COUNT_MASK 0x3f
#define EXTENDED_AV 0x80000000U
#define INLINE_DATA 0x80000000U
#define INLINE_LENGTH_MASK 0x3ff
/* The key that ends a receive WQE's list early. */
#define END_OF_LIST 0x100

struct data_segment {
	u32 length, key;
	u64 address;
} __attribute__((packed));

/* One entry of a list: inline bytes, or a range of an MR. */
struct piece {
	const u8 *bytes;
	struct mkey_range range;
};

/* Returns false at the list's end, and at inline data that would run past it. */
static bool next_piece(const u8 **list, const u8 *end, struct piece *piece)
{
	const struct data_segment *segment = (const struct data_segment *)*list;
	u32 length;

	if (*list >= end)
		return false;
	length = be32toh(segment->length);
	if (length & INLINE_DATA) {
		length &= INLINE_LENGTH_MASK;
		*piece = (struct piece){ .bytes = *list + sizeof(u32), .range.length = length };
		if (length > end - piece->bytes)
			return false;
		*list += roundup(sizeof(u32) + length, SEGMENT);
		return true;
	}
	*piece = (struct piece){ .range = { .key = be32toh(segment->key),
					    .address = be64toh(segment->address),
					    .length = length } };
	*list += SEGMENT;
	return piece->range.key != END_OF_LIST;
}

static enum kind kind_of(enum opcode opcode)
{
	switch (opcode) {
	case OPCODE_SEND:
	case OPCODE_SEND_IMM:
	case OPCODE_SEND_INVALIDATE:
		return SEND;
	case OPCODE_WRITE:
	case OPCODE_WRITE_IMM:
		return WRITE;
	case OPCODE_READ:
		return READ;
	case OPCODE_COMPARE_SWAP:
	case OPCODE_FETCH_ADD:
		return ATOMIC;
	default:
		return OTHER;
	}
}

static size_t size_of(const struct wqe *wqe)
{
	return (wqe->control.segments & SEGMENT_COUNT_MASK ?: 1) * SEGMENT;
}

u32 wqe_count_wqebbs(const struct wqe *wqe)
{
	return howmany(size_of(wqe), WQEBB);
}

void wqe_parse(struct wqe *wqe, enum wqe_format format)
{
	const u8 *next = wqe->bytes + SEGMENT;
	struct piece piece;

	wqe->wqebbs = wqe_count_wqebbs(wqe);
	wqe->kind = format == WQE_ETHERNET ? OTHER : kind_of(wqe->control.opcode);
	wqe->length = 0;
	wqe->av = NULL;
	wqe->remote = NULL;
	wqe->atomic = NULL;
	wqe->data = next;
	wqe->end = wqe->bytes + size_of(wqe);
	if (wqe->kind == OTHER)
		return;

	if (format == WQE_ADDRESSED) {
		wqe->av = (const struct address_vector *)next;
		next += be32toh(wqe->av->qpn) & EXTENDED_AV ? sizeof(*wqe->av) : SEGMENT;
	} else if (format == WQE_XRC) {
		wqe->srqn = get32(next) & MASK24;
		next += SEGMENT;
	}
	if (wqe->kind != SEND) {
		wqe->remote = (const struct remote_segment *)next;
		next += SEGMENT;
	}
	if (wqe->kind == ATOMIC) {
		wqe->atomic = (const struct atomic_segment *)next;
		next += SEGMENT;
	}
	wqe->data = next;
	while (next_piece(&next, wqe->end, &piece))
		wqe->length += piece.range.length;
}

enum outcome wqe_gather(const struct wqe *wqe, u32 pd, u8 *payload)
{
	const u8 *list = wqe->data;

	for (struct piece piece; next_piece(&list, wqe->end, &piece);
	     payload += piece.range.length) {
		piece.range.pd = pd;
		piece.range.access = LOCAL_READ;
		if (piece.bytes)
			memcpy(payload, piece.bytes, piece.range.length);
		else if (!mkey_read(piece.range, payload))
			return LOCAL_PROTECTION;
	}
	return DONE;
}

enum outcome wqe_scatter(const u8 *list, const u8 *end, u32 pd, const u8 *payload, u32 length)
{
	struct piece piece;

	for (u32 done = 0; done < length; done += piece.range.length) {
		if (!next_piece(&list, end, &piece))
			return LOCAL_LENGTH;
		if (piece.bytes)
			return LOCAL_OPERATION;
		piece.range.pd = pd;
		piece.range.access = LOCAL_WRITE;
		piece.range.length = MIN(piece.range.length, length - done);
		if (payload && !mkey_write(piece.range, payload + done))
			return LOCAL_PROTECTION;
	}
	return DONE;
}
