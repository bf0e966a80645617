/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Puts into a QP's cells what else user space needs of it: what was lost, whether its doorbell
 * record may have wrapped, and what is outstanding. This is done for each report, and as it ends.
 */
#ifndef BPF_SOURCE_MLX5_REPORT_H
#define BPF_SOURCE_MLX5_REPORT_H

#include "source/mlx5/qp.h"

const volatile bool wants_outstanding = true;

/* What a QP's send CQ had shown at some moment. */
struct completions {
	__u32 is_member; /* the CQEs say which QP they are for */
	__u32 has_completed;
	__u32 completed;
	__u32 jumps;
	__u32 lost;
	__u32 sent;
};

/* No WQE completes before it is posted. */
static __always_inline void sq_count_wraps(struct queue *queue, __u32 completed)
{
	__s32 ahead = (__s32)(completed - queue->sq.lag - queue->produced);
	__u32 missing = round_up_divide(ahead, SQ_SPAN) * SQ_SPAN;

	if (ahead <= 0)
		return;
	queue->sq.lag += missing;
	count_for_reader(&queue->sq.id, CELL_QUEUE, QUEUE_WQEBBS, 0, missing);
}

/*
 * The doorbell record has 16 bits, so it can go round between two polls and leave no trace in the
 * queue. It cannot without CQEs, though. If they were all read, their indices give the true
 * distance. If not, a wrap still leaves more of them than the WQEs that were read asked for.
 * `seen` is the QP's share of its send CQ, as of before the send queue was last read.
 */
static __always_inline void sq_check_wrap(struct queue *queue, const struct completions *seen)
{
	struct sq *sq = &queue->sq;
	struct queue *cq = queue_at(sq->cqs[0].slot);
	bool gaps = !seen->is_member || seen->lost != sq->cqs[0].lost || seen->jumps != sq->jumps;
	__u32 excess = cq ? cq_excess(&cq->cq, seen->sent) : 0;

	/* With no doorbell record, it is not known how many CQEs were lost. */
	if (!cq || !cq->dbrec || (cq->cq.dbrec_is_unused && seen->lost != sq->cqs[0].lost)) {
		if (queue->produced != sq->reported)
			sq->faults |= FAULT(MAY_HAVE_WRAPPED);
	} else if ((gaps || sq->had_gaps) &&
		   (__s32)(excess - sq->excess) >= (__s32)(SQ_SPAN / queue->entries) - 1) {
		/* WQEs that were outstanding at the last report can have hidden it until now. */
		sq->faults |= FAULT(MAY_HAVE_WRAPPED);
	}
	if (gaps)
		sq->lag = seen->completed - queue->produced +
			  (__u16)(queue->produced - seen->completed);
	else
		sq_count_wraps(queue, seen->completed);
	sq->had_gaps = gaps;
	sq->jumps = seen->jumps;
	sq->excess = excess;
	sq->reported = queue->produced;
}

/* Notes how far the QP's sends have completed. Call it before the send queue is read. */
static __always_inline void completions_note(struct completions *seen, const struct sq *sq)
{
	struct member *member = member_of(sq->cqs[0].slot, sq->qpn);
	struct queue *cq = queue_at(sq->cqs[0].slot);

	*seen = (struct completions){};
	if (!cq)
		return;
	if (member && !(cq->cq.faults & FAULT(CQE_COMPRESSION))) {
		seen->is_member = true;
		seen->has_completed = member->completion == COMPLETED_UP_TO_INDEX;
		seen->completed = member->completed;
		seen->jumps = member->jumps;
	}
	seen->lost = cq->cq.lost;
	seen->sent = cq->cq.sent;
}

static __always_inline void report_cq(struct sq *sq, struct cq_share *share, bool ending)
{
	struct queue *cq = queue_at(share->slot);
	__u32 read, lost;

	if (!cq)
		return;
	read = cq->cq.read - share->read;
	lost = cq->cq.lost - share->lost;
	share->read += read;
	share->lost += lost;
	if (lost)
		count_for_reader(&sq->id, CELL_QUEUE, QUEUE_CQES, read, lost);
	sq->faults |= cq->cq.faults;
	if (cq->cq.dbrec_is_unused && cq_guard_is_weak(cq))
		sq->faults |= FAULT(CQ_DBREC_UNUSED);
	else if (cq->cq.dbrec_is_unused && lost)
		sq->faults |= FAULT(CQ_LAPS_UNKNOWN);
	/* It is a DCT that has yet to be given its number. */
	if (!sq->qpn && cq->cq.unknown_qp_ns >= sq->id.born_ns)
		sq->faults |= FAULT(CQES_MISSED);
	if (ending && cq->position != cq->produced && !cq->cq.saw_resize)
		sq->faults |= FAULT(CQES_MISSED);
}

