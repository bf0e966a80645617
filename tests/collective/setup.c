// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making a connection's queues and connecting them, with NCCL's sizes and attributes. */
#include <stdlib.h>

#include "../workloads/ibv.h"
#include "collective.h"

#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

struct connection connections[MAX_CONNECTIONS];
unsigned int connection_count;

void device_open(struct device *device, const char *name)
{
	struct ibv_port_attr port = {};

	device->context = open_by_name(name);
	if (!device->context)
		errx(1, "cannot open %s", name);
	device->pd = ibv_alloc_pd(device->context);
	CHECK(device->pd);
	CHECK(own_address(device->context, &device->address));
	CHECK(!ibv_query_port(device->context, 1, &port));
	device->mtu = port.active_mtu;
}

static struct ibv_qp *create_qp(const struct device *device, struct ibv_cq *cq, uint32_t sends,
				uint32_t receives)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.qp_type = IBV_QPT_RC,
		.cap = { sends, receives, 1, 1,
			 settings.inline_cts ? settings.buffers * settings.cts_bytes : 0 },
	};
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = 1,
				    .qp_access_flags = ACCESS };
	struct ibv_qp *qp = ibv_create_qp(device->pd, &init);

	CHECK(qp);
	CHECK(!ibv_modify_qp(qp, &attr,
			     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	return qp;
}

struct connection *connection_create(const struct device *device, bool sends, unsigned int peer)
{
	struct connection *connection = &connections[connection_count++];
	size_t size =
		sizeof(struct memory) + (size_t)CREDITS * settings.buffers * settings.capacity;
	unsigned int entries = (sends ? 1 : 2) * FIFO_SLOTS * settings.qps;

	*connection =
		(struct connection){ .sends = sends, .peer = peer, .memory = calloc(1, size) };
	CHECK(connection->memory);
	connection->mr = ibv_reg_mr(device->pd, connection->memory, size, ACCESS);
	CHECK(connection->mr);
	connection->cq = ibv_create_cq(device->context, (int)entries, NULL, NULL, 0);
	CHECK(connection->cq);
	for (unsigned int i = 0; i < settings.qps; i++)
		connection->qps[i].verbs =
			create_qp(device, connection->cq, 2 * FIFO_SLOTS, sends ? 0 : FIFO_SLOTS);
	if (!sends && settings.flush)
		connection->flush.verbs = create_qp(device, connection->cq, FIFO_SLOTS, 0);
	return connection;
}

/* Both PSNs start at zero. */
static void connect_qp(const struct device *device, struct qp *qp,
		       const struct ibv_ah_attr *address, uint32_t peer_qpn)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.ah_attr = *address,
		.path_mtu = device->mtu,
		.dest_qp_num = peer_qpn,
		.max_dest_rd_atomic = 1,
		.max_rd_atomic = 1,
		.min_rnr_timer = 12,
		.timeout = settings.timeout,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	qp->peer_qpn = peer_qpn;
	CHECK(!ibv_modify_qp(qp->verbs, &attr,
			     IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				     IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				     IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	CHECK(!ibv_modify_qp(qp->verbs, &attr,
			     IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				     IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

void connection_connect(const struct device *device, struct connection *connection,
			const struct remote *remote)
{
	struct ibv_ah_attr address = device->address;
	unsigned int in_advance = !connection->sends && settings.prepost ? FIFO_SLOTS : 0;

	address.dlid = remote->lid;
	address.grh.dgid = remote->gid;
	connection->peer_memory = remote->memory;
	connection->peer_rkey = remote->rkey;
	for (unsigned int i = 0; i < settings.qps; i++) {
		connect_qp(device, &connection->qps[i], &address, remote->qpns[i]);
		for (unsigned int posted = 0; posted < in_advance; posted++)
			post_receive(&connection->qps[i]);
	}
	if (connection->flush.verbs)
		connect_qp(device, &connection->flush, &device->address,
			   connection->flush.verbs->qp_num);
}
