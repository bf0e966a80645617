/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Finds a new mlx5 QP's CQs without BTF: from the commands with which libmlx5 created them or, if
 * they are older, in libmlx5's own objects.
 */
#ifndef BPF_MLX5_NOBTF_H
#define BPF_MLX5_NOBTF_H

#include "mlx5/proof.h"
#include "mlx5/queues.h"

/* Returns the CQ's number if it is recognised at this offset, and has then filled in its place. */
__verified_alone __u32 older_cq_match(__u64 qp, __u32 which, __u64 handle, __u64 offset)
{
	struct mlx5_places *all = places_find(qp);
	__u32 cqn = 0;

	if (all)
		libmlx5_match_cq(&all->cqs[which & 1], &cqn, handle, offset, copy_from_current,
				 NULL);
	return cqn;
}

__verified_alone __u32 older_cq_search(__u64 qp, __u32 which, __u64 handle)
{
	for (__u64 offset = 0; offset < LIBMLX5_CQ_SEARCH; offset += sizeof(__u64)) {
		__u32 cqn = older_cq_match(qp, which, handle, offset);

		if (cqn)
			return cqn;
	}
	return 0;
}

__verified_alone int older_cq_place(__u64 qp, __u32 which, __u64 handle)
{
	struct mlx5_places *all = places_find(qp);
	struct cq_place *place;
	__u32 cqn;

	if (!all)
		return 0;
	place = &all->cqs[which & 1];
	place->object = handle;
	place->serial = CQ_SERIAL_UNKNOWN;
	place->found_ns = bpf_ktime_get_ns();
	cqn = older_cq_search(qp, which, handle);
	if (!cqn || !cq_is_proven(cq_of_qp(qp, handle), place, cqn))
		place->dbrec = 0;
	return 0;
}

/* Describes an ibv_cq of the current process. */
static __always_inline void nobtf_place_cq(struct mlx5_places *all, __u64 qp, __u32 which,
					   __u64 pid, __u64 handle)
{
	struct uobject_info *cq = bpf_map_lookup_elem(&made, &(struct qp_alias){ pid, handle });
	struct cq_place *place = &all->cqs[which];
	const struct mlx5_ib_create_cq *command;

	*place = (struct cq_place){};
	if (!cq && handle)
		older_cq_place(qp, which, handle);
	if (!cq || read_user(&place->entries, handle + VERBS_CQ_CQE))
		return;
	command = (const void *)cq->command;
	place->object = handle;
	place->serial = place->found_ns = cq->made_ns;
	place->entries++;
	place->address = command->buf_addr;
	place->entry_size = command->cqe_size;
	place->dbrec = command->db_addr;
}

/* libibverbs fills in an ibv_qp only after the kernel has created the QP. */
__verified_alone int mlx5_nobtf_place_cqs(__u64 address, __u64 pid, __u64 handle)
{
	struct mlx5_places *all = places_find(address);
	struct verbs_qp_head head;

	if (!all || all->cqs[0].dbrec || (!all->sq_dbrec && all->type != QP_TYPE_DCT) ||
	    read_user(&head, handle))
		return 0;
	all->type = all->type ?: head.qp_type;
	all->qpn = all->type == QP_TYPE_DCT ? 0 : head.qp_num & QPN_MASK;
	/* The kernel ignores it, and so has nothing to prove it with. */
	if (all->type == QP_TYPE_XRC_INI)
		head.cqs[1] = 0;
	nobtf_place_cq(all, address, 0, pid, head.cqs[0]);
	nobtf_place_cq(all, address, 1, pid, head.cqs[1]);
	/* One CQ alone would be taken for all of the QP's completions. An XRC QP has only one. */
	if (!all->cqs[0].dbrec || (head.cqs[1] && !all->cqs[1].dbrec))
		all->cqs[0].dbrec = all->cqs[1].dbrec = 0;
	return 0;
}

#endif