/* Reads the send queue of a QP whose lock is held, and whose CQs have just been read. */
static __always_inline void qp_report(struct queue *queue, const struct walk *walk)
{
	struct sq *sq = &queue->sq;
	struct completions seen;

	completions_note(&seen, sq);
	/* The record may have come back to the very value that it had. */
	if (seen.has_completed)
		sq->stale_dbrec = 0;
	sq_poll(queue->slot);
	if (queue->dbrec && sq->is_counted) {
		if (sq->moved_ns && queue->produced != sq->reported)
			queue_cell_set(&sq->id, QUEUE_MOVED, sq->moved_ns, 0);
		sq_check_wrap(queue, &seen);
		/* What was posted during this poll can be left to the next, if there is one. */
		if (sq->skipped ||
		    (queue->position != queue->produced && (!walk->failures || walk->ending_ns)))
			sq->faults |= sq->validated ? FAULT(WQES_MISSED) : FAULT(SQ_INVALID);
		sq->skipped = 0;
	}
	report_cq(sq, &sq->cqs[0], walk->ending_ns);
	report_cq(sq, &sq->cqs[1], walk->ending_ns);
	if (sq->faults | sq->lasting_faults)
		count_faults(sq->id.address, sq->id.born_ns, sq->faults | sq->lasting_faults);
	sq->faults = 0;
}

/* A WQE that has been overwritten must have completed, so WQEBBs that start none are skipped. */
__verified_alone int outstanding_add(__u64 qpn, __u64 completed)
{
	struct walk *walk = walk_get();
	union wqe_id id;
	__u32 length;

	if (!walk || (__s32)(walk->end - walk->index) <= 0)
		return 1;
	id.word = entry_word(walk->index, 0);
	length = wqe_wqebbs(wqe_segments(id, walk->index, qpn));
	if (length && (__u16)walk->index != completed) {
		union {
			__u64 word;
			__u8 bytes[sizeof(__u64)];
		} flags = { entry_word(walk->index, sizeof(union wqe_id)) };

		walk->bytes++;
		if (flags.bytes[__builtin_offsetof(struct wqe_start, fm_ce_se) -
				sizeof(union wqe_id)] &
		    WQE_CQ_UPDATE)
			walk->bytes = (walk->bytes | OUTSTANDING_SIGNALED) +
				      ((__u64)wants_depths << OUTSTANDING_SIGNALED_SHIFT);
		if (wants_samples && wqe_takes_receive(id))
			walk->bytes |= OUTSTANDING_NEEDS_RECEIVE;
	}
	walk->overwritten += !length;
	walk->work++;
	walk->last_index = length;
	walk->index += length ?: 1;
	return 0;
}
REPEAT(outstanding_add_some, outstanding_add, 32)
REPEAT(outstanding_add_more, outstanding_add_some, 32)
REPEAT(outstanding_add_all, outstanding_add_more, 32)

/* `completed` is the index of a WQE to leave out, or SQ_SPAN. */
static __always_inline __u64 outstanding_walk(const struct queue *queue, struct walk *walk,
					      __u32 from, __u32 to, __u32 completed)
{
	walk_begin(walk, queue);
	walk->index = from;
	walk->end = to;
	walk->bytes = 0;
	outstanding_add_all(queue->sq.qpn, completed);
	/* On a busy queue, all of them may have completed and been overwritten since. */
	return (walk->last_index && walk->index == walk->end) || queue->sq.validated ?
		       walk->bytes :
		       OUTSTANDING_UNKNOWN;
}

