// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Gives each command to the owner of its object. Objects that the model does not act on, such as
 * PDs and flow tables, get a number and nothing else. The firmware asks for no pages of the host's.
 */
#include "buffer.h"
#include "caps.h"
#include "counters.h"
#include "cq.h"
#include "eq.h"
#include "firmware.h"
#include "mkey.h"
#include "pci.h"
#include "port.h"
#include "qp_commands.h"
#include "srq.h"

#define MELLANOX_OUI 0x0002c9
#define MAX_USER_CONTEXTS 0x8000

static enum status succeed(struct command *command)
{
	(void)command;
	return STATUS_OK;
}

static enum status next_number(struct command *command, u32 *count, u32 first, u32 limit)
{
	return command_created(command, first + (*count)++ % (limit - first));
}

static enum status give_number(struct command *command)
{
	static u32 count;

	return next_number(command, &count, 1, MASK24);
}

/* Nothing reads a UAR, so it does no harm that two owners may come to share one. */
static enum status give_uar(struct command *command)
{
	static u32 count;

	return next_number(command, &count, FIRST_UAR, BAR_PAGES);
}

static enum status give_user_context(struct command *command)
{
	static u32 count;

	return next_number(command, &count, 1, MAX_USER_CONTEXTS);
}

static enum status query_issi(struct command *command)
{
	SET(query_issi_out, command->out, supported_issi_dw0, BIT(1));
	return STATUS_OK;
}

static enum status query_adapter(struct command *command)
{
	static const char board[] = "MODEL";
	u8 *adapter = AT(query_adapter_out, command->out, query_adapter_struct);

	SET(query_adapter_param_block, adapter, ieee_vendor_id, MELLANOX_OUI);
	memcpy(AT(query_adapter_param_block, adapter, vsd_contd_psid), board, sizeof(board));
	return STATUS_OK;
}

static enum status (*const handlers[OPCODES])(struct command *command) = {
	[OP(QUERY_HCA_CAP)] = caps_query,
	[OP(QUERY_ISSI)] = query_issi,
	[OP(QUERY_ADAPTER)] = query_adapter,
	[OP(ACCESS_REG)] = port_access_register,
	[OP(SET_ROCE_ADDRESS)] = port_command,
	[OP(QUERY_ROCE_ADDRESS)] = port_command,
	[OP(QUERY_VPORT_STATE)] = port_command,
	[OP(QUERY_NIC_VPORT_CONTEXT)] = port_command,
	[OP(QUERY_VPORT_COUNTER)] = port_command,
	[OP(QUERY_HCA_VPORT_CONTEXT)] = port_command,
	[OP(QUERY_HCA_VPORT_GID)] = port_command,
	[OP(QUERY_HCA_VPORT_PKEY)] = port_command,

	/* Objects that keep state. */
	[OP(ALLOC_Q_COUNTER)] = counters_create,
	[OP(QUERY_Q_COUNTER)] = counters_query,
	[OP(DEALLOC_Q_COUNTER)] = counters_destroy,
	[OP(CREATE_UMEM)] = umem_create,
	[OP(DESTROY_UMEM)] = umem_destroy,
	[OP(CREATE_MKEY)] = mkey_create,
	[OP(DESTROY_MKEY)] = mkey_destroy,
	[OP(CREATE_EQ)] = eq_create,
	[OP(DESTROY_EQ)] = eq_destroy,
	[OP(CREATE_CQ)] = cq_create,
	[OP(MODIFY_CQ)] = cq_modify,
	[OP(QUERY_CQ)] = cq_query,
	[OP(DESTROY_CQ)] = cq_destroy,
	[OP(CREATE_RMP)] = srq_create_rmp,
	[OP(MODIFY_RMP)] = srq_modify_rmp,
	[OP(DESTROY_RMP)] = srq_destroy,
	[OP(CREATE_XRC_SRQ)] = srq_create_xrc,
	[OP(DESTROY_XRC_SRQ)] = srq_destroy,
	[OP(CREATE_QP)] = qp_create,
	[OP(CREATE_DCT)] = qp_create_dct,
	[OP(CREATE_SQ)] = qp_create_sq,
	[OP(RST2INIT_QP)] = qp_command,
	[OP(INIT2INIT_QP)] = qp_command,
	[OP(INIT2RTR_QP)] = qp_command,
	[OP(RTR2RTS_QP)] = qp_command,
	[OP(RTS2RTS_QP)] = qp_command,
	[OP(2ERR_QP)] = qp_command,
	[OP(2RST_QP)] = qp_command,
	[OP(QUERY_QP)] = qp_command,
	[OP(DESTROY_QP)] = qp_command,
	[OP(DRAIN_DCT)] = qp_command,
	[OP(QUERY_DCT)] = qp_command,
	[OP(DESTROY_DCT)] = qp_command,
	[OP(MODIFY_SQ)] = qp_command,
	[OP(QUERY_SQ)] = qp_command,
	[OP(DESTROY_SQ)] = qp_command,

