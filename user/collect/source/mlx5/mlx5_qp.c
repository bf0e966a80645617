// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/mlx5/mlx5_qp.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collect/registry/cells.h"
#include "host/proc.h"
#include "util/util.h"

/* A process can claim any sizes. This keeps sums of them in range. */
#define MAX_IN_A_CELL 1e18

static void update_queues(struct mlx5_qp *mqp, const struct kernel_update *update)
{
	if (!update->queues.known && !(update->has & HAS_CQS))
		return;
	/*
	 * A send queue never moves, and the address in the command that created it is more
	 * reliable.
	 */
	if (!mqp->queues.known)
		mqp->queues = update->queues;
	/* It has not left RESET yet, so its epoch may as well begin with these values. */
	if (update->has & HAS_CQS && mqp->awaits_cqs) {
		memcpy(mqp->dbrecs, update->binding.dbrecs, sizeof(mqp->dbrecs));
		mqp->current.first = update->dbrec_values;
	}
	mqp->queues.send_cq = update->queues.send_cq;
	mqp->queues.recv_cq = update->queues.recv_cq;
	mqp->queues_ns = update->time_ns;
}

void mlx5_qp_update(struct mlx5_qp *mqp, const struct kernel_update *update)
{
	const struct qp_epoch *epoch = &mqp->qp->epoch;

	update_queues(mqp, update);
	if (update->kind == UPDATE_CREATE || epoch->serial != mqp->current.times.serial) {
		mqp->past = mqp->current;
		mqp->current =
			(struct mlx5_epoch){ .times = *epoch, .first = update->dbrec_values };
	} else if (epoch->ended_ns && !mqp->current.times.ended_ns) {
		mqp->current.times = *epoch;
		mqp->current.last = update->dbrec_values;
	}
	if (!(update->has & (HAS_IDENTITY | HAS_RESET)) && update->kind != UPDATE_DESTROY)
		mqp->awaits_cqs = update->kind == UPDATE_CREATE;
}

bool mlx5_qp_cqs_were_resized(const struct mlx5_qp *mqp)
{
	const uint32_t entries[] = { mqp->queues.send_cq.entries, mqp->queues.recv_cq.entries };
	const struct qp *qp = mqp->qp;
	pid_t thread = qp->owner->thread;
	struct verbs_qp_head head;
	uint32_t last;

	if (!mqp->dbrecs[DBREC_SEND_CQ] || !thread ||
	    proc_read_memory(thread, &head, sizeof(head), qp->binding.by_handle.name) ||
	    head.qp_num != qp->identity.local.qpn)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		if (!proc_read_memory(thread, &last, sizeof(last), head.cqs[i] + VERBS_CQ_CQE) &&
		    last + 1 != entries[i])
			return true;
	return false;
}

static bool is_dbrec(uint64_t address)
{
	return address && address % sizeof(uint32_t) == 0;
}

bool mlx5_qp_can_read_sends(const struct mlx5_qp *mqp)
{
	const struct mlx5_queues *queues = &mqp->queues;

	if (!queues->known || !queues->sq_wqebbs)
		return queues->known;
	return powerof2(queues->sq_wqebbs) && queues->sq_wqebbs <= SQ_MAX_WQEBBS &&
	       is_dbrec(mqp->dbrecs[DBREC_SQ]);
}

static const struct cq_buffer *place_of(const struct mlx5_qp *mqp, enum dbrec dbrec)
{
	return dbrec == DBREC_SEND_CQ ? &mqp->queues.send_cq : &mqp->queues.recv_cq;
}

reason_set mlx5_qp_why_no_receives(const struct mlx5_qp *mqp)
{
	const struct qp *qp = mqp->qp;
	const uint64_t *dbrecs = mqp->dbrecs;

	/* The CQEs of frames do not bear the number that the kernel lists. */
	if (mqp->queues.separate_sq || qp->type == QP_TYPE_RAW_PACKET)
		return REASON(cqe_without_qpn);
	if (qp->type == QP_TYPE_XRC_TGT)
		return REASON(xrc_target);
	if (!dbrecs[DBREC_SEND_CQ] && !dbrecs[DBREC_RECV_CQ])
		return mqp->awaits_cqs ? 0 : REASON(cq_not_found);
	if (mqp->lost_cqs)
		return REASON(cq_resized);
	for (enum dbrec dbrec = DBREC_SEND_CQ; dbrec <= DBREC_RECV_CQ; dbrec++)
		if (dbrecs[dbrec] &&
		    !(is_dbrec(dbrecs[dbrec]) && cq_buffer_is_valid(place_of(mqp, dbrec))))
			return REASON(cq_unreadable);
	return 0;
}

