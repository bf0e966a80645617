// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The commands on DEVX objects. main.c lists them.
 *
 * Pairs are made as UCX makes them. Each queue has a umem of its own, registered just before its
 * object, and the doorbell records lie 64 bytes apart in shared umems. The pairs of one command
 * share an RMP and a CQ each way, which has 128-byte CQEs, may overrun, and whose record is never
 * advanced. These options change that:
 *
 *   depth=N cqes=N   the entries of each SQ and the RMP (1024), and of each CQ (4096)
 *   dc               a DCI and a DCT, not two RC QPs
 *   srq | rq         receives go through a verbs SRQ, or each QP's own RQ
 *   advancing        the CQs have 64-byte CQEs and may not overrun, so their records advance
 *   verbs-cq         the CQs are verbs objects
 *   shuffled         all umems are registered first, and in another order than the objects'
 *   packed           all queues are in one umem
 *   dmabuf | moved   queues and records are in dma-bufs, or in pages that have since been remapped
 *   unconnected      the QPs are left in RESET
 *   mtu=CODE rq-psn=N no-writes roce-v1   the receivers get that, and so do not match the senders
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "devx.h"

#define LONE_ENTRIES 64U

static const char *find_option(const char *options, const char *name, const char *endings)
{
	size_t length = strlen(name);

	for (const char *at = options; (at = strstr(at, name)); at++)
		if ((at == options || at[-1] == ' ') && strchr(endings, at[length]))
			return at + length;
	return NULL;
}

bool has_option(const char *options, const char *name)
{
	return find_option(options, name, " ");
}

u32 option_value(const char *options, const char *name, u32 otherwise)
{
	const char *end = find_option(options, name, "=");

	return end && *end ? strtoul(end + 1, NULL, 0) : otherwise;
}

/* A page of WQEBBs or CQEs, and after it the doorbell record, in one umem. */
static void place_lone(const struct device *device, struct queue *queue)
{
	struct umem *umem = umem_register(device, 2 * PAGE, HOST);

	*queue = (struct queue){ .entries = LONE_ENTRIES,
				 .stride = PAGE / LONE_ENTRIES,
				 .record_place = { umem, PAGE },
				 .record = (u32 *)(umem->memory + PAGE) };
	queue_place(queue, umem);
}

static void create_lone(struct device *device, u16 command, bool faulty)
{
	struct queue srq = { .entries = LONE_ENTRIES }, dct = {};
	struct devx *devx;

	devx_start(device);
	devx = device->devx;
	place_lone(device, &devx->cq);
	cq_create(device, &devx->cq);
	if (command == OP(CREATE_QP)) {
		place_lone(device, &devx->qp);
		qp_create(device, &devx->qp, &devx->cq, &devx->cq, NULL, faulty);
		devx->connected = false;
	} else if (command == OP(CREATE_DCT)) {
		verbs_srq_create(device, &srq);
		dct_create(device, &dct, &devx->cq, &srq);
	} else {
		CHECK(command == OP(CREATE_CQ));
	}
}

/* The QP writes to itself. */
static void write_alone(struct device *device, unsigned int count, u32 size)
{
	struct request request = { MLX5_OPCODE_RDMA_WRITE, size, .rkey = device->mr->rkey };
	struct devx *devx = device->devx;
	struct mlx5_cqe64 cqe;

	CHECK(devx && devx->qp.object);
	if (!devx->connected)
		qp_connect(device, &devx->qp, devx->qp.number);
	devx->connected = true;
	for (unsigned int posted = 1; posted <= count; posted++) {
		request.signalled = posted % LONE_ENTRIES == 0 || posted == count;
		qp_post(device, &devx->qp, request);
		if (!request.signalled)
			continue;
		while (!cq_poll(&devx->cq, &cqe))
			usleep(100);
		CHECK(mlx5dv_get_cqe_opcode(&cqe) == MLX5_CQE_REQ);
	}
}

static void churn(struct device *device, unsigned int count, const char *options)
{
	useconds_t pause = option_value(options, "pause", 0) * 1000;
	struct pair pair;
	char *layout;

	/* The first mention of an option counts. */
	CHECK(asprintf(&layout, "%s depth=64 cqes=64 unconnected", options) > 0);
	while (count--) {
		devx_pairs_create(device, &pair, 1, layout);
		usleep(pause);
		devx_pair_connect(&pair);
		devx_traffic(&pair, 1, 3, SEND, 100);
		devx_pair_settle(&pair);
		usleep(pause);
		devx_pair_break(&pair);
		devx_pair_close(&pair);
	}
	free(layout);
}