	/* Objects that need only a number. */
	[OP(ALLOC_UAR)] = give_uar,
	[OP(CREATE_UCTX)] = give_user_context,
	[OP(ALLOC_PD)] = give_number,
	[OP(ALLOC_XRCD)] = give_number,
	[OP(ALLOC_TRANSPORT_DOMAIN)] = give_number,
	[OP(CREATE_TIS)] = give_number,
	[OP(CREATE_TIR)] = give_number,
	[OP(CREATE_RQ)] = give_number,
	[OP(CREATE_RQT)] = give_number,
	[OP(CREATE_FLOW_TABLE)] = give_number,
	[OP(CREATE_FLOW_GROUP)] = give_number,
	[OP(ALLOC_FLOW_COUNTER)] = give_number,

	/* Commands for which zeros are answer enough. */
	[OP(ENABLE_HCA)] = succeed,
	[OP(DISABLE_HCA)] = succeed,
	[OP(INIT_HCA)] = succeed,
	[OP(TEARDOWN_HCA)] = succeed,
	[OP(NOP)] = succeed,
	[OP(SET_ISSI)] = succeed,
	[OP(SET_HCA_CAP)] = succeed,
	[OP(QUERY_PAGES)] = succeed,
	[OP(MANAGE_PAGES)] = succeed,
	[OP(QUERY_SPECIAL_CONTEXTS)] = succeed,
	[OP(MODIFY_NIC_VPORT_CONTEXT)] = succeed,
	[OP(MODIFY_VPORT_STATE)] = succeed,
	[OP(QUERY_VNIC_ENV)] = succeed,
	[OP(QUERY_CONG_STATISTICS)] = succeed,
	[OP(QUERY_CONG_PARAMS)] = succeed,
	[OP(QUERY_CONG_STATUS)] = succeed,
	[OP(DEALLOC_UAR)] = succeed,
	[OP(DESTROY_UCTX)] = succeed,
	[OP(DEALLOC_PD)] = succeed,
	[OP(DEALLOC_XRCD)] = succeed,
	[OP(DEALLOC_TRANSPORT_DOMAIN)] = succeed,
	[OP(MODIFY_TIS)] = succeed,
	[OP(DESTROY_TIS)] = succeed,
	[OP(MODIFY_TIR)] = succeed,
	[OP(DESTROY_TIR)] = succeed,
	[OP(MODIFY_RQ)] = succeed,
	[OP(DESTROY_RQ)] = succeed,
	[OP(MODIFY_RQT)] = succeed,
	[OP(DESTROY_RQT)] = succeed,
	[OP(SET_FLOW_TABLE_ROOT)] = succeed,
	[OP(MODIFY_FLOW_TABLE)] = succeed,
	[OP(DESTROY_FLOW_TABLE)] = succeed,
	[OP(DESTROY_FLOW_GROUP)] = succeed,
	[OP(SET_FLOW_TABLE_ENTRY)] = succeed,
	[OP(DELETE_FLOW_TABLE_ENTRY)] = succeed,
	[OP(DEALLOC_FLOW_COUNTER)] = succeed,
	[OP(QUERY_FLOW_COUNTER)] = succeed,
	[OP(ATTACH_TO_MCG)] = succeed,
	[OP(DETACH_FROM_MCG)] = succeed,
	[OP(CREATE_LAG)] = succeed,
	[OP(MODIFY_LAG)] = succeed,
	[OP(QUERY_LAG)] = succeed,
	[OP(DESTROY_LAG)] = succeed,
	[OP(CREATE_VPORT_LAG)] = succeed,
	[OP(DESTROY_VPORT_LAG)] = succeed,
	[OP(QUERY_RMP)] = succeed,
	[OP(QUERY_RQ)] = succeed,
	[OP(QUERY_MKEY)] = succeed,
};

enum status firmware_execute(struct command *command)
{
	if (command->opcode >= OPCODES || !handlers[command->opcode])
		return STATUS_BAD_OPCODE;
	return handlers[command->opcode](command);
}
