/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The fields of mlx5_ib's types that bpf/ reads. These need that module's BTF. */
#ifndef VMLINUX_MLX5_IB_H
#define VMLINUX_MLX5_IB_H

#include "rdma.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mlx5_ib_user_db_page {
	struct ib_umem *umem;
};

struct mlx5_db {
	union {
		struct mlx5_ib_user_db_page *user_page;
	} u;
	__u64 dma;
};

struct mlx5_ib_ubuffer {
	__u64 buf_addr;
};

struct mlx5_ib_qp_base {
	struct mlx5_ib_ubuffer ubuffer;
};

struct mlx5_ib_qp_trans {
	struct mlx5_ib_qp_base base;
};

struct mlx5_ib_sq {
	struct mlx5_ib_ubuffer ubuffer;
};

struct mlx5_ib_raw_packet_qp {
	struct mlx5_ib_sq sq;
};

struct mlx5_ib_wq {
	int wqe_cnt;
	int offset;
};

struct mlx5_core_qp {
	int qpn;
};

struct mlx5_core_dct {
	struct mlx5_core_qp mqp;
};

struct mlx5_ib_dct {
	struct mlx5_core_dct mdct;
};

struct mlx5_ib_qp {
	struct mlx5_ib_dct dct;
	enum ib_qp_type type;
	__u8 state;
	struct mlx5_ib_qp_trans trans_qp;
	struct mlx5_ib_raw_packet_qp raw_packet_qp;
	struct mlx5_db db;
	struct mlx5_ib_wq sq;
	__u32 flags;
};

struct mlx5_ib_cq_buf {
	struct ib_umem *umem;
};

struct mlx5_ib_cq {
	struct ib_cq ibcq;
	struct mlx5_ib_cq_buf buf;
	struct mlx5_db db;
	int cqe_size;
};

#pragma clang attribute pop

#endif
