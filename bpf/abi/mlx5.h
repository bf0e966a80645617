/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The part of mlx5's hardware interface that the BPF programs use. They cannot include
 * <infiniband/mlx5dv.h>, so tests/unit/abi.c checks these layouts and numbers against it.
 */
#ifndef BPF_ABI_MLX5_H
#define BPF_ABI_MLX5_H

#include <linux/types.h>

/* A QP's doorbell record counts receive WQEs in its first word, and send WQEBBs in its second. */
#define DBREC_SEND_OFFSET sizeof(__u32)
#define DBREC_SIZE (2 * sizeof(__u32))
/* A send queue's doorbell record and its WQEs' indices wrap at this value. */
#define SQ_SPAN 65536
#define RQ_SPAN 65536
/* A CQ's doorbell record counts the CQEs that the program has polled, and wraps at this one. */
#define CQ_SPAN (1 << 24)

#define WQEBB_SHIFT 6
#define WQEBB_SIZE (1 << WQEBB_SHIFT)
#define WQE_MAX_WQEBBS 16
#define SQ_MAX_WQEBBS 32768

/* A WQE is a control segment and other segments, all of this size, padded to whole WQEBBs. */
#define SEGMENT_SIZE 16
#define SEGMENTS_IN_WQEBB (WQEBB_SIZE / SEGMENT_SIZE)

/* The bytes that identify a WQE. libmlx5 clears the following ones as soon as it begins another. */
union wqe_id {
	struct {
		__be32 opmod_idx_opcode;
		__be32 qpn_ds;
	};
	__u64 word;
};

/* The start of a WQE: its control segment, and the first words of the next two segments. */
struct wqe_start {
	union wqe_id id;
	__u8 signature[3];
	__u8 fm_ce_se;
	__be32 imm;
	__be32 second;
	__u32 unused[3];
	__be32 third;
	__u32 padding;
};

#define WQE_DS_MASK 0x3f
#define WQE_CQ_UPDATE 0x08
#define WQE_INLINE_SEG 0x80000000
/* The NIC takes a data segment's byte_count of zero to mean this. */
#define WQE_MAX_DATA_BYTES (1ULL << 31)
/* An address vector has three segments if this bit of its dqp_dct is set, and otherwise one. */
#define WQE_AV_DQP_DCT 8
#define WQE_EXTENDED_AV 0x80000000
#define WQE_EXTENDED_AV_SEGMENTS 3
/* An Ethernet segment's inline_hdr_sz has flags above the size, and the headers follow it. */
#define WQE_ETH_INLINE_HDR_SZ 12
#define WQE_ETH_INLINE_HDR_START 14
#define WQE_ETH_INLINE_HDR_MASK 0x3ff

enum wqe_opcode {
	WQE_OPCODE_NOP = 0x00,
	WQE_OPCODE_SEND_INVAL = 0x01,
	WQE_OPCODE_RDMA_WRITE = 0x08,
	WQE_OPCODE_RDMA_WRITE_IMM = 0x09,
	WQE_OPCODE_SEND = 0x0a,
	WQE_OPCODE_SEND_IMM = 0x0b,
	WQE_OPCODE_TSO = 0x0e,
	WQE_OPCODE_RDMA_READ = 0x10,
	WQE_OPCODE_ATOMIC_CS = 0x11,
	WQE_OPCODE_ATOMIC_FA = 0x12,
	WQE_OPCODE_ATOMIC_MASKED_CS = 0x14,
	WQE_OPCODE_ATOMIC_MASKED_FA = 0x15,
	WQE_OPCODE_FMR = 0x19,
	WQE_OPCODE_LOCAL_INVAL = 0x1b,
	WQE_OPCODE_CONFIG_CMD = 0x1f,
	WQE_OPCODE_SET_PSV = 0x20,
	WQE_OPCODE_UMR = 0x25, /* also MW binds and local invalidations */
	WQE_OPCODE_TAG_MATCHING = 0x28,
	WQE_OPCODE_FLOW_TBL_ACCESS = 0x2c,
	WQE_OPCODE_MMO = 0x2f, /* a local memory copy */
};

