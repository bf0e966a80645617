// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating, changing and destroying the stand-in's QPs. */
#include <linux/module.h>
#include <linux/xarray.h>
#include <rdma/mlx5-abi.h>

#include "standin.h"

#define FIRST_QPN 0x100
#define LAST_QPN 0xffffff

static unsigned long misplace;
module_param(misplace, ulong, 0644);
MODULE_PARM_DESC(misplace, "How far off new QPs say that their send queue is");

static unsigned int queries;
module_param(queries, uint, 0444);
MODULE_PARM_DESC(queries, "How often a QP has been queried");

DEFINE_MUTEX(standin_lock);
DEFINE_MUTEX(standin_attr_lock);
LIST_HEAD(standin_qps);
static DEFINE_XARRAY_ALLOC(numbers);

struct standin_qp *standin_find_qp(u32 qpn)
{
	return xa_load(&numbers, qpn);
}

/* Takes the lowest free number, so that tests meet a reused one at once. */
static int enlist(struct standin_qp *qp)
{
	int err;

	mutex_lock(&standin_lock);
	err = xa_alloc(&numbers, &qp->ib.qp_num, qp, XA_LIMIT(FIRST_QPN, LAST_QPN), GFP_KERNEL);
	if (!err)
		list_add_tail(&qp->node, &standin_qps);
	mutex_unlock(&standin_lock);
	wake_up_process(standin_thread);
	return err;
}

static void describe(struct standin_qp *qp, const struct mlx5_ib_create_qp *cmd, u32 flags)
{
	if (cmd->sq_buf_addr)
		REAL_FIELD(qp, u64, REAL_QP_SQ_BUFFER) = cmd->sq_buf_addr + misplace;
	else
		REAL_FIELD(qp, u64, REAL_QP_BUFFER) = cmd->buf_addr + misplace;
	REAL_FIELD(qp, u32, REAL_QP_SQ_OFFSET) = cmd->rq_wqe_count << cmd->rq_wqe_shift;
	REAL_FIELD(qp, u32, REAL_QP_SQ_BLOCKS) = cmd->sq_wqe_count;
	REAL_FIELD(qp, u32, REAL_QP_FLAGS) = flags;
	standin_set_db(&REAL_FIELD(qp, struct mlx5_db, REAL_QP_DB), &qp->db_page, cmd->db_addr);
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct standin_qp *qp = container_of(ib, struct standin_qp, ib);
	struct mlx5_ib_create_qp_resp resp = { .bfreg_index = 1 };
	struct mlx5_ib_create_qp cmd = {};
	int err = standin_exchange(udata, &cmd, sizeof(cmd), &resp, sizeof(resp));
	u64 sq = cmd.sq_buf_addr ?: cmd.buf_addr + (cmd.rq_wqe_count << cmd.rq_wqe_shift);

	if (attr->qp_type == IB_QPT_XRC_TGT || cmd.flags & MLX5_QP_FLAG_TYPE_DCT)
		return -EOPNOTSUPP;
	qp->attr.cap = attr->cap;
	qp->attr.path_mtu = IB_MTU_4096;
	qp->sq_blocks = cmd.sq_wqe_count;
	describe(qp, &cmd, attr->create_flags);
	if (!err && qp->sq_blocks)
		err = standin_pin(&qp->ring, sq, (size_t)qp->sq_blocks * STANDIN_BLOCK);
	if (!err)
		err = standin_pin(&qp->rq.doorbell, cmd.db_addr, 2 * sizeof(__be32));
	if (!err)
		err = enlist(qp);
	if (err) {
		standin_unpin(&qp->rq.doorbell);
		standin_unpin(&qp->ring);
	}
	return err;
}

#if !SINCE(5, 15)
static struct ib_qp *make_qp(struct ib_pd *pd, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct standin_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL);
	int err = qp ? create_qp(&qp->ib, attr, udata) : -ENOMEM;

	if (!err)
		return &qp->ib;
	kfree(qp);
	return ERR_PTR(err);
}
#endif

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct standin_qp *qp = container_of(ib, struct standin_qp, ib);

	mutex_lock(&standin_lock);
	mutex_lock(&standin_attr_lock);
	if (mask & IB_QP_STATE)
		qp->attr.qp_state = attr->qp_state;
	if (mask & IB_QP_DEST_QPN)
		qp->attr.dest_qp_num = attr->dest_qp_num;
	if (mask & IB_QP_SQ_PSN)
		qp->attr.sq_psn = attr->sq_psn;
	if (mask & IB_QP_RQ_PSN)
		qp->attr.rq_psn = attr->rq_psn;
	if (mask & IB_QP_PATH_MTU)
		qp->attr.path_mtu = attr->path_mtu;
	if (mask & IB_QP_TIMEOUT)
		qp->attr.timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		qp->attr.retry_cnt = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		qp->attr.rnr_retry = attr->rnr_retry;
	if (mask & IB_QP_AV) {
		qp->attr.ah_attr = attr->ah_attr;
		qp->attr.ah_attr.grh.sgid_attr = NULL;
	}
	if (qp->attr.qp_state == IB_QPS_RESET) {
		qp->sq_done = 0;
		qp->rq.done = 0;
	}
	mutex_unlock(&standin_attr_lock);
	mutex_unlock(&standin_lock);
	return 0;
}

static int query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct standin_qp *qp = container_of(ib, struct standin_qp, ib);

	mutex_lock(&standin_attr_lock);
	*attr = qp->attr;
	queries++;
	mutex_unlock(&standin_attr_lock);
	*init = (struct ib_qp_init_attr){ .cap = attr->cap, .qp_type = ib->qp_type };
	return 0;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct standin_qp *qp = container_of(ib, struct standin_qp, ib);

	mutex_lock(&standin_lock);
	list_del(&qp->node);
	xa_erase(&numbers, ib->qp_num);
	mutex_unlock(&standin_lock);
	standin_unpin(&qp->rq.doorbell);
	standin_unpin(&qp->ring);
	if (!SINCE(5, 15))
		kfree(qp);
	return 0;
}

const struct ib_device_ops standin_qp_ops = {
#if SINCE(5, 15)
	.create_qp = create_qp,
	INIT_RDMA_OBJ_SIZE(ib_qp, standin_qp, ib),
#else
	.create_qp = make_qp,
#endif
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
};
