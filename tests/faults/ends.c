// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Holds RC QPs that are each connected as a test says, so that two of these processes can be the
 * ends of connections that do not match. It takes a command a line, and answers with one number,
 * which is an errno unless it says otherwise.
 *
 *   open DEVICE          later QPs are made there
 *   rkey                 that of its buffer there, whose address is zero
 *   create               the number of a new QP, in RESET
 *   init QPN ACCESS
 *   connect QPN DEST_QPN GID_INDEX DGID DLID MTU SQ_PSN RQ_PSN RD_ATOMIC DEST_RD_ATOMIC
 *   receive QPN BYTES
 *   post QPN OPCODE COUNT BYTES RKEY   posts them as one list; the first status that is an error
 *   reset QPN | destroy QPN
 *   cm ADDRESS DEPTH     connects two new QPs through rdma_cm, with that initiator_depth; the
 *                        active one's number
 */
#include <arpa/inet.h>
#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../workloads/ibv.h"

#define CHECK(condition) ((condition) ? (void)0 : err(1, "line %d", __LINE__))

#define MAX_QPS 256
#define MAX_WRS 16
#define BUFFER_BYTES 65536
/* Each try has a quarter of a second, which an emulated machine needs. */
#define ACK_TIMEOUT 16
#define RETRIES 1
#define CM_TIMEOUT_MS 30000

static struct ibv_pd *pd;
static struct ibv_mr *mr;
static struct ibv_qp *qps[MAX_QPS];
static size_t qp_count;

static const char *next_word(void)
{
	const char *word = strtok(NULL, " \n");

	CHECK(word);
	return word;
}

static uint32_t next_number(void)
{
	return strtoul(next_word(), NULL, 0);
}

static struct ibv_qp **next_qp(void)
{
	uint32_t qpn = next_number();

	for (size_t i = qp_count; i--;)
		if (qps[i] && qps[i]->qp_num == qpn)
			return &qps[i];
	errx(1, "no QP %u", qpn);
}

static void use_context(struct ibv_context *context)
{
	CHECK(context && (pd = ibv_alloc_pd(context)));
	mr = ibv_reg_mr_iova(pd, aligned_alloc(BUFFER_BYTES, BUFFER_BYTES), BUFFER_BYTES, 0,
			     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
				     IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC);
	CHECK(mr);
}

static uint32_t open_device(void)
{
	use_context(open_by_name(next_word()));
	return 0;
}

static struct ibv_qp_init_attr new_queues(void)
{
	struct ibv_cq *cq = ibv_create_cq(pd->context, 4 * MAX_WRS, NULL, NULL, 0);

	CHECK(cq);
	return (struct ibv_qp_init_attr){ .send_cq = cq,
					  .recv_cq = cq,
					  .cap = { 4 * MAX_WRS, MAX_WRS, 1, 1, 0 },
					  .qp_type = IBV_QPT_RC,
					  .sq_sig_all = true };
}

static uint32_t keep(struct ibv_qp *qp)
{
	CHECK(qp && qp_count < MAX_QPS);
	qps[qp_count++] = qp;
	return qp->qp_num;
}

static uint32_t create(void)
{
	struct ibv_qp_init_attr attr = new_queues();

	return keep(ibv_create_qp(pd, &attr));
}

static uint32_t move(struct ibv_qp *qp, struct ibv_qp_attr attr, enum ibv_qp_state state, int mask)
{
	attr.qp_state = state;
	return ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask);
}

