/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * mlx5_ib implements QP 1 with inner QPs of its own, and receive completions name one of those.
 * An inner QP knows only its device and port, so QP 1 gets an alias that is made of the two.
 */
#ifndef BPF_MLX5_GSI_H
#define BPF_MLX5_GSI_H

#include "lib/compat.h"
#include "rdma.h"

static inline struct qp_alias gsi_alias(struct ib_qp *qp)
{
	return (struct qp_alias){ (__u64)BPF_CORE_READ(qp, device),
				  gsi_number(BPF_CORE_READ(qp, port)) };
}

static inline void mlx5_alias_gsi(struct qp_binding *binding, struct ib_qp *qp)
{
	if (binding->type == QP_TYPE_GSI &&
	    BPF_CORE_READ(qp, device, ops.driver_id) == RDMA_DRIVER_MLX5)
		binding->by_number = gsi_alias(qp);
}

/* Returns the QP 1 for which `inner` receives on `cq`, or NULL. Its sends complete elsewhere. */
static inline struct qp_binding *mlx5_gsi_of_inner(struct ib_qp *inner, __u64 cq)
{
	struct qp_alias alias;

	if ((__u32)BPF_CORE_READ(inner, qp_type) != QP_TYPE_MLX5_HW_GSI ||
	    (__u64)BPF_CORE_READ(inner, recv_cq) != cq)
		return NULL;
	alias = gsi_alias(inner);
	return bpf_map_lookup_elem(&aliases, &alias);
}

#endif
