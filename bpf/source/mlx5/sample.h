/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Samples QPs, for their connections. It polls their CQs as a pass would, but leaves the counting
 * of their WQEs to the passes, so it can run beside one.
 */
#ifndef BPF_SOURCE_MLX5_SAMPLE_H
#define BPF_SOURCE_MLX5_SAMPLE_H

#include "abi/sample.h"
#include "source/mlx5/pass.h"

/* How many of the newest WQEBBs a profile is taken from. */
#define PROFILE_WQEBBS 64

struct qp_sample samples[SAMPLES_IN_RUN];
struct backoff samples_backoff;

static __always_inline struct qp_sample *sample_at(__u64 which)
{
	barrier_var(which);
	return &samples[which % SAMPLES_IN_RUN];
}

static __always_inline bool cq_is_read(const struct queue *cq)
{
	return cq->dbrec && !(cq->cq.faults & FAULT(CQE_COMPRESSION)) && !cq->cq.saw_resize;
}

/* Adds a CQ that has just been polled. Returns whether it shows what the program has polled. */
static __always_inline bool sample_unpolled(struct qp_sample *sample, const struct queue *cq)
{
	__s32 unpolled = (__s32)(cq->produced - cq->cq.polled);

	if (!cq_is_read(cq) || (cq->cq.dbrec_is_unused && unpolled))
		return false;
	sample->polled += cq->cq.polled;
	if (unpolled <= 0)
		return true;
	sample->unpolled += unpolled;
	if (cq->produced - cq->cq.past_receives < (__u32)unpolled)
		sample->has |= SAMPLE_UNPOLLED_RECEIVES;
	return true;
}

/* Notes how far the QP's receives have completed. The CQ's lock is held. */
__verified_alone int sample_completed_receives(__u64 which, __u32 cq_slot, __u32 qpn)
{
	struct member *member = member_of(cq_slot, qpn);
	struct qp_sample *sample = sample_at(which);
	struct queue *cq = queue_at(cq_slot);
	struct receives *receives;

	if (!member || !cq || !cq_is_read(cq))
		return 0;
	receives = &member->receives;
	if (receives->awaits_history && cq->cq.whole_history) {
		receives->knows_taken = receives->knows_filled = true;
		receives->awaits_history = false;
	}
	sample->cq = cq->cq.name.object;
	sample->seen |= receives->seen;
	sample->taken = receives->taken;
	sample->filled = receives->filled;
	if (receives->knows_taken && receives->lost == cq->cq.lost)
		sample->has |= SAMPLE_TAKEN | (receives->knows_filled ? SAMPLE_FILLED : 0);
	return 0;
}

/* They are counted in the first half of the QP's doorbell record. */
__verified_alone int sample_posted_receives(__u64 which, __u32 slot)
{
	struct qp_sample *sample = sample_at(which);
	struct queue *queue = queue_at(slot);
	__be32 posted = 0;

	if (!queue || !queue->sq.has_rq || queue->dbrec % DBREC_SIZE != DBREC_SEND_OFFSET)
		return 0;
	read_kernel(&posted, queue->dbrec - DBREC_SEND_OFFSET);
	sample->rq_index = (__u16)bpf_ntohl(posted);
	sample->rq_mask = RQ_SPAN - 1;
	sample->has |= SAMPLE_RQ;
	return 0;
}

