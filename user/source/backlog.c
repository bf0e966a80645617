// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "source/backlog.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "host/proc.h"
#include "ring/bytes.h"
#include "util/util.h"

/* Entries of one queue, laid out in a line. */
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
static bool copy_entries(struct copy *copy, struct followed *followed, const struct queue *queue,
			 uint32_t first, uint32_t count)
{
	size_t slot = first & (queue->entries - 1), size = queue->entry_size;
	size_t before_end = MIN(count, queue->entries - slot) * size;
	pid_t thread = followed->qp->owner->thread;

	copy->size = count * size;
	copy->bytes = must_alloc(copy->size);
	if (proc_read_memory(thread, copy->bytes, before_end, queue->address + slot * size))
		return false;
	if (before_end < copy->size && proc_read_memory(thread, copy->bytes + before_end,
							copy->size - before_end, queue->address))
		return false;
	return lease_holds(&followed->lease);
}

static void recall(struct followed *followed, const struct cq_member *share)
{
	struct cq *cq = share->cq;
	struct copy copy;
	uint32_t count;

	if (!cq || !share->wants_recall || !cq->placed || cq->compressed)
		return;
	count = MIN(cq->queue.entries, LOOK_MOST_BYTES / cq->queue.entry_size);
	if (copy_entries(&copy, followed, &cq->queue, cq->position - count, count))
		cq_recall(cq, copy.bytes, count);
	wipe(&copy);
}

static void take_past_errors(struct followed *followed)
{
	struct qp *qp = followed->qp;

	for (size_t i = 0; i < ARRAY_SIZE(followed->shares); i++) {
		if (qp->state > QP_STATE_RTS)
			recall(followed, &followed->shares[i]);
		qp->past_error = qp->past_error ?: followed->shares[i].past_error;
		qp->past_flush |= followed->shares[i].past_flush;
	}
}

/* The doorbell of a queue that has gone round a whole number of times is at zero too. */
static bool is_unused(struct followed *followed, const struct queue *sq, uint16_t doorbell)
{
	struct copy copy;
	bool unused;

	if (doorbell)
		return false;
	unused = copy_entries(&copy, followed, sq, 0, 1) && !wqe_was_used(copy.bytes);
	wipe(&copy);
	return unused;
}

static bool count(struct followed *followed, const struct queue *sq, uint16_t doorbell)
{
	const struct cq_done *done = &followed->shares[0].done;
	struct wqe_queue shape = followed_shape(followed->qp);
	uint16_t blocks = doorbell - done->index;
	struct wqe_backlog found = {};
	struct copy copy;

	/* The completion queue was read later, and has overtaken this doorbell. */
	if (blocks > SQ_MOST_BLOCKS + WQE_MOST_BLOCKS)
		blocks = 0;
	blocks = MIN(blocks, sq->entries);
	if (copy_entries(&copy, followed, sq, (uint16_t)(doorbell - blocks), blocks))
		found = wqe_backlog(&shape, copy.bytes, doorbell - blocks, blocks,
				    done->extent == DONE_UP_TO_INDEX &&
					    (uint16_t)(doorbell - blocks) == done->index);
	wipe(&copy);
	followed->qp->backlog.requests = found.requests;
	followed->qp->backlog.awaited = found.signalled;
	followed->qp->backlog.completed = done->extent << 16 | done->index;
	/* On a busy queue, all of them may have completed and been overwritten since. */
	return found.whole || (followed->has_sq && followed->sq.trusted);
}

static bool read_doorbell(const struct followed *followed, uint16_t *doorbell)
{
	const struct qp *qp = followed->qp;
	uint8_t record[sizeof(uint32_t)];

	if (followed->has_sq) {
		*doorbell = followed->sq.position;
		return followed->sq.placed && !followed->sq.stuck && !followed->sq.queue.error;
	}
	if (proc_read_memory(qp->owner->thread, record, sizeof(record),
			     qp->binding.records[RECORD_SQ]))
		return false;
	*doorbell = bytes_32(record);
	return true;
}

static bool is_unchanged(const struct followed *followed, uint16_t doorbell)
{
	const struct cq_done *done = &followed->shares[0].done;

	return followed->has_backlog && followed->backlog_doorbell == doorbell &&
	       followed->backlog_done.extent == done->extent &&
	       followed->backlog_done.index == done->index;
}

static bool work_out(struct followed *followed, uint16_t doorbell)
{
	const struct qp_rings *rings = &followed->qp->rings;
	struct queue sq = { .address = rings->sq,
			    .entries = rings->sq_blocks,
			    .entry_size = WQE_BLOCK };
	struct cq_member *share = &followed->shares[0];

	if (share->done.extent == DONE_UNKNOWN && is_unused(followed, &sq, doorbell))
		share->done = (struct cq_done){ DONE_NONE, 0, cq_gaps(share->cq) };
	if (share->done.extent == DONE_UNKNOWN)
		recall(followed, share);
	followed->backlog_doorbell = doorbell;
	followed->backlog_done = share->done;
	return share->done.extent != DONE_UNKNOWN && count(followed, &sq, doorbell);
}

static bool is_known(struct followed *followed)
{
	struct cq_member *share = &followed->shares[0];
	struct qp *qp = followed->qp;
	uint16_t doorbell;

	if (!followed_can_read_sends(qp))
		return false;
	if (!qp->rings.sq_blocks)
		return true;
	if (!share->cq || share->cq->compressed || share->cq->queue.error ||
	    !read_doorbell(followed, &doorbell))
		return false;
	if (!is_unchanged(followed, doorbell))
		followed->has_backlog = work_out(followed, doorbell);
	if (followed->has_backlog && !qp->backlog.awaited)
		share->done.gaps = cq_gaps(share->cq);
	/* The completion that it waits for may have been among entries that passed unread. */
	return followed->has_backlog && share->done.gaps == cq_gaps(share->cq);
}

void backlog_read(struct followed *followed)
{
	if (is_known(followed))
		followed->qp->backlog.seen_ns = clock_ns();
	take_past_errors(followed);
}
