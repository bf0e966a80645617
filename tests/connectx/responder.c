// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Acts on messages: takes receives, checks rkeys, and moves the data. agreement.c checks those of
 * connected QPs first. Not checked: LIDs, a datagram's addresses, P_Keys, Q_Keys and DC keys.
 */
#include "agreement.h"
#include "dma.h"
#include "eq.h"
#include "grh.h"
#include "mkey.h"
#include "port.h"
#include "responder.h"
#include "srq.h"

#define DEFAULT_PKEY 0xffff

/* NULL if nothing would answer. */
static struct qp *find(const struct message *message)
{
	enum qp_type sender = message->envelope.type;
	struct qp *qp = qp_find(message->envelope.qpn);

	if (!qp || (qp->state != QP_RTR && qp->state != QP_RTS))
		return NULL;
	if (!port_is_up() || qp->faults.drop)
		return NULL;
	if (qp_is_datagram(sender))
		return qp_is_datagram(qp->type) && message->wqe->kind == SEND ? qp : NULL;
	if (sender == QP_XRC && !srq_domain(message->wqe->srqn))
		return NULL;
	if (!message->wqe->av && !agreement_is_answered(qp, &message->envelope))
		return NULL;
	return qp->type == (sender == QP_DCI ? QP_DCT : sender) ? qp : NULL;
}

static struct receive_domain domain_of(const struct qp *qp, const struct wqe *wqe)
{
	if (qp->type == QP_XRC)
		return *srq_domain(wqe->srqn);
	return (struct receive_domain){ QPC(qp, pd), QPC(qp, cqn_rcv), QPC(qp, user_index) };
}

/* 0 if the QP receives through no SRQ. */
static u32 srq_of(const struct qp *qp, const struct wqe *wqe)
{
	if (qp->type == QP_XRC)
		return wqe->srqn;
	return QPC(qp, rq_type) == RQ_SHARED ? QPC(qp, srqn_rmpn_xrqn) : 0;
}

static u16 own_receives(const struct qp *qp)
{
	if (QPC(qp, rq_type) != RQ_OWN)
		return 0;
	return doorbell_read(qp->record + RECORD_RECEIVES) - qp->rq_consumed;
}

static struct receive take_own_receive(struct qp *qp)
{
	u64 stride = SEGMENT << QPC(qp, log_rq_stride);
	u16 index = qp->rq_consumed++;
	const u8 *wqe = buffer_at(&qp->buffer, index % BIT(QPC(qp, log_rq_size)) * stride);

	return (struct receive){ wqe, wqe + stride, index };
}

static bool needs_receive(const struct wqe *wqe)
{
	return wqe->kind == SEND || wqe->control.opcode == OPCODE_WRITE_IMM;
}

static enum outcome check_receive(struct qp *qp, const struct message *message)
{
	u32 srqn = srq_of(qp, message->wqe);

	if (!needs_receive(message->wqe) || (srqn ? srq_has_receive(srqn) : own_receives(qp)))
		return DONE;
	if (!message->envelope.had_no_receive)
		QP_COUNT(qp, out_of_buffer);
	return NO_RECEIVE;
}

static enum cqe_type cqe_type_of(enum opcode opcode)
{
	switch (opcode) {
	case OPCODE_SEND:
		return CQE_SEND;
	case OPCODE_SEND_IMM:
		return CQE_SEND_IMM;
	case OPCODE_WRITE_IMM:
		return CQE_WRITE_IMM;
	default:
		return CQE_SEND_INVALIDATE;
	}
}

static enum outcome fail_receive(struct qp *qp, struct receive_domain domain, u16 index,
				 enum outcome why)
{
	struct completion completion = { .type = CQE_RESPONSE_ERROR,
					 .user_index = domain.user_index,
					 .wqe_index = index };

	qp_complete_in_error(qp, domain.cqn, completion, why);
	if (why != LOCAL_LENGTH)
		return REMOTE_OPERATION;
	QP_COUNT(qp, resp_local_length_error);
	return REMOTE_INVALID;
}

static enum outcome complete_receive(struct qp *qp, const struct message *message)
{
	const struct wqe *wqe = message->wqe;
	struct receive_domain domain = domain_of(qp, wqe);
	struct receive receive = srq_of(qp, wqe) ? srq_take(srq_of(qp, wqe)) : take_own_receive(qp);
	struct completion completion = {
		.type = cqe_type_of(wqe->control.opcode),
		.qpn = qp->number,
		.user_index = domain.user_index,
		.length = wqe->length,
		.source_qpn = message->envelope.source_qpn,
		.wqe_index = receive.index,
		.source_lid = message->envelope.source_lid,
		.solicited = wqe->control.flags & WQE_SOLICITED,
	};
	u8 *payload = message->payload;

