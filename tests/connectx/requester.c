// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Takes WQEs from a send queue, has the responder on this port or across the wire act on them, and
 * completes them. A WR is carried out whole and at once. One that cannot be delivered holds up its
 * queue for as long as a card would retry, and is sent again only once it can be. The send PSN runs
 * ahead over WRs that are lost or delayed, and is never rewound. Ethernet frames are completed and
 * dropped.
 */
#include "agreement.h"
#include "dma.h"
#include "grh.h"
#include "mkey.h"
#include "port.h"
#include "requester.h"
#include "responder.h"
#include "wire.h"

#define DATAGRAM_MTU 4096
/* The ACK timeout is this, doubled as often as the context says. */
#define ACK_TIMEOUT_UNIT_NS 4096ULL
#define RNR_RETRY_FOREVER 7
/* In place of the responder's min_rnr_nak. */
#define RNR_WAIT_NS MILLISECOND
/* Two models that both have a blocked WR would otherwise keep each other busy. */
#define WIRE_PROBE_EVERY_NS (4 * MILLISECOND)

/* How far the queue has been posted, in WQEBBs. */
static u16 doorbell(const struct qp *qp)
{
	if (!qp->sq_wqebbs || (qp->state != QP_RTS && qp->state != QP_ERROR))
		return qp->sq.consumed;
	return doorbell_read(qp->record + RECORD_SENDS);
}

static const u8 *wqebb_at(const struct qp *qp, u32 ahead)
{
	return buffer_at(&qp->buffer,
			 qp->sq_offset + (qp->sq.consumed + ahead) % qp->sq_wqebbs * WQEBB);
}

static void fetch(const struct qp *qp, u32 ahead, struct wqe *wqe)
{
	memcpy(wqe->bytes, wqebb_at(qp, ahead), WQEBB);
	for (u32 i = 1; i < wqe_count_wqebbs(wqe); i++)
		memcpy(wqe->bytes + i * WQEBB, wqebb_at(qp, ahead + i), WQEBB);
	wqe_parse(wqe, qp_wqe_format(qp->type));
}

static void consume(struct qp *qp, const struct wqe *wqe)
{
	qp->sq.blocked_by = DONE;
	qp->sq.turn = (struct wire_turn){};
	qp->sq.sent -= MIN(qp->sq.sent, wqe->wqebbs);
	qp->sq.consumed += wqe->wqebbs;
	qp->tally->wqebbs += wqe->wqebbs;
	qp->tally->wrs[wqe->kind]++;
	qp->tally->bytes[wqe->kind] += wqe->length;
}

/* One buffer serves every WR. It has room for a GRH before it, and for an atomic's result. */
static u8 *payload_buffer(size_t length)
{
	static u8 *space;
	static size_t room;
	size_t needed = GRH_BYTES + MAX(length, sizeof(u64));

	if (needed > room) {
		space = resize(space, needed);
		room = needed;
	}
	return space + GRH_BYTES;
}

static u32 packets_of(const struct qp *qp, const struct wqe *wqe)
{
	u32 mtu = qp_is_datagram(qp->type) ? DATAGRAM_MTU : qp_mtu(qp);

	return wqe->length ? howmany(wqe->length, mtu) : 1;
}

static void advance_psn(struct qp *qp, u32 packets)
{
	SET(qpc, qp->context, next_send_psn, QPC(qp, next_send_psn) + packets);
	qp->tally->sq_psns += packets;
}

/* Acknowledgements, read requests and extended headers are left out. */
static void count_at_port(const struct qp *qp, const struct wqe *wqe, u32 packets)
{
	bool is_looped = !wire_is_route(qp, wqe);

	if (!port_is_up())
		return;
	if (is_looped || wqe->kind != READ)
		port_count(PORT_SENT, packets, wqe->length);
	if (is_looped || wqe->kind == READ)
		port_count(PORT_RECEIVED, packets, wqe->length);
}

/* What is wrong with a WQE that is to be sent, and lies that many WQEBBs into the queue. */
static enum outcome check(const struct qp *qp, u32 ahead, const struct wqe *wqe)
{
	if (wqe->kind == OTHER || be16toh(wqe->control.index) != (u16)(qp->sq.consumed + ahead))
		return LOCAL_OPERATION;
	return wqe->length > BIT(LOG_MAX_MESSAGE) ? LOCAL_LENGTH : DONE;
}

