// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/mlx5/mlx5_qp.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "collect/registry/cells.h"
#include "util/util.h"

/* A process can claim any sizes. This keeps sums of them in range. */
#define MAX_IN_A_CELL 1e18

static bool is_dbrec(uint64_t address)
{
	return address && address % sizeof(uint32_t) == 0;
}

bool mlx5_qp_can_read_sends(const struct qp *qp)
{
	const struct mlx5_queues *queues = &qp->queues;

	if (!queues->known || !queues->sq_wqebbs)
		return queues->known;
	return powerof2(queues->sq_wqebbs) && queues->sq_wqebbs <= SQ_MAX_WQEBBS &&
	       is_dbrec(qp->binding.dbrecs[DBREC_SQ]);
}

static const struct cq_place *place_of(const struct qp *qp, enum dbrec dbrec)
{
	return dbrec == DBREC_SEND_CQ ? &qp->queues.send_cq : &qp->queues.recv_cq;
}

reason_set mlx5_qp_why_no_receives(const struct qp *qp)
{
	const __u64 *dbrecs = qp->binding.dbrecs;

	/* The CQEs of frames do not bear the number that the kernel lists. */
	if (qp->queues.sq_apart || qp->type == QP_TYPE_RAW_PACKET)
		return REASON(cqe_without_qpn);
	if (qp->type == QP_TYPE_XRC_TGT)
		return REASON(xrc_target);
	if (!dbrecs[DBREC_SEND_CQ] && !dbrecs[DBREC_RECV_CQ])
		return qp->awaits_cqs ? 0 : REASON(cq_not_found);
	if (qp->lost_cqs)
		return REASON(cq_resized);
	for (enum dbrec dbrec = DBREC_SEND_CQ; dbrec <= DBREC_RECV_CQ; dbrec++)
		if (dbrecs[dbrec] &&
		    !(is_dbrec(dbrecs[dbrec]) && cq_place_is_sound(place_of(qp, dbrec))))
			return REASON(cq_unreadable);
	return 0;
}

static enum wqe_transport transport_of(const struct qp *qp)
{
	if (qp->queues.sq_apart)
		return qp->type == QP_TYPE_RAW_PACKET ? WQE_ETHERNET : WQE_IPOIB;
	if (qp->type == QP_TYPE_UD || qp->type == QP_TYPE_DCI)
		return WQE_ADDRESSED;
	return qp->type == QP_TYPE_XRC_INI ? WQE_XRC : WQE_CONNECTED;
}

struct wqe_queue mlx5_qp_shape(const struct qp *qp)
{
	return (struct wqe_queue){ qp->identity.local.qpn, qp->queues.sq_wqebbs, transport_of(qp) };
}

static void begin_sq(struct mlx5_qp *mqp, struct reader *reader, bool whole)
{
	struct qp *qp = mqp->qp;
	struct wqe_queue shape = mlx5_qp_shape(qp);

	sq_init(&mqp->sq, &shape, qp->queues.sq, qp->binding.dbrecs[DBREC_SQ], &mqp->generation,
		whole ? MAX(qp->epoch.began_ns, qp->ready_ns) : 0);
	mqp->sq.mtu = qp->mtu;
	reader_add(reader, qp->owner->space, &mqp->sq.queue, !whole || qp->ready_ns);
	mqp->has_sq = true;
}

static void begin_cq(struct mlx5_qp *mqp, struct reader *reader, enum dbrec dbrec, bool whole)
{
	struct cq_member *share = &mqp->shares[dbrec - DBREC_SEND_CQ];
	struct qp *qp = mqp->qp;
	uint64_t began_ns = whole ? qp->epoch.began_ns : 0;
	struct cq *cq = must_alloc(sizeof(*cq));
	struct queue *shared;

	*share = (struct cq_member){ .generation = &mqp->generation,
				     .qpn = qp->identity.local.qpn,
				     .datagram = verbs_is_datagram(qp->type) };
	cq_init(cq, place_of(qp, dbrec), qp->binding.dbrecs[dbrec], qp->epoch.first.values[dbrec],
		began_ns);
	shared = reader_find(qp->owner->space, &cq->queue);
	if (shared) {
		free(cq);
		cq_join((struct cq *)shared, share, began_ns);
		return;
	}
	cq_join(cq, share, began_ns);
	reader_add(reader, qp->owner->space, &cq->queue, !whole || qp->ready_ns);
}

void mlx5_qp_begin(struct mlx5_qp *mqp, struct reader *reader, const struct maps *maps, bool sends,
		   bool whole)
{
	struct qp *qp = mqp->qp;
	const __u64 *dbrecs = qp->binding.dbrecs;

	mqp->generation = generation_take(maps, &qp->binding.id, qp->epoch.resets);
	mqp->epoch = qp->epoch.serial;
	mqp->active = true;
	mqp->has_outstanding = false;
	if (sends && qp->queues.sq_wqebbs)
		begin_sq(mqp, reader, whole);
	if (mlx5_qp_why_no_receives(qp))
		return;
	if (dbrecs[DBREC_SEND_CQ])
		begin_cq(mqp, reader, DBREC_SEND_CQ, whole);
	if (dbrecs[DBREC_RECV_CQ] && dbrecs[DBREC_RECV_CQ] != dbrecs[DBREC_SEND_CQ])
		begin_cq(mqp, reader, DBREC_RECV_CQ, whole);
}

