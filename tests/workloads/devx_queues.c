// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The entries of DEVX queues. Every send WQE takes one WQEBB. */
#include "devx.h"

#define SEGMENT 16

/* The address that a DCI's WQE has if it needs no GRH. */
struct compact_av {
	u64 key;
	u32 dctn;
	u16 reserved, lid;
};

static void set_data(const struct device *device, void *segment, size_t offset, u32 size)
{
	mlx5dv_set_data_seg(segment, size, device->mr->lkey, (uintptr_t)device->mr->addr + offset);
}

static void publish(u32 *counter, u32 index)
{
	__atomic_store_n(counter, htobe32((u16)index), __ATOMIC_RELEASE);
}

void qp_post(const struct device *device, struct queue *qp, struct request request)
{
	u8 *wqe = qp->buffer + (size_t)qp->rq_entries * RECEIVE_BYTES +
		  (size_t)(qp->index % qp->entries) * MLX5_SEND_WQE_BB;
	u8 *next = wqe + SEGMENT;
	u64 doorbell;

	CHECK(request.size <= BUFFER_SIZE);
	if (qp->is_dc) {
		*(struct compact_av *)next =
			(struct compact_av){ .dctn = htobe32(request.dctn),
					     .lid = htobe16(device->address.dlid) };
		next += SEGMENT;
	}
	if (request.opcode == MLX5_OPCODE_RDMA_WRITE) {
		*(struct mlx5_wqe_raddr_seg *)next = (struct mlx5_wqe_raddr_seg){
			.raddr = htobe64((uintptr_t)device->mr->addr + BUFFER_SIZE),
			.rkey = htobe32(request.rkey)
		};
		next += SEGMENT;
	}
	/* A segment's length of zero would mean 2 GiB. */
	if (request.size) {
		set_data(device, next, 0, request.size);
		next += SEGMENT;
	}
	mlx5dv_set_ctrl_seg((void *)wqe, qp->index++, request.opcode, 0, qp->number,
			    request.signalled ? MLX5_WQE_CTRL_CQ_UPDATE : 0, (next - wqe) / SEGMENT,
			    0, 0);
	publish(&qp->record[MLX5_SND_DBR], qp->index);
	memcpy(&doorbell, wqe, sizeof(doorbell));
	__atomic_store_n((u64 *)device->devx->uar->reg_addr, doorbell, __ATOMIC_RELEASE);
}

void qp_post_receive(const struct device *device, struct queue *qp)
{
	set_data(device, qp->buffer + (size_t)(qp->rq_index++ % qp->rq_entries) * RECEIVE_BYTES,
		 BUFFER_SIZE, BUFFER_SIZE);
	publish(&qp->record[MLX5_RCV_DBR], qp->rq_index);
}

/* A verbs SRQ is a list, which this links in a circle. */
void rmp_post(const struct device *device, struct queue *rmp)
{
	struct mlx5_wqe_srq_next_seg *wqe =
		(void *)(rmp->buffer + (size_t)(rmp->index++ % rmp->entries) * rmp->stride);

	wqe->next_wqe_index = htobe16(rmp->index % rmp->entries);
	set_data(device, wqe + 1, BUFFER_SIZE, BUFFER_SIZE);
	publish(rmp->record, rmp->index);
}

bool cq_poll(struct queue *cq, struct mlx5_cqe64 *cqe)
{
	const u8 *end = cq->buffer + (size_t)(cq->index % cq->entries + 1) * cq->stride;
	const struct mlx5_cqe64 *next = (const struct mlx5_cqe64 *)end - 1;
	u8 op_own = __atomic_load_n(&next->op_own, __ATOMIC_ACQUIRE);

	if (op_own >> 4 == MLX5_CQE_INVALID ||
	    (op_own ^ cq->index / cq->entries) & MLX5_CQE_OWNER_MASK)
		return false;
	*cqe = *next;
	cq->index++;
	if (!cq->may_overrun)
		cq->record[0] = htobe32(cq->index & MASK24);
	return true;
}
