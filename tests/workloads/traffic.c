// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting requests, and counting those that the provider accepts. Shares no code with the tool. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "ibv.h"
#include "workload.h"

#define MAX_BATCH 8
#define GRH_BYTES 40
/* Fewer than the receives that are posted, so that unreliable QPs drop nothing. */
#define MAX_AWAITED 64
#define PATIENCE_SECONDS 60

struct request {
	struct ibv_send_wr wr;
	struct ibv_sge sges[MAX_SGE];
	enum kind kind;
	uint32_t size;
};

void tally_add(struct tally *tally, enum kind kind, uint32_t size)
{
	tally->wrs[kind]++;
	tally->bytes[kind] += size;
	if (kind != RECV)
		tally->packets += size ? (size + MTU_BYTES - 1) / MTU_BYTES : 1;
	tally->buckets[kind][size ? 32 - __builtin_clz(size) : 0]++;
}

static unsigned int pick(struct pair *pair, unsigned int choices)
{
	return (rand_r(&pair->seed) >> 4) % choices;
}

static bool reap(struct pair *pair, struct end *end)
{
	struct ibv_wc wcs[16];
	int count = end->qp ? ibv_poll_cq(end->cq, 16, wcs) : 0;

	CHECK(count >= 0);
	for (int i = 0; i < count; i++) {
		if (wcs[i].status)
			end->tally.errors++;
		if (end == &pair->sender) {
			pair->outstanding--;
		} else if (!wcs[i].status) {
			tally_add(&end->tally, RECV,
				  wcs[i].byte_len - (pair->type == IBV_QPT_UD ? GRH_BYTES : 0));
			pair->awaited--;
			pair_post_receive(pair);
		}
	}
	return count;
}

/* Sleeps when there is nothing, as two emulated CPUs have no time for spinning. */
static void progress(struct pair *pair)
{
	bool sent = reap(pair, &pair->sender);

	if (!reap(pair, &pair->receiver) && !sent)
		usleep(500);
}

static void wait_until(struct pair *pair, uint64_t outstanding, uint64_t awaited)
{
	time_t start = time(NULL);

	while (pair->outstanding > outstanding || pair->awaited > awaited) {
		CHECK(time(NULL) < start + PATIENCE_SECONDS);
		progress(pair);
	}
}

static void make(const struct pair *pair, struct request *request, enum ibv_wr_opcode opcode,
		 unsigned int pieces, uint32_t piece)
{
	static const enum kind kinds[] = { WRITE, WRITE, SEND, SEND, READ, ATOMIC, ATOMIC };
	const struct ibv_mr *mr = pair->device->mr;
	uint64_t remote = (uintptr_t)mr->addr + BUFFER_SIZE;
	struct ibv_send_wr *wr = &request->wr;

	*request = (struct request){ .kind = kinds[opcode] };
	*wr = (struct ibv_send_wr){ .opcode = opcode,
				    .sg_list = request->sges,
				    .num_sge = (int)pieces,
				    .send_flags = IBV_SEND_SIGNALED };
	for (unsigned int i = 0; i < pieces; i++) {
		/* librxe's ibv_wr_set_sge_list() goes wrong unless the pieces are alike. */
		uint32_t length = piece + (pair->wr_api ? 0 : i);

		request->sges[i] = (struct ibv_sge){ (uintptr_t)mr->addr, length, mr->lkey };
		request->size += length;
	}
	if (pair->type == IBV_QPT_UD) {
		wr->wr.ud.ah = pair->ah;
		wr->wr.ud.remote_qpn = pair->receiver.qpn;
		wr->wr.ud.remote_qkey = QKEY;
	} else if (request->kind == ATOMIC) {
		wr->wr.atomic.remote_addr = remote;
		wr->wr.atomic.rkey = mr->rkey;
	} else {
		wr->wr.rdma.remote_addr = remote;
		wr->wr.rdma.rkey = mr->rkey;
	}
}