/* Adds the WQE that the walk is at to the profile, if one starts there. */
__verified_alone int profile_add(__u64 which, __u64 qpn)
{
	struct qp_sample *sample = sample_at(which);
	struct walk *walk = walk_get();
	__u32 segments, byte_count;
	struct wqe_start wqe;
	__u8 opcode;

	if (!walk || (__s32)(walk->end - walk->index) <= 0)
		return 1;
	read_kernel(&wqe, entry_address(walk, walk->index));
	read_barrier();
	segments = wqe_segments(wqe.id, walk->index, qpn);
	if (!segments || entry_word(walk->index, 0) != wqe.id.word) {
		walk->index++;
		return 0;
	}
	opcode = bpf_ntohl(wqe.id.opmod_idx_opcode);
	byte_count = bpf_ntohl(wqe.third);
	if (opcode == WQE_OPCODE_RDMA_WRITE)
		sample->seen |= seen_of_write(
			segments == 2 + data_segments(byte_count) ? data_bytes(byte_count) : 0);
	else if (opcode == WQE_OPCODE_RDMA_WRITE_IMM && wqe.fm_ce_se & WQE_CQ_UPDATE)
		sample->seen |= SEEN_WRITE_WITH_IMM;
	else
		sample->seen |= SEEN_OTHER_WR;
	sample->wqe_lengths |= 1U << wqe_wqebbs(segments);
	walk->index += wqe_wqebbs(segments);
	return 0;
}
REPEAT(profile_add_all, profile_add, PROFILE_WQEBBS)

/* Profiles the WQEs that no earlier profile has had. They stay in the queue after a hang. */
__verified_alone int sample_profile(__u64 which, __u32 slot, __u32 produced)
{
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();
	__u32 wqebbs;

	if (!queue || !walk)
		return 0;
	wqebbs = queue->sq.is_profiled ? produced - queue->sq.profiled : PROFILE_WQEBBS;
	if (wqebbs > PROFILE_WQEBBS)
		wqebbs = PROFILE_WQEBBS;
	walk_begin(walk, queue);
	walk->end = produced;
	walk->index = produced - (wqebbs < queue->entries ? wqebbs : queue->entries);
	profile_add_all(which, queue->sq.qpn);
	queue->sq.is_profiled = true;
	queue->sq.profiled = produced;
	return 0;
}

/*
 * As outstanding_count(), but zero unless a WQE asks for a CQE. A queue can have hundreds that do
 * not, so only the new ones are read while that is so.
 */
static __always_inline __u64 in_flight_recount(const struct queue *queue, struct walk *walk,
					       __u32 produced, __u32 progress)
{
	const struct in_flight *last = &queue->sq.in_flight;
	__u64 found;

	if (last->progress == progress && last->produced == produced)
		return last->outstanding;
	if (last->progress == progress && !last->outstanding &&
	    produced - last->produced < queue->entries) {
		found = outstanding_walk(queue, walk, last->produced, produced, SQ_SPAN);
		if (!(found & (OUTSTANDING_SIGNALED | OUTSTANDING_UNKNOWN)))
			return 0;
	}
	found = outstanding_count(queue, walk, produced, progress);
	return found & (OUTSTANDING_SIGNALED | OUTSTANDING_UNKNOWN) ? found : 0;
}

static __always_inline __u64 in_flight_count(struct queue *queue, struct walk *walk, __u32 produced,
					     __u32 progress)
{
	__u64 outstanding = in_flight_recount(queue, walk, produced, progress);

	queue->sq.in_flight = (struct in_flight){ produced, progress, outstanding };
	return outstanding;
}

__verified_alone int sample_sends(__u64 which, __u32 slot)
{
	struct qp_sample *sample = sample_at(which);
	struct queue *queue = queue_at(slot), *cq;
	struct walk *walk = walk_get();
	__u32 produced, progress;
	struct member *member;
	__u64 outstanding;

	if (!queue || !walk || !queue->dbrec)
		return 0;
	cq = queue_at(queue->sq.cqs[0].slot);
	member = member_of(queue->sq.cqs[0].slot, queue->sq.qpn);
	progress = cq && member && cq_is_read(cq) ? member_progress(member, cq) : 0;
	read_barrier();
	produced = sq_peek_dbrec(queue);
	read_barrier();
	sample->has |= SAMPLE_SQ;
	sample->sq_index = (__u16)produced;
	sample->sq_mask = SQ_SPAN - 1;
	sample_posted_receives(which, slot);
	if (sample->wants_profile)
		sample_profile(which, slot, produced);
	if (!cq || !member || !progress_is_known(progress))
		return 0;
	outstanding = in_flight_count(queue, walk, produced, progress);
	if (outstanding_is_in_doubt(outstanding, member, cq) || outstanding & OUTSTANDING_UNKNOWN)
		return 0;
	sample->has |= SAMPLE_IN_FLIGHT;
	sample->has |= outstanding & OUTSTANDING_NEEDS_RECEIVE ? SAMPLE_NEEDS_RECEIVE : 0;
	sample->in_flight = outstanding;
	sample->completed = progress;
	return 0;
}

