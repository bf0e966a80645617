/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Decoding an entry of an mlx5 completion queue. No I/O. */
#ifndef COLLECT_SOURCE_MLX5_CQE_H
#define COLLECT_SOURCE_MLX5_CQE_H

#include <stdbool.h>
#include <stdint.h>

/* Of an entry of 128 bytes, the second half is this. */
#define CQE_SIZE 64

enum cqe_kind {
	CQE_RECEIVED,
	CQE_WRITTEN, /* a receive that a write with immediate data used up */
	CQE_SENT,
	CQE_FAILED,
	CQE_COMPRESSED, /* stands for several, and takes the place of those that follow */
	CQE_OTHER,
};

struct cqe {
	enum cqe_kind kind;
	uint32_t qpn;
	uint32_t bytes;
	uint16_t index;	 /* of a request: where it was in the send queue */
	uint32_t status; /* of a failure: an enum ibv_wc_status */
	uint8_t vendor_error;
	bool of_request; /* and not of a receive */
};

/* Whether the card has never written this entry. */
bool cqe_is_blank(const uint8_t *entry);
/* Whether it was written in a lap of this parity. */
bool cqe_is_of_lap(const uint8_t *entry, bool odd);
/* From two copies made one after the other. Returns false unless both are this lap's entry. */
bool cqe_decode(struct cqe *cqe, const uint8_t *copy, const uint8_t *again, bool odd);

#endif
