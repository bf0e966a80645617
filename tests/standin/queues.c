// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The stand-in's CQs and SRQs, and its access to the memory of all queues. */
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <rdma/mlx5-abi.h>

#include "standin.h"

/* Any page-aligned number serves as a DMA address. */
#define DMA_PAGE 0x7654000
/* An SRQ entry is a link and its scatter list. */
#define SRQ_SEGMENT 16

void standin_unpin(struct standin_buffer *buffer)
{
	vunmap(buffer->mapping);
	if (buffer->count > 0)
		unpin_user_pages(buffer->pages, buffer->count);
	kvfree(buffer->pages);
	*buffer = (struct standin_buffer){};
}

int standin_pin(struct standin_buffer *buffer, u64 address, size_t size)
{
	int wanted = DIV_ROUND_UP(offset_in_page(address) + size, PAGE_SIZE);

	buffer->pages = kvcalloc(wanted, sizeof(struct page *), GFP_KERNEL);
	if (!buffer->pages)
		return -ENOMEM;
	buffer->count = pin_user_pages_fast(address & PAGE_MASK, wanted, FOLL_WRITE | FOLL_LONGTERM,
					    buffer->pages);
	if (buffer->count == wanted && wanted == 1) {
		buffer->start = page_address(buffer->pages[0]) + offset_in_page(address);
		return 0;
	}
	if (buffer->count == wanted)
		buffer->mapping = vmap(buffer->pages, wanted, VM_MAP, PAGE_KERNEL);
	if (!buffer->mapping) {
		standin_unpin(buffer);
		return -EFAULT;
	}
	buffer->start = buffer->mapping + offset_in_page(address);
	return 0;
}

void standin_set_db(struct mlx5_db *db, struct standin_db_page *page, u64 address)
{
	page->umem.address = address & PAGE_MASK;
	REAL_FIELD(page, struct ib_umem *, REAL_DB_PAGE_UMEM) = &page->umem;
	db->u.user_page = (void *)page;
	db->dma = DMA_PAGE + offset_in_page(address);
}

int standin_exchange(struct ib_udata *udata, void *command, size_t command_size, void *answer,
		     size_t answer_size)
{
	if (!udata || ib_copy_from_udata(command, udata, min(command_size, udata->inlen)))
		return -EINVAL;
	return ib_copy_to_udata(udata, answer, min(answer_size, udata->outlen));
}

#if SINCE(6, 11)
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
	size_t size;
	int err;

	if (standin_exchange(udata, &cmd, sizeof(cmd), &resp, sizeof(resp)) ||
	    cmd.cqe_size < STANDIN_BLOCK || !is_power_of_2(attr->cqe + 1UL))
		return -EINVAL;
	/* libmlx5 asks for 2^n - 1 entries and uses the answer as a mask. */
	ib->cqe = (int)attr->cqe;
	cq->entry_size = cmd.cqe_size;
	size = (attr->cqe + 1UL) * cmd.cqe_size;

	cq->umem = ib_umem_get(ib->device, cmd.buf_addr, size, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(cq->umem))
		return (int)PTR_ERR(cq->umem);
	REAL_FIELD(cq, struct ib_umem *, REAL_CQ_UMEM) = cq->umem;
	REAL_FIELD(cq, u32, REAL_CQ_ENTRY_SIZE) = cmd.cqe_size;
	standin_set_db(&REAL_FIELD(cq, struct mlx5_db, REAL_CQ_DB), &cq->db_page, cmd.db_addr);
	err = standin_pin(&cq->ring, cmd.buf_addr, size);
	if (err)
		ib_umem_release(cq->umem);
	return err;
}

static int destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	struct standin_cq *cq = container_of(ib, struct standin_cq, ib);

	standin_unpin(&cq->ring);
	ib_umem_release(cq->umem);
	return 0;
}

static int destroy_srq(struct ib_srq *ib, struct ib_udata *udata)
{
	struct standin_srq *srq = container_of(ib, struct standin_srq, ib);

	standin_unpin(&srq->rq.doorbell);
	standin_unpin(&srq->ring);
	return 0;
}

static int create_srq(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct standin_srq *srq = container_of(ib, struct standin_srq, ib);
	struct mlx5_ib_create_srq_resp resp = { .srqn = STANDIN_SRQN };
	struct mlx5_ib_create_srq cmd = {};
	int err = standin_exchange(udata, &cmd, sizeof(cmd), &resp, sizeof(resp));

	srq->stride = roundup_pow_of_two((1UL + init->attr.max_sge) * SRQ_SEGMENT);
	srq->count = roundup_pow_of_two(init->attr.max_wr + 1UL);
	if (!err)
		err = standin_pin(&srq->ring, cmd.buf_addr, (size_t)srq->count * srq->stride);
	if (!err)
		err = standin_pin(&srq->rq.doorbell, cmd.db_addr, sizeof(__be32));
	if (err)
		destroy_srq(ib, udata);
	return err;
}

const struct ib_device_ops standin_queue_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,
	INIT_RDMA_OBJ_SIZE(ib_cq, standin_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_srq, standin_srq, ib),
};
