/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Samples the depth of every send queue, in rounds. It polls their CQs as a pass would, so it can
 * run beside one, but only one round runs at a time.
 *
 * A WR can take as little as two microseconds, so the doorbell record is read just before the CQ's
 * end is found, and whatever takes longer is done afterwards.
 */
#ifndef BPF_SOURCE_MLX5_DEPTH_H
#define BPF_SOURCE_MLX5_DEPTH_H

#include "abi/depth.h"
#include "source/mlx5/sample.h"

/* After reading more CQEs than this, the WQEs that were outstanding may have been reused. */
#define FEW_CQES 16

struct depth_round depth_round;

/* For each slot, mark_of() its watch when there was last nothing to sample, or zero. */
struct marks {
	__u16 of[MARKS_AT_ONCE];
};

/* User space sizes it. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct marks);
} marks SEC(".maps");

static __always_inline __u16 *mark_at(__u32 slot)
{
	struct marks *some = bpf_map_lookup_elem(&marks, &(__u32){ slot / MARKS_AT_ONCE });

	return some ? &some->of[slot % MARKS_AT_ONCE] : NULL;
}

static __always_inline __u16 mark_of(const struct watch *watch)
{
	__be32 value = 0;

	if (watch->word > NO_DBREC)
		read_kernel(&value, watch->word);
	return bpf_ntohl(value) + 1;
}

static __always_inline struct depth_sample *depth_next(void)
{
	__u64 count = depth_round.count;

	barrier_var(count);
	return &depth_round.samples[count % DEPTHS_IN_RUN];
}

/* Returns the next of some slots that has to be looked at, or zero. */
__verified_alone __u32 depth_next_slot(void)
{
	for (int i = 0; i < 64 && depth_round.cursor < slots_used; i++) {
		__u32 slot = depth_round.cursor++;
		const struct watch *watch = watch_at(slot);
		const __u16 *mark = mark_at(slot);

		if (watch && watch->word && mark && (!*mark || *mark != mark_of(watch)))
			return slot;
	}
	return 0;
}

__verified_alone int depth_take_completed(__u32 ops)
{
	struct depth_sample *sample = depth_next();

	for (__u32 op = 0; op < OP_COUNT; op++) {
		struct cell_key key = { sample->qp, CELL_QUEUE | CELL_OF_READER,
					QUEUE_COMPLETED + op };
		const struct cell *cell = ops >> op & 1 ? bpf_map_lookup_elem(&counts, &key) : NULL;

		sample->completed[op] = cell ? cell->count : 0;
	}
	return 0;
}

/* Counts what is outstanding, or else the newest WQEs, which the process will reuse last. */
static __always_inline __u64 depth_count_wqes(struct queue *queue, struct walk *walk,
					      __u32 produced, __u32 progress)
{
	struct depth_sample *sample = depth_next();
	__u64 found;
	__u32 span;

	walk->overwritten = 0;
	found = in_flight_count(queue, walk, produced, progress);
	sample->wqebbs = (__u16)(produced - progress);
	sample->counted_wqebbs = 0;
	if (!walk->overwritten)
		return found;
	span = sample->wqebbs < queue->entries ? sample->wqebbs : queue->entries;
	if (walk->overwritten > span / 2) {
		span = span < queue->entries / 2 ? span : queue->entries / 2;
		produced = sq_peek_dbrec(queue);
		walk->overwritten = 0;
		found = outstanding_walk(queue, walk, produced - span, produced, SQ_SPAN);
	}
	sample->counted_wqebbs = span - walk->overwritten;
	if (!sample->counted_wqebbs)
		return OUTSTANDING_UNKNOWN;
	return found & (OUTSTANDING_SIGNALED | OUTSTANDING_UNKNOWN) ? found : 0;
}

