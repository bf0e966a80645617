/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Calls into libibverbs that the workload and the property test both make. */
#ifndef WORKLOADS_IBV_H
#define WORKLOADS_IBV_H

#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>
#include <string.h>

/* Where each driver has RoCE v2 for its netdev's IPv4 address. */
#define RXE_GID_INDEX 1
#define MLX5_GID_INDEX 3

/* NULL if there is no such device. */
static inline struct ibv_context *open_by_name(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	if (!list)
		return NULL;
	for (int i = 0; list[i]; i++)
		if (!strcmp(ibv_get_device_name(list[i]), name))
			context = ibv_open_device(list[i]);
	ibv_free_device_list(list);
	return context;
}

/* The address by which the first port reaches itself. */
static inline bool own_address(struct ibv_context *context, struct ibv_ah_attr *address)
{
	struct ibv_port_attr port = {};

	if (ibv_query_port(context, 1, &port))
		return false;
	*address = (struct ibv_ah_attr){ .dlid = port.lid, .port_num = 1 };
	if (port.link_layer != IBV_LINK_LAYER_ETHERNET)
		return true;
	address->is_global = 1;
	address->grh.sgid_index =
		mlx5dv_is_supported(context->device) ? MLX5_GID_INDEX : RXE_GID_INDEX;
	address->grh.hop_limit = 1;
	return !ibv_query_gid(context, 1, address->grh.sgid_index, &address->grh.dgid);
}

/* Gives the request being built the data of `wr`. `buffers` has room for its scatter list. */
static inline void set_data(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr,
			    struct ibv_data_buf *buffers)
{
	for (int i = 0; i < wr->num_sge; i++)
		buffers[i] =
			(struct ibv_data_buf){ (void *)wr->sg_list[i].addr, wr->sg_list[i].length };
	if (wr->send_flags & IBV_SEND_INLINE && wr->num_sge == 1)
		ibv_wr_set_inline_data(qp, buffers[0].addr, buffers[0].length);
	else if (wr->send_flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data_list(qp, wr->num_sge, buffers);
	/* After a TSO header that ends with the queue, libmlx5 44 would write this beyond it. */
	else if (wr->num_sge == 1 && wr->opcode != IBV_WR_TSO)
		ibv_wr_set_sge(qp, wr->sg_list->lkey, wr->sg_list->addr, wr->sg_list->length);
	else
		ibv_wr_set_sge_list(qp, wr->num_sge, wr->sg_list);
}

#endif
