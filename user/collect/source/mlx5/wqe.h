/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Decodes copies of an mlx5 send queue. The bytes are a process's, and may be anything. No I/O. */
#ifndef COLLECT_SOURCE_MLX5_WQE_H
#define COLLECT_SOURCE_MLX5_WQE_H

#include <stdint.h>

#include "abi/shared.h"

#define WQEBB_SIZE 64
#define WQE_MAX_WQEBBS 16

/* Says which segments lie between a WQE's control segment and those of its operation. */
enum wqe_transport {
	WQE_CONNECTED, /* RC and UC: none */
	WQE_XRC,
	WQE_ADDRESSED, /* UD and DC: an address vector */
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
	bool unknown_opcode; /* it is counted as OP_OTHER, but may carry payload */
	uint64_t bytes;
	uint32_t wqebbs;
};

/*
 * Posted WQEBBs, copied twice while the process went on posting. The second copy begins
 * WQE_MAX_WQEBBS earlier, and the doorbell record was read again after it.
 */
struct wqe_window {
	const uint8_t *copy;
	const uint8_t *again;
	uint16_t first; /* the index of the first WQEBB of `copy` */
	uint32_t wqebbs;
	uint32_t posted_since; /* WQEBBs that were posted beyond the window's end by then */
};

struct wqe_scan_result {
	uint32_t wqebbs; /* of the WQEs that were valid */
	bool reached_end;
};

/* Calls `take` for each WQE that is intact and belongs to this lap of the queue, oldest first. */
struct wqe_scan_result wqe_scan(const struct wqe_queue *queue, const struct wqe_window *window,
				void (*take)(void *context, const struct wqe *wqe), void *context);

struct wqe_outstanding {
	uint32_t requests;
	bool signalled; /* one of them asks for a CQE */
	bool whole;	/* the last WQEBB is the end of a WQE */
};

/*
 * Counts the WQEs in a copy of the WQEBBs from index `first` on, leaving out the first if `done`.
 */
struct wqe_outstanding wqe_outstanding(const struct wqe_queue *queue, const uint8_t *copy,
				       uint16_t first, uint32_t wqebbs, bool done);
/* Whether the queue's first WQEBB has ever been written. */
bool wqe_was_used(const uint8_t *wqebb);

#endif
