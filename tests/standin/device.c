// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The stand-in's device, port, contexts and memory regions. */
#include <linux/kthread.h>
#include <linux/module.h>
#include <rdma/mlx5-abi.h>

#include "standin.h"

#define GUID 0x0200000000000001ULL
#define LID 7
#define MAX_OBJECTS 32768

struct standin_device {
	struct ib_device ib;
};

struct standin_context {
	struct ib_ucontext ib;
};

struct standin_pd {
	struct ib_pd ib;
};

struct standin_mr {
	struct ib_mr ib;
	struct ib_umem *umem;
};

static struct standin_device *standin;
static struct page *doorbell_page;
struct task_struct *standin_thread;

static int query_device(struct ib_device *dev, struct ib_device_attr *attr, struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		/* A ConnectX-6, for which perftest picks the ibv_wr_* API. */
		.vendor_id = 0x02c9,	     .vendor_part_id = 4123,
		.max_mr_size = ~0ULL,	     .page_size_cap = PAGE_SIZE,
		.max_qp = MAX_OBJECTS,	     .max_qp_wr = MAX_OBJECTS,
		.max_cq = MAX_OBJECTS,	     .max_cqe = 1 << 20,
		.max_mr = MAX_OBJECTS,	     .max_pd = MAX_OBJECTS,
		.max_ah = MAX_OBJECTS,	     .max_send_sge = 30,
		.max_recv_sge = 30,	     .max_sge_rd = 30,
		.max_qp_rd_atom = 16,	     .max_qp_init_rd_atom = 16,
		.atomic_cap = IB_ATOMIC_HCA, .max_pkeys = 1,
	};
	return 0;
}

static int query_port(struct ib_device *dev, port_t port, struct ib_port_attr *attr)
{
	attr->state = IB_PORT_ACTIVE;
	attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	attr->active_width = IB_WIDTH_4X;
	attr->active_speed = IB_SPEED_EDR;
	attr->max_msg_sz = 1 << 30;
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = 1;
	attr->lid = LID;
	return 0;
}

static int get_port_immutable(struct ib_device *dev, port_t port, struct ib_port_immutable *info)
{
	/* No management capability, so that no MAD agent wants kernel QPs. */
	info->core_cap_flags = RDMA_CORE_CAP_PROT_IB;
	info->gid_tbl_len = 1;
	info->pkey_tbl_len = 1;
	return 0;
}

static int query_gid(struct ib_device *dev, port_t port, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(0xfe80ULL << 48);
	gid->global.interface_id = cpu_to_be64(GUID);
	return 0;
}

static int query_pkey(struct ib_device *dev, port_t port, u16 index, u16 *pkey)
{
	*pkey = 0xffff;
	return 0;
}

static int alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	struct mlx5_ib_alloc_ucontext_resp resp = {
		.qp_tab_size = 1 << 18,
		.bf_reg_size = 512,
		.tot_bfregs = 16, /* not zero: doorbell pages then come from plain mmap */
		.cache_line_size = 64,
		.max_sq_desc_sz = 512,
		.max_rq_desc_sz = 512,
		.max_send_wqebb = MAX_OBJECTS,
		.max_recv_wr = MAX_OBJECTS,
		.max_srq_recv_wr = MAX_OBJECTS,
		.num_ports = 1,
	};

	resp.response_length = min(sizeof(resp), udata->outlen);
	return ib_copy_to_udata(udata, &resp, resp.response_length);
}

/* Only a driver that has this can be moved to another network namespace. */
static void disassociate_ucontext(struct ib_ucontext *context)
{
}

static void dealloc_ucontext(struct ib_ucontext *context)
{
}

/* Nothing reads the doorbell registers, so all processes can scribble on one page. */
static int map_doorbells(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	if (vma->vm_end - vma->vm_start != PAGE_SIZE)
		return -EINVAL;
	return vm_insert_page(vma, vma->vm_start, doorbell_page);
}

static int alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	struct mlx5_ib_alloc_pd_resp resp = { .pdn = 1 };

	return udata ? ib_copy_to_udata(udata, &resp, sizeof(resp)) : -EOPNOTSUPP;
}

static int dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
#if SINCE(6, 17)
				 struct ib_dmah *hints,
#endif
				 struct ib_udata *udata)
{
	struct ib_umem *umem = ib_umem_get(pd->device, start, length, access);
	struct standin_mr *mr;

	if (IS_ERR(umem))
		return ERR_CAST(umem);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}
	mr->umem = umem;
	mr->ib.lkey = STANDIN_KEY;
	mr->ib.rkey = STANDIN_KEY;
	return &mr->ib;
}

static int dereg_mr(struct ib_mr *ib, struct ib_udata *udata)
{
	struct standin_mr *mr = container_of(ib, struct standin_mr, ib);

	ib_umem_release(mr->umem);
	kfree(mr);
	return 0;
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MLX5,
	.uverbs_abi_ver = MLX5_IB_UVERBS_ABI_VERSION,
	.query_device = query_device,
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = dealloc_ucontext,
	.disassociate_ucontext = disassociate_ucontext,
	.mmap = map_doorbells,
	.alloc_pd = alloc_pd,
	.dealloc_pd = dealloc_pd,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, standin_context, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, standin_pd, ib),
};

static int register_device(void)
{
	int err;

	standin = ib_alloc_device(standin_device, ib);
	if (!standin)
		return -ENOMEM;
	standin->ib.node_type = RDMA_NODE_IB_CA;
	standin->ib.node_guid = cpu_to_be64(GUID);
	standin->ib.phys_port_cnt = 1;
	standin->ib.num_comp_vectors = 1;
#if !SINCE(5, 11)
	standin->ib.uverbs_cmd_mask = ~0ULL;
	standin->ib.uverbs_ex_cmd_mask = ~0ULL;
#endif
	ib_set_device_ops(&standin->ib, &device_ops);
	ib_set_device_ops(&standin->ib, &standin_queue_ops);
	ib_set_device_ops(&standin->ib, &standin_qp_ops);
	ib_set_device_ops(&standin->ib, &standin_counter_ops);
	standin->ib.driver_def = standin_devx;
	err = ib_register_device(&standin->ib, "standin%d", NULL);
	if (err)
		ib_dealloc_device(&standin->ib);
	return err;
}

static int __init standin_init(void)
{
	int err;

	doorbell_page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (!doorbell_page)
		return -ENOMEM;
	standin_thread = kthread_run(standin_engine, NULL, "mlx5_standin");
	if (IS_ERR(standin_thread)) {
		__free_page(doorbell_page);
		return (int)PTR_ERR(standin_thread);
	}
	err = register_device();
	if (err) {
		kthread_stop(standin_thread);
		__free_page(doorbell_page);
	}
	return err;
}

static void __exit standin_exit(void)
{
	ib_unregister_device(&standin->ib);
	ib_dealloc_device(&standin->ib);
	kthread_stop(standin_thread);
	__free_page(doorbell_page);
}

module_init(standin_init);
module_exit(standin_exit);
MODULE_DESCRIPTION("A device for libmlx5 to run on in tests");
MODULE_LICENSE("Dual BSD/GPL");