static uint64_t whole_number(double amount)
{
	return llround(MIN(amount, MAX_IN_A_CELL));
}

static void take_sample(struct qp *qp, struct coverage *coverage, const struct sample *sample,
			reason_set reasons)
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
		cell->wqebbs += found->settled.wqebbs;
		cell->packets += found->settled.packets;
	}
	coverage->unread += whole_number(sample->unread);
	coverage->reasons |= reasons;
}

static void collect_sq(struct mlx5_qp *mqp, bool has_send_cq)
{
	const struct cq_member *share = &mqp->shares[0];
	struct coverage *sends = &mqp->qp->sends;
	struct sq *sq = &mqp->sq;

	if (has_send_cq && !share->reasons)
		sq_confirm(sq, share->sent_wqebbs);
	take_sample(mqp->qp, sends, &sq->sample, sq_conclude(sq));
	sends->span_ns = sq->since_ns ? sq->queue.rate.read_ns - sq->since_ns : 0;
	sq->mtu = mqp->qp->mtu;
	if (sq->may_have_wrapped)
		sends->wrap_wqebbs += MAX(sq->wqebbs, 1);
	sq_reported(sq);
}

/* The shares' outcomes are up to date. */
static void collect(struct mlx5_qp *mqp, bool has_send_cq)
{
	struct qp *qp = mqp->qp;

	if (mqp->has_sq)
		collect_sq(mqp, has_send_cq);
	for (size_t i = 0; i < ARRAY_SIZE(mqp->shares); i++) {
		take_sample(qp, &qp->receives, &mqp->shares[i].sample, mqp->shares[i].reasons);
		cq_reported(&mqp->shares[i]);
	}
}

void mlx5_qp_collect(struct mlx5_qp *mqp, bool last)
{
	/* Of a QP that has only just ended, the next report tells whether anything was missed. */
	bool unsettled = last && !generation_is_current(&mqp->generation);
	struct qp *qp = mqp->qp;

	if (mqp->has_sq && (unsettled || mqp->sq.queue.error))
		qp->sends.reasons |= REASON(no_final_read);
	if (unsettled)
		qp->receives.reasons |= REASON(no_final_read);
	for (enum dbrec dbrec = DBREC_SEND_CQ; dbrec <= DBREC_RECV_CQ; dbrec++) {
		struct cq_member *share = &mqp->shares[dbrec - DBREC_SEND_CQ];

		if (share->cq) {
			cq_locate(share->cq, place_of(qp, dbrec), qp->queues_ns);
			cq_conclude(share);
		}
	}
	collect(mqp, mqp->shares[0].cq);
}

void mlx5_qp_drop_sq(struct mlx5_qp *mqp)
{
	reader_remove(mqp->qp->owner->space, &mqp->sq.queue);
	sq_reported(&mqp->sq);
	mqp->has_sq = false;
}

static void end_share(struct qp *qp, struct cq_member *share, const uint32_t *written,
		      uint64_t time_ns)
{
	struct cq *cq = share->cq;

	cq_leave(share, written, time_ns);
	if (!written)
		qp->receives.reasons |= REASON(no_final_read);
	if (LIST_EMPTY(&cq->members)) {
		reader_remove(qp->owner->space, &cq->queue);
		free(cq);
	}
}

void mlx5_qp_end(struct mlx5_qp *mqp, const struct qp_epoch *epoch)
{
	const struct dbrec_values *marks = epoch && epoch->last.known ? &epoch->last : NULL;
	uint64_t time_ns = epoch && epoch->ended_ns ? epoch->ended_ns : clock_ns();
	bool has_send_cq = mqp->shares[0].cq;

	mqp->active = false;
	if (mqp->has_sq && marks)
		sq_finish(&mqp->sq, marks->values[DBREC_SQ], time_ns);
	else if (mqp->has_sq && mqp->qp->ready_ns)
		mqp->qp->sends.reasons |= REASON(no_final_read);
	for (enum dbrec dbrec = DBREC_SEND_CQ; dbrec <= DBREC_RECV_CQ; dbrec++) {
		struct cq_member *share = &mqp->shares[dbrec - DBREC_SEND_CQ];

		if (share->cq)
			end_share(mqp->qp, share, marks ? &marks->values[dbrec] : NULL, time_ns);
	}
	collect(mqp, has_send_cq);
	if (mqp->has_sq)
		mlx5_qp_drop_sq(mqp);
}
