/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Decoding copies of an mlx5 send queue. The bytes are a process's, and may be anything. No I/O. */
#ifndef COLLECT_SOURCE_MLX5_WQE_H
#define COLLECT_SOURCE_MLX5_WQE_H

#include <stdint.h>

#include "abi/shared.h"

#define WQEBB_SIZE 64
#define WQE_MAX_WQEBBS 16

/* What lies between an entry's header and its operation. */
enum wqe_transport {
	WQE_CONNECTED, /* RC and UC: nothing */
	WQE_XRC,
	WQE_ADDRESSED, /* UD and DC */
	WQE_ETHERNET,
	WQE_IPOIB,
	WQE_TRANSPORTS,
};

struct wqe_queue {
	uint32_t qpn;
	uint32_t wqebbs;
	enum wqe_transport transport;
};

struct wqe {
	enum op op;
	bool foreign; /* its opcode is not known, so it may have a payload after all */
	uint64_t bytes;
	uint32_t wqebbs;
};

/*
 * Blocks that the doorbell had passed, copied twice while the writer went on. The second copy
 * begins WQE_MAX_WQEBBS earlier, and the doorbell was read again after it.
 */
struct wqe_window {
	const uint8_t *copy;
	const uint8_t *again;
	uint16_t first; /* the index of the first block of `copy` */
	uint32_t wqebbs;
	uint32_t posted_since; /* how far the doorbell had moved on past the last */
};

struct wqe_yield {
	uint32_t wqebbs; /* of the entries that were taken */
	bool took_last;
};

/* Calls `take` for each entry that is whole and of this lap, oldest first. */
struct wqe_yield wqe_scan(const struct wqe_queue *queue, const struct wqe_window *window,
			  void (*take)(void *context, const struct wqe *wqe), void *context);

struct wqe_outstanding {
	uint32_t requests;
	bool signalled; /* one of them asks for a completion */
	bool whole;	/* the last block is the end of an entry */
};

/* Of one copy of the blocks from index `first` to the doorbell. The first entry may be `done`. */
struct wqe_outstanding wqe_outstanding(const struct wqe_queue *queue, const uint8_t *copy,
				       uint16_t first, uint32_t wqebbs, bool done);
/* Whether the queue's first block has ever been written. */
bool wqe_was_used(const uint8_t *wqebb);

#endif