/* A member's enum completion, above the index of the latest WQE that had a CQE. */
static __always_inline __u32 member_progress(struct member *member, const struct queue *cq)
{
	if (member->completion == COMPLETED_UNKNOWN && cq->cq.whole_history)
		member->completion = COMPLETED_NONE;
	return member->completion << 16 | (__u16)member->completed;
}

static __always_inline bool progress_is_known(__u32 progress)
{
	return progress >> 16 != COMPLETED_UNKNOWN;
}

/* Counts the WQEs from the latest CQE to the doorbell record. Both stay there after a hang. */
static __always_inline __u64 outstanding_count(const struct queue *queue, struct walk *walk,
					       __u32 produced, __u32 progress)
{
	__u32 completed = progress >> 16 == COMPLETED_NONE ? SQ_SPAN : (__u16)progress;
	__u32 wqebbs = (__u16)(produced - completed);

	/* The CQ was read later, and has overtaken the doorbell record. */
	if (!wqebbs || wqebbs > SQ_MAX_WQEBBS + WQE_MAX_WQEBBS)
		return 0;
	return outstanding_walk(queue, walk,
				produced - (wqebbs < queue->entries ? wqebbs : queue->entries),
				produced, completed);
}

/* Whether the CQE that is awaited may have been among those that were overwritten unread. */
static __always_inline bool outstanding_is_in_doubt(__u64 outstanding, struct member *member,
						    const struct queue *cq)
{
	if (!(outstanding & OUTSTANDING_SIGNALED))
		member->lost = cq->cq.lost;
	return member->lost != cq->cq.lost;
}

/* A QP that has no such cell has nothing outstanding. */
__verified_alone int qp_report_outstanding(__u32 slot)
{
	struct queue *queue = queue_at(slot), *cq;
	__u64 outstanding = OUTSTANDING_UNKNOWN;
	struct walk *walk = walk_get();
	struct member *member;
	__u32 progress = 0;
	struct sq *sq;

	if (!queue || !walk || !queue->entries)
		return 0;
	sq = &queue->sq;
	cq = queue_at(sq->cqs[0].slot);
	member = member_of(sq->cqs[0].slot, sq->qpn);
	if (queue->dbrec && cq && member && cq->dbrec &&
	    !(cq->cq.faults & FAULT(CQE_COMPRESSION))) {
		progress = member_progress(member, cq);
		if (!progress_is_known(progress))
			outstanding = OUTSTANDING_UNKNOWN;
		else if (sq->counted_produced == queue->produced &&
			 sq->counted_progress == progress)
			outstanding = sq->outstanding;
		else
			outstanding = outstanding_count(queue, walk, queue->produced, progress) &
				      ~OUTSTANDING_NEEDS_RECEIVE;
		if (outstanding_is_in_doubt(outstanding, member, cq))
			outstanding |= OUTSTANDING_UNKNOWN;
	}
	if (outstanding || sq->outstanding ||
	    (sq->counted_progress && sq->counted_progress != progress))
		queue_cell_set(&sq->id, QUEUE_OUTSTANDING, outstanding, progress);
	sq->counted_produced = queue->produced;
	sq->counted_progress = progress;
	sq->outstanding = outstanding;
	return 0;
}

__verified_alone int cq_poll_when_free(__u32 slot)
{
	if (!slot)
		return true;
	if (!slot_lock(slot))
		return false;
	cq_poll(slot);
	slot_unlock(slot);
	return true;
}

/*
 * The last read of a QP whose lock is held, and which the NIC has finished with. libmlx5 will next
 * remove the QP's CQEs by copying others over them, but all of those have then been counted.
 */
static __always_inline void qp_finish(struct queue *queue, bool at_rest)
{
	struct walk *walk = walk_get();

	if (!walk)
		return;
	walk->throttle = THROTTLE_NONE;
	walk->ending_ns = queue->sq.ending_ns;
	walk->at_rest = at_rest;
	if (!cq_poll_when_free(queue->sq.cqs[0].slot) || !cq_poll_when_free(queue->sq.cqs[1].slot))
		queue->sq.faults |= FAULT(NO_FINAL_READ);
	qp_report(queue, walk);
	if (queue->sq.outstanding)
		queue_cell_set(&queue->sq.id, QUEUE_OUTSTANDING, 0, queue->sq.counted_progress);
	qp_release(queue->slot, 0);
}

#endif
