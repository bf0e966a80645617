/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The fields of Soft-RoCE's types that bpf/ reads. These need that module's BTF. */
#ifndef VMLINUX_RDMA_RXE_H
#define VMLINUX_RDMA_RXE_H

#include "rdma.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rxe_cq {
	struct ib_cq ibcq;
};

struct rxe_queue_buf {
	__u32 producer_index;
	__u32 consumer_index;
};

struct rxe_queue {
	struct rxe_queue_buf *buf;
	__u32 index_mask;
};

struct rxe_sq {
	struct rxe_queue *queue;
};

struct rxe_qp {
	struct ib_qp ibqp;
	struct rxe_sq sq;
};

#pragma clang attribute pop

#endif
