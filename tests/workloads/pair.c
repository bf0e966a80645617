// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Setting QPs up and taking them down. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ibv.h"
#include "workload.h"

#define ACCESS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)
#define RECEIVES 128
#define PATIENT 20 /* an ACK timeout of four seconds */
#define FIRST_PSN 1000

struct device *device_open(const char *name)
{
	struct device *device = calloc(1, sizeof(*device));

	CHECK(device);
	device->context = open_by_name(name);
	CHECK(device->context);
	device->pd = ibv_alloc_pd(device->context);
	CHECK(device->pd);
	device->mr = ibv_reg_mr(device->pd, calloc(2, BUFFER_SIZE), 2UL * BUFFER_SIZE, ACCESS);
	CHECK(device->mr);
	device->first_psn = FIRST_PSN;
	device->timeout = PATIENT;
	device->long_request = 8 * MTU_BYTES;
	CHECK(own_address(device->context, &device->address));
	return device;
}

void device_share_receives(struct device *device)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 8 * RECEIVES, .max_sge = 1 } };

	device->srq = ibv_create_srq(device->pd, &attr);
	CHECK(device->srq);
}

static uint64_t send_operations(enum ibv_qp_type type)
{
	uint64_t flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;

	if (type != IBV_QPT_UD)
		flags |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
	if (type == IBV_QPT_RC)
		flags |= IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
			 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	return flags;
}

static void end_create(const struct pair *pair, struct end *end, bool sender)
{
	const struct pair *donor = pair->device->cq_donor;
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = pair->type,
		.cap = { sender ? pair->depth : 1, RECEIVES, MAX_SGE, 1, MAX_INLINE },
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pair->device->pd,
	};

	if (sender && pair->wr_api) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		attr.send_ops_flags = send_operations(pair->type);
	}
	if (!sender)
		attr.srq = pair->srq;
	/* Providers round the queue's depth up. */
	if (donor)
		end->cq = sender ? donor->sender.cq : donor->receiver.cq;
	else
		end->cq = ibv_create_cq(pair->device->context, (int)(4 * pair->depth + RECEIVES),
					NULL, NULL, 0);
	CHECK(end->cq);
	attr.send_cq = end->cq;
	attr.recv_cq = end->cq;
	end->qp = ibv_create_qp_ex(pair->device->context, &attr);
	CHECK(end->qp);
	end->qpn = end->qp->qp_num;
}

void pair_create(struct pair *pair)
{
	pair->srq = pair->device->srq;
	end_create(pair, &pair->sender, true);
	end_create(pair, &pair->receiver, false);
}

static struct ibv_qp_attr attributes(const struct pair *pair, const struct end *peer)
{
	return (struct ibv_qp_attr){
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = ACCESS,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qpn,
		.ah_attr = pair->device->address,
		.rq_psn = pair->device->first_psn,
		.sq_psn = pair->device->first_psn,
		.max_rd_atomic = 16,
		.max_dest_rd_atomic = 16,
		.min_rnr_timer = 12,
		.timeout = pair->device->timeout,
		/* To rxe, 7 is without end. */
		.retry_cnt = pair->device->timeout == PATIENT ? 7 : 2,
		.rnr_retry = pair->device->starved ? 1 : 7,
	};
}

static int mask_for(enum ibv_qp_type type, enum ibv_qp_state state)
{
	bool reliable = type == IBV_QPT_RC, connected = type != IBV_QPT_UD;

	if (state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY);
	if (state == IBV_QPS_RTR)
		return (connected ? IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN :
				    0) |
		       (reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	return IBV_QP_SQ_PSN | (reliable ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
						   IBV_QP_MAX_QP_RD_ATOMIC :
					   0);
}

static int move(struct ibv_qp *qp, struct ibv_qp_attr attr, enum ibv_qp_state state)
{
	attr.qp_state = state;
	return ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask_for(qp->qp_type, state));
}

static void end_connect(const struct pair *pair, const struct end *end, const struct end *peer)
{
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		CHECK(!move(end->qp, attributes(pair, peer), state));
}

void pair_misconnect(struct pair *pair, const char *how)
{
	struct ibv_qp_attr attr = attributes(pair, &pair->receiver);
	struct ibv_ah_attr *address = &attr.ah_attr;

	if (pair->sender.qp->state == IBV_QPS_RESET)
		CHECK(!move(pair->sender.qp, attr, IBV_QPS_INIT));
	if (!strcmp(how, "no-grh"))
		address->is_global = 0;
	else if (!strcmp(how, "empty-gid"))
		address->grh.sgid_index = 9;
	else if (!strcmp(how, "no-port"))
		address->port_num = 0;
	else if (!strcmp(how, "stranger"))
		address->grh.dgid.raw[15]++;
	else if (!strcmp(how, "ipv6"))
		address->grh.sgid_index = 0;
	else
		CHECK(!strcmp(how, "skip"));
	outcome.error =
		move(pair->sender.qp, attr, strcmp(how, "skip") ? IBV_QPS_RTR : IBV_QPS_RTS);
}

void pair_drain(struct pair *pair)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	CHECK(!ibv_modify_qp(pair->receiver.qp, &attr, IBV_QP_STATE));
}

void pair_post_receive(struct pair *pair)
{
	const struct ibv_mr *mr = pair->device->mr;
	struct ibv_sge sge = { (uintptr_t)mr->addr + BUFFER_SIZE, BUFFER_SIZE, mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	CHECK(!(pair->srq ? ibv_post_srq_recv(pair->srq, &wr, &bad) :
			    ibv_post_recv(pair->receiver.qp, &wr, &bad)));
}

void pair_connect(struct pair *pair)
{
	end_connect(pair, &pair->receiver, &pair->sender);
	for (int i = 0; i < RECEIVES && !pair->device->starved; i++)
		pair_post_receive(pair);
	if (pair->type == IBV_QPT_UD) {
		pair->ah = ibv_create_ah(pair->device->pd, &pair->device->address);
		CHECK(pair->ah);
	}
	end_connect(pair, &pair->sender, &pair->receiver);
}

void device_make_idle(struct device *device, unsigned int count)
{
	for (unsigned int made = 0; made < count; made += 2) {
		struct pair pair = { .device = device, .type = IBV_QPT_RC, .depth = 16 };

		pair_create(&pair);
		end_connect(&pair, &pair.receiver, &pair.sender);
		end_connect(&pair, &pair.sender, &pair.receiver);
	}
}

void pair_reset(struct pair *pair)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };

	CHECK(!ibv_modify_qp(pair->sender.qp, &attr, IBV_QP_STATE));
	CHECK(!ibv_modify_qp(pair->receiver.qp, &attr, IBV_QP_STATE));
}

static void end_close(struct end *end)
{
	CHECK(!ibv_destroy_qp(end->qp));
	CHECK(!ibv_destroy_cq(end->cq));
	end->qp = NULL;
}

void pair_drop_receiver(struct pair *pair)
{
	end_close(&pair->receiver);
}

void pair_close(struct pair *pair)
{
	end_close(&pair->sender);
	if (pair->receiver.qp)
		end_close(&pair->receiver);
	if (pair->ah)
		CHECK(!ibv_destroy_ah(pair->ah));
}
