// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every kind of QP that libmlx5 can send on, and every WR that each takes. */
#include <stdlib.h>
#include <string.h>

#include "../workloads/ibv.h"
#include "properties.h"

#define BIT(opcode) (1U << IBV_WR_##opcode)
#define SENDS (BIT(SEND) | BIT(SEND_WITH_IMM))
#define WRITES (SENDS | BIT(RDMA_WRITE) | BIT(RDMA_WRITE_WITH_IMM) | BIT(SEND_WITH_INV))
#define KEYS (BIT(LOCAL_INV) | BIT(BIND_MW))
#define RELIABLE \
	(WRITES | KEYS | BIT(RDMA_READ) | BIT(ATOMIC_CMP_AND_SWP) | BIT(ATOMIC_FETCH_AND_ADD))
#define BUFFER_SIZE 4096

const struct subject subjects[] = {
	{ "RC", IBV_QPT_RC, NO_FRAMES, false, RELIABLE },
	{ "RC", IBV_QPT_RC, NO_FRAMES, true, RELIABLE | BIT(DRIVER1) },
	{ "UC", IBV_QPT_UC, NO_FRAMES, false, WRITES | KEYS },
	{ "UC", IBV_QPT_UC, NO_FRAMES, true, WRITES | KEYS },
	{ "UD", IBV_QPT_UD, NO_FRAMES, false, SENDS },
	{ "UD", IBV_QPT_UD, NO_FRAMES, true, SENDS },
	{ "XRC", IBV_QPT_XRC_SEND, NO_FRAMES, false, RELIABLE },
	{ "XRC", IBV_QPT_XRC_SEND, NO_FRAMES, true, RELIABLE },
	{ "DC", IBV_QPT_DRIVER, NO_FRAMES, true, RELIABLE },
	{ "raw Ethernet", IBV_QPT_RAW_PACKET, ETHERNET_FRAMES, false, BIT(SEND) },
	{ "raw Ethernet", IBV_QPT_RAW_PACKET, ETHERNET_FRAMES, true, BIT(SEND) | BIT(TSO) },
	{ "IPoIB", IBV_QPT_UD, IPOIB_FRAMES, false, BIT(SEND) },
	{},
};

unsigned int pick(struct rig *rig, unsigned int choices)
{
	return (rand_r(&rig->seed) >> 4) % choices;
}

void rig_open(struct rig *rig, const char *device)
{
	uint8_t *buffer = malloc(BUFFER_SIZE);

	rig->context = open_by_name(device);
	CHECK(rig->context && buffer);
	/* It goes into the queue as inline data, where it must not be taken for anything else. */
	for (int i = 0; i < BUFFER_SIZE; i++)
		buffer[i] = pick(rig, 256);
	rig->pd = ibv_alloc_pd(rig->context);
	rig->cq = ibv_create_cq(rig->context, 4 * DEPTH, NULL, NULL, 0);
	CHECK(rig->pd && rig->cq);
	rig->mr = ibv_reg_mr(rig->pd, buffer, BUFFER_SIZE, IBV_ACCESS_LOCAL_WRITE);
	CHECK(own_address(rig->context, &rig->address));
	rig->ah = ibv_create_ah(rig->pd, &rig->address);
	CHECK(rig->mr && rig->ah);
}

static struct ibv_qp *create(struct rig *rig, const struct subject *subject)
{
	bool receives = subject->type != IBV_QPT_DRIVER && subject->type != IBV_QPT_XRC_SEND;
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = subject->type,
		.send_cq = rig->cq,
		.recv_cq = rig->cq,
		.cap = { DEPTH, receives, MAX_WR_SGES, receives, MAX_INLINE },
		.sq_sig_all = 1,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = rig->pd,
	};
	struct mlx5dv_qp_init_attr own = {};

	if (subject->wr_api) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		/* These flags have the opcodes' numbers. */
		attr.send_ops_flags = subject->opcodes & ~BIT(DRIVER1);
	}
	if (subject->opcodes & BIT(TSO)) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
		attr.max_tso_header = MAX_HEADER;
	}
	if (subject->frames == IPOIB_FRAMES) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
		attr.create_flags = IBV_QP_CREATE_SOURCE_QPN;
	}
	if (subject->opcodes & BIT(DRIVER1)) {
		own.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS;
		own.send_ops_flags = MLX5DV_QP_EX_WITH_RAW_WQE;
	}
	if (subject->type == IBV_QPT_DRIVER) {
		own.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC;
		own.dc_init_attr.dc_type = MLX5DV_DCTYPE_DCI;
	}
	return mlx5dv_create_qp(rig->context, &attr, &own);
}

/* The attributes that a QP needs to reach INIT, RTR or RTS. */
static int mask_for(const struct subject *subject, enum ibv_qp_state state)
{
	bool datagram = subject->type == IBV_QPT_UD, dc = subject->type == IBV_QPT_DRIVER;
	const int path = IBV_QP_AV | IBV_QP_PATH_MTU;
	const int retries =
		IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;

	if (subject->frames == IPOIB_FRAMES)
		return 0;
	if (subject->frames == ETHERNET_FRAMES)
		return state == IBV_QPS_INIT ? IBV_QP_PORT : 0;
	if (state == IBV_QPS_RTS)
		return IBV_QP_SQ_PSN | (datagram || subject->type == IBV_QPT_UC ? 0 : retries);
	if (dc)
		return state == IBV_QPS_INIT ? IBV_QP_PORT | IBV_QP_PKEY_INDEX : path;
	if (state == IBV_QPS_INIT)
		return IBV_QP_PORT | IBV_QP_PKEY_INDEX |
		       (datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (datagram)
		return 0;
	return path | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
	       (subject->type == IBV_QPT_RC ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
}

bool rig_supports(const struct rig *rig, const struct subject *subject)
{
	return subject->frames != (rig->address.is_global ? IPOIB_FRAMES : ETHERNET_FRAMES);
}

/* It is left in the error state, where the device flushes each WR whatever it asks for. */
void rig_make_qp(struct rig *rig, const struct subject *subject)
{
	struct ibv_qp_attr attr = { .port_num = 1,
				    .path_mtu = IBV_MTU_1024,
				    .ah_attr = rig->address };
	struct mlx5dv_obj object = { .qp.out = &rig->queue };

	CHECK(!rig->qp || !ibv_destroy_qp(rig->qp));
	rig->subject = subject;
	rig->qp = create(rig, subject);
	CHECK(rig->qp);
	/* libmlx5 takes no WR until the QP has been in RTS. */
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		CHECK(!ibv_modify_qp(rig->qp, &attr,
				     IBV_QP_STATE | mask_for(subject, attr.qp_state)));
	attr.qp_state = IBV_QPS_ERR;
	CHECK(!ibv_modify_qp(rig->qp, &attr, IBV_QP_STATE));
	object.qp.in = rig->qp;
	CHECK(!mlx5dv_init_obj(&object, MLX5DV_OBJ_QP));
}