static enum wqe_transport transport_of(const struct mlx5_qp *mqp)
{
	const struct qp *qp = mqp->qp;

	if (mqp->queues.separate_sq)
		return qp->type == QP_TYPE_RAW_PACKET ? WQE_ETHERNET : WQE_IPOIB;
	if (qp->type == QP_TYPE_UD || qp->type == QP_TYPE_DCI)
		return WQE_ADDRESSED;
	return qp->type == QP_TYPE_XRC_INI ? WQE_XRC : WQE_CONNECTED;
}

struct wqe_queue mlx5_qp_shape(const struct mlx5_qp *mqp)
{
	return (struct wqe_queue){ mqp->qp->identity.local.qpn, mqp->queues.sq_wqebbs,
				   transport_of(mqp) };
}

static void begin_sq(struct mlx5_qp *mqp, struct reader *reader, bool whole)
{
	struct qp *qp = mqp->qp;
	struct wqe_queue shape = mlx5_qp_shape(mqp);

	sq_init(&mqp->sq, &shape, mqp->queues.sq, mqp->dbrecs[DBREC_SQ], &mqp->generation,
		whole ? MAX(qp->epoch.began_ns, qp->ready_ns) : 0);
	mqp->sq.mtu = qp->mtu;
	reader_add(reader, mqp->space, &mqp->sq.queue, !whole || qp->ready_ns);
	mqp->has_sq = true;
	qp->sends.queue_wqebbs = mqp->queues.sq_wqebbs;
}

static void begin_cq(struct mlx5_qp *mqp, struct reader *reader, enum dbrec dbrec, bool whole)
{
	struct cq_member *member = &mqp->members[dbrec - DBREC_SEND_CQ];
	struct qp *qp = mqp->qp;
	uint64_t began_ns = whole ? qp->epoch.began_ns : 0;
	struct cq *cq = must_alloc(sizeof(*cq));
	struct queue *shared;

	*member = (struct cq_member){ .generation = &mqp->generation,
				      .qpn = qp->identity.local.qpn,
				      .datagram = verbs_is_datagram(qp->type) };
	cq_init(cq, place_of(mqp, dbrec), mqp->dbrecs[dbrec], mqp->current.first.values[dbrec],
		began_ns);
	shared = reader_find(mqp->space, &cq->queue);
	if (shared) {
		free(cq);
		cq_join((struct cq *)shared, member, began_ns);
		return;
	}
	cq_join(cq, member, began_ns);
	reader_add(reader, mqp->space, &cq->queue, !whole || qp->ready_ns);
}

void mlx5_qp_begin(struct mlx5_qp *mqp, struct reader *reader, const struct maps *maps, bool sends,
		   bool whole)
{
	struct qp *qp = mqp->qp;
	const uint64_t *dbrecs = mqp->dbrecs;

	mqp->generation = generation_take(maps, &qp->binding.id, qp->epoch.resets);
	mqp->epoch = qp->epoch.serial;
	mqp->active = true;
	mqp->has_outstanding = false;
	if (sends && mqp->queues.sq_wqebbs)
		begin_sq(mqp, reader, whole);
	if (mlx5_qp_why_no_receives(mqp))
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
			   whole_number(found->scaled.count) - whole_number(found->read.count),
			   whole_number(found->scaled.bytes) - whole_number(found->read.bytes));
		cell->wqebbs += found->scaled.wqebbs;
		cell->packets += found->scaled.packets;
	}
	coverage->unread += whole_number(sample->unread);
	coverage->reasons |= reasons;
}

