// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting as fast as the device takes it, a request to a call. */
#include <time.h>

#include "workload.h"

#define SIGNAL_EVERY 16
#define PACED_TOGETHER 64

static double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Returns the time that the next turn counts from. Time that was lost is not made up in a burst. */
static double wait_for_turn(double due)
{
	double now = seconds_now();

	if (now > due)
		return now;
	while (seconds_now() < due)
		;
	return due;
}

/* The first eighth of a period is long requests, whose entries are longer too. */
static int fill_sges(struct ibv_sge *sges, const struct device *device, uint64_t phase,
		     unsigned int period)
{
	const struct ibv_mr *mr = device->mr;
	int count = phase < period / 8 ? MAX_SGE : 1;
	uint32_t length = count > 1 ? device->long_request / MAX_SGE : 64U << phase % 4;

	for (int i = 0; i < count; i++)
		sges[i] = (struct ibv_sge){ (uintptr_t)mr->addr, length, mr->lkey };
	return count;
}

static void post(struct pair *pair, uint64_t phase, unsigned int period, bool signalled)
{
	const struct ibv_mr *mr = pair->device->mr;
	struct ibv_sge sges[MAX_SGE];
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_RDMA_WRITE,
		.sg_list = sges,
		.num_sge = fill_sges(sges, pair->device, phase, period),
		.send_flags = signalled ? IBV_SEND_SIGNALED : 0,
		.wr.rdma = { (uintptr_t)mr->addr + BUFFER_SIZE, mr->rkey },
	};

	if (pair->wr_api) {
		struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(pair->sender.qp);

		ibv_wr_start(qp);
		qp->wr_flags = wr.send_flags;
		ibv_wr_rdma_write(qp, mr->rkey, wr.wr.rdma.remote_addr);
		if (wr.num_sge == 1)
			ibv_wr_set_sge(qp, mr->lkey, sges->addr, sges->length);
		else
			ibv_wr_set_sge_list(qp, wr.num_sge, sges);
		CHECK(!ibv_wr_complete(qp));
	} else {
		CHECK(!ibv_post_send(pair->sender.qp, &wr, &bad));
	}
	tally_add(&pair->sender.tally, WRITE, wr.num_sge * sges->length);
}

static void wait_until(struct pair *pair, uint64_t outstanding)
{
	while (pair->outstanding > outstanding) {
		struct ibv_wc wcs[16];
		int count = ibv_poll_cq(pair->sender.cq, 16, wcs);

		CHECK(count >= 0 && (!count || !wcs[0].status));
		pair->outstanding -= (uint64_t)count * SIGNAL_EVERY;
	}
}

void flood(struct pair *pair, uint64_t most, double seconds, unsigned int period)
{
	double start = seconds_now(), due = start;

	CHECK(period && pair->depth >= SIGNAL_EVERY);
	for (uint64_t sent = 0; sent < most;) {
		wait_until(pair, pair->depth - SIGNAL_EVERY);
		for (int i = 1; i <= SIGNAL_EVERY; i++)
			post(pair, sent++ % period, period, i == SIGNAL_EVERY);
		pair->outstanding += SIGNAL_EVERY;
		if (pair->device->pace && sent % PACED_TOGETHER == 0)
			due = wait_for_turn(due + (double)PACED_TOGETHER / pair->device->pace);
		if (sent % 256 == 0 && seconds_now() - start >= seconds)
			break;
	}
	pair->seconds = seconds_now() - start;
	wait_until(pair, 0);
}
