// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Random WRs, through either API. */
#include <endian.h>

#include "../workloads/ibv.h"
#include "properties.h"

/* libmlx5 wants 18 bytes of a frame in its first SGE, and sends exactly 18 twice. */
#define FRAME_START 19
#define HEADER_IN_FIRST_BLOCK 34

struct request {
	struct ibv_send_wr wr;
	struct ibv_sge sges[MAX_WR_SGES];
	struct ibv_mw window;
	struct wqe expected;
};

static enum op op_of(enum ibv_wr_opcode opcode)
{
	static const enum op ops[] = { OP_WRITE,  OP_WRITE, OP_SEND,  OP_SEND, OP_READ, OP_ATOMIC,
				       OP_ATOMIC, OP_OTHER, OP_OTHER, OP_SEND, OP_SEND, OP_OTHER };

	return ops[opcode];
}

static void add_data(struct rig *rig, struct request *request)
{
	bool frame = rig->subject->frames != NO_FRAMES;
	struct ibv_send_wr *wr = &request->wr;
	bool in_line = request->expected.op != OP_READ && wr->opcode != IBV_WR_TSO && pick(rig, 2);

	wr->send_flags = in_line ? IBV_SEND_INLINE : 0;
	wr->num_sge = pick(rig, 2) ? 1 : (int)pick(rig, MAX_WR_SGES + !frame) + frame;
	for (int i = 0; i < wr->num_sge; i++) {
		uint32_t most = in_line ? (MAX_INLINE - FRAME_START) / (uint32_t)wr->num_sge :
					  2U << pick(rig, 24);

		request->sges[i].length = pick(rig, most) + (frame && !i ? FRAME_START : 0);
		request->expected.bytes += request->sges[i].length;
	}
}

static void make(struct rig *rig, struct request *request, bool long_header_fits)
{
	struct ibv_send_wr *wr = &request->wr;

	*request = (struct request){ .wr.sg_list = request->sges,
				     .window = { .pd = rig->pd, .type = IBV_MW_TYPE_2 } };
	do
		wr->opcode = pick(rig, IBV_WR_DRIVER1 + 1);
	while (!(rig->subject->opcodes & 1U << wr->opcode));
	request->expected.op = op_of(wr->opcode);
	for (int i = 0; i < MAX_WR_SGES; i++)
		request->sges[i] = (struct ibv_sge){ (uintptr_t)rig->mr->addr + pick(rig, 1024),
						     sizeof(uint64_t), rig->mr->lkey };
	if (request->expected.op == OP_ATOMIC) {
		wr->num_sge = 1;
		request->expected.bytes = sizeof(uint64_t);
	} else if (request->expected.op != OP_OTHER) {
		add_data(rig, request);
	}

	if (rig->subject->type == IBV_QPT_UD)
		wr->wr.ud.ah = rig->ah;
	else
		wr->wr.rdma.rkey = rig->mr->rkey;
	if (wr->opcode == IBV_WR_BIND_MW) {
		wr->bind_mw.mw = &request->window;
		wr->bind_mw.bind_info =
			(struct ibv_mw_bind_info){ rig->mr, (uintptr_t)rig->mr->addr, 64, 0 };
	} else if (wr->opcode == IBV_WR_TSO) {
		/* libmlx5 44 misplaces the data if a header goes round the end of the queue. */
		uint32_t most = long_header_fits ? MAX_HEADER : HEADER_IN_FIRST_BLOCK;

		wr->tso.hdr_sz = FRAME_START + pick(rig, most - FRAME_START + 1);
		request->expected.bytes += wr->tso.hdr_sz;
	}
}

/* A local copy, a tag-list change or the like, which this device would refuse to build. */
static void build_raw(struct rig *rig, struct ibv_qp_ex *qp)
{
	static const uint8_t opcodes[] = { MLX5_OPCODE_NOP, MLX5_OPCODE_SET_PSV, MLX5_OPCODE_MMO,
					   MLX5_OPCODE_TAG_MATCHING };
	struct mlx5_wqe_ctrl_seg entry[4] = {};

	mlx5dv_set_ctrl_seg(entry, 0, opcodes[pick(rig, sizeof(opcodes))], 0, rig->qp->qp_num,
			    MLX5_WQE_CTRL_CQ_UPDATE, 1 + pick(rig, 4), 0, 0);
	mlx5dv_wr_raw_wqe(mlx5dv_qp_ex_from_ibv_qp_ex(qp), entry);
}

static void build_operation(struct rig *rig, struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	uint32_t key = rig->mr->rkey;

	if (wr->opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(qp, key, 0);
	else if (wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		ibv_wr_rdma_write_imm(qp, key, 0, 0);
	else if (wr->opcode == IBV_WR_RDMA_READ)
		ibv_wr_rdma_read(qp, key, 0);
	else if (wr->opcode == IBV_WR_SEND)
		ibv_wr_send(qp);
	else if (wr->opcode == IBV_WR_SEND_WITH_IMM)
		ibv_wr_send_imm(qp, 0);
	else if (wr->opcode == IBV_WR_SEND_WITH_INV)
		ibv_wr_send_inv(qp, key);
	else if (wr->opcode == IBV_WR_TSO)
		ibv_wr_send_tso(qp, rig->mr->addr, wr->tso.hdr_sz, 1460);
	else if (wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
		ibv_wr_atomic_cmp_swp(qp, key, 0, 1, 2);
	else if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		ibv_wr_atomic_fetch_add(qp, key, 0, 1);
	else if (wr->opcode == IBV_WR_LOCAL_INV)
		ibv_wr_local_inv(qp, key);
	else if (wr->opcode == IBV_WR_BIND_MW)
		ibv_wr_bind_mw(qp, wr->bind_mw.mw, key, &wr->bind_mw.bind_info);
	else
		build_raw(rig, qp);
}

static void build(struct rig *rig, struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	struct ibv_data_buf buffers[MAX_WR_SGES];

	qp->wr_flags = 0;
	build_operation(rig, qp, wr);
	if (op_of(wr->opcode) == OP_OTHER)
		return;
	if (rig->subject->type == IBV_QPT_UD)
		ibv_wr_set_ud_addr(qp, rig->ah, 0, 0);
	else if (rig->subject->type == IBV_QPT_XRC_SEND)
		ibv_wr_set_xrc_srqn(qp, 1);
	else if (rig->subject->type == IBV_QPT_DRIVER)
		mlx5dv_wr_set_dc_addr(mlx5dv_qp_ex_from_ibv_qp_ex(qp), rig->ah, 1, 2);
	set_data(qp, wr, buffers);
}

struct wqe post_random(struct rig *rig)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(rig->qp);
	struct request request;
	struct ibv_send_wr *bad;

	make(rig, &request, (be32toh(rig->queue.dbrec[MLX5_SND_DBR]) + 1) % rig->queue.sq.wqe_cnt);
	if (!rig->subject->wr_api) {
		CHECK(!ibv_post_send(rig->qp, &request.wr, &bad));
		return request.expected;
	}
	ibv_wr_start(qp);
	build(rig, qp, &request.wr);
	CHECK(!ibv_wr_complete(qp));
	return request.expected;
}

void abort_random(struct rig *rig, unsigned int count)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(rig->qp);
	struct request request;

	ibv_wr_start(qp);
	while (count--) {
		make(rig, &request, false);
		build(rig, qp, &request.wr);
	}
	ibv_wr_abort(qp);
}
