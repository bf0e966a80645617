// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "source/followed.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "qp/cells.h"
#include "util/util.h"

/* A process can claim any sizes. This keeps sums of them in range. */
#define MOST_IN_A_CELL 1e18

static const char no_last_look[] =
	"the process ended or reset the QP with no last look at its queues; the final few ms may be missing";

static bool is_record(uint64_t address)
{
	return address && address % sizeof(uint32_t) == 0;
}

bool followed_can_read_sends(const struct qp *qp)
{
	const struct qp_rings *rings = &qp->rings;

	if (!rings->known || !rings->sq_blocks)
		return rings->known;
	return powerof2(rings->sq_blocks) && rings->sq_blocks <= SQ_MOST_BLOCKS &&
	       is_record(qp->binding.records[RECORD_SQ]);
}

static const struct cq_place *place_of(const struct qp *qp, enum record record)
{
	return record == RECORD_SEND_CQ ? &qp->rings.send_cq : &qp->rings.recv_cq;
}

const char *followed_why_no_receives(const struct qp *qp)
{
	const __u64 *records = qp->binding.records;

	/* The CQEs of frames do not bear the number that the kernel lists. */
	if (qp->rings.sq_apart || qp->type == QP_TYPE_RAW_PACKET)
		return "the completions of this kind of QP do not say whose they are";
	if (qp->type == QP_TYPE_XRC_TGT)
		return "an XRC target's receives complete on the CQs of its SRQs, which are not read";
	if (!records[RECORD_SEND_CQ] && !records[RECORD_RECV_CQ])
		return qp->awaits_cqs ?
			       NULL :
			       "without mlx5_ib's BTF, only completion queues that are made while tracing can be found";
	if (qp->lost_cqs)
		return "the completion queue was resized, and cannot be found again without mlx5_ib's BTF";
	for (enum record record = RECORD_SEND_CQ; record <= RECORD_RECV_CQ; record++)
		if (records[record] &&
		    !(is_record(records[record]) && cq_place_is_sound(place_of(qp, record))))
			return "the completion queue is not in the process's own memory";
	return NULL;
}

static enum wqe_transport transport_of(const struct qp *qp)
{
	if (qp->rings.sq_apart)
		return qp->type == QP_TYPE_RAW_PACKET ? WQE_ETHERNET : WQE_IPOIB;
	if (qp->type == QP_TYPE_UD || qp->type == QP_TYPE_DCI)
		return WQE_ADDRESSED;
	return qp->type == QP_TYPE_XRC_INI ? WQE_XRC : WQE_CONNECTED;
}

struct wqe_queue followed_shape(const struct qp *qp)
{
	return (struct wqe_queue){ qp->identity.local.qpn, qp->rings.sq_blocks, transport_of(qp) };
}

static void begin_sq(struct followed *followed, struct reader *reader, bool whole)
{
	struct qp *qp = followed->qp;
	struct wqe_queue shape = followed_shape(qp);

	sq_init(&followed->sq, &shape, qp->rings.sq, qp->binding.records[RECORD_SQ],
		&followed->lease, whole ? MAX(qp->life.began_ns, qp->ready_ns) : 0);
	followed->sq.mtu = qp->mtu;
	reader_add(reader, qp->owner->space, &followed->sq.queue, !whole || qp->ready_ns);
	followed->has_sq = true;
}

static void begin_cq(struct followed *followed, struct reader *reader, enum record record,
		     bool whole)
{
	struct cq_member *share = &followed->shares[record - RECORD_SEND_CQ];
	struct qp *qp = followed->qp;
	uint64_t began_ns = whole ? qp->life.began_ns : 0;
	struct cq *cq = must_alloc(sizeof(*cq));
	struct queue *shared;

	*share = (struct cq_member){ .lease = &followed->lease,
				     .qpn = qp->identity.local.qpn,
				     .datagram = verbs_is_datagram(qp->type) };
	cq_init(cq, place_of(qp, record), qp->binding.records[record],
		qp->life.first.values[record], began_ns);
	shared = reader_find(qp->owner->space, &cq->queue);
	if (shared) {
		free(cq);
		cq_join((struct cq *)shared, share, began_ns);
		return;
	}
	cq_join(cq, share, began_ns);
	reader_add(reader, qp->owner->space, &cq->queue, !whole || qp->ready_ns);
}

void followed_begin(struct followed *followed, struct reader *reader, const struct maps *maps,
		    bool sends, bool whole)
{
	struct qp *qp = followed->qp;
	const __u64 *records = qp->binding.records;

	followed->lease = lease_take(maps, &qp->binding.id, qp->life.resets);
	followed->life = qp->life.serial;
	followed->active = true;
	followed->has_backlog = false;
	if (sends && qp->rings.sq_blocks)
		begin_sq(followed, reader, whole);
	if (followed_why_no_receives(qp))
		return;
	if (records[RECORD_SEND_CQ])
		begin_cq(followed, reader, RECORD_SEND_CQ, whole);
	if (records[RECORD_RECV_CQ] && records[RECORD_RECV_CQ] != records[RECORD_SEND_CQ])
		begin_cq(followed, reader, RECORD_RECV_CQ, whole);
}

