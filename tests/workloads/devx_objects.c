// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The firmware commands on DEVX objects. Every command has its full size, since mlx5_ib writes into
 * it without checking that.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "devx.h"

#define LOG_MAX_MESSAGE 30
#define NO_SUCH_SERVICE_TYPE 0xee
#define RETRY_FOREVER 7
#define MOST_FAILURES 10000

enum {
	RQ_OWN = 0,
	RQ_SHARED = 1,
	RQ_NONE = 3
};

void devx_start(struct device *device)
{
	if (device->devx)
		return;
	device->devx = calloc(1, sizeof(*device->devx));
	CHECK(device->devx);
	device->devx->uar = mlx5dv_devx_alloc_uar(device->context, MLX5DV_UAR_ALLOC_TYPE_NC);
	CHECK(device->devx->uar);
}

static bool create(const struct device *device, struct queue *queue, u8 *in, size_t size)
{
	u8 out[SIZE(create_qp_out)] = {}, *lie = lie_begin(in);

	queue->object = mlx5dv_devx_obj_create(device->context, in, size, lie ?: out,
					       lie ? LIE_OUTPUT_BYTES : sizeof(out));
	queue->number = lie ? lie_end() : GET(create_qp_out, out, qpn);
	return queue->object;
}

/* Counts a call that failed, so that it can be made again. */
static bool failed(int error)
{
	if (!error)
		return false;
	errno = outcome.error = error;
	CHECK(++outcome.failures < MOST_FAILURES);
	usleep(1000);
	return true;
}

static void modify(const struct queue *queue, u8 *in, size_t size)
{
	u8 out[SIZE(init2rtr_qp_out)], *lie = lie_begin(in);

	if (lie) {
		CHECK(!mlx5dv_devx_obj_modify(queue->object, in, size, lie, LIE_OUTPUT_BYTES));
		lie_end();
		return;
	}
	while (failed(mlx5dv_devx_obj_modify(queue->object, in, size, out, sizeof(out))))
		;
}

void queue_destroy(struct queue *queue)
{
	while (queue->object && failed(mlx5dv_devx_obj_destroy(queue->object)))
		;
	CHECK(!queue->verbs_cq || !ibv_destroy_cq(queue->verbs_cq));
	CHECK(!queue->verbs_srq || !ibv_destroy_srq(queue->verbs_srq));
	queue_release(queue);
	*queue = (struct queue){};
}

static u32 pd_number(const struct device *device)
{
	struct mlx5dv_pd pd = {};
	struct mlx5dv_obj object = { .pd = { device->pd, &pd } };

	CHECK(!mlx5dv_init_obj(&object, MLX5DV_OBJ_PD));
	return pd.pdn;
}

static u32 umem_id(struct place place)
{
	return place.umem->handle->umem_id;
}

static u32 log2_of(u32 power)
{
	CHECK(power && !(power & (power - 1)));
	return __builtin_ctz(power);
}

void cq_create(const struct device *device, struct queue *cq)
{
	u8 in[SIZE(create_cq_in)] = {}, *cqc = AT(create_cq_in, in, cq_context);
	u32 eqn;

	for (size_t i = 1; i <= cq->entries; i++)
		((struct mlx5_cqe64 *)(cq->buffer + i * cq->stride))[-1].op_own =
			MLX5_CQE_INVALID << 4 | MLX5_CQE_OWNER_MASK;
	CHECK(!mlx5dv_devx_query_eqn(device->context, 0, &eqn));
	SET(create_cq_in, in, opcode, OP(CREATE_CQ));
	bits_set(in, CREATE_CQ_UMEM_ID, umem_id(cq->buffer_place));
	bits_set(in, CREATE_CQ_UMEM_OFFSET, cq->buffer_place.offset);
	bits_set(cqc, CQC_DBR_UMEM_ID, umem_id(cq->record_place));
	SET(cqc, cqc, dbr_addr, cq->record_place.offset);
	SET(cqc, cqc, log_cq_size, log2_of(cq->entries));
	SET(cqc, cqc, cqe_sz, cq->stride > sizeof(struct mlx5_cqe64));
	SET(cqc, cqc, oi, cq->may_overrun);
	SET(cqc, cqc, uar_page, device->devx->uar->page_id);
	SET(cqc, cqc, c_eqn_or_apu_element, eqn);
	CHECK(create(device, cq, in, sizeof(in)));
}

