/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds an mlx5 QP's CQs without BTF, from the commands with which libmlx5 created them. */
#ifndef BPF_MLX5_NOBTF_H
#define BPF_MLX5_NOBTF_H

#include "lib/nobtf.h"
#include "mlx5/queues.h"

/* Describes an ibv_cq of the current process. Returns its doorbell record's address, or zero. */
static __always_inline __u64 nobtf_describe_cq(struct cq_buffer *place, __u64 pid, __u64 handle)
{
	struct uobject_info *cq = bpf_map_lookup_elem(&made, &(struct qp_alias){ pid, handle });
	const struct mlx5_ib_create_cq *command;

	if (!cq || read_user(&place->entries, handle + VERBS_CQ_CQE))
		return 0;
	command = (const void *)cq->command;
	place->entries++;
	place->address = command->buf_addr;
	place->entry_size = command->cqe_size;
	return command->db_addr;
}

/* libibverbs fills in an ibv_qp's CQs only after the kernel has created the QP. */
static __always_inline void mlx5_nobtf_find_cqs(struct mlx5_queues *queues,
						struct qp_binding *binding)
{
	const struct qp_alias *alias = &binding->by_handle;
	struct verbs_qp_head head;

	if ((!binding->dbrecs[DBREC_SQ] && binding->type != QP_TYPE_DCT) ||
	    read_user(&head, alias->name))
		return;
	binding->dbrecs[DBREC_SEND_CQ] =
		nobtf_describe_cq(&queues->send_cq, alias->scope, head.cqs[0]);
	binding->dbrecs[DBREC_RECV_CQ] =
		nobtf_describe_cq(&queues->recv_cq, alias->scope, head.cqs[1]);
	/* One CQ alone would be taken for all of the QP's completions. An XRC QP has only one. */
	if (!binding->dbrecs[DBREC_SEND_CQ] || (head.cqs[1] && !binding->dbrecs[DBREC_RECV_CQ])) {
		binding->dbrecs[DBREC_SEND_CQ] = 0;
		binding->dbrecs[DBREC_RECV_CQ] = 0;
	}
}

#endif
