// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The stand-in's "hardware": consumes WQEs and completes them, at both ends. */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/mlx5/driver.h>
#include <linux/mlx5/cq.h>
#include <linux/mlx5/qp.h>
#include <linux/mlx5/device.h>

#include "standin.h"

#define SEGMENT 16 /* a WQE is made of units of this size */
#define GRH_BYTES 40
#define NUMBER_MASK 0xffffff   /* of QP numbers and sequence numbers */
#define ACK_TIMEOUT_NS 4096ULL /* doubled as often as the QP's `timeout` says */
#define ENDLESS_RNR_RETRY 7
#define VENDOR_RETRY_EXCEEDED 0x81

struct work {
	u8 opcode;
	bool signalled;
	bool wrong_key;
	u32 segments;
	u32 length;
	u32 dest_qpn;
};

struct completion_entry {
	u8 type;
	u8 opcode;
	u8 syndrome;
	u16 counter;
	u32 length;
	u32 srqn;
};

static u16 doorbell(const struct standin_rq *rq, int which)
{
	u16 posted = be32_to_cpu(READ_ONCE(((__be32 *)rq->doorbell.start)[which]));

	/* The queue's entries were written before the record. */
	smp_rmb();
	return posted;
}

static void *segment(struct standin_qp *qp, u32 index)
{
	u32 offset = qp->sq_done * STANDIN_BLOCK + index * SEGMENT;

	return qp->ring.start + offset % (qp->sq_blocks * STANDIN_BLOCK);
}

static void parse(struct standin_qp *qp, struct work *req)
{
	struct mlx5_wqe_ctrl_seg *ctrl = segment(qp, 0);
	struct mlx5_wqe_raddr_seg *remote = segment(qp, 1);
	u32 at = 1;

	*req = (struct work){
		.opcode = be32_to_cpu(ctrl->opmod_idx_opcode) & 0xff,
		.signalled = ctrl->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE,
		.segments = max(be32_to_cpu(ctrl->qpn_ds) & 0x3f, 1U),
		.dest_qpn = qp->attr.dest_qp_num,
	};
	/* The requests of other transports complete, and arrive nowhere. */
	if (qp->ib.qp_type > IB_QPT_UD)
		return;
	if (qp->ib.qp_type == IB_QPT_UD) {
		req->dest_qpn = be32_to_cpu(((struct mlx5_av *)segment(qp, 1))->dqp_dct);
		at += sizeof(struct mlx5_av) / SEGMENT;
	}
	switch (req->opcode) {
	case MLX5_OPCODE_RDMA_READ:
	case MLX5_OPCODE_RDMA_WRITE:
	case MLX5_OPCODE_RDMA_WRITE_IMM:
		req->wrong_key = be32_to_cpu(remote->rkey) != STANDIN_KEY;
		at += 1;
		break;
	case MLX5_OPCODE_SEND:
	case MLX5_OPCODE_SEND_IMM:
		break;
	default:
		return;
	}
	for (; at < req->segments; at++) {
		u32 count = be32_to_cpup(segment(qp, at));

		req->length += count & ~MLX5_INLINE_SEG;
		if (count & MLX5_INLINE_SEG)
			break;
	}
}

static void write_cqe(struct ib_cq *ib, struct standin_qp *qp, struct completion_entry what)
{
	struct standin_cq *cq = container_of(ib, struct standin_cq, ib);
	void *entry = cq->ring.start + (size_t)(cq->produced & ib->cqe) * cq->entry_size;
	struct mlx5_cqe64 *cqe = entry + cq->entry_size - sizeof(*cqe);
	bool odd_lap = cq->produced++ & (ib->cqe + 1);

	/* A card writes the whole entry at once. Here it is void while it changes. */
	WRITE_ONCE(cqe->op_own, MLX5_CQE_INVALID << 4);
	smp_wmb();
	cqe->srqn = cpu_to_be32(what.srqn);
	cqe->byte_cnt = cpu_to_be32(what.length);
	((struct mlx5_err_cqe *)cqe)->syndrome = what.syndrome;
	((struct mlx5_err_cqe *)cqe)->vendor_err_synd =
		what.syndrome == MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR ? VENDOR_RETRY_EXCEEDED :
									     0;
	cqe->sop_drop_qpn = cpu_to_be32((u32)what.opcode << 24 | qp->ib.qp_num);
	cqe->wqe_counter = cpu_to_be16(what.counter);
	smp_store_release(&cqe->op_own, what.type << 4 | odd_lap);
}

/* Uses up one of the buffers that a QP has posted. Returns false if there is none. */
static bool receive(struct standin_qp *qp, struct completion_entry what)
{
	struct standin_srq *srq = container_of(qp->ib.srq, struct standin_srq, ib);
	struct standin_rq *rq = qp->ib.srq ? &srq->rq : &qp->rq;

	if (doorbell(rq, MLX5_RCV_DBR) == rq->done)
		return false;
	what.counter = rq->done++;
	if (qp->ib.srq) {
		struct mlx5_wqe_srq_next_seg *link =
			srq->ring.start + (size_t)srq->next * srq->stride;

		what.srqn = STANDIN_SRQN;
		what.counter = srq->next;
		srq->next = be16_to_cpu(link->next_wqe_index) % srq->count;
	}
	write_cqe(qp->ib.recv_cq, qp, what);
	return true;
}

