/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What rdmasnoop reads of libibverbs' public structures. Applications compile these offsets in
 * through inline functions, so no provider and no release can move them. The unit tests check them
 * against the real header.
 */
#ifndef BPF_ABI_VERBS_H
#define BPF_ABI_VERBS_H

#include <linux/types.h>
#include <stdbool.h>

#define VERBS_CONTEXT_DEVICE 0
#define VERBS_CONTEXT_POLL_CQ 96
#define VERBS_CONTEXT_POST_SEND 208
#define VERBS_DEVICE_DEV_NAME 88
#define VERBS_CQ_CQE 28

/* The wr_* pointers follow a pthread_mutex_t, which is larger on arm64. */
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define VERBS_QP_EX_FUNCTIONS 192
#else
#define VERBS_QP_EX_FUNCTIONS 184
#endif

/* The function pointers of struct ibv_qp_ex, in order. */
enum verbs_wr_function {
	WR_ATOMIC_CMP_SWP,
	WR_ATOMIC_FETCH_ADD,
	WR_BIND_MW,
	WR_LOCAL_INV,
	WR_RDMA_READ,
	WR_RDMA_WRITE,
	WR_RDMA_WRITE_IMM,
	WR_SEND,
	WR_SEND_IMM,
	WR_SEND_INV,
	WR_SEND_TSO,
	WR_SET_UD_ADDR,
	WR_SET_XRC_SRQN,
	WR_SET_INLINE_DATA,
	WR_SET_INLINE_DATA_LIST,
	WR_SET_SGE,
	WR_SET_SGE_LIST,
	WR_START,
	WR_COMPLETE,
	WR_ABORT,
	/* Older libraries keep private data where these two are. */
	WR_ATOMIC_WRITE,
	WR_FLUSH,
	WR_FUNCTIONS,
};

/* The start of struct ibv_qp. */
struct verbs_qp_head {
	__u64 context;
	__u64 unused[2];
	__u64 cqs[2]; /* for sends, and for receives */
	__u64 srq;
	__u32 handle;
	__u32 qp_num;
	__u32 state;
	__u32 qp_type;
};

/* The start of struct ibv_send_wr. */
struct verbs_send_wr {
	__u64 wr_id;
	__u64 next;
	__u64 sg_list;
	__s32 num_sge;
	__u32 opcode;
};

/* struct ibv_sge and struct ibv_data_buf share their size and the place of their length. */
#define VERBS_SGE_SIZE 16
#define VERBS_SGE_LENGTH 8

/* User space and the kernel agree on these numbers. */
enum verbs_opcode {
	VERBS_RDMA_WRITE = 0,
	VERBS_RDMA_WRITE_WITH_IMM = 1,
	VERBS_SEND = 2,
	VERBS_SEND_WITH_IMM = 3,
	VERBS_RDMA_READ = 4,
	VERBS_ATOMIC_CMP_AND_SWP = 5,
	VERBS_ATOMIC_FETCH_AND_ADD = 6,
	VERBS_SEND_WITH_INV = 9,
	VERBS_TSO = 10,
	VERBS_MASKED_CMP_AND_SWP = 12,
	VERBS_MASKED_FETCH_AND_ADD = 13,
	VERBS_ATOMIC_WRITE = 15,
};

enum verbs_qp_type {
	QP_TYPE_SMI = 0,
	QP_TYPE_GSI = 1,
	QP_TYPE_RC = 2,
	QP_TYPE_UC = 3,
	QP_TYPE_UD = 4,
	QP_TYPE_RAW_PACKET = 8,
	QP_TYPE_XRC_INI = 9,
	QP_TYPE_XRC_TGT = 10,
	QP_TYPE_DRIVER = 0xff,
	/* mlx5_ib's own numbers. The RDMA core knows a DCI or a DCT as QP_TYPE_DRIVER. */
	QP_TYPE_MLX5_HW_GSI = 0x1001,
	QP_TYPE_DCI = 0x1002,
	QP_TYPE_DCT = 0x1003,
};

