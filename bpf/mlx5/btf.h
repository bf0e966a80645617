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

static __always_inline void mlx5_place_sq(struct mlx5_places *all, struct mlx5_ib_qp *qp)
{
	struct mlx5_ib_user_db_page *page = BPF_CORE_READ(qp, db.u.user_page);

	if (verbs_is_dc(BPF_CORE_READ(qp, type)))
		all->type = BPF_CORE_READ(qp, type);
	all->sq_wqebbs = BPF_CORE_READ(qp, sq.wqe_cnt);
	if (!all->sq_wqebbs)
		return;
	all->mm = (__u64)BPF_CORE_READ(page, umem, owning_mm);
	all->separate_sq = (__u32)BPF_CORE_READ(qp, type) == QP_TYPE_RAW_PACKET ||
			   BPF_CORE_READ(qp, flags) & IB_QP_CREATE_SOURCE_QPN;
	if (all->separate_sq)
		all->sq = BPF_CORE_READ(qp, raw_packet_qp.sq.ubuffer.buf_addr);
	else
		all->sq = BPF_CORE_READ(qp, trans_qp.base.ubuffer.buf_addr) +
			  BPF_CORE_READ(qp, sq.offset);
	all->has_rq = BPF_CORE_READ(qp, sq.offset) != 0;
	all->sq_dbrec = dbrec_address(page, BPF_CORE_READ(qp, db.dma)) + DBREC_SEND_OFFSET;
}

/* This is repeated at each update of the QP, since a CQ that is resized moves. */
static __always_inline void mlx5_place_cq(struct mlx5_places *all, struct cq_place *place,
					  struct mlx5_ib_cq *cq)
{
	if (!cq)
		return;
	all->mm = all->mm ?: (__u64)BPF_CORE_READ(cq, buf.umem, owning_mm);
	place->object = (__u64)cq;
	place->serial = BPF_CORE_READ(cq, ibcq.res.id);
	place->found_ns = bpf_ktime_get_ns();
	place->address = umem_address(BPF_CORE_READ(cq, buf.umem));
	place->entries = BPF_CORE_READ(cq, ibcq.cqe) + 1;
	place->entry_size = BPF_CORE_READ(cq, cqe_size);
	place->dbrec = dbrec_address(BPF_CORE_READ(cq, db.u.user_page), BPF_CORE_READ(cq, db.dma));
}

/* For a process's QP. `command` is the ib_udata of one that is being created, else zero. */
__verified_alone int mlx5_place_queues(__u64 address, __u64 command)
{
	struct ib_udata *udata = (void *)command;
	struct ib_qp *qp = (void *)address;
	struct mlx5_places *all;

	if (BPF_CORE_READ(qp, device, ops.driver_id) != RDMA_DRIVER_MLX5)
		return 0;
	/* The driver's own copy of the addresses is the one that it has pinned. */
	if (udata && !mlx5_btf_is_usable())
		places_from_command(address, (__u64)BPF_CORE_READ(udata, inbuf),
				    BPF_CORE_READ(udata, inlen));
	all = places_find(address);
	if (!all && mlx5_btf_is_usable()) {
		all = places_add(address);
		if (all)
			mlx5_place_sq(all, (void *)qp);
	}
	if (!all)
		return 0;
	all->type = all->type ?: BPF_CORE_READ(qp, qp_type);
	all->qpn = all->type == QP_TYPE_DCT ? 0 : BPF_CORE_READ(qp, qp_num);
	if (!mlx5_btf_is_usable())
		return 0;
	mlx5_place_cq(all, &all->cqs[0], (void *)BPF_CORE_READ(qp, send_cq));
	mlx5_place_cq(all, &all->cqs[1], (void *)BPF_CORE_READ(qp, recv_cq));
	return 0;
}

#endif
