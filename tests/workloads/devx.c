// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Queues made through DEVX, as UCX makes them: by firmware commands, in the process's own memory.
 * Every command has its full size, since mlx5_ib writes into it without checking that.
 */
#include <infiniband/mlx5dv.h>
#include <stdlib.h>
#include <unistd.h>

#include "../connectx/ifc.h"
#include "workload.h"

#define PAGE 4096
#define LOG_ENTRIES 6
#define ENTRIES (1U << LOG_ENTRIES)
#define LOG_MAX_MESSAGE 30
#define RQ_NONE 3
#define NO_SUCH_SERVICE_TYPE 0xee

/* A page of WQEBBs or CQEs, and after it the doorbell record, in one umem. */
struct queue {
	struct mlx5dv_devx_obj *object;
	u8 *entries;
	u32 *record;
	u32 umem, number, index;
};

struct devx {
	struct mlx5dv_devx_uar *uar;
	struct queue cq, qp;
	bool connected;
};

struct write_wqe {
	struct mlx5_wqe_ctrl_seg control;
	struct mlx5_wqe_raddr_seg remote;
	struct mlx5_wqe_data_seg data;
};

static void queue_allocate(const struct device *device, struct queue *queue)
{
	const size_t size = 2UL * PAGE;
	struct mlx5dv_devx_umem *umem;

	*queue = (struct queue){ .entries = aligned_alloc(PAGE, size) };
	CHECK(queue->entries);
	memset(queue->entries, 0, size);
	queue->record = (u32 *)(queue->entries + PAGE);
	umem = mlx5dv_devx_umem_reg(device->context, queue->entries, size, IBV_ACCESS_LOCAL_WRITE);
	CHECK(umem);
	queue->umem = umem->umem_id;
}

static bool create(const struct device *device, struct queue *queue, const u8 *in, size_t size)
{
	u8 out[SIZE(create_qp_out)] = {};

	queue->object = mlx5dv_devx_obj_create(device->context, in, size, out, sizeof(out));
	queue->number = GET(create_qp_out, out, qpn);
	return queue->object;
}

static u32 pd_number(const struct device *device)
{
	struct mlx5dv_pd pd = {};
	struct mlx5dv_obj object = { .pd = { device->pd, &pd } };

	CHECK(!mlx5dv_init_obj(&object, MLX5DV_OBJ_PD));
	return pd.pdn;
}

static void create_cq(const struct device *device, struct devx *devx)
{
	u8 in[SIZE(create_cq_in)] = {}, *cqc = AT(create_cq_in, in, cq_context);
	u32 eqn;

	queue_allocate(device, &devx->cq);
	for (u32 i = 0; i < ENTRIES; i++)
		((struct mlx5_cqe64 *)devx->cq.entries)[i].op_own =
			MLX5_CQE_INVALID << 4 | MLX5_CQE_OWNER_MASK;
	CHECK(!mlx5dv_devx_query_eqn(device->context, 0, &eqn));
	SET(create_cq_in, in, opcode, OP(CREATE_CQ));
	bits_set(in, CREATE_CQ_UMEM_ID, devx->cq.umem);
	bits_set(cqc, CQC_DBR_UMEM_ID, devx->cq.umem);
	SET(cqc, cqc, dbr_addr, PAGE);
	SET(cqc, cqc, log_cq_size, LOG_ENTRIES);
	SET(cqc, cqc, uar_page, devx->uar->page_id);
	SET(cqc, cqc, c_eqn_or_apu_element, eqn);
	CHECK(create(device, &devx->cq, in, sizeof(in)));
}

static void create_qp(const struct device *device, struct devx *devx, bool faulty)
{
	u8 in[SIZE(create_qp_in)] = {}, *qpc = AT(create_qp_in, in, qpc);

	queue_allocate(device, &devx->qp);
	devx->connected = false;
	SET(create_qp_in, in, opcode, OP(CREATE_QP));
	SET(create_qp_in, in, wq_umem_id, devx->qp.umem);
	bits_set(qpc, QPC_DBR_UMEM_ID, devx->qp.umem);
	SET(qpc, qpc, dbr_addr, PAGE);
	SET(qpc, qpc, st, faulty ? NO_SUCH_SERVICE_TYPE : MLX5_QPC_ST_RC);
	SET(qpc, qpc, pm_state, MLX5_QPC_PM_STATE_MIGRATED);
	SET(qpc, qpc, pd, pd_number(device));
	SET(qpc, qpc, uar_page, devx->uar->page_id);
	SET(qpc, qpc, log_sq_size, LOG_ENTRIES);
	SET(qpc, qpc, rq_type, RQ_NONE);
	SET(qpc, qpc, cqn_snd, devx->cq.number);
	SET(qpc, qpc, cqn_rcv, devx->cq.number);
	CHECK(create(device, &devx->qp, in, sizeof(in)) != faulty);
}

