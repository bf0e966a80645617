// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a faulty program does to its own objects, short of dying of it. */
#include <errno.h>
#include <infiniband/mlx5dv.h>
#include <string.h>

#include "workload.h"

#define PIECE 100

/* Far from anything that is mapped, and not a canonical address at all. */
static void *const nowhere[] = { (void *)0x10000000000, (void *)0xdeadbeefdeadbeef };

static struct ibv_send_wr write_of(const struct pair *pair, struct ibv_sge *sge)
{
	const struct ibv_mr *mr = pair->device->mr;

	*sge = (struct ibv_sge){ (uintptr_t)mr->addr, PIECE, mr->lkey };
	return (struct ibv_send_wr){ .opcode = IBV_WR_RDMA_WRITE,
				     .sg_list = sge,
				     .num_sge = 1,
				     .send_flags = IBV_SEND_SIGNALED,
				     .wr.rdma = { (uintptr_t)mr->addr + BUFFER_SIZE, mr->rkey } };
}

/* The provider takes the first request, and refuses the second before it follows any pointer. */
void wild_chains(struct pair *pair)
{
	for (size_t i = 0; i < 2 * sizeof(nowhere) / sizeof(nowhere[0]); i++) {
		struct ibv_send_wr good, refused, *bad;
		struct ibv_sge sge;

		good = write_of(pair, &sge);
		good.next = &refused;
		refused = (struct ibv_send_wr){ .opcode = IBV_WR_RDMA_WRITE,
						.next = nowhere[i / 2],
						.sg_list = i % 2 ? nowhere[i / 2] : &sge,
						.num_sge = i % 2 ? INT32_MAX : 100 };
		/* librxe sums the list first. */
		if (!mlx5dv_is_supported(pair->device->context->device))
			refused = (struct ibv_send_wr){ .opcode = IBV_WR_ATOMIC_CMP_AND_SWP,
							.next = nowhere[i / 2],
							.sg_list = nowhere[i / 2] };
		CHECK(ibv_post_send(pair->sender.qp, &good, &bad) && bad == &refused);
		tally_add(&pair->sender.tally, WRITE, PIECE);
		pair->outstanding++;
		traffic_settle(pair);
	}
}

/* The provider goes round until its queue is full. The completions tell how far that was. */
void wild_circle(struct pair *pair)
{
	struct ibv_send_wr circle[3], *bad;
	struct ibv_sge sge;

	for (int i = 0; i < 3; i++) {
		circle[i] = write_of(pair, &sge);
		circle[i].next = &circle[(i + 1) % 3];
	}
	CHECK(ibv_post_send(pair->sender.qp, circle, &bad) == ENOMEM);
	for (unsigned int done = traffic_reap_all(pair); done; done--)
		tally_add(&pair->sender.tally, WRITE, PIECE);
}

/* Swaps the QP's context for garbage, or back. */
void wild_swap(struct pair *pair)
{
	struct ibv_qp *qp = pair->sender.qp;

	qp->context = qp->context == nowhere[1] ? pair->device->context : nowhere[1];
}