/* In a CQ with entries of 128 bytes, the CQE is the second half of each. */
#define CQE_SHIFT 6
#define CQE_SIZE (1 << CQE_SHIFT)
#define CQ_MAX_ENTRIES (1 << 22)

/* The end of a CQE, with the fields of an error CQE. Scatter-to-CQE never puts payload there. */
struct cqe_end {
	__u32 srqn_imm;
	__be32 byte_cnt;
	__u8 reserved[6];
	__u8 vendor_err_synd;
	__u8 syndrome;
	__be32 s_wqe_opcode_qpn;
	__be16 wqe_counter;
	__u8 signature;
	__u8 op_own;
} __attribute__((aligned(8)));

/* The last word of a CQE. */
union cqe_last {
	struct {
		__be32 s_wqe_opcode_qpn;
		__be16 wqe_counter;
		__u8 signature;
		__u8 op_own;
	};
	__u64 word;
};

/* op_own has the opcode in its upper half, then the format, and the owner bit at the bottom. */
#define CQE_OPCODE_SHIFT 4
#define CQE_FORMAT_COMPRESSED 0x0c
#define CQE_OWNER_MASK 1

enum cqe_opcode {
	CQE_OPCODE_REQ = 0,
	CQE_OPCODE_RESP_WR_IMM = 1,
	CQE_OPCODE_RESP_SEND = 2,
	CQE_OPCODE_RESP_SEND_IMM = 3,
	CQE_OPCODE_RESP_SEND_INV = 4,
	CQE_OPCODE_RESIZE_CQ = 5,
	CQE_OPCODE_REQ_ERR = 13,
	CQE_OPCODE_RESP_ERR = 14,
	CQE_OPCODE_INVALID = 15,
};

#define CQE_SYNDROME_WR_FLUSH_ERR 0x05
#define CQE_SYNDROME_REMOTE_ABORTED_ERR 0x22
#define CQE_VENDOR_SYNDROME_ODP_PFAULT 0x93

/* Opcodes of firmware commands, which the kernel's mlx5_ifc.h calls MLX5_CMD_OP_*. */
#define FIRMWARE_QUERY_CAPABILITIES 0x100
#define FIRMWARE_CREATE_CQ 0x400
#define FIRMWARE_QUERY_CQ 0x402
#define FIRMWARE_CREATE_QP 0x500
#define FIRMWARE_RST2INIT_QP 0x502
#define FIRMWARE_INIT2RTR_QP 0x503
#define FIRMWARE_RTR2RTS_QP 0x504
#define FIRMWARE_SQERR2RTS_QP 0x506
#define FIRMWARE_2ERR_QP 0x507
#define FIRMWARE_2RST_QP 0x50a
#define FIRMWARE_QUERY_QP 0x50b
#define FIRMWARE_SQD2RTS_QP 0x50c
#define FIRMWARE_CREATE_DCT 0x710
#define FIRMWARE_DRAIN_DCT 0x712
#define FIRMWARE_QUERY_DCT 0x713
#define FIRMWARE_CREATE_SQ 0x904
#define FIRMWARE_CREATE_RQ 0x908
#define FIRMWARE_CREATE_GENERAL_OBJECT 0xa00
#define FIRMWARE_DESTROY_UMEM 0xa0a

/* Values in a QP's context. Its other states have the numbers that verbs give them. */
#define QPC_ST_XRC 3
#define QPC_ST_DCI 5
#define QPC_STATE_SQER 4
/* The rq_type of a QP that has a receive queue of its own, and of one that receives nothing. */
#define QPC_RQ_OWN 0
#define QPC_RQ_NONE 3

/* The function of mlx5_ib that passes a process's modification of an object to the firmware. */
#define DEVX_MODIFY_HANDLER "mlx5_ib_handler_MLX5_IB_METHOD_DEVX_OBJ_MODIFY"

#endif
