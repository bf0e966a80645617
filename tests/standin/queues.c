// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating, changing and destroying the stand-in's CQs and QPs. */
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <rdma/mlx5-abi.h>
#include <rdma/uverbs_ioctl.h>

#include "standin.h"

#define FIRST_QPN 0x100

DEFINE_MUTEX(standin_lock);
LIST_HEAD(standin_qps);

static void unpin(struct standin_buffer *buffer)
{
	vunmap(buffer->mapping);
	if (buffer->count > 0)
		unpin_user_pages(buffer->pages, buffer->count);
	kvfree(buffer->pages);
}

static int pin(struct standin_buffer *buffer, u64 address, size_t size)
{
	int wanted = DIV_ROUND_UP(offset_in_page(address) + size, PAGE_SIZE);

	buffer->pages = kvcalloc(wanted, sizeof(struct page *), GFP_KERNEL);
	if (!buffer->pages)
		return -ENOMEM;
	buffer->count = pin_user_pages_fast(address & PAGE_MASK, wanted, FOLL_WRITE | FOLL_LONGTERM,
					    buffer->pages);
	if (buffer->count == wanted)
		buffer->mapping = vmap(buffer->pages, wanted, VM_MAP, PAGE_KERNEL);
	if (!buffer->mapping) {
		unpin(buffer);
		return -EFAULT;
	}
	buffer->start = buffer->mapping + offset_in_page(address);
	return 0;
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
		     struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = attrs ? &attrs->driver_udata : NULL;
#else
static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr, struct ib_udata *udata)
{
#endif
	struct standin_cq *cq = container_of(ib, struct standin_cq, ib);
	struct mlx5_ib_create_cq_resp resp = { .cqn = 1 };
	struct mlx5_ib_create_cq cmd = {};

	if (!udata || ib_copy_from_udata(&cmd, udata, min(sizeof(cmd), udata->inlen)) ||
	    ib_copy_to_udata(udata, &resp, min(sizeof(resp), udata->outlen)))
		return -EINVAL;
	if (cmd.cqe_size < STANDIN_BLOCK || !is_power_of_2(attr->cqe + 1UL))
		return -EINVAL;
	/* libmlx5 asks for 2^n - 1 entries and uses the answer as a mask. */
	ib->cqe = (int)attr->cqe;
	cq->entry_size = cmd.cqe_size;
	return pin(&cq->ring, cmd.buf_addr, (attr->cqe + 1UL) * cmd.cqe_size);
}

static int destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	unpin(&container_of(ib, struct standin_cq, ib)->ring);
	return 0;
}

struct standin_qp *standin_find_qp(u32 qpn)
{
	struct standin_qp *qp;

	list_for_each_entry(qp, &standin_qps, node)
		if (qp->ib.qp_num == qpn)
			return qp;
	return NULL;
}

/* Takes the lowest free number, so that tests meet a reused one at once. */
static void enlist(struct standin_qp *qp)
{
	struct standin_qp *next;

	mutex_lock(&standin_lock);
	qp->ib.qp_num = FIRST_QPN;
	list_for_each_entry(next, &standin_qps, node) {
		if (next->ib.qp_num != qp->ib.qp_num)
			break;
		qp->ib.qp_num++;
	}
	list_add_tail(&qp->node, &next->node);
	mutex_unlock(&standin_lock);
	wake_up_process(standin_thread);
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct standin_qp *qp = container_of(ib, struct standin_qp, ib);
	struct mlx5_ib_create_qp_resp resp = { .bfreg_index = 1 };
	struct mlx5_ib_create_qp cmd = {};
	int err;

	if (attr->qp_type != IB_QPT_RC && attr->qp_type != IB_QPT_UC && attr->qp_type != IB_QPT_UD)
		return -EOPNOTSUPP;
	if (!udata || ib_copy_from_udata(&cmd, udata, min(sizeof(cmd), udata->inlen)) ||
	    ib_copy_to_udata(udata, &resp, min(sizeof(resp), udata->outlen)))
		return -EINVAL;

	qp->attr.cap = attr->cap;
	qp->sq_offset = cmd.rq_wqe_count << cmd.rq_wqe_shift;
	qp->sq_blocks = cmd.sq_wqe_count;
	err = pin(&qp->ring, cmd.buf_addr, qp->sq_offset + (size_t)qp->sq_blocks * STANDIN_BLOCK);
	if (err)
		return err;
	err = pin(&qp->doorbell, cmd.db_addr, 2 * sizeof(__be32));
	if (err) {
		unpin(&qp->ring);
		return err;
	}
	enlist(qp);
	return 0;
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct standin_qp *qp = container_of(ib, struct standin_qp, ib);

	mutex_lock(&standin_lock);
	if (mask & IB_QP_STATE)
		qp->attr.qp_state = attr->qp_state;
	if (mask & IB_QP_DEST_QPN)
		qp->attr.dest_qp_num = attr->dest_qp_num;
	if (mask & IB_QP_SQ_PSN)
		qp->attr.sq_psn = attr->sq_psn;
	if (mask & IB_QP_AV) {
		qp->attr.ah_attr = attr->ah_attr;
		qp->attr.ah_attr.grh.sgid_attr = NULL;
	}
	if (qp->attr.qp_state == IB_QPS_RESET) {
		qp->sq_done = 0;
		qp->rq_done = 0;
	}
	mutex_unlock(&standin_lock);
	return 0;
}

static int query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct standin_qp *qp = container_of(ib, struct standin_qp, ib);

	mutex_lock(&standin_lock);
	*attr = qp->attr;
	mutex_unlock(&standin_lock);
	*init = (struct ib_qp_init_attr){ .cap = attr->cap, .qp_type = ib->qp_type };
	return 0;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct standin_qp *qp = container_of(ib, struct standin_qp, ib);

	mutex_lock(&standin_lock);
	list_del(&qp->node);
	mutex_unlock(&standin_lock);
	unpin(&qp->doorbell);
	unpin(&qp->ring);
	return 0;
}

const struct ib_device_ops standin_queue_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	INIT_RDMA_OBJ_SIZE(ib_cq, standin_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, standin_qp, ib),
};
