// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Setting DEVX pairs up and taking them down. devx.c lists the options. */
#include <stdlib.h>
#include <sys/param.h>

#include "devx.h"

#define RQ_ENTRIES 64

struct layout {
	enum memory memory;
	u32 depth, cqes;
	bool dc, srq, rq, verbs_cq, advancing, shuffled, packed, unconnected;
	struct oddities receivers;
};

static struct layout parse_layout(const char *options)
{
	struct layout layout = {
		.memory = has_option(options, "dmabuf") ? DMABUF :
			  has_option(options, "moved")	? MOVED :
							  HOST,
		.depth = option_value(options, "depth", 1024),
		.cqes = option_value(options, "cqes", 4096),
		.dc = has_option(options, "dc"),
		.srq = has_option(options, "srq"),
		.rq = has_option(options, "rq"),
		.verbs_cq = has_option(options, "verbs-cq"),
		.advancing = has_option(options, "advancing"),
		.shuffled = has_option(options, "shuffled"),
		.packed = has_option(options, "packed"),
		.unconnected = has_option(options, "unconnected"),
		.receivers = { .mtu = option_value(options, "mtu", 0),
			       .rq_psn = option_value(options, "rq-psn", 0),
			       .forbids_writes = has_option(options, "no-writes"),
			       .is_roce_v1 = has_option(options, "roce-v1") },
	};

	CHECK(!layout.rq || !(layout.dc || layout.srq));
	return layout;
}

/* Gives the queues their sizes, and lists those that need memory in the order of their making. */
static size_t plan(struct group *group, const struct layout *layout, struct queue **queues)
{
	struct queue qp = { .entries = layout->depth,
			    .stride = MLX5_SEND_WQE_BB,
			    .rq_entries = layout->rq ? RQ_ENTRIES : 0,
			    .is_dc = layout->dc };
	size_t count = 0;

	group->send_cq = group->receive_cq =
		(struct queue){ .entries = layout->cqes,
				.stride = (layout->advancing ? 1 : 2) * sizeof(struct mlx5_cqe64),
				.may_overrun = !layout->advancing };
	if (!layout->verbs_cq) {
		queues[count++] = &group->send_cq;
		queues[count++] = &group->receive_cq;
	}
	group->rmp = (struct queue){ .entries = layout->depth, .stride = SHARED_RECEIVE_BYTES };
	if (!layout->rq && !layout->srq)
		queues[count++] = &group->rmp;
	/* The receive CQ must have room for every RQ to be flushed. */
	group->receives = layout->rq ? MIN(RQ_ENTRIES, layout->cqes / group->count) : layout->depth;
	CHECK(group->receives);
	for (struct pair *pair = group->pairs; pair < group->pairs + group->count; pair++) {
		pair->devx = calloc(1, sizeof(*pair->devx));
		CHECK(pair->devx);
		*pair->devx = (struct devx_pair){ .group = group, .sender = qp, .receiver = qp };
		pair->devx->receiver.odd = layout->receivers;
		queues[count++] = &pair->devx->sender;
		if (!layout->dc)
			queues[count++] = &pair->devx->receiver;
	}
	return count;
}

/* In a umem of its own, unless one is given. */
static void place(struct device *device, struct queue *queue, const struct layout *layout,
		  struct umem *umem)
{
	if (queue->buffer)
		return;
	queue_place_record(queue, device, layout->memory);
	queue_place(queue, umem ?: umem_register(device, queue_bytes(queue), layout->memory));
}

/* No queue keeps its position, and the order is the same in every run. */
static void shuffle(struct queue **queues, size_t count)
{
	unsigned int seed = 1;

	for (size_t i = count - 1; i; i--) {
		size_t other = rand_r(&seed) % i;
		struct queue *queue = queues[i];

		queues[i] = queues[other];
		queues[other] = queue;
	}
}

static void place_all(struct device *device, struct queue **queues, size_t count,
		      const struct layout *layout)
{
	struct umem *umem = NULL;
	size_t size = 0;

	if (layout->shuffled)
		shuffle(queues, count);
	for (size_t i = 0; i < count; i++)
		size += queue_bytes(queues[i]);
	if (layout->packed)
		umem = umem_register(device, size, layout->memory);
	for (size_t i = 0; i < count; i++)
		place(device, queues[i], layout, umem);
}

