// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A DCT that verbs create, as opposed to one of DEVX. It has no number until it enters RTR. */
#include <infiniband/mlx5dv.h>

#include "workload.h"

void verbs_dct_create(struct device *device)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 16, .max_sge = 1 } };
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_DRIVER,
		.recv_cq = ibv_create_cq(device->context, 16, NULL, NULL, 0),
		.srq = ibv_create_srq(device->pd, &srq),
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = device->pd,
	};
	struct mlx5dv_qp_init_attr dc = { .comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC,
					  .dc_init_attr = { .dc_type = MLX5DV_DCTYPE_DCT } };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };

	CHECK(init.recv_cq && init.srq);
	init.send_cq = init.recv_cq;
	device->dct = mlx5dv_create_qp(device->context, &init, &dc);
	CHECK(device->dct);
	CHECK(!ibv_modify_qp(device->dct, &attr,
			     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
}

void verbs_dct_connect(struct device *device)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR,
				    .path_mtu = IBV_MTU_1024,
				    .min_rnr_timer = 12,
				    .ah_attr = device->address };

	CHECK(device->dct);
	CHECK(!ibv_modify_qp(device->dct, &attr,
			     IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER));
}
