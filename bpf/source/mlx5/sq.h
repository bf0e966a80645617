/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Counts the WQEs of a send queue while the process goes on writing it.
 *
 * The process writes WQEs in order, and can be a whole WR list ahead of the doorbell record. So
 * WQEs are read in batches, and a batch counts only if its first WQE is still there afterwards.
 * ibv_post_send() writes a control segment last, so that WQE could have a new body under its old
 * control segment; but then the WQE before it is gone. That one is the guard.
 *
 * A process that has lapped the reader would overtake it most often among the WQEs that are slowest
 * to decode, and so bias the sample. The newest WQEs are then copied first, and decoded from there.
 */
#ifndef BPF_SOURCE_MLX5_SQ_H
#define BPF_SOURCE_MLX5_SQ_H

#include "source/mlx5/wqe.h"

/* Each step takes one WQE, or a run of them. */
#define STEPS_IN_BATCH 64
/* A poll gives up after so many batches that were overwritten as they were read. */
#define MAX_FAILURES 6

struct copy {
	__u8 bytes[(COPY_UNITS + 2) << UNIT_SHIFT];
};

/* Only passes use it, and they run one at a time. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct copy);
} copies SEC(".maps");

/* No other source can count a DEVX QP's sends. */
const volatile bool counts_verbs_sends = true;
const volatile bool counts_devx_sends = true;

/* Counts from here on. */
static __always_inline void sq_start_at(struct queue *queue, __u32 index)
{
	queue->position = queue->produced = queue->sq.reported = index;
	queue->sq.guard_index = index - 1;
	queue->sq.guard = entry_word(index - 1, 0);
	queue->sq.in_step = true;
}

/* Returns what `produced` will be once the doorbell record is next read. */
static __always_inline __u32 sq_peek_dbrec(const struct queue *queue)
{
	__u16 value = dbrec_read(queue), moved = value - queue->produced;

	return queue->produced + (value && value == queue->sq.stale_dbrec ? 0 : moved);
}

/* Returns how far the doorbell record has moved. */
static __always_inline __u32 sq_read_dbrec(struct queue *queue)
{
	__u16 value = dbrec_read(queue), moved = value - queue->produced;

	if (value && value == queue->sq.stale_dbrec)
		return 0;
	queue->sq.stale_dbrec = 0;
	queue->produced += moved;
	if (moved && (queue->sq.moved_ns || queue->produced - queue->position > queue->entries))
		queue->sq.moved_ns = bpf_ktime_get_ns();
	if (!queue->sq.is_counted)
		queue->position = queue->produced;
	return moved;
}

static __always_inline void sq_skip_to(struct queue *queue, __u32 index)
{
	if ((__s32)(index - queue->position) <= 0)
		return;
	queue->sq.skipped += index - queue->position;
	queue->position = index;
	queue->sq.in_step = false;
}

/* Copies the entries from where the walk is to the end of their unit, or else wipes their copy. */
__verified_alone int sq_copy_some(__u64 wipes, __u64 unused)
{
	__u32 zero = 0, unit_mask = (1 << UNIT_SHIFT) - 1;
	struct copy *copy = bpf_map_lookup_elem(&copies, &zero);
	struct walk *walk = walk_get();
	__u64 address, count, place;

	barrier_var(unused);
	if (!copy || !walk || walk->index == walk->end)
		return 1;
	address = entry_address(walk, walk->index);
	count = entries_in_unit(walk, address);
	place = place_in_copy(walk) + (address & unit_mask);
	walk->index += count;
	walk->copy_address = wipes ? 0 : (__u64)copy->bytes;
	barrier_var(count);
	barrier_var(place);
	/* A read that fails fills its buffer with zeros. */
	if (count <= (1 << UNIT_SHIFT) / WQEBB_SIZE && place <= (COPY_UNITS + 1) << UNIT_SHIFT)
		bpf_probe_read_kernel(copy->bytes + place, count * WQEBB_SIZE,
				      wipes ? NULL : (const void *)address);
	return 0;
}
REPEAT(sq_copy_all, sq_copy_some, SAMPLE_ENTRIES *WQEBB_SIZE / (1 << UNIT_SHIFT) + 3)

/* Goes back to the queue itself. WQEs hold the payload of small messages. */
static __always_inline void sq_wipe_copy(struct walk *walk)
{
	__u32 end = walk->end;

	if (!walk->copy_address)
		return;
	walk->copy = 0;
	walk->unit = ~0U;
	walk->index = walk->copy_first;
	walk->end = walk->copy_end;
	sq_copy_all(true, 0);
	walk->end = end;
}

/* The copy is used once a guard has been found in the queue, since all after that was intact. */
static __always_inline void sq_copy_newest(struct queue *queue, struct walk *walk)
{
	sq_skip_to(queue, queue->produced - (queue->entries < SAMPLE_ENTRIES ? queue->entries :
									       SAMPLE_ENTRIES));
	queue->sq.in_step = false;
	walk->index = walk->copy_first = queue->position;
	walk->end = walk->copy_end = queue->produced;
	sq_copy_all(false, 0);
	read_barrier();
}

/* Call it once there is a sign that the doorbell record was right about the skipped WQEBBs. */
static __always_inline void sq_count_wqebbs(struct sq *sq, __u32 read)
{
	count_for_reader(&sq->id, CELL_QUEUE, QUEUE_WQEBBS, read, sq->skipped);
	sq->skipped = 0;
	sq->validated = true;
}