static void create_cq(struct device *device, struct queue *cq, const struct layout *layout)
{
	if (layout->verbs_cq) {
		verbs_cq_create(device, cq);
		return;
	}
	place(device, cq, layout, NULL);
	cq_create(device, cq);
}

static void create_rmp(struct group *group, const struct layout *layout)
{
	if (layout->srq) {
		verbs_srq_create(group->device, &group->rmp);
	} else {
		place(group->device, &group->rmp, layout, NULL);
		rmp_create(group->device, &group->rmp);
	}
	for (u32 i = 0; i < group->receives && !group->device->starved; i++)
		rmp_post(group->device, &group->rmp);
}

static void create_qp(struct group *group, struct queue *qp, const struct layout *layout)
{
	place(group->device, qp, layout, NULL);
	qp_create(group->device, qp, &group->send_cq, &group->receive_cq,
		  layout->rq || layout->dc ? NULL : &group->rmp, false);
}

static void create_pair(struct group *group, struct pair *pair, const struct layout *layout)
{
	struct devx_pair *devx = pair->devx;

	create_qp(group, &devx->sender, layout);
	if (layout->dc)
		dct_create(group->device, &devx->receiver, &group->receive_cq, &group->rmp);
	else
		create_qp(group, &devx->receiver, layout);
	pair->sender.qpn = devx->sender.number;
	pair->receiver.qpn = devx->receiver.number;
}

void devx_pairs_create(struct device *device, struct pair *pairs, unsigned int count,
		       const char *options)
{
	const struct layout layout = parse_layout(options);
	struct group *group = calloc(1, sizeof(*group));
	struct queue **queues = calloc(2UL * count + 3, sizeof(struct queue *));
	size_t planned;

	CHECK(count && group && queues);
	devx_start(device);
	*group = (struct group){ .device = device, .pairs = pairs, .count = count, .open = count };
	for (unsigned int i = 0; i < count; i++)
		pairs[i] = (struct pair){ .device = device, .type = IBV_QPT_RC };
	planned = plan(group, &layout, queues);
	if (layout.shuffled || layout.packed)
		place_all(device, queues, planned, &layout);
	free(queues);

	create_cq(device, &group->send_cq, &layout);
	create_cq(device, &group->receive_cq, &layout);
	if (!layout.rq)
		create_rmp(group, &layout);
	for (unsigned int i = 0; i < count; i++)
		create_pair(group, &pairs[i], &layout);
	for (unsigned int i = 0; i < count && !layout.unconnected; i++)
		devx_pair_connect(&pairs[i]);
}

void devx_pair_connect(struct pair *pair)
{
	struct devx_pair *devx = pair->devx;
	struct queue *receiver = &devx->receiver;

	if (devx->connected)
		return;
	devx->connected = true;
	if (!receiver->is_dc)
		qp_connect(pair->device, receiver, pair->sender.qpn);
	if (receiver->rq_entries && !pair->device->starved)
		for (u32 i = 0; i < devx->group->receives; i++)
			qp_post_receive(pair->device, receiver);
	qp_connect(pair->device, &devx->sender, pair->receiver.qpn);
}

/* A DCT has no such transitions. */
static void move_both(struct devx_pair *devx, u16 opcode)
{
	qp_move(&devx->sender, opcode);
	if (!devx->receiver.is_dc)
		qp_move(&devx->receiver, opcode);
}

/* Takes the last completions of a sender that can have no more. */
static void abandon(struct devx_pair *devx)
{
	devx->connected = false;
	group_poll(devx->group);
	devx->group->outstanding -= devx->outstanding;
	devx->outstanding = 0;
}

void devx_pair_break(struct pair *pair)
{
	move_both(pair->devx, OP(2ERR_QP));
	group_poll(pair->devx->group);
}

void devx_pair_reset(struct pair *pair)
{
	move_both(pair->devx, OP(2RST_QP));
	abandon(pair->devx);
}

void devx_pair_fail_to_close(struct pair *pair)
{
	CHECK(mlx5dv_devx_obj_destroy(pair->devx->sender.object));
}

void devx_pair_close(struct pair *pair)
{
	struct group *group = pair->devx->group;

	queue_destroy(&pair->devx->sender);
	queue_destroy(&pair->devx->receiver);
	abandon(pair->devx);
	free(pair->devx);
	pair->devx = NULL;
	if (--group->open)
		return;
	queue_destroy(&group->rmp);
	queue_destroy(&group->receive_cq);
	queue_destroy(&group->send_cq);
	free(group);
}