static u8 type_at_receiver(u8 opcode)
{
	switch (opcode) {
	case MLX5_OPCODE_SEND:
		return MLX5_CQE_RESP_SEND;
	case MLX5_OPCODE_SEND_IMM:
		return MLX5_CQE_RESP_SEND_IMM;
	case MLX5_OPCODE_RDMA_WRITE_IMM:
		return MLX5_CQE_RESP_WR_IMM;
	default:
		return MLX5_CQE_INVALID;
	}
}

/* Returns false if a reliable request has to wait for its receiver. */
static bool deliver(struct standin_qp *qp, struct standin_qp *peer, const struct work *req)
{
	u32 packets = max(DIV_ROUND_UP(req->length, ib_mtu_enum_to_int(qp->attr.path_mtu)), 1U);
	struct completion_entry what = {
		.type = type_at_receiver(req->opcode),
		.length = req->length + (qp->ib.qp_type == IB_QPT_UD ? GRH_BYTES : 0),
	};

	if (peer && what.type != MLX5_CQE_INVALID && !receive(peer, what) &&
	    qp->ib.qp_type == IB_QPT_RC)
		return false;
	standin_count(req->length, packets);
	qp->attr.sq_psn = (qp->attr.sq_psn + packets) & NUMBER_MASK;
	if (peer)
		peer->attr.rq_psn = (peer->attr.rq_psn + packets) & NUMBER_MASK;
	return true;
}

static void refuse_access(struct standin_qp *qp)
{
	struct ib_event event = { .device = qp->ib.device,
				  .element.qp = &qp->ib,
				  .event = IB_EVENT_QP_ACCESS_ERR };

	qp->attr.qp_state = IB_QPS_ERR;
	if (qp->ib.event_handler)
		qp->ib.event_handler(&event, qp->ib.qp_context);
}

/* A timeout of zero is none. */
static bool retries_have_run_out(struct standin_qp *qp)
{
	u64 patience_ns = (ACK_TIMEOUT_NS << (qp->attr.timeout & 31)) * (qp->attr.retry_cnt + 1);

	if (!qp->unanswered_ns)
		qp->unanswered_ns = ktime_get_ns();
	return qp->attr.timeout && ktime_get_ns() - qp->unanswered_ns > patience_ns;
}

/* Returns whether it took a request. */
static bool send(struct standin_qp *qp)
{
	struct completion_entry what = { .type = MLX5_CQE_REQ_ERR, .counter = qp->sq_done };
	struct standin_qp *peer;
	struct work req;

	parse(qp, &req);
	peer = standin_find_qp(req.dest_qpn & NUMBER_MASK);
	if (qp->attr.qp_state == IB_QPS_ERR) {
		what.syndrome = MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
	} else if (!peer && req.dest_qpn && qp->ib.qp_type == IB_QPT_RC) {
		if (!retries_have_run_out(qp))
			return false;
		what.syndrome = MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR;
	} else if (req.wrong_key) {
		what.syndrome = MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR;
		if (peer)
			refuse_access(peer);
	} else if (deliver(qp, peer, &req)) {
		what.type = MLX5_CQE_REQ;
		what.length = req.length;
	} else if (qp->attr.rnr_retry == ENDLESS_RNR_RETRY) {
		return false;
	} else {
		what.syndrome = MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR;
	}
	if (what.syndrome)
		qp->attr.qp_state = IB_QPS_ERR;
	qp->unanswered_ns = 0;
	what.opcode = req.opcode;
	if (req.signalled || what.syndrome)
		write_cqe(qp->ib.send_cq, qp, what);
	qp->sq_done += DIV_ROUND_UP(req.segments * SEGMENT, STANDIN_BLOCK);
	return true;
}

static void run_qp(struct standin_qp *qp)
{
	const struct completion_entry flushed = { .type = MLX5_CQE_RESP_ERR,
						  .syndrome = MLX5_CQE_SYNDROME_WR_FLUSH_ERR };
	u16 posted = doorbell(&qp->rq, MLX5_SND_DBR);

	if (posted == qp->sq_done && qp->attr.qp_state != IB_QPS_ERR)
		return;
	mutex_lock(&standin_attr_lock);
	while (qp->sq_blocks && (s16)(posted - qp->sq_done) > 0 && send(qp))
		;
	while (qp->attr.qp_state == IB_QPS_ERR && !qp->ib.srq && receive(qp, flushed))
		;
	mutex_unlock(&standin_attr_lock);
}

int standin_engine(void *unused)
{
	struct standin_qp *qp;

	while (!kthread_should_stop()) {
		mutex_lock(&standin_lock);
		list_for_each_entry(qp, &standin_qps, node)
			if (qp->attr.qp_state == IB_QPS_RTS || qp->attr.qp_state == IB_QPS_ERR)
				run_qp(qp);
		mutex_unlock(&standin_lock);

		if (list_empty(&standin_qps))
			schedule_timeout_interruptible(HZ);
		else
			usleep_range(500, 1000);
	}
	return 0;
}