/* The locks of the QP and of its CQ are held, and that CQ has just been polled. */
__verified_alone int depth_count(__u32 slot, __u32 produced)
{
	struct depth_sample *sample = depth_next();
	struct queue *queue = queue_at(slot), *cq = queue ? queue_at(queue->sq.cqs[0].slot) : NULL;
	struct member *member = queue ? member_of(queue->sq.cqs[0].slot, queue->sq.qpn) : NULL;
	__u64 outstanding = OUTSTANDING_UNKNOWN;
	struct walk *walk = walk_get();
	__u32 progress;

	if (!queue || !cq || !member || !walk || !cq_is_read(cq))
		return false;
	progress = member_progress(member, cq);
	if (progress_is_known(progress))
		outstanding = depth_count_wqes(queue, walk, produced, progress);
	sample->flags = member->was_sampled		     ? 0 :
			queue->sq.since_ns == FROM_THE_START ? DEPTH_IS_FIRST :
							       DEPTH_IS_FIRST | DEPTH_CAME_LATE;
	member->was_sampled = true;
	if (outstanding & OUTSTANDING_UNKNOWN || outstanding_is_in_doubt(outstanding, member, cq)) {
		sample->flags |= DEPTH_IS_UNKNOWN;
		outstanding = 0;
	}
	sample->wrs = outstanding;
	sample->signaled = outstanding >> OUTSTANDING_SIGNALED_SHIFT;
	sample->cqes_read = cq->cq.read;
	sample->cqes_lost = cq->cq.lost;
	depth_take_completed(member->completed_ops);
	return true;
}

/* Samples a QP whose lock is held. Returns whether it has to be in the next round too. */
static __always_inline bool depth_sample_qp(struct queue *queue, struct walk *walk)
{
	struct depth_sample *sample = depth_next();
	__u32 cq_slot = queue->sq.cqs[0].slot, produced = 0;
	struct queue *cq;
	bool is_taken;

	if (!cq_slot || !slot_lock(cq_slot))
		return false;
	cq = queue_at(cq_slot);
	for (int i = 0; cq && i < 2; i++) {
		sample->time_ns = bpf_ktime_get_ns();
		produced = sq_peek_dbrec(queue);
		read_barrier();
		if (cq_poll_for_sample(cq, walk) <= FEW_CQES)
			break;
	}
	sample->qp = queue->sq.id;
	is_taken = depth_count(queue->slot, produced);
	slot_unlock(cq_slot);
	depth_round.count += is_taken;
	return is_taken && sample->signaled;
}

/* Returns nonzero when the run is over. */
__verified_alone int depth_step(void)
{
	__u32 slot = depth_next_slot();
	struct watch *watch = watch_at(slot);
	struct walk *walk = walk_get();
	__u16 *mark = mark_at(slot);
	struct queue *queue = queue_at(slot);

	if (!walk || !watch || !mark)
		return 1;
	if (queue && !queue->is_cq && queue_backs_off(queue, &depth_round.backoff)) {
		depth_round.cursor = slot;
		return 1;
	}
	*mark = mark_of(watch);
	if (queue && !queue->is_cq && slot_lock(slot)) {
		queue = queue_at(slot);
		if (queue && !queue->is_cq && queue->dbrec && !queue->sq.ending_ns &&
		    !queue->sq.gone_ns && depth_sample_qp(queue, walk))
			*mark = 0;
		slot_unlock(slot);
	}
	return depth_round.cursor >= slots_used || depth_round.count == DEPTHS_IN_RUN ||
	       walk->work > WORK_IN_RUN;
}

static __always_inline void depths_run(void)
{
	struct walk *walk = walk_get();

	if (!walk)
		return;
	walk->throttle = pass.throttle ? THROTTLE_SAMPLES : THROTTLE_NONE;
	walk->work = 0;
	walk->ending_ns = 0;
	depth_round.count = 0;
	for (int i = 0; i < STEPS_IN_RUN; i++)
		if (depth_step())
			break;
	if (depth_round.cursor >= slots_used)
		depth_round.cursor = 0;
}

#endif