/* librxe's ibv_wr_set_inline_data_list() sends no bytes, whatever it is given. */
static bool can_inline(const struct pair *pair, const struct ibv_send_wr *wr)
{
	return !pair->wr_api || wr->num_sge == 1 ||
	       mlx5dv_is_supported(pair->device->context->device);
}

static void make_random(struct pair *pair, struct request *request)
{
	enum ibv_wr_opcode opcode = pair->type == IBV_QPT_UD ? IBV_WR_SEND + pick(pair, 2) :
				    pair->type == IBV_QPT_UC ? pick(pair, IBV_WR_RDMA_READ) :
							       pick(pair, IBV_WR_LOCAL_INV);
	uint32_t most = pair->type == IBV_QPT_UD ? MTU_BYTES / MAX_SGE / 2 : 2 * MTU_BYTES;
	/* Just under, at and just over a power of two: the edges of the buckets. */
	uint32_t piece = (2U << pick(pair, __builtin_ctz(most))) + pick(pair, 3) - 1;

	if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		make(pair, request, opcode, 1, sizeof(uint64_t));
	else
		make(pair, request, opcode, pick(pair, 2) ? 1 : pick(pair, MAX_SGE + 1), piece);
	if (request->size && request->size <= MAX_INLINE && pick(pair, 2) &&
	    (request->kind == WRITE || request->kind == SEND) && can_inline(pair, &request->wr))
		request->wr.send_flags |= IBV_SEND_INLINE;
}

static void build(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	struct ibv_data_buf buffers[MAX_SGE];

	qp->wr_flags = wr->send_flags;
	if (wr->opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	else if (wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, 0);
	else if (wr->opcode == IBV_WR_RDMA_READ)
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	else if (wr->opcode == IBV_WR_SEND)
		ibv_wr_send(qp);
	else if (wr->opcode == IBV_WR_SEND_WITH_IMM)
		ibv_wr_send_imm(qp, 0);
	else if (wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
		ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr, 0, 1);
	else
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr, 1);
	if (qp->qp_base.qp_type == IBV_QPT_UD)
		ibv_wr_set_ud_addr(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
	set_data(qp, wr, buffers);
}

/* These two return how many of the requests were accepted. */
static size_t post_batch(struct pair *pair, struct request *requests, size_t count)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(pair->sender.qp);

	/* If a batch's first request finds the queue full, libmlx5 damages the one before it. */
	if (mlx5dv_is_supported(pair->device->context->device) && pair->outstanding >= pair->depth)
		wait_until(pair, pair->depth - 1, MAX_AWAITED);
	ibv_wr_start(qp);
	for (size_t i = 0; i < count; i++)
		build(qp, &requests[i].wr);
	if (!pick(pair, 8)) {
		ibv_wr_abort(qp);
		pair->aborts++;
		return 0;
	}
	errno = ibv_wr_complete(qp);
	if (!errno)
		return count;
	CHECK(errno == ENOMEM || errno == ENOSPC);
	pair->refusals++;
	return 0;
}

static size_t post_chain(struct pair *pair, struct request *requests, size_t count)
{
	struct ibv_send_wr *bad = NULL;

	for (size_t i = 0; i < count; i++)
		requests[i].wr.next = i + 1 < count ? &requests[i + 1].wr : NULL;
	errno = ibv_post_send(pair->sender.qp, &requests->wr, &bad);
	if (!errno)
		return count;
	CHECK(errno == ENOMEM);
	pair->refusals++;
	return (struct request *)bad - requests;
}

/* Reaps only when refused, so that a shallow queue is often full. */
static void post_all(struct pair *pair, struct request *requests, size_t count)
{
	for (size_t most = count; count;) {
		size_t accepted = pair->wr_api ? post_batch(pair, requests, MIN(count, most)) :
						 post_chain(pair, requests, count);

		/* A batch goes in whole or not at all, and may be larger than the queue. */
		if (!accepted && most > 1)
			most /= 2;
		for (size_t i = 0; i < accepted; i++) {
			tally_add(&pair->sender.tally, requests[i].kind, requests[i].size);
			pair->outstanding++;
			pair->awaited += requests[i].kind == SEND ||
					 requests[i].wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
		}
		requests += accepted;
		count -= accepted;
		if (count)
			progress(pair);
	}
}