	if (qp_is_datagram(qp->type)) {
		payload -= GRH_BYTES;
		completion.network_flags =
			grh_write(payload, message->envelope.source_address, wqe->av, wqe->length);
		completion.length += GRH_BYTES;
	}
	if (wqe->kind == SEND) {
		bool in_cqe = cq_takes_payload(domain.cqn, QPC(qp, cs_res), completion.length);
		enum outcome outcome = wqe_scatter(receive.segments, receive.end, domain.pd,
						   in_cqe ? NULL : payload, completion.length);

		if (outcome)
			return fail_receive(qp, domain, receive.index, outcome);
		completion.payload = in_cqe ? payload : NULL;
	}
	if (completion.type != CQE_SEND)
		completion.immediate = be32toh(wqe->control.immediate);
	else if (qp->type == QP_GSI)
		completion.immediate = DEFAULT_PKEY;
	if (completion.type == CQE_SEND_INVALIDATE)
		mkey_invalidate(completion.immediate);
	cq_push(domain.cqn, &completion);
	qp->tally->wrs[RECV]++;
	qp->tally->bytes[RECV] += wqe->length;
	return DONE;
}

/* The operands are big-endian, and the memory is in the host's order. */
static bool apply_atomic(struct mkey_range range, const struct wqe *wqe, u8 *result)
{
	u64 value;

	range.length = sizeof(value);
	if (!mkey_read(range, result))
		return false;
	memcpy(&value, result, sizeof(value));
	if (wqe->control.opcode == OPCODE_FETCH_ADD)
		value += be64toh(wqe->atomic->swap_or_add);
	else if (value == be64toh(wqe->atomic->compare))
		value = be64toh(wqe->atomic->swap_or_add);
	return mkey_write(range, (const u8 *)&value);
}

static bool access_memory(struct qp *qp, const struct message *message)
{
	const struct wqe *wqe = message->wqe;
	struct mkey_range range = { .key = be32toh(wqe->remote->key),
				    .pd = domain_of(qp, wqe).pd,
				    .address = be64toh(wqe->remote->address),
				    .length = wqe->length };

	if (wqe->kind == WRITE) {
		QP_COUNT(qp, rx_write_requests);
		range.access = REMOTE_WRITE;
		return QPC(qp, rwe) && mkey_write(range, message->payload);
	}
	if (wqe->kind == READ) {
		QP_COUNT(qp, rx_read_requests);
		range.access = REMOTE_READ;
		return QPC(qp, rre) && mkey_read(range, message->payload);
	}
	QP_COUNT(qp, rx_atomic_requests);
	range.access = REMOTE_ATOMIC;
	return QPC(qp, rae) && apply_atomic(range, wqe, message->payload);
}

static void refuse(struct qp *qp, enum event why)
{
	if (qp->type != QP_RC)
		return;
	eq_raise(why, qp->number);
	qp_fail(qp);
	responder_flush(qp);
}

static enum outcome carry_out(struct qp *qp, const struct message *message)
{
	enum outcome mismatch = message->wqe->av ? DONE : agreement_check(qp, message);

	if (mismatch == REMOTE_INVALID)
		refuse(qp, EVENT_INVALID_REQUEST);
	if (mismatch)
		return mismatch;
	if (message->wqe->kind != SEND && !access_memory(qp, message)) {
		QP_COUNT(qp, resp_remote_access_errors);
		refuse(qp, EVENT_ACCESS_ERROR);
		return REMOTE_ACCESS;
	}
	return needs_receive(message->wqe) ? complete_receive(qp, message) : DONE;
}

enum outcome responder_receive(const struct message *message)
{
	const struct envelope *envelope = &message->envelope;
	struct qp *qp = find(message);
	enum outcome answer = qp ? check_receive(qp, message) : NO_ANSWER;

	if (!qp || envelope->is_probe)
		return answer;
	if (!answer)
		answer = carry_out(qp, message);
	if (!message->wqe->av && !(answer && qp_is_reliable(envelope->type))) {
		SET(qpc, qp->context, next_rcv_psn, QPC(qp, next_rcv_psn) + envelope->packets);
		qp->tally->rq_psns += envelope->packets;
	}
	return answer;
}

u32 responder_flush(struct qp *qp)
{
	u32 count = qp->state == QP_ERROR ? own_receives(qp) : 0;

	for (u32 i = 0; i < count; i++) {
		struct completion completion = { .type = CQE_RESPONSE_ERROR,
						 .user_index = QPC(qp, user_index),
						 .wqe_index = qp->rq_consumed++ };

		qp_complete_in_error(qp, QPC(qp, cqn_rcv), completion, FLUSHED);
	}
	return count;
}
