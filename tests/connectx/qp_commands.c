// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The commands on QPs. A query returns the context as the commands left it, with current PSNs.
 * Not modelled: checks that a QP's PD, CQs and SRQ exist or belong to its user, and alternate
 * paths.
 */
#include "eq.h"
#include "qp.h"
#include "qp_commands.h"
#include "requester.h"
#include "scheduler.h"
#include "srq.h"

/* Bits of a transition's opt_param_mask. */
enum {
	OPTIONAL_RRE = 1 << 1,
	OPTIONAL_RAE = 1 << 2,
	OPTIONAL_RWE = 1 << 3,
	OPTIONAL_Q_KEY = 1 << 5,
	OPTIONAL_COUNTERS = 1 << 25,
};

#define COPY(qp, field, type, from, source) SET(qpc, (qp)->context, field, GET(type, from, source))
#define TAKE(qp, field, qpc_in) COPY(qp, field, qpc, qpc_in, field)

static bool is_modelled(enum qp_type type)
{
	return type <= QP_XRC || type == QP_DCI || type == QP_SMI || type == QP_GSI ||
	       type == QP_UMR;
}

static enum status created(struct command *command, struct qp *qp)
{
	scheduler_add(qp);
	return command_created(command, qp->number);
}

enum status qp_create(struct command *command)
{
	const u8 *in = command->in, *qpc = AT(create_qp_in, in, qpc);
	bool devx = GET(create_qp_in, in, wq_umem_valid), has_sq = !GET(qpc, qpc, no_sq);
	const u32 *record =
		doorbell_record(devx, bits_get(qpc, QPC_DBR_UMEM_ID), GET(qpc, qpc, dbr_addr));
	struct qp *qp;

	if (!is_modelled(GET(qpc, qpc, st)))
		return STATUS_BAD_PARAMETER;
	if (!record && (has_sq || GET(qpc, qpc, rq_type) == RQ_OWN))
		return STATUS_BAD_RESOURCE;
	qp = qp_new(GET(qpc, qpc, st), command->uid, has_sq);
	if (!qp)
		return STATUS_LIMIT_EXCEEDED;
	memcpy(qp->context, qpc, SIZE(qpc));
	qp->tally->devx = devx;
	qp->record = record;
	if (devx)
		qp->buffer = buffer_from_umem(GET(create_qp_in, in, wq_umem_id),
					      GET(create_qp_in, in, wq_umem_offset));
	else
		qp->buffer = buffer_from_list(command, AT(create_qp_in, in, pas),
					      QPC(qp, log_page_size), QPC(qp, page_offset));
	if (QPC(qp, rq_type) == RQ_OWN)
		qp->sq_offset = SEGMENT << (QPC(qp, log_rq_stride) + QPC(qp, log_rq_size));
	qp->sq_wqebbs = has_sq ? BIT(QPC(qp, log_sq_size)) : 0;
	return created(command, qp);
}

enum status qp_create_dct(struct command *command)
{
	const u8 *dctc = AT(create_dct_in, command->in, dct_context_entry);
	struct qp *qp = qp_new(QP_DCT, command->uid, false);

	if (!qp)
		return STATUS_LIMIT_EXCEEDED;
	memcpy(qp->dct_context, dctc, SIZE(dctc));
	COPY(qp, pd, dctc, dctc, pd);
	COPY(qp, user_index, dctc, dctc, user_index);
	COPY(qp, cqn_rcv, dctc, dctc, cqn);
	COPY(qp, srqn_rmpn_xrqn, dctc, dctc, srqn_xrqn);
	COPY(qp, counter_set_id, dctc, dctc, counter_set_id);
	COPY(qp, cs_res, dctc, dctc, cs_res);
	COPY(qp, rre, dctc, dctc, rre);
	COPY(qp, rwe, dctc, dctc, rwe);
	COPY(qp, rae, dctc, dctc, rae);
	SET(qpc, qp->context, rq_type, RQ_SHARED);
	/* A DCT has no memory, so only its CQ and its RMP show how it was made. */
	qp->tally->devx = cq_is_devx(QPC(qp, cqn_rcv)) || srq_is_devx(QPC(qp, srqn_rmpn_xrqn));
	qp->state = QP_RTR;
	return created(command, qp);
}

enum status qp_create_sq(struct command *command)
{
	const u8 *sqc = AT(create_sq_in, command->in, ctx), *wq = AT(sqc, sqc, wq);
	const u32 *record = doorbell_record_of_wq(wq);
	struct qp *qp;

	if (!record)
		return STATUS_BAD_RESOURCE;
	qp = qp_new(QP_ETHERNET, command->uid, true);
	if (!qp)
		return STATUS_LIMIT_EXCEEDED;
	qp->buffer = buffer_from_wq(command, wq);
	qp->record = record;
	qp->sq_wqebbs = BIT(GET(wq, wq, log_wq_sz));
	COPY(qp, cqn_snd, sqc, sqc, cqn);
	COPY(qp, user_index, sqc, sqc, user_index);
	SET(qpc, qp->context, rq_type, RQ_NONE);
	return created(command, qp);
}

static void take_optional(struct qp *qp, const u8 *qpc, u32 mask)
{
	if (mask & OPTIONAL_RRE)
		TAKE(qp, rre, qpc);
	if (mask & OPTIONAL_RAE)
		TAKE(qp, rae, qpc);
	if (mask & OPTIONAL_RWE)
		TAKE(qp, rwe, qpc);
	if (mask & OPTIONAL_Q_KEY)
		TAKE(qp, q_key, qpc);
	if (mask & OPTIONAL_COUNTERS)
		TAKE(qp, counter_set_id, qpc);
}

