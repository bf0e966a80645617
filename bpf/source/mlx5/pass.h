/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One pass over the queues, and how soon each needs the next. User space runs one at a time. */
#ifndef BPF_SOURCE_MLX5_PASS_H
#define BPF_SOURCE_MLX5_PASS_H

#include "source/mlx5/report.h"

/* A run ends once it has read this many entries, or after this many steps. */
#define WORK_IN_RUN 8192
#define STEPS_IN_RUN 96
#define SLOTS_AT_ONCE 16
/* A queue is polled when it is this far round, in eighths, so that one poll may be late. */
#define POLL_AT_EIGHTHS 3
/* A queue that has slowed down is polled half as often after about this long. */
#define SLOWING_NS 100000000ULL
/* No reset or destruction takes this long, so its last read was missed. */
#define ENDING_TIMEOUT_NS 5000000000ULL
#define MAX_FAST 1024

struct pass pass;

/* The queues that have to be polled more often than idle ones. Of more, the rest wait. */
static __u32 fast_slots[MAX_FAST];
static __u32 fast_count;

static __always_inline void queue_schedule(struct queue *queue, __u32 moved)
{
	__u64 gap_ns = pass.now_ns - queue->polled_ns, period_ns = queue->period_ns, needed_ns;
	__u64 target = queue->entries * POLL_AT_EIGHTHS / 8;

	if (gap_ns > SLOWING_NS)
		gap_ns = (__s64)gap_ns < 0 ? 0 : SLOWING_NS;
	period_ns += period_ns * gap_ns / SLOWING_NS;
	/* A few entries that came together give no rate. */
	needed_ns = moved && moved > target / 2 ? gap_ns * target / moved : IDLE_PERIOD_NS;
	if (period_ns > needed_ns)
		period_ns = needed_ns;
	if (period_ns > IDLE_PERIOD_NS)
		period_ns = IDLE_PERIOD_NS;
	queue->period_ns = period_ns < MIN_PERIOD_NS ? MIN_PERIOD_NS : period_ns;
	queue->polled_ns = pass.now_ns;
	pass.has_moved |= moved;
	if (queue->period_ns < pass.due_ns)
		pass.due_ns = queue->period_ns;
	/* A quarter of the way to a wrap, at the rate just seen. */
	if (!queue->is_cq && moved && moved > target &&
	    gap_ns * (SQ_SPAN / 4) / moved < pass.urgent_ns)
		pass.urgent_ns = gap_ns * (SQ_SPAN / 4) / moved;
}

/* Whether there is nothing to do until the word that is watched changes. */
static __always_inline bool queue_is_idle(const struct queue *queue)
{
	return queue->position == queue->produced && queue->period_ns == IDLE_PERIOD_NS &&
	       (!queue->is_cq || queue->cq.dbrec_is_unused || queue->cq.polled == queue->produced);
}

/* With no doorbell record to go by, the next CQE is watched. Returns whether it is still to come.
 */
__verified_alone int cq_watch_next(__u32 slot)
{
	struct queue *queue = queue_at(slot);
	struct watch *watch = watch_at(slot);
	struct walk *walk = walk_get();

	if (!queue || !watch || !walk)
		return false;
	walk_begin(walk, queue);
	watch->word = entry_address(walk, queue->produced) + (1U << walk->shift) - sizeof(__u32);
	read_kernel(&watch->seen, watch->word);
	read_barrier();
	return !cqe_is_written(queue->produced);
}

static __always_inline void queue_list_if_fast(const struct queue *queue)
{
	if (pass.kind == PASS_ALL && queue->period_ns < IDLE_PERIOD_NS && fast_count < MAX_FAST)
		fast_slots[fast_count++ % MAX_FAST] = queue->slot;
}

static __always_inline void queue_poll(__u32 slot, struct watch *watch)
{
	struct queue *queue = queue_at(slot);
	__be32 dbrec;
	__u32 moved;

	if (!queue || !queue->dbrec)
		return;
	dbrec = bpf_htonl(dbrec_read(queue));
	moved = queue->is_cq ? cq_catch_up(queue) : sq_read_dbrec(queue);
	/* A poll costs as much as hundreds of entries, so a trickle is left to gather. */
	if (pass.throttle != THROTTLE_DBRECS &&
	    (!moved || queue->produced - queue->position >= queue->entries / 8))
		moved += queue->is_cq ? cq_poll(slot) : sq_poll(slot);
	if ((wants_samples || wants_depths) && queue->is_cq) {
		moved += queue->cq.unscheduled;
		queue->cq.unscheduled = 0;
	}
	queue_schedule(queue, moved);
	watch->word = queue->dbrec;
	watch->seen = queue_is_idle(queue) ? dbrec : ~dbrec;
	if (queue->is_cq && queue->cq.dbrec_is_unused && !queue->cq.faults &&
	    queue_is_idle(queue) && !cq_watch_next(slot))
		queue_watch_dbrec(queue);
	queue_list_if_fast(queue);
}

/* Another program has its lock, as a sample does. A fast queue must not wait for the idle ones. */
__verified_alone int queue_postpone(__u32 slot)
{
	const struct queue *queue = queue_at(slot);

	if (!queue)
		return 0;
	/* It is zero while the slot is being claimed. */
	if (queue->period_ns && queue->period_ns < pass.due_ns)
		pass.due_ns = queue->period_ns;
	queue_list_if_fast(queue);
	return 0;
}

