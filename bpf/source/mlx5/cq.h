/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Counts the CQEs of a CQ, for each of the QPs that share it. The doorbell record says how many the
 * program has polled. The NIC may be up to a lap beyond that, and each CQE's owner bit has the
 * parity of the lap that wrote it.
 */
#ifndef BPF_SOURCE_MLX5_CQ_H
#define BPF_SOURCE_MLX5_CQ_H

#include "source/mlx5/walk.h"

/* Enough halvings for the largest CQ. */
#define CQ_SEARCH_STEPS 23

struct member_key {
	__u32 slot; /* of the CQ */
	__u32 qpn;
};

/* How far a QP's send WQEs are known to have completed. */
enum completion {
	COMPLETED_UNKNOWN,
	COMPLETED_NONE,
	COMPLETED_UP_TO_INDEX,
};

/* One QP's share of a CQ. It is written under the CQ's lock. */
struct member {
	struct qp_id id;
	__u32 completed; /* the index of the latest WQE that had a CQE */
	__u32 lost;	 /* the CQ's count of lost CQEs, when that was last certain */
	__u32 jumps;	 /* how often it moved further than one CQE can take it */
	__u32 sq_wqebbs; /* zero unless this is the CQ for its sends */
	__u32 past_error;
	__u8 past_flush;
	__u8 completion;
	__u8 datagram;
	__u8 awaits_history;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct member_key);
	__type(value, struct member);
} members SEC(".maps");

static __always_inline struct member *member_of(__u32 slot, __u32 qpn)
{
	return bpf_map_lookup_elem(&members, &(struct member_key){ slot, qpn });
}

static __always_inline __u32 cqe_opcode(const struct cqe_end *cqe)
{
	return cqe->op_own >> CQE_OPCODE_SHIFT;
}

static __always_inline __u32 cqe_qpn(const struct cqe_end *cqe)
{
	return bpf_ntohl(cqe->s_wqe_opcode_qpn) & QPN_MASK;
}

static __always_inline bool cqe_is_send(const struct cqe_end *cqe)
{
	return cqe_opcode(cqe) == CQE_OPCODE_REQ || cqe_opcode(cqe) == CQE_OPCODE_REQ_ERR;
}

static __always_inline bool cqe_is_compressed(const struct cqe_end *cqe)
{
	return (cqe->op_own & CQE_FORMAT_COMPRESSED) == CQE_FORMAT_COMPRESSED;
}

/* If an SRQ's buffer was not paged in, libmlx5 posts it again, and the program never hears of it.
 */
static __always_inline bool cqe_is_failure(const struct cqe_end *cqe)
{
	return cqe_opcode(cqe) == CQE_OPCODE_REQ_ERR ||
	       (cqe_opcode(cqe) == CQE_OPCODE_RESP_ERR &&
		(cqe->syndrome != CQE_SYNDROME_REMOTE_ABORTED_ERR ||
		 cqe->vendor_err_synd != CQE_VENDOR_SYNDROME_ODP_PFAULT));
}

/* Whether a CQE with this last byte was written in the lap that the index is of. */
static __always_inline bool is_of_lap(const struct walk *walk, __u8 op_own, __u32 index)
{
	return op_own >> CQE_OPCODE_SHIFT != CQE_OPCODE_INVALID &&
	       (op_own & CQE_OWNER_MASK) == ((index & (walk->mask + 1)) != 0);
}

static __always_inline long cqe_read(struct walk *walk, struct cqe_end *cqe, __u32 index)
{
	return read_kernel(cqe, entry_address(walk, index) + (1U << walk->shift) - sizeof(*cqe));
}

__verified_alone int cqe_is_written(__u32 index)
{
	struct walk *walk = walk_get();
	__u8 op_own;

	return walk &&
	       !read_kernel(&op_own, entry_address(walk, index) + (1U << walk->shift) - 1) &&
	       is_of_lap(walk, op_own, index);
}

/* One step of a search that doubles its step until it overshoots, and then halves it. */
__verified_alone int cq_search_step(void)
{
	struct walk *walk = walk_get();
	bool written;

	if (!walk)
		return 1;
	written = walk->end - walk->index + walk->step <= walk->mask + 1 &&
		  cqe_is_written(walk->end + walk->step - 1);
	if (written)
		walk->end += walk->step;
	walk->overshot |= !written;
	walk->step = walk->overshot ? walk->step / 2 : walk->step * 2;
	return !walk->step;
}

/* Returns the index of the next CQE that the NIC will write, which is within a lap of `from`. */
__verified_alone __u32 cq_producer_index(__u32 from)
{
	struct walk *walk = walk_get();

	if (!walk)
		return from;
	walk->index = walk->end = from;
	walk->step = 1;
	walk->overshot = false;
	for (int i = 0; i < 2 * CQ_SEARCH_STEPS + 1; i++)
		if (cq_search_step())
			break;
	return walk->end;
}

