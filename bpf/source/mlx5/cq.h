/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Counts the CQEs of a CQ, for each of the QPs that share it. The doorbell record says how many the
 * program has polled. The NIC may be up to a lap beyond that, and each CQE's owner bit has the
 * parity of the lap that wrote it.
 *
 * UCX never advances its record, and parity cannot show two laps. So the last CQE that was read is
 * kept as a guard. Its timestamp sets it apart from any later one, and while it is still there, the
 * NIC has overwritten none of those that follow it.
 */
#ifndef BPF_SOURCE_MLX5_CQ_H
#define BPF_SOURCE_MLX5_CQ_H

#include "abi/depth.h"
#include "abi/sample.h"
#include "source/mlx5/wqe.h"

/* Enough halvings for the largest CQ. */
#define CQ_SEARCH_STEPS 23

const volatile bool wants_samples = true;
const volatile bool wants_depths = true;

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

/* How far a QP's receives have completed, as a struct qp_sample says it. */
struct receives {
	__u32 lost; /* as a member's */
	__u16 taken;
	__u16 filled;
	__u8 knows_taken;
	__u8 knows_filled;
	__u8 seen;
	__u8 awaits_history;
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
	struct receives receives;
	__u8 completed_ops; /* a bit for each that has a QUEUE_COMPLETED cell */
	__u8 was_sampled;   /* for its depth */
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

static __always_inline bool cqe_has_filled(const struct cqe_end *cqe)
{
	return cqe_opcode(cqe) >= CQE_OPCODE_RESP_WR_IMM &&
	       cqe_opcode(cqe) <= CQE_OPCODE_RESP_SEND_INV;
}

static __always_inline bool cqe_is_receive(const struct cqe_end *cqe)
{
	return cqe_has_filled(cqe) || cqe_opcode(cqe) == CQE_OPCODE_RESP_ERR;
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

static __always_inline void cqe_read(struct walk *walk, struct cqe_end *cqe, __u32 index)
{
	read_kernel(cqe, entry_address(walk, index) + (1U << walk->shift) - sizeof(*cqe));
}

__verified_alone int cqe_is_written(__u32 index)
{
	struct walk *walk = walk_get();
	__u8 op_own;

	if (!walk)
		return false;
	read_kernel(&op_own, entry_address(walk, index) + (1U << walk->shift) - 1);
	return is_of_lap(walk, op_own, index);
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

static __always_inline struct cq_guard cq_guard_at(__u32 position)
{
	struct walk *walk = walk_get();
	__u32 end = walk ? 1U << walk->shift : CQE_SIZE;

	return (struct cq_guard){ entry_word(position - 1, end - sizeof(struct cq_guard)),
				  { .word = entry_word(position - 1, end - sizeof(__u64)) } };
}

/* Whether the NIC has come round to the CQE before this position, since that became the guard. */
static __always_inline bool cq_guard_is_gone(const struct queue *queue, const struct walk *walk,
					     __u32 position)
{
	struct cq_guard now = cq_guard_at(position);

	return now.last.word != queue->cq.guard.last.word ||
	       now.timestamp != queue->cq.guard.timestamp ||
	       is_of_lap(walk, now.last.op_own, position - 1 + queue->entries);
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
	queue->cq.dbrec_is_unused = !queue->cq.polled;
	queue->cq.guard = cq_guard_at(queue->position);
}

static __always_inline void cq_read_dbrec(struct queue *queue)
{
	struct cq *cq = &queue->cq;
	__u32 moved = (dbrec_read(queue) - cq->polled) % CQ_SPAN;

	cq->polled += moved;
	if (moved)
		cq->dbrec_is_unused = false;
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

/* `further` is how far the CQEs that follow this one in its run take the index. */
static __always_inline void member_complete(struct member *member, const struct cqe_end *cqe,
					    __u32 further, __u32 lost)
{
	__u16 moved = bpf_ntohs(cqe->wqe_counter) - member->completed;

	member->jumps += moved > 2 * member->sq_wqebbs;
	member->completed += moved + further;
	member->completion = COMPLETED_UP_TO_INDEX;
	member->lost = lost;
}

static __always_inline void receives_take(struct receives *receives, const struct cqe_end *cqe,
					  __u32 further, __u32 lost)
{
	receives->taken = bpf_ntohs(cqe->wqe_counter) + further + 1;
	receives->knows_taken = true;
	receives->lost = lost;
	receives->seen |= SEEN_RECEIVE;
}

static __always_inline void receives_fill(struct receives *receives, const struct cqe_end *cqe,
					  __u32 further)
{
	receives->filled = bpf_ntohs(cqe->wqe_counter) + further + 1;
	receives->knows_filled = true;
	if (cqe_opcode(cqe) != CQE_OPCODE_RESP_WR_IMM)
		receives->seen |= SEEN_RECEIVED_SEND;
}

static __always_inline void receives_complete(struct receives *receives, const struct cqe_end *cqe,
					      __u32 further, __u32 lost)
{
	/* The last to be filled may have been among the CQEs that were lost. */
	if (receives->lost != lost)
		receives->knows_filled = false;
	receives_take(receives, cqe, further, lost);
	if (cqe_has_filled(cqe))
		receives_fill(receives, cqe, further);
}

static __always_inline void member_count_sends(struct member *member, const struct cqe_end *cqe,
					       __u32 count)
{
	/* As a byte: newer clang leaves the verifier no bound on a swapped and shifted word. */
	__u32 known = wqe_ops[*(const __u8 *)&cqe->s_wqe_opcode_qpn];
	__u32 op = cqe_is_failure(cqe) ? COMPLETED_FAILED : known ? known - 1 : OP_OTHER;

	member->completed_ops |= 1U << op;
	count_for_reader(&member->id, CELL_QUEUE, QUEUE_COMPLETED + op, count, 0);
}

/* Counts a run of CQEs like `cqe` for their QP. Returns false if that is no member. */
static __always_inline bool cqes_count(struct walk *walk, const struct cqe_end *cqe, __u32 count,
				       __u32 further, __u32 lost)
{
	struct member *member = member_of(walk->slot, cqe_qpn(cqe));
	__u32 opcode = cqe_opcode(cqe), bytes;

	if (!member)
		return false;
	if (cqe_is_send(cqe))
		member_complete(member, cqe, further, lost);
	if (wants_depths && cqe_is_send(cqe))
		member_count_sends(member, cqe, count);
	if (wants_samples && cqe_is_receive(cqe))
		receives_complete(&member->receives, cqe, further, lost);
	if (cqe_is_failure(cqe)) {
		__u32 error = error_index(cqe->syndrome, cqe->vendor_err_synd);

		count_for_reader(&member->id, CELL_ERROR, error, count, 0);
		if (walk->ending_ns && cqe->syndrome != CQE_SYNDROME_WR_FLUSH_ERR)
			queue_cell_set(&member->id, QUEUE_FINAL_ERROR, error, walk->ending_ns);
	}
	if (!cqe_has_filled(cqe))
		return true;
	if (walk->qp.address != member->id.address || walk->qp.born_ns != member->id.born_ns) {
		tallies_commit();
		walk->qp = member->id;
	}
	bytes = bpf_ntohl(cqe->byte_cnt);
	if (member->datagram && bytes >= GRH_BYTES)
		bytes -= GRH_BYTES;
	if (!tally_add(walk, OP_RECV, bytes, count))
		tallies_commit();
	if (opcode == CQE_OPCODE_RESP_WR_IMM)
		count_for_reader(&member->id, CELL_WRITTEN, 0, count, 0);
	return true;
}

/*
 * Returns how many CQEs from `address` on, `most` at most, are like the one before, which ended
 * with the word `last`: they have its QP, its last byte and, unless that is SENT, its byte count.
 * The upper half has how far they move the index of the WQE.
 */
#define SENT (~0ULL)

__verified_alone __u64 cqes_alike(__u64 address, __u64 size, __u64 last, __u64 byte_cnt, __u64 most)
{
	union cqe_last like = { .word = last }, found;
	__u64 result = 0, counter = bpf_ntohs(like.wqe_counter);

	address += size - sizeof(struct cqe_end);
	for (__u64 i = 0; i < ALIKE_AT_ONCE && i < most; i++, address += size) {
		__be32 count;

		read_kernel(&count, FIELD_AT(address, cqe_end, byte_cnt));
		read_kernel(&found, FIELD_AT(address, cqe_end, s_wqe_opcode_qpn));
		if ((found.s_wqe_opcode_qpn ^ like.s_wqe_opcode_qpn) |
		    (found.op_own ^ like.op_own) | (byte_cnt == SENT ? 0 : count ^ byte_cnt))
			break;
		result += 1 + ((__u64)(__u16)(bpf_ntohs(found.wqe_counter) - counter) << 32);
		counter = bpf_ntohs(found.wqe_counter);
	}
	return result;
}

/* Finds the rest of the run that `cqe` begins. The walk is just past that one. */
static __always_inline __u64 cqes_like(struct walk *walk, const struct cqe_end *cqe)
{
	__u64 address = entry_address(walk, walk->index), last;

	/* A run ends with its lap, and has only successes. */
	if (walk->index == walk->end || !(walk->index & walk->mask) ||
	    cqe_opcode(cqe) > CQE_OPCODE_RESP_SEND_INV || cqe_is_compressed(cqe))
		return 0;
	__builtin_memcpy(&last, &cqe->s_wqe_opcode_qpn, sizeof(last));
	return cqes_alike(address, 1U << walk->shift, last, cqe_is_send(cqe) ? SENT : cqe->byte_cnt,
			  entries_in_unit(walk, address));
}

/*
 * Reads a CQE, and those like it that follow. Returns nonzero when the poll is over. Each was whole
 * before it is read, and its owner bit is read last, so one that is overwritten meanwhile is seen
 * to be.
 */
__verified_alone int cq_step(__u64 slot, __u64 unused)
{
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();
	struct cqe_end cqe;
	__u32 index, count;
	struct cq *cq;
	__u64 alike;

	barrier_var(unused);
	if (!queue || !walk || queue->position == walk->end)
		return 1;
	cq = &queue->cq;
	index = queue->position;
	cqe_read(walk, &cqe, index);
	walk->index = index + 1;
	alike = cqes_like(walk, &cqe);
	count = 1 + (__u32)alike;
	queue->position += count;
	walk->work += count;
	read_barrier();
	cq_read_dbrec(queue);
	if (cqe_opcode(&cqe) == CQE_OPCODE_INVALID)
		return queue->position == walk->end;
	/* A lap behind the doorbell record, the NIC may have come round twice. */
	if (!is_of_lap(walk, cqe.op_own, index) ||
	    (!cq->dbrec_is_unused && (__s32)(cq->polled - index) > (__s32)queue->entries)) {
		cq_lose(cq, count);
	} else if (cqe_is_compressed(&cqe)) {
		/* It stands for several CQEs, and takes the place of those that follow. */
		cq->faults |= FAULT(CQE_COMPRESSION);
		cq->sent++;
		return 1;
	} else if (cqe_opcode(&cqe) == CQE_OPCODE_RESIZE_CQ) {
		cq->saw_resize = true;
		return 1;
	} else {
		cq->read += count;
		cq->sent += cqe_is_send(&cqe) ? count : 0;
		if (wants_samples && cqe_is_receive(&cqe))
			cq->past_receives = queue->position;
		if (!cqes_count(walk, &cqe, count, alike >> 32, cq->lost))
			cq->unknown_qp_ns = bpf_ktime_get_ns();
	}
	return queue->position == walk->end;
}
REPEAT(cq_steps, cq_step, 32)
REPEAT(cq_more_steps, cq_steps, 64)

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

/* What the program has polled has been written. Returns how many more that is known of. */
static __always_inline __u32 cq_catch_up(struct queue *queue)
{
	__u32 before = queue->produced;
	struct cq *cq = &queue->cq;

	cq_read_dbrec(queue);
	if (!cq->dbrec_is_unused && (__s32)(cq->polled - before) > 0)
		queue->produced = cq->polled;
	return queue->produced - before;
}

/* The guard has gone, so at least a whole lap has been written. Only its parity is known. */
static __always_inline void cq_skip_laps(struct queue *queue)
{
	__u32 from = queue->position + queue->entries;

	queue->produced = cqe_is_written(from - 1) ? from : from + queue->entries;
	cq_lose(&queue->cq, 1);
}

static __always_inline __u64 cqe_time(__u32 index)
{
	return bpf_be64_to_cpu(cq_guard_at(index + 1).timestamp);
}

/* Estimates how many pairs of laps parity has hidden, from the pace of the newest half of the CQ.
 */
__verified_alone int cq_estimate_laps(__u32 slot)
{
	struct queue *queue = queue_at(slot);
	__u64 then, middle, newest, expected, known;
	__u32 half;

	if (!queue || queue->entries < 4)
		return 0;
	half = queue->entries / 2;
	then = bpf_be64_to_cpu(queue->cq.guard.timestamp);
	middle = cqe_time(queue->produced - 1 - half);
	newest = cqe_time(queue->produced - 1);
	if (!then || middle <= then || newest <= middle || (middle - then) >> 40)
		return 0;
	expected = (middle - then) * half / (newest - middle) + queue->entries;
	known = queue->produced - half - queue->position;
	if (expected > CQ_SPAN)
		expected = CQ_SPAN;
	if (expected > known)
		cq_lose(&queue->cq, (expected - known) & ~(2ULL * queue->entries - 1));
	return 0;
}

/* Takes the guard for the next poll, and checks that the last one has outlived this poll. */
__verified_alone int cq_move_guard(__u32 slot, __u32 position)
{
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();
	struct cq_guard next;

	if (!queue || !walk)
		return 0;
	next = cq_guard_at(queue->position);
	read_barrier();
	if (queue->cq.dbrec_is_unused && cq_guard_is_gone(queue, walk, position))
		cq_lose(&queue->cq, 1);
	queue->cq.guard = next;
	return 0;
}

/* Counts the CQEs that have been written. Returns how many have been since the last call. */
__verified_alone __u32 cq_poll(__u32 slot)
{
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();
	__u32 before, position;
	bool has_lapped;
	struct cq *cq;

	if (!queue || !walk || !queue->dbrec)
		return 0;
	cq = &queue->cq;
	before = queue->produced;
	cq_catch_up(queue);
	if (cq->faults & FAULT(CQE_COMPRESSION)) {
		cq->sent += queue->produced - queue->position;
		queue->position = queue->produced;
	}
	if (cq->faults & FAULT(CQE_COMPRESSION) || cq->saw_resize)
		return 0;
	walk_begin(walk, queue);
	position = queue->position;
	has_lapped = cq->dbrec_is_unused && cq_guard_is_gone(queue, walk, position);
	if (has_lapped)
		cq_skip_laps(queue);
	queue->produced = cq_producer_index(queue->produced);
	if (has_lapped)
		cq_estimate_laps(slot);
	/* A resize uses up an index, whose slot in the new buffer stays blank. */
	if (cqe_is_written(queue->produced + 1))
		queue->produced = cq_producer_index(queue->produced + 1);
	read_barrier();
	cq_read_dbrec(queue);
	/* The NIC never laps a doorbell record that is being updated. */
	if ((__s32)(queue->produced - cq->polled) > (__s32)queue->entries)
		cq->dbrec_is_unused = true;
	cq_skip_overwritten(queue, walk->throttle);
	for (int i = 0; i < 64; i++)
		if (cq_more_steps(slot, 0))
			break;
	tallies_commit();
	if (queue->position != position)
		cq_move_guard(slot, position);
	return queue->produced - before;
}

/* Whether laps can have passed unseen, though the guard is there: another CQE may be just like it.
 */
static __always_inline bool cq_guard_is_weak(const struct queue *queue)
{
	return !queue->cq.guard.timestamp && queue->produced >= queue->entries;
}

/* Is given a member's CQEs newest first. Returns whether the older ones no longer matter. */
static __always_inline bool member_recall(struct member *member, const struct cqe_end *cqe,
					  __u32 lost)
{
	if (cqe_is_send(cqe) && member->completion == COMPLETED_UNKNOWN)
		member_complete(member, cqe, 0, lost);
	if (!cqe_is_failure(cqe))
		return member->completion != COMPLETED_UNKNOWN || !member->sq_wqebbs;
	if (cqe->syndrome == CQE_SYNDROME_WR_FLUSH_ERR)
		member->past_flush = true;
	else if (!member->past_error)
		member->past_error = error_index(cqe->syndrome, cqe->vendor_err_synd);
	queue_cell_set(&member->id, QUEUE_PAST_ERROR, member->past_error, member->past_flush);
	return false;
}

/* Likewise for its receives. */
static __always_inline bool receives_recall(struct receives *receives, const struct cqe_end *cqe,
					    __u32 lost)
{
	if (cqe_is_receive(cqe) && !receives->knows_taken)
		receives_take(receives, cqe, 0, lost);
	if (cqe_has_filled(cqe) && !receives->knows_filled)
		receives_fill(receives, cqe, 0);
	return receives->knows_filled;
}

__verified_alone int cq_recall_one(__u64 slot, __u64 unused)
{
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();
	struct member *member;
	struct cqe_end cqe;

	barrier_var(unused);
	if (!queue || !walk || walk->index == walk->end)
		return 1;
	cqe_read(walk, &cqe, --walk->index);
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
	if (!wants_samples)
		return !queue->cq.awaiting_history;
	if (member && member->receives.awaits_history &&
	    receives_recall(&member->receives, &cqe, queue->cq.lost)) {
		member->receives.awaits_history = false;
		queue->cq.awaiting_history--;
	}
	if (cqe_is_receive(&cqe) &&
	    queue->position - walk->index <= queue->position - queue->cq.past_receives)
		queue->cq.past_receives = walk->index + 1;
	/* A receive of any QP may be among the CQEs that have not been polled. */
	return !queue->cq.awaiting_history &&
	       (queue->cq.dbrec_is_unused || (__s32)(walk->index - queue->cq.polled) <= 0);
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