static void take_for_init(struct qp *qp, const u8 *qpc)
{
	TAKE(qp, primary_address_path.vhca_port_num, qpc);
	TAKE(qp, primary_address_path.pkey_index, qpc);
	/* The UMR QP gets its PD only now. */
	if (GET(qpc, qpc, pd))
		TAKE(qp, pd, qpc);
	take_optional(qp, qpc, ~0U);
}

static void take_for_rtr(struct qp *qp, const u8 *qpc)
{
	u32 port = QPC(qp, primary_address_path.vhca_port_num);

	memcpy(AT(qpc, qp->context, primary_address_path), AT(qpc, qpc, primary_address_path),
	       SIZE(ads));
	SET(qpc, qp->context, primary_address_path.vhca_port_num, port);
	TAKE(qp, mtu, qpc);
	TAKE(qp, remote_qpn, qpc);
	TAKE(qp, next_rcv_psn, qpc);
	TAKE(qp, min_rnr_nak, qpc);
	TAKE(qp, log_rra_max, qpc);
	qp->tally->peer = QPC(qp, remote_qpn);
}

static void take_for_rts(struct qp *qp, const u8 *qpc)
{
	TAKE(qp, next_send_psn, qpc);
	qp->sq.psn = QPC(qp, next_send_psn);
	TAKE(qp, retry_count, qpc);
	TAKE(qp, rnr_retry, qpc);
	TAKE(qp, log_sra_max, qpc);
	TAKE(qp, primary_address_path.ack_timeout, qpc);
}

/* All the transitions have the same layout. */
static enum status modify(const struct command *command, struct qp *qp, enum qp_state from,
			  enum qp_state to)
{
	const u8 *qpc = AT(init2rtr_qp_in, command->in, qpc);

	if (qp->state != from)
		return STATUS_BAD_QP_STATE;
	if (from == QP_RESET)
		take_for_init(qp, qpc);
	else if (to == QP_RTR)
		take_for_rtr(qp, qpc);
	else if (from == QP_RTR)
		take_for_rts(qp, qpc);
	take_optional(qp, qpc, GET(init2rtr_qp_in, command->in, opt_param_mask));
	qp->state = to;
	return STATUS_OK;
}

static void reset(struct qp *qp)
{
	requester_reset(qp);
	qp->rq_consumed = 0;
	qp->state = QP_RESET;
}

static void modify_sq(const struct command *command, struct qp *qp)
{
	u32 state = GET(modify_sq_in, command->in, ctx.state);

	if (state == MLX5_SQC_STATE_RST)
		reset(qp);
	else
		qp->state = state == MLX5_SQC_STATE_RDY ? QP_RTS : QP_ERROR;
}

static void query(struct command *command, const struct qp *qp)
{
	u8 *qpc = AT(query_qp_out, command->out, qpc);
	struct record_place record = doorbell_reveal(
		qp->tally->devx, bits_get(qp->context, QPC_DBR_UMEM_ID), QPC(qp, dbr_addr));

	memcpy(qpc, qp->context, SIZE(qpc));
	bits_set(qpc, QPC_DBR_UMEM_ID, record.umem);
	SET(qpc, qpc, dbr_addr, record.address);
	SET(qpc, qpc, state, qp->state);
	SET(qpc, qpc, hw_sq_wqebb_counter, qp->sq.consumed);
	SET(qpc, qpc, hw_rq_counter, qp->rq_consumed);
}

static void query_dct(struct command *command, const struct qp *qp)
{
	u8 *dctc = AT(query_dct_out, command->out, dct_context_entry);

	memcpy(dctc, qp->dct_context, SIZE(dctc));
	SET(dctc, dctc, state,
	    qp->state == QP_ERROR ? MLX5_DCTC_STATE_DRAINED : MLX5_DCTC_STATE_ACTIVE);
}

static void query_sq(struct command *command, const struct qp *qp)
{
	u32 state = qp->state == QP_RTS ? MLX5_SQC_STATE_RDY : MLX5_SQC_STATE_ERR;

	SET(query_sq_out, command->out, sq_context.state,
	    qp->state == QP_RESET ? MLX5_SQC_STATE_RST : state);
}

enum status qp_command(struct command *command)
{
	struct qp *qp = qp_find(command->object);

	if (!qp)
		return STATUS_BAD_RESOURCE;
	/* A card would have seen any doorbell that was rung before this command. */
	scheduler_flush(qp);
	switch (command->opcode) {
	case OP(RST2INIT_QP):
		return modify(command, qp, QP_RESET, QP_INIT);
	case OP(INIT2INIT_QP):
		return modify(command, qp, QP_INIT, QP_INIT);
	case OP(INIT2RTR_QP):
		return modify(command, qp, QP_INIT, QP_RTR);
	case OP(RTR2RTS_QP):
		return modify(command, qp, QP_RTR, QP_RTS);
	case OP(RTS2RTS_QP):
		return modify(command, qp, QP_RTS, QP_RTS);
	case OP(2ERR_QP):
		qp_fail(qp);
		scheduler_flush(qp);
		break;
	case OP(2RST_QP):
		reset(qp);
		break;
	case OP(MODIFY_SQ):
		modify_sq(command, qp);
		break;
	case OP(QUERY_QP):
		query(command, qp);
		break;
	case OP(QUERY_DCT):
		query_dct(command, qp);
		break;
	case OP(QUERY_SQ):
		query_sq(command, qp);
		break;
	case OP(DRAIN_DCT):
		qp->state = QP_ERROR;
		eq_raise(EVENT_DCT_DRAINED, qp->number);
		break;
	case OP(DESTROY_QP):
	case OP(DESTROY_DCT):
	case OP(DESTROY_SQ):
		reset(qp);
		scheduler_remove(qp);
		qp_free(qp);
		break;
	default:
		break;
	}
	return STATUS_OK;
}
