/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The fields of Soft-RoCE's types that bpf/ reads. These need that module's BTF. */
#ifndef VMLINUX_RDMA_RXE_H
#define VMLINUX_RDMA_RXE_H

#include "rdma.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rxe_cq {
	struct ib_cq ibcq;
	struct rxe_queue *queue;
};

struct rxe_queue_buf {
	__u32 producer_index;
	__u32 consumer_index;
	__u8 data[];
};

struct rxe_queue {
	struct rxe_queue_buf *buf;
	unsigned int log2_elem_size;
	__u32 index_mask;
};

struct rxe_send_wr {
	__u32 opcode;
	__u32 send_flags;
};

struct rxe_dma_info {
	__u32 length;
};

struct rxe_send_wqe {
	struct rxe_send_wr wr;
	struct rxe_dma_info dma;
};

struct rxe_sq {
	struct rxe_queue *queue;
};

struct rxe_rq {
	struct rxe_queue *queue;
};

struct rxe_req_info {
	__u32 psn;
};

struct rxe_resp_info {
	__u32 msn;
	__u32 psn;
};

struct rxe_qp {
	struct ib_qp ibqp;
	struct ib_qp_attr attr;
	struct rxe_srq *srq;
	struct rxe_cq *scq;
	struct rxe_cq *rcq;
	struct rxe_sq sq;
	struct rxe_rq rq;
	struct rxe_req_info req;
	struct rxe_resp_info resp;
};

#pragma clang attribute pop

#endif
