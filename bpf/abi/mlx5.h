/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The little of mlx5's hardware interface that the BPF programs use. They cannot include
 * <infiniband/mlx5dv.h>, so tests/unit/abi.c checks the CQE and doorbell constants against it.
 */
#ifndef BPF_ABI_MLX5_H
#define BPF_ABI_MLX5_H

#include <linux/types.h>

/* A QP's doorbell record counts receive WQEs in its first word, and send WQEBBs in its second. */
#define DBREC_SEND_OFFSET sizeof(__u32)

/* A CQE's last byte, op_own, has the opcode in its upper half and the owner bit at the bottom. */
#define CQE_OPCODE_SHIFT 4
#define CQE_OWNER_MASK 1
#define CQE_OPCODE_REQ_ERR 13
#define CQE_OPCODE_RESP_ERR 14
#define CQE_OPCODE_INVALID 15
#define CQE_SYNDROME_WR_FLUSH_ERR 5
#define QPN_MASK 0xffffff

/* The end of struct mlx5_err_cqe. Scatter-to-CQE never puts payload there. */
struct err_cqe_end {
	__u8 reserved[2];
	__u8 vendor_err_synd;
	__u8 syndrome;
	__be32 s_wqe_opcode_qpn;
	__be16 wqe_counter;
	__u8 signature;
	__u8 op_own;
};

#define CQE_END_SIZE sizeof(struct err_cqe_end)

/* Opcodes of firmware commands, which the kernel's mlx5_ifc.h calls MLX5_CMD_OP_*. */
#define FIRMWARE_QUERY_CAPABILITIES 0x100
#define FIRMWARE_CREATE_QP 0x500
#define FIRMWARE_CREATE_DCT 0x710
#define FIRMWARE_CREATE_SQ 0x904
#define FIRMWARE_CREATE_RQ 0x908

#endif
