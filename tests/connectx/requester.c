// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Takes WQEs from a send queue, has the responder on the same port act on them, and completes them.
 * A WR is carried out whole and at once. One that cannot be delivered holds up its queue for as
 * long as a card would retry, but no packet is sent again. Ethernet frames are completed and
 * dropped.
 */
#include "dma.h"
#include "mkey.h"
#include "port.h"
#include "requester.h"
#include "responder.h"

#define DATAGRAM_MTU 4096
/* The context's MTU is the logarithm of a multiple of this. */
#define MTU_UNIT 128U
/* The ACK timeout is this, doubled as often as the context says. */
#define ACK_TIMEOUT_UNIT_NS 4096ULL
#define RNR_RETRY_FOREVER 7
/* In place of the responder's min_rnr_nak. */
#define RNR_WAIT_NS MILLISECOND

static bool is_reliable(const struct qp *qp)
{
	return qp->type != QP_UC && !qp_is_datagram(qp);
}

static enum wqe_format format_of(const struct qp *qp)
{
	if (qp_is_datagram(qp) || qp->type == QP_DCI)
		return WQE_ADDRESSED;
	if (qp->type == QP_XRC)
		return WQE_XRC;
	return qp->type == QP_ETHERNET ? WQE_ETHERNET : WQE_CONNECTED;
}

static const u8 *wqebb_at(const struct qp *qp, u32 ahead)
{
	return buffer_at(&qp->buffer,
			 qp->sq_offset + (qp->sq.consumed + ahead) % qp->sq_wqebbs * WQEBB);
}

static void fetch(const struct qp *qp, struct wqe *wqe)
{
	memcpy(wqe->bytes, wqebb_at(qp, 0), WQEBB);
	for (u32 i = 1; i < wqe_count_wqebbs(wqe); i++)
		memcpy(wqe->bytes + i * WQEBB, wqebb_at(qp, i), WQEBB);
	wqe_parse(wqe, format_of(qp));
}

static void consume(struct qp *qp, const struct wqe *wqe)
{
	qp->sq.blocked_since = 0;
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

/* Acknowledgements, read requests and extended headers are left out. */
static void count_packets(struct qp *qp, struct qp *peer, const struct wqe *wqe)
{
	u32 mtu = qp_is_datagram(qp) ? DATAGRAM_MTU : MTU_UNIT << QPC(qp, mtu);
	u32 packets = wqe->length ? howmany(wqe->length, mtu) : 1;

	SET(qpc, qp->context, next_send_psn, QPC(qp, next_send_psn) + packets);
	qp->tally->sq_psns += packets;
	if (peer && !wqe->av)
		responder_count_packets(peer, packets);
	if (port_is_up())
		port_count(packets, wqe->length);
}

/* Returns `why` again until the QP's retries are used up. */
static enum outcome retry(struct qp *qp, enum outcome why)
{
	u64 timeout = QPC(qp, primary_address_path.ack_timeout), limit = NEVER;

	if (!qp->sq.blocked_since)
		qp->sq.blocked_since = now_ns();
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

static enum outcome transmit(struct qp *qp, const struct wqe *wqe, struct completion *completion)
{
	struct message message = { qp, wqe, payload_buffer(wqe->length) };
	struct qp *peer = responder_find(&message);
	enum outcome answer = peer ? responder_check(peer, &message) : NO_ANSWER;
	bool outbound = wqe->kind == SEND || wqe->kind == WRITE;
	enum outcome outcome;

	if (answer && is_reliable(qp))
		return retry(qp, answer);
	outcome = outbound ? wqe_gather(wqe, QPC(qp, pd), message.payload) : DONE;
	if (outcome)
		return outcome;
	if (!answer)
		answer = responder_accept(peer, &message);
	if (answer && is_reliable(qp))
		return answer;
	count_packets(qp, peer, wqe);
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
	if (wqe->kind == OTHER || be16toh(wqe->control.index) != qp->sq.consumed)
		return LOCAL_OPERATION;
	if (wqe->length > BIT(LOG_MAX_MESSAGE))
		return LOCAL_LENGTH;
	return transmit(qp, wqe, completion);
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

	fetch(qp, &wqe);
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

/* How far the queue has been posted, in WQEBBs. */
static u16 doorbell(const struct qp *qp)
{
	if (!qp->sq_wqebbs || (qp->state != QP_RTS && qp->state != QP_ERROR))
		return qp->sq.consumed;
	return doorbell_read(qp->record + RECORD_SENDS);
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
		fetch(qp, &wqe);
		consume(qp, &wqe);
		qp->tally->abandoned++;
	}
	memset(&qp->sq, 0, sizeof(qp->sq));
}