/*
 * The pages stay pinned until the last read, so that one is lost only if the kernel skips it.
 * The hooks set `ending_ns` without the lock, and later go by it, so no pass may write it.
 */
static __always_inline bool qp_has_gone(struct sq *sq)
{
	__u64 since_ns;

	if (!sq->gone_ns && !qp_is_alive(&sq->id))
		sq->gone_ns = pass.now_ns;
	since_ns = sq->ending_ns ?: sq->gone_ns;
	return since_ns && (__s64)(pass.now_ns - since_ns) > (__s64)ENDING_TIMEOUT_NS;
}

/*
 * The firmware keeps a umem for as long as a queue is in it. But we know of that only from the
 * process, which may have named another umem to us, and may then release that one.
 */
__verified_alone int devx_check_pins(__u32 slot)
{
	struct queue *queue = queue_at(slot);

	if (!queue || !queue->dbrec || !(queue->is_cq ? queue->cq.is_devx : queue->sq.is_devx))
		return 0;
	if ((queue->dbrec == NO_DBREC || is_pinned(queue->dbrec)) &&
	    is_pinned(unit_address(slot, 0)))
		return 0;
	queue_close(queue);
	if (queue->is_cq)
		queue->cq.faults |= FAULT(CQ_UNREADABLE);
	else if (queue->sq.ending_ns || queue->sq.gone_ns)
		queue->sq.faults |= FAULT(NO_FINAL_READ);
	else
		queue->sq.lasting_faults |= FAULT(SQ_UNREADABLE);
	return 0;
}

static __always_inline void slot_report(__u32 slot, struct walk *walk)
{
	struct queue *queue = queue_at(slot);

	if (!queue || queue->is_cq != (pass.kind == PASS_REPORT_CQS) ||
	    queue_backs_off(queue, &pass.backoff) || !slot_lock(slot))
		return;
	queue = queue_at(slot);
	if (queue && queue->is_cq && !queue->cq.users) {
		slot_free(slot, queue->cq.name.mm, queue->cq.name.object);
		return;
	}
	if (pass.kind != PASS_REPORT_QPS)
		devx_check_pins(slot);
	if (queue && queue->is_cq) {
		/* The word that was watched may look the same after two laps. */
		if (cq_poll(slot) && queue->cq.dbrec_is_unused)
			queue_watch_dbrec(queue);
		if (wants_outstanding)
			cq_recall(queue, walk);
	} else if (queue && qp_has_gone(&queue->sq)) {
		qp_release(slot, FAULT(NO_FINAL_READ));
		return;
	} else if (queue && pass.kind == PASS_REPORT_SQS) {
		sq_poll(slot);
	} else if (queue) {
		qp_report(queue, walk);
		if (wants_outstanding)
			qp_report_outstanding(slot);
	}
	slot_unlock(slot);
}

static __always_inline bool pass_is_over(void)
{
	return pass.cursor >= (pass.kind == PASS_FAST ? fast_count : slots_used);
}

static __always_inline __u32 pass_slot(__u32 cursor)
{
	return pass.kind == PASS_FAST ? fast_slots[cursor % MAX_FAST] : cursor;
}

static __always_inline bool watch_has_moved(const struct watch *watch)
{
	__be32 value = 0;

	if (!watch || !watch->word)
		return false;
	if (watch->word != NO_DBREC)
		read_kernel(&value, watch->word);
	return value != watch->seen;
}

/* Whether none of the SLOTS_AT_ONCE from this one on needs a poll. */
__verified_alone int slots_are_idle(__u32 first)
{
	for (__u32 i = 0; i < SLOTS_AT_ONCE; i++)
		if (watch_has_moved(watch_at(first + i)))
			return false;
	return true;
}

/* Takes the queues one by one only where some have moved. Returns the slot of one, or zero. */
__verified_alone __u32 pass_next_busy(void)
{
	for (int i = 0; i < 32 && !pass_is_over(); i++) {
		if (pass.kind != PASS_ALL || pass.cursor % SLOTS_AT_ONCE ||
		    !slots_are_idle(pass.cursor))
			return pass_slot(pass.cursor++);
		pass.cursor += SLOTS_AT_ONCE;
	}
	return 0;
}

/* Returns nonzero when the run is over. */
__verified_alone int pass_step(void)
{
	struct walk *walk = walk_get();
	struct watch *watch;
	__u32 slot;

	if (!walk || pass_is_over()) {
		pass.cursor = 0;
		return 1;
	}
	if (pass.kind > PASS_FAST) {
		slot_report(pass.cursor, walk);
		if (pass.backoff.is_due)
			return 1;
		pass.cursor++;
		return walk->work > WORK_IN_RUN;
	}
	slot = pass_next_busy();
	watch = watch_at(slot);
	if (!watch || !watch_has_moved(watch))
		return walk->work > WORK_IN_RUN;
	if (lock_try(watch)) {
		queue_poll(slot, watch);
		slot_unlock(slot);
	} else {
		queue_postpone(slot);
	}
	return walk->work > WORK_IN_RUN;
}

static __always_inline void pass_run(void)
{
	struct walk *walk = walk_get();

	if (!walk)
		return;
	pass.now_ns = bpf_ktime_get_ns();
	if (!pass.cursor && pass.kind == PASS_ALL)
		fast_count = 0;
	walk->throttle = pass.throttle;
	walk->work = 0;
	walk->ending_ns = 0;
	walk->at_rest = false;
	for (int i = 0; i < STEPS_IN_RUN; i++)
		if (pass_step())
			break;
}

#endif