/* Counts from the next CQE that the NIC writes. */
static __always_inline void cq_start(struct queue *queue)
{
	__u32 from = queue->cq.polled = dbrec_read(queue) % CQ_SPAN;

	/* UCX leaves the doorbell record at zero. Then the first and last CQEs show the lap. */
	if (!from && cqe_is_written(2 * queue->entries - 1))
		from = 2 * queue->entries;
	else if (!from && cqe_is_written(queue->entries))
		from = queue->entries;
	queue->position = queue->produced = cq_producer_index(from);
}

static __always_inline void cq_read_dbrec(struct queue *queue)
{
	struct cq *cq = &queue->cq;
	__u32 moved = (dbrec_read(queue) - cq->polled) % CQ_SPAN;

	cq->polled += moved;
	if (moved)
		cq->faults &= ~FAULT(CQ_DBREC_UNUSED);
}

/* How many more CQEs it has had for sends than the WQEs that were read asked for. */
static __always_inline __u32 cq_excess(const struct cq *cq, __u32 sent)
{
	return (__s32)(sent - cq->signaled) > 0 ? sent - cq->signaled : 0;
}

static __always_inline void cq_lose(struct cq *cq, __u32 count)
{
	cq->lost += count;
	cq->sent += count;
}

static __always_inline void member_complete(struct member *member, const struct cqe_end *cqe,
					    __u32 lost)
{
	__u16 moved = bpf_ntohs(cqe->wqe_counter) - member->completed;

	member->jumps += moved > 2 * member->sq_wqebbs;
	member->completed += moved;
	member->completion = COMPLETED_UP_TO_INDEX;
	member->lost = lost;
}

/* Counts one CQE for its QP. Returns false if that is no member. */
static __always_inline bool cqe_count(struct walk *walk, const struct cqe_end *cqe, __u32 lost)
{
	struct member *member = member_of(walk->slot, cqe_qpn(cqe));
	__u32 opcode = cqe_opcode(cqe), bytes;

	if (!member)
		return false;
	if (cqe_is_send(cqe))
		member_complete(member, cqe, lost);
	if (cqe_is_failure(cqe)) {
		__u32 error = error_index(cqe->syndrome, cqe->vendor_err_synd);

		count_for_reader(&member->id, CELL_ERROR, error, 1, 0);
		if (walk->ending_ns && cqe->syndrome != CQE_SYNDROME_WR_FLUSH_ERR)
			queue_cell_set(&member->id, QUEUE_FINAL_ERROR, error, walk->ending_ns);
	}
	if (opcode < CQE_OPCODE_RESP_WR_IMM || opcode > CQE_OPCODE_RESP_SEND_INV)
		return true;
	if (walk->qp.address != member->id.address || walk->qp.born_ns != member->id.born_ns) {
		tallies_commit();
		walk->qp = member->id;
	}
	bytes = bpf_ntohl(cqe->byte_cnt);
	if (member->datagram && bytes >= GRH_BYTES)
		bytes -= GRH_BYTES;
	if (!tally_add(walk, OP_RECV, bytes))
		tallies_commit();
	if (opcode == CQE_OPCODE_RESP_WR_IMM)
		count_for_reader(&member->id, CELL_WRITTEN, 0, 1, 0);
	return true;
}

/* Takes the next CQE of the batch. Returns nonzero at the batch's end. */
static __always_inline int cqe_take(struct queue *queue, struct walk *walk, __u32 at)
{
	const struct cqe_end *cqe = &walk->cqes[at % CQES_IN_BATCH];
	__u32 index = queue->position++;
	struct cq *cq = &queue->cq;

	/* A lap behind the doorbell record, the NIC may have come round twice. */
	if (!is_of_lap(walk, cqe->op_own, index) ||
	    (__s32)(cq->polled - index) > (__s32)queue->entries) {
		cq_lose(cq, 1);
	} else if (cqe_is_compressed(cqe)) {
		/* It stands for several CQEs, and takes the place of those that follow. */
		cq->faults |= FAULT(CQE_COMPRESSION);
		cq->sent++;
		return 1;
	} else if (cqe_opcode(cqe) == CQE_OPCODE_RESIZE_CQ) {
		cq->saw_resize = true;
		return 1;
	} else {
		cq->read++;
		cq->sent += cqe_is_send(cqe);
		if (!cqe_count(walk, cqe, cq->lost))
			cq->unknown_qp_ns = queue->polled_ns;
	}
	return queue->position == walk->end;
}

__verified_alone int cqe_take_next(__u32 slot, __u32 at)
{
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();

	return !queue || !walk || cqe_take(queue, walk, at);
}

__verified_alone int cqe_copy(__u32 index, __u32 at)
{
	struct walk *walk = walk_get();

	if (!walk || index == walk->end)
		return 1;
	if (cqe_read(walk, &walk->cqes[at % CQES_IN_BATCH], index))
		walk->cqes[at % CQES_IN_BATCH].op_own = CQE_OPCODE_INVALID << CQE_OPCODE_SHIFT;
	return 0;
}

/*
 * Reads one batch. Returns nonzero when the poll is over. Each CQE was whole before it is copied,
 * and its owner bit is copied last, so one that is overwritten meanwhile is seen to be.
 */
