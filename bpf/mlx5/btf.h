/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds a process's queues from mlx5_ib's own structures, if that module has BTF. */
#ifndef BPF_MLX5_BTF_H
#define BPF_MLX5_BTF_H

#include "mlx5_ib.h"
#include "mlx5/queues.h"
#include <bpf/bpf_core_read.h>

/* User space sets this, since another module's BTF could have types with the same names. */
const volatile bool mlx5_has_btf;

static inline bool mlx5_btf_is_usable(void)
{
	return mlx5_has_btf && bpf_core_type_exists(struct mlx5_ib_qp);
}

/* Returns zero for a dma-buf, which has no address in the process. */
static inline __u64 umem_address(struct ib_umem *umem)
{
	if (bpf_core_field_exists(umem->is_dmabuf) &&
	    BPF_CORE_READ_BITFIELD_PROBED(umem, is_dmabuf))
		return 0;
	return BPF_CORE_READ(umem, address);
}

/* The driver keeps the page's address, and the place within it only as part of a DMA address. */
static inline __u64 dbrec_address(void *page, __u64 dma)
{
	struct shared_state *shared = state_get();

	if (!page || !shared)
		return 0;
	return umem_address(BPF_CORE_READ((struct mlx5_ib_user_db_page *)page, umem)) +
	       (dma & (shared->page_size - 1));
}

/*
 * Whether mlx5_ib created this QP for itself: for UMR, or as an inner QP of QP 1, whose row already
 * has its traffic. This needs no BTF of mlx5_ib.
 */
static inline bool mlx5_owns(struct ib_qp *qp)
{
	const union {
		char text[sizeof(__u64)];
		__u64 word;
	} driver = { "mlx5_ib" };
	__u64 name = 0;

	bpf_probe_read_kernel(&name, sizeof(name), BPF_CORE_READ(qp, res.kern_name));
	return name == driver.word;
}

/* Netlink cannot be asked about a DCT or an RSS QP. A DCT gets its number as it enters RTR. */
static inline void mlx5_describe_untracked(struct kernel_update *update, struct mlx5_ib_qp *qp)
{
	if (update->driver != RDMA_DRIVER_MLX5 || !mlx5_btf_is_usable())
		return;
	update->has |= HAS_STATE;
	update->state = BPF_CORE_READ(qp, state);
	if (update->binding.type == QP_TYPE_DCT)
		update->qpn = BPF_CORE_READ(qp, dct.mdct.mqp.qpn);
}

static inline void mlx5_describe_sq(struct mlx5_queues *queues, struct qp_binding *binding,
				    struct mlx5_ib_qp *qp)
{
	if (binding->type == QP_TYPE_DRIVER && verbs_is_dc(BPF_CORE_READ(qp, type)))
		binding->type = BPF_CORE_READ(qp, type);
	queues->known = true;
	queues->sq_wqebbs = BPF_CORE_READ(qp, sq.wqe_cnt);
	if (!queues->sq_wqebbs)
		return;
	queues->separate_sq = binding->type == QP_TYPE_RAW_PACKET ||
			      BPF_CORE_READ(qp, flags) & IB_QP_CREATE_SOURCE_QPN;
	if (queues->separate_sq)
		queues->sq = BPF_CORE_READ(qp, raw_packet_qp.sq.ubuffer.buf_addr);
	else
		queues->sq = BPF_CORE_READ(qp, trans_qp.base.ubuffer.buf_addr) +
			     BPF_CORE_READ(qp, sq.offset);
	binding->dbrecs[DBREC_SQ] =
		dbrec_address(BPF_CORE_READ(qp, db.u.user_page), BPF_CORE_READ(qp, db.dma)) +
		DBREC_SEND_OFFSET;
}

/* Returns the address of the CQ's doorbell record. */
static inline __u64 mlx5_describe_cq(struct cq_buffer *place, struct mlx5_ib_cq *cq)
{
	if (!cq)
		return 0;
	place->address = umem_address(BPF_CORE_READ(cq, buf.umem));
	place->entries = BPF_CORE_READ(cq, ibcq.cqe) + 1;
	place->entry_size = BPF_CORE_READ(cq, cqe_size);
	return dbrec_address(BPF_CORE_READ(cq, db.u.user_page), BPF_CORE_READ(cq, db.dma));
}

/* `command` is the ib_udata of a QP that is being created, else NULL. */
static inline void mlx5_describe_queues(struct mlx5_queues *queues, struct qp_binding *binding,
					struct ib_qp *qp, struct ib_udata *command)
{
	if (!binding->user || BPF_CORE_READ(qp, device, ops.driver_id) != RDMA_DRIVER_MLX5)
		return;
	if (command)
		queues_from_command(queues, binding, (__u64)BPF_CORE_READ(command, inbuf),
				    BPF_CORE_READ(command, inlen));
	if (!mlx5_btf_is_usable())
		return;
	if (!command)
		mlx5_describe_sq(queues, binding, (void *)qp);
	binding->dbrecs[DBREC_SEND_CQ] =
		mlx5_describe_cq(&queues->send_cq, (void *)BPF_CORE_READ(qp, send_cq));
	binding->dbrecs[DBREC_RECV_CQ] =
		mlx5_describe_cq(&queues->recv_cq, (void *)BPF_CORE_READ(qp, recv_cq));
}

static __always_inline void mlx5_add_cqs(struct kernel_update *update)
{
	struct ib_qp *qp = (void *)update->binding.id.address;

	if (!update->binding.dbrecs[DBREC_SEND_CQ] || !mlx5_btf_is_usable())
		return;
	mlx5_describe_cq(&update->queues.send_cq, (void *)BPF_CORE_READ(qp, send_cq));
	mlx5_describe_cq(&update->queues.recv_cq, (void *)BPF_CORE_READ(qp, recv_cq));
}

/* The device's index if the object is a DEVX queue, else -1. */
static inline long mlx5_devx_queue_device(struct ib_uobject *object)
{
	struct ib_device *device;
	struct devx_obj *devx;

	if (!mlx5_has_btf || !bpf_core_type_exists(struct devx_obj) ||
	    BPF_CORE_READ(object, uapi_object, id) != MLX5_IB_OBJECT_DEVX_OBJ)
		return -1;
	/* Each driver numbers its own kinds of object. */
	device = BPF_CORE_READ(object, context, device);
	if (BPF_CORE_READ(device, ops.driver_id) != RDMA_DRIVER_MLX5)
		return -1;
	devx = BPF_CORE_READ(object, object);
	if (!mlx5_opcode_creates_queue(BPF_CORE_READ(devx, obj_id) >> 32))
		return -1;
	return BPF_CORE_READ(device, index);
}

#endif