static void collect_sq(struct mlx5_qp *mqp, bool has_send_cq)
{
	const struct cq_member *member = &mqp->members[0];
	struct coverage *sends = &mqp->qp->sends;
	struct sq *sq = &mqp->sq;

	if (has_send_cq && !member->reasons)
		sq_rule_out_wrap(sq, member->sent_wqebbs);
	take_sample(mqp->qp, sends, &sq->sample, sq_end_interval(sq));
	sends->span_ns = sq->since_ns ? sq->queue.rate.read_ns - sq->since_ns : 0;
	sq->mtu = mqp->qp->mtu;
	if (sq->may_have_wrapped)
		sends->wrap_wqebbs += MAX(sq->wqebbs, 1);
	sq_start_interval(sq);
}

/* cq_end_interval() or cq_leave() has been called for the QP's CQs. */
static void collect(struct mlx5_qp *mqp, bool has_send_cq)
{
	struct qp *qp = mqp->qp;

	if (mqp->has_sq)
		collect_sq(mqp, has_send_cq);
	for (size_t i = 0; i < ARRAY_SIZE(mqp->members); i++) {
		take_sample(qp, &qp->receives, &mqp->members[i].sample, mqp->members[i].reasons);
		cq_start_interval(&mqp->members[i]);
	}
}

void mlx5_qp_collect(struct mlx5_qp *mqp, bool last)
{
	/* Of a QP that has only just ended, the next report tells whether anything was missed. */
	bool just_ended = last && !generation_is_current(&mqp->generation);
	struct qp *qp = mqp->qp;

	if (mqp->has_sq && (just_ended || mqp->sq.queue.error))
		qp->sends.reasons |= REASON(no_final_read);
	if (just_ended)
		qp->receives.reasons |= REASON(no_final_read);
	for (enum dbrec dbrec = DBREC_SEND_CQ; dbrec <= DBREC_RECV_CQ; dbrec++) {
		struct cq_member *member = &mqp->members[dbrec - DBREC_SEND_CQ];

		if (member->cq) {
			cq_locate(member->cq, place_of(mqp, dbrec), mqp->queues_ns);
			cq_end_interval(member);
		}
	}
	collect(mqp, mqp->members[0].cq);
}

void mlx5_qp_drop_sq(struct mlx5_qp *mqp)
{
	reader_remove(mqp->space, &mqp->sq.queue);
	sq_start_interval(&mqp->sq);
	mqp->has_sq = false;
}

static void leave_cq(struct mlx5_qp *mqp, struct cq_member *member, const uint32_t *written,
		     uint64_t time_ns)
{
	struct cq *cq = member->cq;

	cq_leave(member, written, time_ns);
	if (!written)
		mqp->qp->receives.reasons |= REASON(no_final_read);
	if (LIST_EMPTY(&cq->members)) {
		reader_remove(mqp->space, &cq->queue);
		free(cq);
	}
}

void mlx5_qp_end(struct mlx5_qp *mqp, const struct mlx5_epoch *epoch)
{
	const struct dbrec_values *dbrec_values = epoch && epoch->last.known ? &epoch->last : NULL;
	uint64_t time_ns = epoch && epoch->times.ended_ns ? epoch->times.ended_ns : clock_ns();
	bool has_send_cq = mqp->members[0].cq;

	mqp->active = false;
	if (mqp->has_sq && dbrec_values)
		sq_set_final_dbrec(&mqp->sq, dbrec_values->values[DBREC_SQ], time_ns);
	else if (mqp->has_sq && mqp->qp->ready_ns)
		mqp->qp->sends.reasons |= REASON(no_final_read);
	for (enum dbrec dbrec = DBREC_SEND_CQ; dbrec <= DBREC_RECV_CQ; dbrec++) {
		struct cq_member *member = &mqp->members[dbrec - DBREC_SEND_CQ];

		if (member->cq)
			leave_cq(mqp, member, dbrec_values ? &dbrec_values->values[dbrec] : NULL,
				 time_ns);
	}
	collect(mqp, has_send_cq);
	if (mqp->has_sq)
		mlx5_qp_drop_sq(mqp);
}
