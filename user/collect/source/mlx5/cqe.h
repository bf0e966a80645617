/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Decodes an mlx5 CQE. The bytes are a process's, and may be anything. No I/O. */
#ifndef COLLECT_SOURCE_MLX5_CQE_H
#define COLLECT_SOURCE_MLX5_CQE_H

#include <stdbool.h>
#include <stdint.h>

/* In a CQ with entries of 128 bytes, the CQE is the second half of each. */
#define CQE_SIZE 64

enum cqe_kind {
	CQE_RECEIVED,
	CQE_WRITTEN, /* a receive that was consumed by an RDMA write with immediate */
	CQE_SENT,
	CQE_FAILED,
	CQE_COMPRESSED, /* stands for several CQEs, and takes the place of those that follow */
	CQE_OTHER,
};

struct cqe {
	enum cqe_kind kind;
	uint32_t qpn;
	uint32_t bytes;
	uint16_t wqe_counter; /* for a send: the index of its WQE */
	uint32_t status;      /* for an error: an enum ibv_wc_status */
	uint8_t vendor_error;
	bool is_send; /* it completes a WQE of the send queue */
};

/* Whether the NIC has never written this CQE. */
bool cqe_is_blank(const uint8_t *bytes);
/* Whether its owner bit says that it was written in an odd, or an even, lap of the CQ. */
bool cqe_is_of_lap(const uint8_t *bytes, bool odd);
/* Takes two successive copies. Returns false unless they agree and belong to this lap. */
bool cqe_decode(struct cqe *cqe, const uint8_t *copy, const uint8_t *again, bool odd);

#endif
