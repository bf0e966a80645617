// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The stand-in's "hardware": consumes WQEs and completes them, at both ends. */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/mlx5/driver.h>
#include <linux/mlx5/cq.h>
#include <linux/mlx5/qp.h>

#include "standin.h"

#define SEGMENT 16 /* a WQE is made of units of this size */
#define GRH_BYTES 40

struct request {
	u8 opcode;
	bool signalled;
	u32 segments;
	u32 length;
	u32 dest_qpn;
};

static u16 doorbell(struct standin_qp *qp, int which)
{
	u16 posted = be32_to_cpu(READ_ONCE(((__be32 *)qp->doorbell.start)[which]));

	/* The queue's entries were written before the record. */
	smp_rmb();
	return posted;
}

static void *segment(struct standin_qp *qp, u32 index)
{
	u32 offset = qp->sq_done * STANDIN_BLOCK + index * SEGMENT;

	return qp->ring.start + qp->sq_offset + offset % (qp->sq_blocks * STANDIN_BLOCK);
}

static void parse(struct standin_qp *qp, struct request *req)
{
	struct mlx5_wqe_ctrl_seg *ctrl = segment(qp, 0);
	u32 at = 1;

	*req = (struct request){
		.opcode = be32_to_cpu(ctrl->opmod_idx_opcode) & 0xff,
		.signalled = ctrl->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE,
		.segments = max(be32_to_cpu(ctrl->qpn_ds) & 0x3f, 1U),
		.dest_qpn = qp->attr.dest_qp_num,
	};
	if (qp->ib.qp_type == IB_QPT_UD) {
		req->dest_qpn = be32_to_cpu(((struct mlx5_av *)segment(qp, 1))->dqp_dct) & 0xffffff;
		at += sizeof(struct mlx5_av) / SEGMENT;
	}
	switch (req->opcode) {
	case MLX5_OPCODE_ATOMIC_CS:
	case MLX5_OPCODE_ATOMIC_FA:
		at += 2;
		break;
	case MLX5_OPCODE_RDMA_READ:
	case MLX5_OPCODE_RDMA_WRITE:
	case MLX5_OPCODE_RDMA_WRITE_IMM:
		at += 1;
		break;
	}
	for (; at < req->segments; at++) {
		u32 count = be32_to_cpup(segment(qp, at));

		req->length += count & ~MLX5_INLINE_SEG;
		if (count & MLX5_INLINE_SEG)
			break;
	}
}

static void write_cqe(struct ib_cq *ib, struct standin_qp *qp, u8 type, u16 counter, u8 opcode,
		      u32 length)
{
	struct standin_cq *cq = container_of(ib, struct standin_cq, ib);
	void *entry = cq->ring.start + (size_t)(cq->produced & ib->cqe) * cq->entry_size;
	struct mlx5_cqe64 *cqe = entry + cq->entry_size - sizeof(*cqe);
	bool odd_lap = cq->produced++ & (ib->cqe + 1);

	memset(cqe, 0, offsetof(struct mlx5_cqe64, op_own));
	cqe->byte_cnt = cpu_to_be32(length);
	cqe->sop_drop_qpn = cpu_to_be32((u32)opcode << 24 | qp->ib.qp_num);
	cqe->wqe_counter = cpu_to_be16(counter);
	/* The ownership bit hands the entry over, so it goes last. */
	smp_store_release(&cqe->op_own, type << 4 | odd_lap);
}

/* Returns false if a reliable request has to wait for its receiver. */
static bool deliver(struct standin_qp *qp, const struct request *req)
{
	struct standin_qp *peer;
	u8 type;

	switch (req->opcode) {
	case MLX5_OPCODE_SEND:
		type = MLX5_CQE_RESP_SEND;
		break;
	case MLX5_OPCODE_SEND_IMM:
		type = MLX5_CQE_RESP_SEND_IMM;
		break;
	case MLX5_OPCODE_RDMA_WRITE_IMM:
		type = MLX5_CQE_RESP_WR_IMM;
		break;
	default:
		return true;
	}
	peer = standin_find_qp(req->dest_qpn);
	if (!peer || doorbell(peer, MLX5_RCV_DBR) == peer->rq_done)
		return qp->ib.qp_type != IB_QPT_RC;
	write_cqe(peer->ib.recv_cq, peer, type, peer->rq_done++, 0,
		  req->length + (qp->ib.qp_type == IB_QPT_UD ? GRH_BYTES : 0));
	return true;
}

static void run_qp(struct standin_qp *qp)
{
	u16 posted = doorbell(qp, MLX5_SND_DBR);
	struct request req;

	while ((s16)(posted - qp->sq_done) > 0) {
		parse(qp, &req);
		if (!deliver(qp, &req))
			return;
		if (req.signalled)
			write_cqe(qp->ib.send_cq, qp, MLX5_CQE_REQ, qp->sq_done, req.opcode,
				  req.length);
		qp->sq_done += DIV_ROUND_UP(req.segments * SEGMENT, STANDIN_BLOCK);
		qp->attr.sq_psn += max(DIV_ROUND_UP(req.length, 4096), 1U);
		qp->attr.sq_psn &= 0xffffff;
	}
}

int standin_engine(void *unused)
{
	struct standin_qp *qp;

	while (!kthread_should_stop()) {
		mutex_lock(&standin_lock);
		list_for_each_entry(qp, &standin_qps, node)
			if (qp->attr.qp_state == IB_QPS_RTS && qp->sq_blocks)
				run_qp(qp);
		mutex_unlock(&standin_lock);

		if (list_empty(&standin_qps))
			schedule_timeout_interruptible(HZ);
		else
			usleep_range(500, 1000);
	}
	return 0;
}