/* A card does not wait for one WR's acknowledgement before it sends the next, up to `end`. */
static void send_ahead(struct qp *qp, u16 end, bool is_lost)
{
	u32 wqebbs = MIN((u16)(end - qp->sq.consumed), qp->sq_wqebbs);
	static struct wqe wqe;

	for (; qp->sq.sent < wqebbs; qp->sq.sent += wqe.wqebbs) {
		fetch(qp, qp->sq.sent, &wqe);
		if (check(qp, qp->sq.sent, &wqe))
			return;
		advance_psn(qp, packets_of(qp, &wqe));
		if (is_lost && wqe.kind != READ)
			count_at_port(qp, &wqe, packets_of(qp, &wqe));
	}
}

/* Returns `why` again until the QP's retries are used up. */
static enum outcome retry(struct qp *qp, enum outcome why)
{
	u64 timeout = QPC(qp, primary_address_path.ack_timeout), limit = NEVER;

	if (qp->sq.blocked_by != why)
		qp->sq.blocked_since = now_ns();
	qp->sq.blocked_by = why;
	if (why == NO_ANSWER)
		send_ahead(qp, doorbell(qp), true);
	if (why == NO_ANSWER && timeout)
		limit = (ACK_TIMEOUT_UNIT_NS << timeout) * (QPC(qp, retry_count) + 1);
	if (why == NO_RECEIVE && QPC(qp, rnr_retry) != RNR_RETRY_FOREVER)
		limit = QPC(qp, rnr_retry) * RNR_WAIT_NS;
	if (now_ns() - qp->sq.blocked_since < limit)
		return why;
	if (why == NO_RECEIVE) {
		QP_COUNT(qp, rnr_nak_retry_err);
		return RNR_RETRIES_EXCEEDED;
	}
	QP_COUNT(qp, local_ack_timeout_err);
	return RETRIES_EXCEEDED;
}

/* A card sends the reads and atomics that follow one another without waiting, up to its depth. */
static u32 count_reads(const struct qp *qp)
{
	u32 wqebbs = MIN((u16)(doorbell(qp) - qp->sq.consumed), qp->sq_wqebbs), count = 0;
	static struct wqe wqe;

	for (u32 ahead = 0; ahead < wqebbs && count < BIT(QPC(qp, log_sra_max));
	     ahead += wqe.wqebbs) {
		fetch(qp, ahead, &wqe);
		if (check(qp, ahead, &wqe) || (wqe.kind != READ && wqe.kind != ATOMIC))
			break;
		count++;
	}
	return count;
}

static struct message message_of(const struct qp *qp, const struct wqe *wqe, bool crosses)
{
	struct message message = {
		.envelope = { .type = qp->type,
			      .qpn = wqe->av ? be32toh(wqe->av->qpn) & MASK24 : QPC(qp, remote_qpn),
			      .source_qpn = qp_wire_number(qp),
			      .packets = packets_of(qp, wqe),
			      .source_lid = port_lid(),
			      .had_no_receive = qp->sq.blocked_by == NO_RECEIVE },
		.wqe = wqe,
		.payload = crosses ? wire_payload() : payload_buffer(wqe->length),
	};

	if (wqe->av && qp_is_datagram(qp->type))
		memcpy(message.envelope.source_address, grh_source(wqe->av),
		       sizeof(message.envelope.source_address));
	if (!wqe->av)
		agreement_describe(&message.envelope, qp);
	if (!wqe->av && (wqe->kind == READ || wqe->kind == ATOMIC))
		message.envelope.reads_outstanding = count_reads(qp);
	return message;
}

static enum outcome deliver(const struct qp *qp, const struct message *message, bool crosses)
{
	if (!port_is_up() || qp->faults.drop)
		return NO_ANSWER;
	return crosses ? wire_send(message) : responder_receive(message);
}

/* Whether a blocked WR would be taken now. It spares gathering the payload for each try. */
static enum outcome probe(struct qp *qp, struct message message, bool crosses)
{
	enum outcome answer;

	if (crosses && now_ns() < qp->sq.next_probe)
		return qp->sq.blocked_by;
	message.envelope.is_probe = true;
	answer = deliver(qp, &message, crosses);
	qp->sq.next_probe = answer ? now_ns() + WIRE_PROBE_EVERY_NS : 0;
	return answer ? retry(qp, answer) : DONE;
}

