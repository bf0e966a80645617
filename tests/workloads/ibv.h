/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Calls into libibverbs that the workload and the property test both make. */
#ifndef WORKLOADS_IBV_H
#define WORKLOADS_IBV_H

#include <infiniband/verbs.h>
#include <string.h>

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