void verbs_cq_create(const struct device *device, struct queue *cq)
{
	struct mlx5dv_cq direct = {};
	struct mlx5dv_obj object = { .cq = { ibv_create_cq(device->context, (int)cq->entries - 1,
							   NULL, NULL, 0),
					     &direct } };

	CHECK(object.cq.in && !mlx5dv_init_obj(&object, MLX5DV_OBJ_CQ));
	*cq = (struct queue){ .verbs_cq = object.cq.in,
			      .buffer = direct.buf,
			      .record = direct.dbrec,
			      .number = direct.cqn,
			      .entries = direct.cqe_cnt,
			      .stride = direct.cqe_size };
}

void rmp_create(const struct device *device, struct queue *rmp)
{
	u8 in[SIZE(create_rmp_in)] = {}, *wq = AT(create_rmp_in, in, ctx.wq);

	SET(create_rmp_in, in, opcode, OP(CREATE_RMP));
	SET(create_rmp_in, in, ctx.state, MLX5_RMPC_STATE_RDY);
	SET(wq, wq, wq_type, MLX5_WQ_TYPE_CYCLIC);
	SET(wq, wq, pd, pd_number(device));
	SET(wq, wq, log_wq_sz, log2_of(rmp->entries));
	SET(wq, wq, log_wq_stride, log2_of(rmp->stride));
	SET(wq, wq, wq_umem_id, umem_id(rmp->buffer_place));
	SET(wq, wq, wq_umem_offset, rmp->buffer_place.offset);
	SET(wq, wq, dbr_umem_id, umem_id(rmp->record_place));
	SET(wq, wq, dbr_addr, rmp->record_place.offset);
	CHECK(create(device, rmp, in, sizeof(in)));
}

void verbs_srq_create(const struct device *device, struct queue *srq)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = srq->entries, .max_sge = 1 } };
	struct mlx5dv_srq direct = { .comp_mask = MLX5DV_SRQ_MASK_SRQN };
	struct mlx5dv_obj object = { .srq = { ibv_create_srq(device->pd, &attr), &direct } };

	CHECK(object.srq.in && !mlx5dv_init_obj(&object, MLX5DV_OBJ_SRQ));
	*srq = (struct queue){ .verbs_srq = object.srq.in,
			       .buffer = direct.buf,
			       .record = direct.dbrec,
			       .number = direct.srqn,
			       .entries = direct.tail + 1,
			       .stride = direct.stride };
}

void qp_create(const struct device *device, struct queue *qp, const struct queue *send_cq,
	       const struct queue *receive_cq, const struct queue *rmp, bool faulty)
{
	u8 in[SIZE(create_qp_in)] = {}, *qpc = AT(create_qp_in, in, qpc);
	u32 service = qp->is_dc ? MLX5_QPC_ST_DCI : MLX5_QPC_ST_RC;

	SET(create_qp_in, in, opcode, OP(CREATE_QP));
	SET(create_qp_in, in, wq_umem_id, umem_id(qp->buffer_place));
	SET(create_qp_in, in, wq_umem_offset, qp->buffer_place.offset);
	bits_set(qpc, QPC_DBR_UMEM_ID, umem_id(qp->record_place));
	SET(qpc, qpc, dbr_addr, qp->record_place.offset);
	SET(qpc, qpc, st, faulty ? NO_SUCH_SERVICE_TYPE : service);
	SET(qpc, qpc, pm_state, MLX5_QPC_PM_STATE_MIGRATED);
	SET(qpc, qpc, pd, pd_number(device));
	SET(qpc, qpc, uar_page, device->devx->uar->page_id);
	SET(qpc, qpc, log_sq_size, log2_of(qp->entries));
	SET(qpc, qpc, rq_type, qp->rq_entries ? RQ_OWN : rmp ? RQ_SHARED : RQ_NONE);
	if (qp->rq_entries)
		SET(qpc, qpc, log_rq_size, log2_of(qp->rq_entries));
	else if (rmp)
		SET(qpc, qpc, srqn_rmpn_xrqn, rmp->number);
	SET(qpc, qpc, cqn_snd, send_cq->number);
	SET(qpc, qpc, cqn_rcv, receive_cq->number);
	CHECK(create(device, qp, in, sizeof(in)) != faulty);
}

