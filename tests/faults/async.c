// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: async DEVICE GID_INDEX RECEIVER_MTU
 *
 * Connects two RC QPs to each other, the sender with a path MTU of 1024, and prints their numbers.
 * It then answers each line of its input with one number:
 *
 *   write BYTES | send BYTES   the status of that WR
 *   overrun COUNT     posts that many writes and polls none; how many CQEs the CQ has room for
 *   events TYPE       how many asynchronous events of that type it has had
 *   xrc 0             makes an XRC target and moves it to ERR; its number
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "../workloads/ibv.h"

#define CHECK(condition) ((condition) ? (void)0 : err(1, "line %d", __LINE__))

#define DEPTH 128
#define SMALL_CQ 15
#define EVENT_TYPES 32

static struct ibv_context *context;
static struct ibv_mr *mr;
static struct ibv_qp *sender, *receiver;
static struct ibv_ah_attr address = { .is_global = 1, .port_num = 1, .grh.hop_limit = 1 };
static char buffer[1 << 16];

static struct ibv_qp *create(int cqes)
{
	struct ibv_cq *cq = ibv_create_cq(context, cqes, NULL, NULL, 0);
	struct ibv_qp_init_attr attributes = { .send_cq = cq,
					       .recv_cq = cq,
					       .cap = { DEPTH, DEPTH, 1, 1, 0 },
					       .qp_type = IBV_QPT_RC };
	struct ibv_qp *qp = cq ? ibv_create_qp(mr->pd, &attributes) : NULL;

	CHECK(qp);
	return qp;
}

static void move(struct ibv_qp *qp, struct ibv_qp_attr *attributes, enum ibv_qp_state state,
		 int mask)
{
	attributes->qp_state = state;
	CHECK(!ibv_modify_qp(qp, attributes, IBV_QP_STATE | mask));
}

static void connect_to(struct ibv_qp *qp, const struct ibv_qp *peer, enum ibv_mtu mtu)
{
	struct ibv_qp_attr attributes = { .path_mtu = mtu,
					  .dest_qp_num = peer->qp_num,
					  .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
					  .ah_attr = address,
					  .port_num = 1,
					  .timeout = 17,
					  .retry_cnt = 2 };

	move(qp, &attributes, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	move(qp, &attributes, IBV_QPS_RTR,
	     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	if (qp->qp_type == IBV_QPT_RC)
		move(qp, &attributes, IBV_QPS_RTS,
		     IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			     IBV_QP_MAX_QP_RD_ATOMIC);
}

static void post(enum ibv_wr_opcode opcode, uint32_t bytes)
{
	struct ibv_sge data = { (uintptr_t)buffer, bytes, mr->lkey };
	struct ibv_sge room = { (uintptr_t)buffer, 64, mr->lkey };
	struct ibv_recv_wr receive = { .sg_list = &room, .num_sge = 1 }, *bad_receive;
	struct ibv_send_wr *bad, wr = { .sg_list = &data,
					.num_sge = 1,
					.opcode = opcode,
					.send_flags = IBV_SEND_SIGNALED,
					.wr.rdma = { (uintptr_t)buffer, mr->rkey } };

	CHECK(opcode != IBV_WR_SEND || !ibv_post_recv(receiver, &receive, &bad_receive));
	CHECK(!ibv_post_send(sender, &wr, &bad));
}

static unsigned int complete(enum ibv_wr_opcode opcode, uint32_t bytes)
{
	struct ibv_wc completion;

	post(opcode, bytes);
	while (!ibv_poll_cq(sender->send_cq, 1, &completion))
		continue;
	return completion.status;
}

static unsigned int overrun(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		post(IBV_WR_RDMA_WRITE, 8);
	return sender->send_cq->cqe;
}

static unsigned int count_events(unsigned int type)
{
	static unsigned int counts[EVENT_TYPES];
	struct ibv_async_event event;

	while (!ibv_get_async_event(context, &event)) {
		counts[event.event_type % EVENT_TYPES]++;
		ibv_ack_async_event(&event);
	}
	return counts[type % EVENT_TYPES];
}

static unsigned int fail_xrc_target(void)
{
	struct ibv_xrcd_init_attr domain = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					     O_CREAT };
	struct ibv_qp_init_attr_ex attributes = { .qp_type = IBV_QPT_XRC_RECV,
						  .comp_mask = IBV_QP_INIT_ATTR_XRCD,
						  .xrcd = ibv_open_xrcd(context, &domain) };
	struct ibv_qp *target = attributes.xrcd ? ibv_create_qp_ex(context, &attributes) : NULL;

	CHECK(target);
	connect_to(target, sender, IBV_MTU_1024);
	move(target, &(struct ibv_qp_attr){}, IBV_QPS_ERR, 0);
	return target->qp_num;
}

static unsigned int obey(const char *command, unsigned int number)
{
	if (!strcmp(command, "overrun"))
		return overrun(number);
	if (!strcmp(command, "events"))
		return count_events(number);
	if (!strcmp(command, "xrc"))
		return fail_xrc_target();
	return complete(strcmp(command, "send") ? IBV_WR_RDMA_WRITE : IBV_WR_SEND, number);
}

int main(int count, char **arguments)
{
	char command[16], number[16];

	CHECK(count == 4);
	context = open_by_name(arguments[1]);
	address.grh.sgid_index = strtoul(arguments[2], NULL, 10);
	CHECK(context && !ibv_query_gid(context, 1, address.grh.sgid_index, &address.grh.dgid));
	CHECK(!fcntl(context->async_fd, F_SETFL, O_NONBLOCK));
	mr = ibv_reg_mr(ibv_alloc_pd(context), buffer, sizeof(buffer),
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	CHECK(mr);
	sender = create(SMALL_CQ);
	receiver = create(DEPTH);
	connect_to(sender, receiver, IBV_MTU_1024);
	connect_to(receiver, sender, strcmp(arguments[3], "512") ? IBV_MTU_1024 : IBV_MTU_512);
	setlinebuf(stdout);
	printf("%u %u\n", sender->qp_num, receiver->qp_num);
	while (scanf("%15s %15s", command, number) == 2)
		printf("%u\n", obey(command, strtoul(number, NULL, 10)));
	return 0;
}
