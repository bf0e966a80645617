// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Traffic on DEVX pairs, all of it signalled. The model completes a receive before its send, so a
 * group whose sends have completed has all its receives.
 */
#include <time.h>
#include <unistd.h>

#include "devx.h"

#define PATIENCE_SECONDS 60

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct pair *pair_of(const struct group *group, const struct mlx5_cqe64 *cqe)
{
	u32 qpn = be32toh(cqe->sop_drop_qpn) & MASK24;

	for (struct pair *pair = group->pairs; pair < group->pairs + group->count; pair++)
		if (pair->devx && (pair->sender.qpn == qpn || pair->receiver.qpn == qpn))
			return pair;
	fail("finding a CQE's QP", __LINE__);
}

static void take_receive(struct group *group, struct mlx5_cqe64 *cqe)
{
	struct pair *pair = pair_of(group, cqe);

	if (mlx5dv_get_cqe_opcode(cqe) == MLX5_CQE_RESP_ERR) {
		pair->receiver.tally.errors++;
		return;
	}
	tally_add(&pair->receiver.tally, RECV, be32toh(cqe->byte_cnt));
	if (group->rmp.buffer)
		rmp_post(group->device, &group->rmp);
	else if (pair->devx->connected)
		qp_post_receive(group->device, &pair->devx->receiver);
}

void group_poll(struct group *group)
{
	struct mlx5_cqe64 cqe;

	while (cq_poll(&group->send_cq, &cqe)) {
		struct pair *pair = pair_of(group, &cqe);

		pair->sender.tally.errors += mlx5dv_get_cqe_opcode(&cqe) == MLX5_CQE_REQ_ERR;
		pair->devx->outstanding--;
		group->outstanding--;
	}
	while (cq_poll(&group->receive_cq, &cqe))
		take_receive(group, &cqe);
}

/* Until no more than these many WRs are outstanding on the pair, and in its group. */
static void wait_until(const struct devx_pair *devx, u32 own, u32 all)
{
	double start = 0;

	while (devx->outstanding > own || devx->group->outstanding > all) {
		if (start)
			usleep(200);
		else
			start = now();
		CHECK(now() < start + PATIENCE_SECONDS);
		group_poll(devx->group);
	}
}

/* Nothing but this keeps a CQ that may overrun from doing so. */
static void post(struct pair *pair, enum kind kind, u32 size, u32 rkey)
{
	struct devx_pair *devx = pair->devx;
	struct group *group = devx->group;
	u32 room = group->send_cq.entries;

	if (kind == SEND && group->receives < room)
		room = group->receives;
	wait_until(devx, devx->sender.entries - 1, room - 1);
	qp_post(pair->device, &devx->sender,
		(struct request){ .opcode =
					  kind == SEND ? MLX5_OPCODE_SEND : MLX5_OPCODE_RDMA_WRITE,
				  .size = size,
				  .rkey = rkey,
				  .dctn = pair->receiver.qpn,
				  .signalled = true });
	tally_add(&pair->sender.tally, kind, size);
	devx->outstanding++;
	group->outstanding++;
}

static void keep_pace(const struct device *device, double start, unsigned int posted)
{
	double early = device->pace ? start + (double)posted / device->pace - now() : 0;

	if (early > 0)
		usleep((useconds_t)(early * 1e6));
}

void devx_traffic(struct pair *pairs, size_t count, unsigned int each, enum kind kind,
		  uint32_t size)
{
	double start = now();

	for (unsigned int posted = 0; posted < each; posted++) {
		for (struct pair *pair = pairs; pair < pairs + count; pair++) {
			if (!pair->devx)
				continue;
			keep_pace(pair->device, start, posted);
			post(pair, kind, size, pair->device->mr->rkey);
		}
	}
}

void devx_pair_settle(struct pair *pair)
{
	wait_until(pair->devx, 0, UINT32_MAX);
}

void devx_pair_fail(struct pair *pair)
{
	post(pair, WRITE, 100, pair->device->mr->rkey + 1);
	devx_pair_settle(pair);
}