/* Every query begins as QUERY_QP does. */
static void query(const struct queue *queue, u16 opcode, u8 *out, size_t size)
{
	u8 in[SIZE(query_qp_in)] = {};

	SET(query_qp_in, in, opcode, opcode);
	SET(query_qp_in, in, qpn, queue->number);
	CHECK(!mlx5dv_devx_obj_query(queue->object, in, sizeof(in), out, size));
}

static void print_record(FILE *file, const char *name, const struct queue *queue, u64 umem,
			 u64 address)
{
	fprintf(file, "\"%s\":{\"umem\":%u,\"offset\":%zu,\"dbr_umem_id\":%lu,\"dbr_addr\":%lu},",
		name, queue->record_place.umem->handle->umem_id, queue->record_place.offset, umem,
		address);
}

/* What the firmware says of the sender, its CQ and a DCT, beside what is so. */
static void describe(struct pair *pair)
{
	const struct devx_pair *devx = pair->devx;
	const struct queue *cq = &devx->group->send_cq;
	const struct mlx5_cqe64 *first = (struct mlx5_cqe64 *)(cq->buffer + cq->stride) - 1;
	u8 qp_out[SIZE(query_qp_out)], cq_out[SIZE(query_cq_out)], dct_out[SIZE(query_dct_out)];
	const u8 *qpc = AT(query_qp_out, qp_out, qpc), *cqc = AT(query_cq_out, cq_out, cq_context);
	const u8 *dctc = AT(query_dct_out, dct_out, dct_context_entry);
	FILE *file = fmemopen(outcome.queried, sizeof(outcome.queried), "w");

	CHECK(file && cq->object);
	query(&devx->sender, OP(QUERY_QP), qp_out, sizeof(qp_out));
	print_record(file, "qp", &devx->sender, bits_get(qpc, QPC_DBR_UMEM_ID),
		     GET(qpc, qpc, dbr_addr));
	query(cq, OP(QUERY_CQ), cq_out, sizeof(cq_out));
	print_record(file, "cq", cq, bits_get(cqc, CQC_DBR_UMEM_ID), GET(cqc, cqc, dbr_addr));
	if (devx->receiver.is_dc) {
		query(&devx->receiver, OP(QUERY_DCT), dct_out, sizeof(dct_out));
		fprintf(file, "\"dct\":{\"state\":%lu,\"cqn\":%lu},", GET(dctc, dctc, state),
			GET(dctc, dctc, cqn));
	}
	fprintf(file, "\"receive_cqn\":%u,\"log_cq_size\":%lu,\"producer_counter\":%lu,",
		devx->group->receive_cq.number, GET(cqc, cqc, log_cq_size),
		GET(cqc, cqc, producer_counter));
	fprintf(file, "\"timestamp\":%lu", get64(&first->timestamp));
	fclose(file);
}

bool devx_act_on_device(struct device *device, const char *command, unsigned int amount,
			const char *rest)
{
	if (!strcmp(command, "devx"))
		create_lone(device, amount, has_option(rest, "faulty"));
	else if (!strcmp(command, "devx-writes"))
		write_alone(device, amount, strtoul(rest, NULL, 0));
	else if (!strcmp(command, "devx-churn"))
		churn(device, amount, rest);
	else if (!strcmp(command, "devx-lies"))
		devx_lies(device, amount, strtoul(rest, NULL, 0));
	else
		return false;
	return true;
}

static const struct action {
	const char *command;
	void (*act)(struct pair *pair);
} actions[] = {
	{ "devx-settle", devx_pair_settle },	     { "devx-fail", devx_pair_fail },
	{ "devx-error", devx_pair_break },	     { "devx-reset", devx_pair_reset },
	{ "devx-connect", devx_pair_connect },	     { "devx-close", devx_pair_close },
	{ "devx-refused", devx_pair_fail_to_close }, { "devx-query", describe },
};

bool devx_act_on_pairs(struct pair *pairs, size_t count, const char *command, unsigned int amount,
		       const char *rest)
{
	u32 only = option_value(rest, "pair", UINT32_MAX);

	if (only != UINT32_MAX) {
		CHECK(only < count && pairs[only].devx);
		pairs += only;
		count = 1;
	}
	if (!strcmp(command, "devx-post")) {
		devx_traffic(pairs, count, amount, has_option(rest, "sends") ? SEND : WRITE,
			     strtoul(rest, NULL, 0));
		if (has_option(rest, "nowait"))
			return true;
		command = "devx-settle";
	}
	for (size_t i = 0; i < sizeof(actions) / sizeof(actions[0]); i++) {
		if (strcmp(command, actions[i].command) != 0)
			continue;
		for (struct pair *pair = pairs; pair < pairs + count; pair++)
			if (pair->devx)
				actions[i].act(pair);
		return true;
	}
	return false;
}