static void create_dct(const struct device *device, const struct devx *devx)
{
	u8 in[SIZE(create_dct_in)] = {}, *dctc = AT(create_dct_in, in, dct_context_entry);
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = ENTRIES, .max_sge = 1 } };
	struct mlx5dv_srq srq = { .comp_mask = MLX5DV_SRQ_MASK_SRQN };
	struct mlx5dv_obj object = { .srq = { ibv_create_srq(device->pd, &attr), &srq } };
	struct queue dct;

	CHECK(object.srq.in && !mlx5dv_init_obj(&object, MLX5DV_OBJ_SRQ));
	SET(create_dct_in, in, opcode, OP(CREATE_DCT));
	SET(dctc, dctc, pd, pd_number(device));
	SET(dctc, dctc, cqn, devx->cq.number);
	SET(dctc, dctc, srqn_xrqn, srq.srqn);
	SET(dctc, dctc, port, 1);
	SET(dctc, dctc, mtu, IBV_MTU_1024);
	CHECK(create(device, &dct, in, sizeof(in)));
}

void devx_create(struct device *device, uint16_t command, bool faulty)
{
	if (!device->devx) {
		device->devx = calloc(1, sizeof(*device->devx));
		CHECK(device->devx);
		device->devx->uar =
			mlx5dv_devx_alloc_uar(device->context, MLX5DV_UAR_ALLOC_TYPE_NC);
		CHECK(device->devx->uar);
	}
	create_cq(device, device->devx);
	if (command == OP(CREATE_QP))
		create_qp(device, device->devx, faulty);
	else if (command == OP(CREATE_DCT))
		create_dct(device, device->devx);
	else
		CHECK(command == OP(CREATE_CQ));
}

/* All three transitions have one layout, and each takes from the context what it needs. */
static void connect_to_itself(const struct device *device, const struct queue *qp)
{
	static const u16 transitions[] = { OP(RST2INIT_QP), OP(INIT2RTR_QP), OP(RTR2RTS_QP) };
	u8 in[SIZE(init2rtr_qp_in)] = {}, out[SIZE(init2rtr_qp_out)];
	u8 *qpc = AT(init2rtr_qp_in, in, qpc), *path = AT(qpc, qpc, primary_address_path);

	SET(init2rtr_qp_in, in, qpn, qp->number);
	SET(qpc, qpc, rwe, 1);
	SET(qpc, qpc, mtu, IBV_MTU_1024);
	SET(qpc, qpc, log_msg_max, LOG_MAX_MESSAGE);
	SET(qpc, qpc, remote_qpn, qp->number);
	SET(ads, path, vhca_port_num, 1);
	SET(ads, path, rlid, device->address.dlid);
	SET(ads, path, src_addr_index, device->address.grh.sgid_index);
	memcpy(AT(ads, path, rgid_rip), &device->address.grh.dgid, sizeof(union ibv_gid));
	for (size_t i = 0; i < sizeof(transitions) / sizeof(transitions[0]); i++) {
		SET(init2rtr_qp_in, in, opcode, transitions[i]);
		CHECK(!mlx5dv_devx_obj_modify(qp->object, in, sizeof(in), out, sizeof(out)));
	}
}

static void post_write(const struct device *device, struct devx *devx, u32 size, bool signalled)
{
	const struct ibv_mr *mr = device->mr;
	struct queue *qp = &devx->qp;
	struct write_wqe *wqe =
		(void *)(qp->entries + (size_t)(qp->index % ENTRIES) * MLX5_SEND_WQE_BB);
	u64 doorbell;

	mlx5dv_set_ctrl_seg(&wqe->control, qp->index++, MLX5_OPCODE_RDMA_WRITE, 0, qp->number,
			    signalled ? MLX5_WQE_CTRL_CQ_UPDATE : 0, sizeof(*wqe) / 16, 0, 0);
	wqe->remote =
		(struct mlx5_wqe_raddr_seg){ .raddr = htobe64((uintptr_t)mr->addr + BUFFER_SIZE),
					     .rkey = htobe32(mr->rkey) };
	mlx5dv_set_data_seg(&wqe->data, size, mr->lkey, (uintptr_t)mr->addr);
	__atomic_store_n(&qp->record[MLX5_SND_DBR], htobe32((u16)qp->index), __ATOMIC_RELEASE);
	memcpy(&doorbell, wqe, sizeof(doorbell));
	__atomic_store_n((u64 *)devx->uar->reg_addr, doorbell, __ATOMIC_RELEASE);
}

static void await_completion(struct queue *cq)
{
	struct mlx5_cqe64 *cqe = (struct mlx5_cqe64 *)cq->entries + cq->index % ENTRIES;

	while ((__atomic_load_n(&cqe->op_own, __ATOMIC_ACQUIRE) ^ cq->index >> LOG_ENTRIES) &
	       MLX5_CQE_OWNER_MASK)
		usleep(100);
	CHECK(mlx5dv_get_cqe_opcode(cqe) == MLX5_CQE_REQ);
	cq->record[0] = htobe32(++cq->index & MASK24);
}

void devx_writes(struct device *device, unsigned int count, uint32_t size)
{
	struct devx *devx = device->devx;

	CHECK(devx && devx->qp.object && size <= BUFFER_SIZE);
	if (!devx->connected)
		connect_to_itself(device, &devx->qp);
	devx->connected = true;
	for (unsigned int posted = 1; posted <= count; posted++) {
		bool signalled = posted % ENTRIES == 0 || posted == count;

		post_write(device, devx, size, signalled);
		if (signalled)
			await_completion(&devx->cq);
	}
}