void dct_create(const struct device *device, struct queue *dct, const struct queue *cq,
		const struct queue *rmp)
{
	u8 in[SIZE(create_dct_in)] = {}, *dctc = AT(create_dct_in, in, dct_context_entry);

	SET(create_dct_in, in, opcode, OP(CREATE_DCT));
	SET(dctc, dctc, pd, pd_number(device));
	SET(dctc, dctc, cqn, cq->number);
	SET(dctc, dctc, srqn_xrqn, rmp->number);
	SET(dctc, dctc, rwe, 1);
	SET(dctc, dctc, port, 1);
	SET(dctc, dctc, mtu, IBV_MTU_1024);
	CHECK(create(device, dct, in, sizeof(in)));
}

/* All three transitions have one layout, and each takes from the context what it needs. */
static void advance(const struct device *device, const struct queue *qp, u16 opcode, u32 peer)
{
	u8 in[SIZE(init2rtr_qp_in)] = {};
	u8 *qpc = AT(init2rtr_qp_in, in, qpc), *path = AT(qpc, qpc, primary_address_path);

	SET(init2rtr_qp_in, in, opcode, opcode);
	SET(init2rtr_qp_in, in, qpn, qp->number);
	SET(qpc, qpc, rwe, !qp->odd.forbids_writes);
	SET(qpc, qpc, mtu, qp->odd.mtu ?: IBV_MTU_1024);
	SET(qpc, qpc, log_msg_max, LOG_MAX_MESSAGE);
	SET(qpc, qpc, next_send_psn, device->first_psn);
	SET(qpc, qpc, retry_count, 2);
	SET(qpc, qpc, rnr_retry, device->starved ? 1 : RETRY_FOREVER);
	SET(ads, path, ack_timeout, device->timeout);
	SET(ads, path, vhca_port_num, 1);
	if (!qp->is_dc) {
		SET(qpc, qpc, remote_qpn, peer);
		SET(qpc, qpc, next_rcv_psn, qp->odd.rq_psn ?: device->first_psn);
		SET(ads, path, rlid, device->address.dlid);
		SET(ads, path, src_addr_index, device->address.grh.sgid_index - qp->odd.is_roce_v1);
		memcpy(AT(ads, path, rgid_rip), &device->address.grh.dgid, sizeof(union ibv_gid));
	}
	modify(qp, in, sizeof(in));
}

void qp_connect(const struct device *device, struct queue *qp, u32 peer)
{
	advance(device, qp, OP(RST2INIT_QP), peer);
	advance(device, qp, OP(INIT2RTR_QP), peer);
	advance(device, qp, OP(RTR2RTS_QP), peer);
}

void qp_move(struct queue *qp, u16 opcode)
{
	u8 in[SIZE(qp_2err_in)] = {};

	SET(qp_2err_in, in, opcode, opcode);
	SET(qp_2err_in, in, qpn, qp->number);
	modify(qp, in, sizeof(in));
	if (opcode != OP(2RST_QP))
		return;
	qp->index = qp->rq_index = 0;
	qp->record[MLX5_RCV_DBR] = qp->record[MLX5_SND_DBR] = 0;
}