static enum outcome transmit(struct qp *qp, const struct wqe *wqe, struct completion *completion)
{
	bool crosses = wire_is_route(qp, wqe), outbound = wqe->kind == SEND || wqe->kind == WRITE;
	struct message message = message_of(qp, wqe, crosses);
	enum outcome outcome = qp->sq.blocked_by ? probe(qp, message, crosses) : DONE;

	if (outcome)
		return outcome;
	qp->sq.blocked_by = DONE;
	if (crosses && !wire_has_carried(&qp->sq.turn)) {
		send_ahead(qp, qp->sq.consumed + wqe->wqebbs, false);
		return ON_ITS_WAY;
	}
	outcome = outbound ? wqe_gather(wqe, QPC(qp, pd), message.payload) : DONE;
	if (outcome)
		return outcome;
	outcome = deliver(qp, &message, crosses);
	if (outcome && qp_is_reliable(qp->type))
		return outcome >= NO_ANSWER ? retry(qp, outcome) : outcome;
	if (!qp->sq.sent)
		advance_psn(qp, message.envelope.packets);
	qp->sq.psn = (qp->sq.psn + message.envelope.packets) & MASK24;
	count_at_port(qp, wqe, message.envelope.packets);
	if (outbound)
		return DONE;
	if (wqe->control.flags & WQE_SIGNALLED &&
	    cq_takes_payload(QPC(qp, cqn_snd), QPC(qp, cs_req), wqe->length)) {
		completion->payload = message.payload;
		return DONE;
	}
	return wqe_scatter(wqe->data, wqe->end, QPC(qp, pd), message.payload, wqe->length);
}

static enum outcome execute(struct qp *qp, const struct wqe *wqe, struct completion *completion)
{
	if (qp->state == QP_ERROR)
		return FLUSHED;
	if (qp->type == QP_ETHERNET || wqe->control.opcode == OPCODE_NOP)
		return DONE;
	if (wqe->control.opcode == OPCODE_UMR)
		return mkey_modify(be32toh(wqe->control.immediate), wqe->data,
				   wqe->end - wqe->data) ?
			       DONE :
			       BIND_FAILED;
	return check(qp, 0, wqe) ?: transmit(qp, wqe, completion);
}

/* Returns false if the WR must be tried again. */
static bool send_one(struct qp *qp)
{
	static struct wqe wqe;
	struct completion completion = { .type = CQE_REQUEST,
					 .qpn = qp->number,
					 .user_index = QPC(qp, user_index),
					 .wqe_index = qp->sq.consumed };
	enum outcome outcome;

	fetch(qp, 0, &wqe);
	completion.opcode = wqe.control.opcode;
	outcome = execute(qp, &wqe, &completion);
	if (outcome >= NO_ANSWER)
		return false;
	consume(qp, &wqe);
	if (outcome) {
		completion.type = CQE_REQUEST_ERROR;
		qp_complete_in_error(qp, QPC(qp, cqn_snd), completion, outcome);
	} else if (wqe.control.flags & WQE_SIGNALLED) {
		completion.length = wqe.length;
		cq_push(QPC(qp, cqn_snd), &completion);
	}
	return true;
}

/* How far the queue may be consumed. WRs that are posted during a delay wait for one of their own.
 */
static u16 released(struct qp *qp)
{
	u16 posted = doorbell(qp);

	if (!qp->faults.delay_ns || qp->state == QP_ERROR || posted == qp->sq.consumed) {
		qp->sq.delayed_until = 0;
		return posted;
	}
	if (!qp->sq.delayed_until || qp->sq.delayed_to == qp->sq.consumed) {
		qp->sq.delayed_to = posted;
		qp->sq.delayed_until = now_ns() + qp->faults.delay_ns;
	}
	send_ahead(qp, posted, false);
	return now_ns() < qp->sq.delayed_until ? qp->sq.consumed : qp->sq.delayed_to;
}

u32 requester_run(struct qp *qp, u32 limit)
{
	u16 end = released(qp);
	u32 done = 0;

	while (done < limit && qp->sq.consumed != end && send_one(qp))
		done++;
	return done;
}

void requester_reset(struct qp *qp)
{
	u16 end = doorbell(qp);
	struct wqe wqe;

	for (u32 i = 0; i < qp->sq_wqebbs && qp->sq.consumed != end; i++) {
		fetch(qp, 0, &wqe);
		consume(qp, &wqe);
		qp->tally->abandoned++;
	}
	memset(&qp->sq, 0, sizeof(qp->sq));
}