__verified_alone int cq_step(__u64 slot, __u64 unused)
{
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();

	barrier_var(unused);
	if (!queue || !walk || queue->position == walk->end || queue->cq.saw_resize ||
	    queue->cq.faults & FAULT(CQE_COMPRESSION))
		return 1;
	for (__u32 at = 0; at < CQES_IN_BATCH; at++)
		if (cqe_copy(queue->position + at, at))
			break;
	cq_read_dbrec(queue);
	walk->work += CQES_IN_BATCH;
	for (__u32 at = 0; at < CQES_IN_BATCH; at++)
		if (cqe_take_next(slot, at))
			break;
	return queue->position == walk->end;
}
REPEAT(cq_steps, cq_step, 64)

/* The NIC never laps a doorbell record that is being updated. */
static __always_inline bool dbrec_is_unused(const struct queue *queue)
{
	return queue->produced - queue->cq.polled >= queue->entries ||
	       (!queue->cq.polled && cqe_is_written(queue->produced + queue->entries));
}

static __always_inline void cq_skip_overwritten(struct queue *queue, __u32 throttle)
{
	__u32 kept = throttle == THROTTLE_SAMPLES && queue->entries > SAMPLE_ENTRIES ?
			     SAMPLE_ENTRIES :
			     queue->entries;

	if (queue->produced - queue->position <= queue->entries)
		return;
	cq_lose(&queue->cq, queue->produced - kept - queue->position);
	queue->position = queue->produced - kept;
}

/* Counts the CQEs that have been written. Returns how many have been since the last call. */
__verified_alone __u32 cq_poll(__u32 slot)
{
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();
	__u32 before;
	struct cq *cq;

	if (!queue || !walk || !queue->dbrec)
		return 0;
	cq = &queue->cq;
	before = queue->produced;
	cq_read_dbrec(queue);
	if (!(cq->faults & FAULT(CQ_DBREC_UNUSED)) && (__s32)(cq->polled - before) > 0)
		queue->produced = cq->polled;
	if (cq->faults & FAULT(CQE_COMPRESSION)) {
		cq->sent += queue->produced - before;
		queue->position = queue->produced;
		return 0;
	}
	if (walk->throttle == THROTTLE_DBRECS || cq->saw_resize)
		return queue->produced - before;
	walk_begin(walk, queue);
	queue->produced = cq_producer_index(queue->produced);
	cq_read_dbrec(queue);
	if ((__s32)(queue->produced - cq->polled) >= 0 && dbrec_is_unused(queue))
		cq->faults |= FAULT(CQ_DBREC_UNUSED);
	cq_skip_overwritten(queue, walk->throttle);
	for (int i = 0; i < 64; i++)
		if (cq_steps(slot, 0))
			break;
	tallies_commit();
	return queue->produced - before;
}

/* Is given a member's CQEs newest first. Returns whether the older ones no longer matter. */
static __always_inline bool member_recall(struct member *member, const struct cqe_end *cqe,
					  __u32 lost)
{
	if (cqe_is_send(cqe) && member->completion == COMPLETED_UNKNOWN)
		member_complete(member, cqe, lost);
	if (!cqe_is_failure(cqe))
		return member->completion != COMPLETED_UNKNOWN || !member->sq_wqebbs;
	if (cqe->syndrome == CQE_SYNDROME_WR_FLUSH_ERR)
		member->past_flush = true;
	else if (!member->past_error)
		member->past_error = error_index(cqe->syndrome, cqe->vendor_err_synd);
	queue_cell_set(&member->id, QUEUE_PAST_ERROR, member->past_error, member->past_flush);
	return false;
}

__verified_alone int cq_recall_one(__u64 slot, __u64 unused)
{
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();
	struct member *member;
	struct cqe_end cqe;

	barrier_var(unused);
	if (!queue || !walk || walk->index == walk->end || cqe_read(walk, &cqe, --walk->index))
		return 1;
	walk->work++;
	/* The CQ still holds every CQE that it has ever had. */
	if (cqe_opcode(&cqe) == CQE_OPCODE_INVALID)
		queue->cq.whole_history = true;
	if (!is_of_lap(walk, cqe.op_own, walk->index) || cqe_is_compressed(&cqe))
		return 1;
	member = member_of(slot, cqe_qpn(&cqe));
	if (member && member->awaits_history && member_recall(member, &cqe, queue->cq.lost)) {
		member->awaits_history = false;
		queue->cq.awaiting_history--;
	}
	return !queue->cq.awaiting_history;
}
REPEAT(cq_recall_some, cq_recall_one, 32)
REPEAT(cq_recall_more, cq_recall_some, 32)
REPEAT(cq_recall_all, cq_recall_more, 32)

/* Members that joined late learn from older CQEs which WQE completed last, and if one failed. */
static __always_inline void cq_recall(struct queue *queue, struct walk *walk)
{
	if (!queue->dbrec || !queue->cq.awaiting_history)
		return;
	walk_begin(walk, queue);
	walk->index = queue->position;
	walk->end = queue->position - queue->entries;
	queue->cq.whole_history = false;
	cq_recall_all(queue->slot, 0);
	queue->cq.awaiting_history = 0;
}

#endif