static uint32_t init(void)
{
	struct ibv_qp *qp = *next_qp();

	return move(qp, (struct ibv_qp_attr){ .port_num = 1, .qp_access_flags = next_number() },
		    IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
}

static uint32_t connect_qp(void)
{
	struct ibv_qp_attr attr = { .ah_attr = { .port_num = 1, .grh.hop_limit = 1 },
				    .timeout = ACK_TIMEOUT,
				    .retry_cnt = RETRIES,
				    .min_rnr_timer = 12 };
	struct ibv_qp *qp = *next_qp();

	attr.dest_qp_num = next_number();
	attr.ah_attr.grh.sgid_index = next_number();
	CHECK(inet_pton(AF_INET6, next_word(), &attr.ah_attr.grh.dgid) == 1);
	attr.ah_attr.dlid = next_number();
	attr.ah_attr.is_global = !attr.ah_attr.dlid;
	attr.path_mtu = __builtin_ctz(next_number() / 128);
	attr.sq_psn = next_number();
	attr.rq_psn = next_number();
	attr.max_rd_atomic = next_number();
	attr.max_dest_rd_atomic = next_number();
	return move(qp, attr, IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) ?:
		       move(qp, attr, IBV_QPS_RTS,
			    IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				    IBV_QP_MAX_QP_RD_ATOMIC);
}

static uint32_t receive(void)
{
	struct ibv_qp *qp = *next_qp();
	struct ibv_sge sge = { 0, next_number(), mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	return ibv_post_recv(qp, &wr, &bad);
}

static uint32_t await_completions(struct ibv_qp *qp, uint32_t count)
{
	uint32_t status = IBV_WC_SUCCESS;
	struct ibv_wc wc;

	for (; count; count--) {
		while (!ibv_poll_cq(qp->send_cq, 1, &wc))
			usleep(1000);
		status = status ?: wc.status;
	}
	return status;
}

static uint32_t post(void)
{
	struct ibv_qp *qp = *next_qp();
	uint32_t opcode = next_number(), count = next_number();
	struct ibv_sge sge = { 0, next_number(), mr->lkey };
	struct ibv_send_wr wrs[MAX_WRS], *bad;
	uint32_t rkey = next_number();

	CHECK(count && count <= MAX_WRS);
	for (uint32_t i = 0; i < count; i++) {
		wrs[i] = (struct ibv_send_wr){ .next = i + 1 < count ? &wrs[i + 1] : NULL,
					       .sg_list = &sge,
					       .num_sge = 1,
					       .opcode = opcode };
		if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
			wrs[i].wr.atomic.rkey = rkey;
		else
			wrs[i].wr.rdma.rkey = rkey;
	}
	CHECK(!ibv_post_send(qp, wrs, &bad));
	return await_completions(qp, count);
}

static uint32_t reset(void)
{
	return move(*next_qp(), (struct ibv_qp_attr){}, IBV_QPS_RESET, 0);
}

static uint32_t destroy(void)
{
	struct ibv_qp **place = next_qp(), *qp = *place;

	*place = NULL;
	return ibv_destroy_qp(qp);
}

static struct rdma_cm_id *await_event(struct rdma_event_channel *channel,
				      enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	CHECK(!rdma_get_cm_event(channel, &event) && event->event == type);
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static uint32_t give_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = new_queues();

	CHECK(!rdma_create_qp(id, pd, &attr));
	return keep(id->qp);
}

static uint32_t connect_by_cm(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct sockaddr_in address = { .sin_family = AF_INET };
	struct rdma_conn_param asked = { .retry_count = 7 };
	struct rdma_cm_id *listener, *active, *passive;
	uint32_t qpn;

	CHECK(channel && inet_pton(AF_INET, next_word(), &address.sin_addr) == 1);
	asked.initiator_depth = next_number();
	CHECK(!rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP) &&
	      !rdma_bind_addr(listener, (void *)&address) && !rdma_listen(listener, 1));
	CHECK(!rdma_create_id(channel, &active, NULL, RDMA_PS_TCP) &&
	      !rdma_resolve_addr(active, (void *)&address, rdma_get_local_addr(listener),
				 CM_TIMEOUT_MS));
	await_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	CHECK(!rdma_resolve_route(active, CM_TIMEOUT_MS));
	await_event(channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
	use_context(active->verbs);
	qpn = give_qp(active);
	CHECK(!rdma_connect(active, &asked));
	passive = await_event(channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	give_qp(passive);
	CHECK(!rdma_accept(passive, &(struct rdma_conn_param){ .responder_resources =
								       asked.initiator_depth }));
	await_event(channel, RDMA_CM_EVENT_ESTABLISHED);
	await_event(channel, RDMA_CM_EVENT_ESTABLISHED);
	return qpn;
}

static uint32_t get_rkey(void)
{
	return mr->rkey;
}

int main(void)
{
	static const struct {
		const char *name;
		uint32_t (*run)(void);
	} commands[] = {
		{ "open", open_device },   { "create", create },   { "init", init },
		{ "connect", connect_qp }, { "receive", receive }, { "post", post },
		{ "reset", reset },	   { "destroy", destroy }, { "cm", connect_by_cm },
		{ "rkey", get_rkey },
	};
	const size_t count = sizeof(commands) / sizeof(*commands);
	char line[256];

	while (fgets(line, sizeof(line), stdin)) {
		const char *name = strtok(line, " \n") ?: "";
		size_t i = 0;

		while (i < count && strcmp(name, commands[i].name) != 0)
			i++;
		CHECK(i < count);
		printf("%u\n", commands[i].run());
		fflush(stdout);
	}
	return 0;
}
