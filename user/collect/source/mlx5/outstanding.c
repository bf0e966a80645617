// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds the outstanding WRs of an mlx5 QP: the WQEs from its latest CQE to its doorbell record.
 * libmlx5 clears neither queue, so both can be read long after the QP has hung.
 */
#include "collect/source/mlx5/mlx5_qp.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "host/proc.h"
#include "util/util.h"

/* WQEBBs or CQEs of one queue, copied in order across its wrap. */
struct copy {
	uint8_t *bytes;
	size_t size;
};

/* Queues hold the payload of small messages. */
static void wipe(struct copy *copy)
{
	explicit_bzero(copy->bytes, copy->size);
	free(copy->bytes);
}

/* Returns whether they were read, and were the QP's. Wipe the copy either way. */
static bool copy_entries(struct copy *copy, struct mlx5_qp *mqp, const struct queue *queue,
			 uint32_t first, uint32_t count)
{
	size_t slot = first & (queue->entries - 1), size = queue->entry_size;
	size_t before_end = MIN(count, queue->entries - slot) * size;
	pid_t thread = mqp->qp->owner->thread;

	copy->size = count * size;
	copy->bytes = must_alloc(copy->size);
	if (proc_read_memory(thread, copy->bytes, before_end, queue->address + slot * size))
		return false;
	if (before_end < copy->size && proc_read_memory(thread, copy->bytes + before_end,
							copy->size - before_end, queue->address))
		return false;
	return generation_is_current(&mqp->generation);
}

static void recall(struct mlx5_qp *mqp, const struct cq_member *member)
{
	struct cq *cq = member->cq;
	struct copy copy;
	uint32_t count;

	if (!cq || !member->needs_history || !cq->has_position || cq->compressed)
		return;
	count = MIN(cq->queue.entries, POLL_MAX_BYTES / cq->queue.entry_size);
	if (copy_entries(&copy, mqp, &cq->queue, cq->position - count, count))
		cq_read_history(cq, copy.bytes, count);
	wipe(&copy);
}

static void take_past_errors(struct mlx5_qp *mqp)
{
	struct qp *qp = mqp->qp;

	for (size_t i = 0; i < ARRAY_SIZE(mqp->members); i++) {
		if (qp->state > QP_STATE_RTS)
			recall(mqp, &mqp->members[i]);
		qp->errors.past_error = qp->errors.past_error ?: mqp->members[i].past_error;
		qp->errors.past_flush |= mqp->members[i].past_flush;
	}
}

/* The doorbell record of a queue that has wrapped exactly is zero too. */
static bool is_unused(struct mlx5_qp *mqp, const struct queue *sq, uint16_t doorbell)
{
	struct copy copy;
	bool unused;

	if (doorbell)
		return false;
	unused = copy_entries(&copy, mqp, sq, 0, 1) && !wqe_was_used(copy.bytes);
	wipe(&copy);
	return unused;
}

static bool count(struct mlx5_qp *mqp, const struct queue *sq, uint16_t doorbell)
{
	const struct cq_progress *done = &mqp->members[0].done;
	struct wqe_queue shape = mlx5_qp_shape(mqp);
	uint16_t wqebbs = doorbell - done->index;
	struct wqe_outstanding found = {};
	struct copy copy;

	/* The CQ was read later, and has overtaken this doorbell record. */
	if (wqebbs > SQ_MAX_WQEBBS + WQE_MAX_WQEBBS)
		wqebbs = 0;
	wqebbs = MIN(wqebbs, sq->entries);
	if (copy_entries(&copy, mqp, sq, (uint16_t)(doorbell - wqebbs), wqebbs))
		found = wqe_outstanding(&shape, copy.bytes, doorbell - wqebbs, wqebbs,
					done->extent == DONE_UP_TO_INDEX &&
						(uint16_t)(doorbell - wqebbs) == done->index);
	wipe(&copy);
	mqp->qp->outstanding.wrs = found.requests;
	mqp->qp->outstanding.signaled = found.signalled;
	mqp->qp->outstanding.completed = done->extent << 16 | done->index;
	/* On a busy queue, all of them may have completed and been overwritten since. */
	return found.whole || (mqp->has_sq && mqp->sq.validated);
}

static bool read_doorbell(const struct mlx5_qp *mqp, uint16_t *doorbell)
{
	const struct qp *qp = mqp->qp;
	uint8_t dbrec[sizeof(uint32_t)];

	if (mqp->has_sq) {
		*doorbell = mqp->sq.position;
		return mqp->sq.has_position && !mqp->sq.mismatched && !mqp->sq.queue.error;
	}
	if (proc_read_memory(qp->owner->thread, dbrec, sizeof(dbrec), mqp->dbrecs[DBREC_SQ]))
		return false;
	*doorbell = dbrec_value(dbrec);
	return true;
}

static bool is_unchanged(const struct mlx5_qp *mqp, uint16_t doorbell)
{
	const struct cq_progress *done = &mqp->members[0].done;

	return mqp->has_outstanding && mqp->outstanding_doorbell == doorbell &&
	       mqp->outstanding_done.extent == done->extent &&
	       mqp->outstanding_done.index == done->index;
}

static bool recount(struct mlx5_qp *mqp, uint16_t doorbell)
{
	const struct mlx5_queues *queues = &mqp->queues;
	struct queue sq = { .address = queues->sq,
			    .entries = queues->sq_wqebbs,
			    .entry_size = WQEBB_SIZE };
	struct cq_member *member = &mqp->members[0];

	if (member->done.extent == DONE_UNKNOWN && is_unused(mqp, &sq, doorbell))
		member->done = (struct cq_progress){ DONE_NONE, 0, cq_gaps(member->cq) };
	if (member->done.extent == DONE_UNKNOWN)
		recall(mqp, member);
	mqp->outstanding_doorbell = doorbell;
	mqp->outstanding_done = member->done;
	return member->done.extent != DONE_UNKNOWN && count(mqp, &sq, doorbell);
}

static bool is_known(struct mlx5_qp *mqp)
{
	struct cq_member *member = &mqp->members[0];
	struct qp *qp = mqp->qp;
	uint16_t doorbell;

	if (!mlx5_qp_can_read_sends(mqp))
		return false;
	if (!mqp->queues.sq_wqebbs)
		return true;
	if (!member->cq || member->cq->compressed || member->cq->queue.error ||
	    !read_doorbell(mqp, &doorbell))
		return false;
	if (!is_unchanged(mqp, doorbell))
		mqp->has_outstanding = recount(mqp, doorbell);
	if (mqp->has_outstanding && !qp->outstanding.signaled)
		member->done.gaps = cq_gaps(member->cq);
	/* The awaited CQE may have been among those that were overwritten unread. */
	return mqp->has_outstanding && member->done.gaps == cq_gaps(member->cq);
}

void outstanding_read(struct mlx5_qp *mqp)
{
	if (is_known(mqp))
		mqp->qp->outstanding.seen_ns = clock_ns();
	take_past_errors(mqp);
}
