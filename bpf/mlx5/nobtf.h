/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds an mlx5 QP's CQs without BTF, from the commands with which libmlx5 created them. */
#ifndef BPF_MLX5_NOBTF_H
#define BPF_MLX5_NOBTF_H

#include "lib/nobtf.h"
#include "mlx5/queues.h"

/* Describes an ibv_cq of the current process. */
static __always_inline void nobtf_place_cq(struct cq_place *place, __u64 pid, __u64 handle)
{
	struct uobject_info *cq = bpf_map_lookup_elem(&made, &(struct qp_alias){ pid, handle });
	const struct mlx5_ib_create_cq *command;

	*place = (struct cq_place){};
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
	nobtf_place_cq(&all->cqs[0], pid, head.cqs[0]);
	nobtf_place_cq(&all->cqs[1], pid, head.cqs[1]);
	/* One CQ alone would be taken for all of the QP's completions. An XRC QP has only one. */
	if (!all->cqs[0].dbrec || (head.cqs[1] && !all->cqs[1].dbrec))
		all->cqs[0].dbrec = all->cqs[1].dbrec = 0;
	return 0;
}

#endif