/* QP 0 and QP 1, which every port has for management datagrams. */
static inline bool verbs_is_special(__s64 type)
{
	return type == QP_TYPE_SMI || type == QP_TYPE_GSI;
}

static inline bool verbs_is_dc(__s64 type)
{
	return type == QP_TYPE_DCI || type == QP_TYPE_DCT;
}

/* These have no queue of their own. */
static inline bool verbs_is_target(__s64 type)
{
	return type == QP_TYPE_DCT || type == QP_TYPE_XRC_TGT;
}

static inline bool verbs_is_datagram(__s64 type)
{
	return verbs_is_special(type) || type == QP_TYPE_UD;
}

#define QPN_MASK 0xffffff

enum verbs_qp_state {
	QP_STATE_RESET,
	QP_STATE_INIT,
	QP_STATE_RTR,
	QP_STATE_RTS,
	QP_STATE_SQD,
	QP_STATE_SQE,
	QP_STATE_ERR,
};

/* Bits of the attribute mask of ibv_modify_qp(). */
#define IB_QP_STATE (1 << 0)
#define IB_QP_ACCESS_FLAGS (1 << 3)
#define IB_QP_AV (1 << 7)
#define IB_QP_PATH_MTU (1 << 8)
#define IB_QP_RQ_PSN (1 << 12)
#define IB_QP_MAX_QP_RD_ATOMIC (1 << 13)
#define IB_QP_SQ_PSN (1 << 16)
#define IB_QP_MAX_DEST_RD_ATOMIC (1 << 17)
#define IB_QP_DEST_QPN (1 << 20)

/* From an enum ibv_mtu, whose values mlx5's firmware shares. Zero if it is none of them. */
static inline __u32 verbs_mtu_bytes(__u32 code)
{
	return code >= 1 && code <= 5 ? 128U << code : 0;
}

enum verbs_status {
	STATUS_FLUSHED = 5,
};

/* What a process's own objects say about one of its QPs. None of it is to be trusted. */
struct verbs_qp {
	__u64 post_send; /* zero if the objects could not be read */
	__u64 poll_cq;
	__u64 wr[WR_FUNCTIONS]; /* garbage unless the QP is an ibv_qp_ex */
	char chardev[16];
	__u32 handle;
	__u32 qpn;
	__u32 state;
	__u32 type;
	__u32 instruction; /* the first bytes at `post_send`; zero if they could not be read */
};

/* Copies from the process, and returns 0 only if it copied everything. */
typedef long verbs_copy_fn(void *process, void *to, __u32 size, __u64 from);

/* BPF and user space both read QPs; always inlined, as BPF cannot call through a pointer. */
static inline __attribute__((always_inline)) void verbs_qp_read(struct verbs_qp *qp, __u64 handle,
								verbs_copy_fn *copy, void *process)
{
	struct verbs_qp_head head;
	__u64 device;

	if (copy(process, &head, sizeof(head), handle) ||
	    copy(process, &device, sizeof(device), head.context + VERBS_CONTEXT_DEVICE) ||
	    copy(process, qp->chardev, sizeof(qp->chardev), device + VERBS_DEVICE_DEV_NAME) ||
	    copy(process, &qp->poll_cq, sizeof(__u64), head.context + VERBS_CONTEXT_POLL_CQ) ||
	    copy(process, &qp->post_send, sizeof(__u64), head.context + VERBS_CONTEXT_POST_SEND)) {
		qp->post_send = 0;
		return;
	}
	/* Read these after the state: a provider sets the pointers before it sets the state. */
	if (copy(process, qp->wr, sizeof(qp->wr), handle + VERBS_QP_EX_FUNCTIONS))
		qp->wr[WR_START] = 0;
	if (copy(process, &qp->instruction, sizeof(qp->instruction), qp->post_send))
		qp->instruction = 0;
	qp->chardev[sizeof(qp->chardev) - 1] = '\0';
	qp->handle = head.handle;
	qp->qpn = head.qp_num;
	qp->state = head.state;
	qp->type = head.qp_type;
}

#endif