/* Returns how many CQEs were new. The next pass is told of them, since they set its pace. */
static __always_inline __u32 cq_poll_for_sample(struct queue *cq, struct walk *walk)
{
	__u32 count = cq_poll(cq->slot);

	cq->cq.unscheduled += count;
	if (cq->cq.unscheduled)
		queue_watch_dbrec(cq);
	cq_recall(cq, walk);
	return count;
}

/* Polls one of a QP's CQs. Returns whether it shows what the program has polled. */
static __always_inline bool sample_cq(__u64 which, struct walk *walk, __u32 slot, __u32 qpn,
				      bool has_receives)
{
	struct queue *cq;
	bool is_shown = false;

	if (!slot || !slot_lock(slot))
		return false;
	cq = queue_at(slot);
	if (cq) {
		cq_poll_for_sample(cq, walk);
		is_shown = sample_unpolled(sample_at(which), cq);
	}
	if (has_receives)
		sample_completed_receives(which, slot, qpn);
	slot_unlock(slot);
	return is_shown;
}

static __always_inline void sample_queues(__u64 which, struct queue *queue, struct walk *walk)
{
	struct mlx5_places *all = places_of(queue->sq.id.address);
	struct qp_sample *sample = sample_at(which);
	const struct sq *sq = &queue->sq;
	bool shows_polls = true;

	if (!all)
		return;
	if (sq->cqs[0].slot || !sq->cqs[1].slot)
		shows_polls = sample_cq(which, walk, sq->cqs[0].slot, sq->qpn, !sq->cqs[1].slot);
	if (sq->cqs[1].slot) {
		sample->seen |= SEEN_TWO_CQS;
		shows_polls &= sample_cq(which, walk, sq->cqs[1].slot, sq->qpn, true);
	}
	if (shows_polls && !all->lacks_cqs)
		sample->has |= SAMPLE_UNPOLLED;
	if (!all->sq_wqebbs && !all->lacks_sq)
		sample->has |= SAMPLE_IN_FLIGHT;
	sample_sends(which, queue->slot);
}

__verified_alone int sample_one(__u64 which)
{
	struct qp_sample *sample = sample_at(which);
	__u32 slot = qp_lock(sample->qp.address);
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();

	if (walk && queue && queue->sq.id.born_ns == sample->qp.born_ns && !queue->sq.ending_ns &&
	    !queue->sq.gone_ns) {
		walk->throttle = pass.throttle ? THROTTLE_SAMPLES : THROTTLE_NONE;
		walk->ending_ns = 0;
		sample_queues(which, queue, walk);
	}
	if (slot)
		slot_unlock(slot);
	return 0;
}

__verified_alone int sample_backs_off(__u64 which)
{
	return queue_backs_off(queue_at(slot_named(0, sample_at(which)->qp.address)),
			       &samples_backoff);
}

/* Takes all of them, or none if it backs off. */
static __always_inline void samples_take(__u64 count)
{
	for (__u64 i = 0; i < SAMPLES_IN_RUN && i < count; i++)
		if (sample_backs_off(i))
			return;
	for (__u64 i = 0; i < SAMPLES_IN_RUN && i < count; i++)
		sample_one(i);
}

#endif