void traffic_mix(struct pair *pair, unsigned int count)
{
	struct request requests[MAX_BATCH];

	while (count) {
		size_t length = 1 + pick(pair, count < MAX_BATCH ? count : MAX_BATCH);

		for (size_t i = 0; i < length; i++)
			make_random(pair, &requests[i]);
		wait_until(pair, 3UL * pair->depth, MAX_AWAITED);
		post_all(pair, requests, length);
		count -= length;
	}
	wait_until(pair, 0, 0);
}

void traffic_chain(struct pair *pair, unsigned int length)
{
	struct request *requests = calloc(length, sizeof(*requests));

	CHECK(requests);
	for (unsigned int i = 0; i < length; i++)
		make(pair, &requests[i], IBV_WR_RDMA_WRITE, 1, 100);
	post_all(pair, requests, length);
	wait_until(pair, 0, 0);
	free(requests);
}

/* A write with the wrong key. It breaks the connection, which flushes the peer's receives. */
void traffic_fail(struct pair *pair)
{
	struct request request;

	make(pair, &request, IBV_WR_RDMA_WRITE, 1, 100);
	request.wr.wr.rdma.rkey++;
	post_all(pair, &request, 1);
	wait_until(pair, 0, 0);
	for (int i = 0; i < 500; i++)
		progress(pair);
}

void traffic_sends(struct pair *pair, unsigned int count)
{
	struct request request;

	for (unsigned int i = 0; i < count; i++) {
		make(pair, &request, IBV_WR_SEND, 1, MTU_BYTES);
		wait_until(pair, pair->depth - 1, MAX_AWAITED);
		post_all(pair, &request, 1);
	}
	wait_until(pair, 0, 0);
}

void traffic_atomics(struct pair *pair, unsigned int count)
{
	struct request request;

	make(pair, &request, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, sizeof(uint64_t));
	for (unsigned int i = 0; i < count; i++) {
		wait_until(pair, pair->depth - 1, 0);
		post_all(pair, &request, 1);
	}
	wait_until(pair, 0, 0);
}

void traffic_post(struct pair *pair, unsigned int count, const char *how)
{
	bool signalled = !strstr(how, "unsignalled");
	struct request request;
	struct ibv_send_wr *bad;

	/* Four pieces take two blocks of an mlx5 queue. */
	make(pair, &request, strstr(how, "sends") ? IBV_WR_SEND : IBV_WR_RDMA_WRITE, MAX_SGE, 100);
	if (!signalled)
		request.wr.send_flags = 0;
	for (unsigned int i = 0; i < count; i++) {
		while ((errno = ibv_post_send(pair->sender.qp, &request.wr, &bad)) == ENOMEM)
			usleep(500);
		CHECK(!errno);
		tally_add(&pair->sender.tally, request.kind, request.size);
		pair->outstanding += signalled;
	}
}

void traffic_step(struct pair *pair, uint32_t size)
{
	struct request request;

	make(pair, &request, IBV_WR_RDMA_WRITE_WITH_IMM, 1, size);
	post_all(pair, &request, 1);
}

void traffic_settle(struct pair *pair)
{
	wait_until(pair, 0, 0);
}

unsigned int traffic_reap_all(struct pair *pair)
{
	unsigned int count = 0;
	struct ibv_wc wc;

	for (int quiet = 0; quiet < 1000; quiet++) {
		for (; ibv_poll_cq(pair->sender.cq, 1, &wc) == 1; quiet = 0)
			count += !wc.status;
		usleep(500);
	}
	return count;
}

void traffic_give_up(struct pair *pair, bool close_first)
{
	while (!pair->sender.tally.errors)
		reap(pair, &pair->sender);
	if (close_first)
		pair_close(pair);
	_exit(1);
}