static uint64_t whole_number(double amount)
{
	return llround(MIN(amount, MOST_IN_A_CELL));
}

static void take_sample(struct qp *qp, struct watch *watch, const struct sample *sample,
			struct queue_outcome outcome)
{
	for (size_t i = 0; i < sample->count; i++) {
		const struct sample_cell *found = &sample->cells[i];
		struct qp_cell *cell = cells_get(qp, found->kind, found->index);

		cell->total.count += whole_number(found->read.count);
		if (found->kind == CELL_ERROR) {
			cell->total.bytes = found->time_ns;
			continue;
		}
		cell->total.bytes += whole_number(found->read.bytes);
		cell_infer(cell,
			   whole_number(found->settled.count) - whole_number(found->read.count),
			   whole_number(found->settled.bytes) - whole_number(found->read.bytes));
		cell->blocks += found->settled.blocks;
		cell->packets += found->settled.packets;
	}
	watch->unread += whole_number(sample->unread);
	watch->blind = watch->blind ?: outcome.blind;
	watch->lack = watch->lack ?: outcome.lack;
	watch->guess = watch->guess ?: outcome.doubt;
}

static void collect_sq(struct followed *followed, bool has_send_cq)
{
	const struct cq_member *share = &followed->shares[0];
	struct watch *sends = &followed->qp->sends;
	struct sq *sq = &followed->sq;

	if (has_send_cq && !share->outcome.blind && !share->outcome.lack && !share->outcome.doubt)
		sq_confirm(sq, share->sent_blocks);
	take_sample(followed->qp, sends, &sq->sample, sq_conclude(sq));
	sends->span_ns = sq->since_ns ? sq->queue.pace.looked_ns - sq->since_ns : 0;
	sq->mtu = followed->qp->mtu;
	if (sq->may_have_wrapped)
		sends->wrap_blocks += MAX(sq->blocks, 1);
	sq_reported(sq);
}

/* The shares' outcomes are up to date. */
static void collect(struct followed *followed, bool has_send_cq)
{
	struct qp *qp = followed->qp;

	if (followed->has_sq)
		collect_sq(followed, has_send_cq);
	for (size_t i = 0; i < ARRAY_SIZE(followed->shares); i++) {
		take_sample(qp, &qp->receives, &followed->shares[i].sample,
			    followed->shares[i].outcome);
		cq_reported(&followed->shares[i]);
	}
}

void followed_collect(struct followed *followed, bool last)
{
	/* Of a QP that has only just ended, the next report tells whether anything was missed. */
	bool unsettled = last && !lease_holds(&followed->lease);
	struct qp *qp = followed->qp;

	if (followed->has_sq && (unsettled || followed->sq.queue.error))
		qp->sends.lack = no_last_look;
	if (unsettled)
		qp->receives.lack = no_last_look;
	for (enum record record = RECORD_SEND_CQ; record <= RECORD_RECV_CQ; record++) {
		struct cq_member *share = &followed->shares[record - RECORD_SEND_CQ];

		if (share->cq) {
			cq_locate(share->cq, place_of(qp, record), qp->rings_ns);
			cq_conclude(share);
		}
	}
	collect(followed, followed->shares[0].cq);
}

void followed_drop_sq(struct followed *followed)
{
	reader_remove(followed->qp->owner->space, &followed->sq.queue);
	sq_reported(&followed->sq);
	followed->has_sq = false;
}

static void end_share(struct qp *qp, struct cq_member *share, const uint32_t *written,
		      uint64_t time_ns)
{
	struct cq *cq = share->cq;

	cq_leave(share, written, time_ns);
	if (!written)
		qp->receives.lack = no_last_look;
	if (LIST_EMPTY(&cq->members)) {
		reader_remove(qp->owner->space, &cq->queue);
		free(cq);
	}
}

void followed_end(struct followed *followed, const struct qp_life *life)
{
	const struct ring_marks *marks = life && life->last.known ? &life->last : NULL;
	uint64_t time_ns = life && life->ended_ns ? life->ended_ns : clock_ns();
	bool has_send_cq = followed->shares[0].cq;

	followed->active = false;
	if (followed->has_sq && marks)
		sq_finish(&followed->sq, marks->values[RECORD_SQ], time_ns);
	else if (followed->has_sq && followed->qp->ready_ns)
		followed->qp->sends.lack = no_last_look;
	for (enum record record = RECORD_SEND_CQ; record <= RECORD_RECV_CQ; record++) {
		struct cq_member *share = &followed->shares[record - RECORD_SEND_CQ];

		if (share->cq)
			end_share(followed->qp, share, marks ? &marks->values[record] : NULL,
				  time_ns);
	}
	collect(followed, has_send_cq);
	if (followed->has_sq)
		followed_drop_sq(followed);
}