/* Moves the walk on to the next control segment. Returns nonzero if it is at one, or at its end. */
__verified_alone int sq_seek(__u64 qpn, __u64 unused)
{
	struct walk *walk = walk_get();

	barrier_var(unused);
	if (!walk || walk->index == walk->end || wqe_length_at(walk->index, qpn))
		return 1;
	walk->index++;
	walk->work++;
	return 0;
}
REPEAT(sq_seek_on, sq_seek, 64)

/*
 * Finds a WQE after some were lost, and makes it the guard. It is not counted: it may be torn, or
 * only look like a WQE, as an lkey inside another can.
 */
static __always_inline void sq_get_in_step(struct queue *queue, struct walk *walk)
{
	struct sq *sq = &queue->sq;
	__u32 wqebbs;

	sq_seek_on(sq->qpn, 0);
	sq_skip_to(queue, walk->index);
	sq->guard_index = walk->index;
	sq->guard = entry_word(walk->index, 0);
	wqebbs =
		wqe_wqebbs(wqe_segments((union wqe_id){ .word = sq->guard }, walk->index, sq->qpn));
	if (walk->index == walk->end || !wqebbs)
		return;
	if (wqebbs > walk->end - walk->index) {
		sq_skip_to(queue, walk->index + 1);
		return;
	}
	sq_skip_to(queue, walk->index + wqebbs);
	sq_count_wqebbs(sq, 0);
	sq->in_step = true;
	walk->copy = walk->copy_address;
	walk->unit = ~0U;
}

static __always_inline void sq_commit(struct queue *queue, struct walk *walk)
{
	struct queue *cq = walk->signaled ? queue_at(queue->sq.cqs[0].slot) : NULL;
	struct sq *sq = &queue->sq;

	tallies_commit();
	sq_count_wqebbs(sq, walk->index - queue->position);
	if (cq)
		__sync_fetch_and_add(&cq->cq.signaled, walk->signaled);
	if (walk->unknown_opcodes)
		sq->faults |= FAULT(UNKNOWN_OPCODE);
	sq->guard_index = walk->last_index;
	sq->guard = walk->last_id;
	queue->position = walk->index;
}

/* The process may only have begun a long WR list. If it keeps overtaking us, we get well ahead. */
static __always_inline void sq_recover(struct queue *queue, struct walk *walk)
{
	sq_wipe_copy(walk);
	sq_skip_to(queue, queue->position + 1);
	if (!sq_read_dbrec(queue))
		return;
	walk->end = queue->produced;
	if (walk->ending_ns || (queue->entries > 2 * SAMPLE_ENTRIES && walk->failures == 1))
		sq_skip_to(queue, queue->produced - queue->entries / 2);
	else
		sq_copy_newest(queue, walk);
	if (queue->sq.validated)
		sq_count_wqebbs(&queue->sq, 0);
}

/* Reads one batch. Returns nonzero when the poll is over. */
__verified_alone int sq_step(__u64 slot, __u64 unused)
{
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();
	__u64 first;
	int result = 0;

	barrier_var(unused);
	if (!queue || !walk || (__s32)(walk->end - queue->position) <= 0)
		return 1;
	walk->index = queue->position;
	if (!queue->sq.in_step) {
		sq_get_in_step(queue, walk);
		return 0;
	}
	tallies_clear(walk);
	walk->signaled = walk->unknown_opcodes = 0;
	walk->may_repeat = false;
	first = entry_word(queue->position, 0);
	read_barrier();
	for (int i = 0; i < STEPS_IN_BATCH && !result; i++)
		result = wqes_take();
	read_barrier();
	walk->work += walk->index - queue->position;
	if (walk->index != queue->position && entry_word(queue->position, 0) == first &&
	    (walk->at_rest || entry_word(queue->sq.guard_index, 0) == queue->sq.guard)) {
		sq_commit(queue, walk);
		return queue->position == walk->end;
	}
	walk->failures++;
	sq_recover(queue, walk);
	return walk->failures == MAX_FAILURES;
}
REPEAT(sq_steps, sq_step, 48)

/* Counts the WQEs that have been posted. Returns how many WQEBBs have been since the last call. */
__verified_alone __u32 sq_poll(__u32 slot)
{
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();
	bool has_lapped;
	__u32 moved;

	if (!queue || !walk || !queue->dbrec)
		return 0;
	moved = sq_read_dbrec(queue);
	if (queue->position == queue->produced)
		return moved;
	has_lapped = queue->produced - queue->position > queue->entries;
	sq_skip_to(queue, queue->produced - queue->entries);
	walk_begin(walk, queue);
	walk->end = queue->produced;
	walk->copy_address = 0;
	if (has_lapped && !walk->ending_ns &&
	    (walk->throttle == THROTTLE_SAMPLES || queue->entries <= SAMPLE_ENTRIES))
		sq_copy_newest(queue, walk);
	walk->qp = queue->sq.id;
	walk->qpn = queue->sq.qpn;
	walk->transport = queue->sq.transport;
	/* That is enough for the longest queue, even if each batch fills the tallies. */
	for (int i = 0; i < 48; i++)
		if (sq_steps(slot, 0))
			break;
	sq_wipe_copy(walk);
	return moved;
}

#endif
