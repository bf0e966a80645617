/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Starts and stops reading a QP's queues. A CQ is read for as long as one of its QPs is. */
#ifndef BPF_SOURCE_MLX5_QP_H
#define BPF_SOURCE_MLX5_QP_H

#include "source/mlx5/cq.h"
#include "source/mlx5/sq.h"

struct resize {
	__u64 time_ns;
	__u64 address;
	__u64 entries;
};

/* The latest resize of each CQ. What was known of its buffer before that is out of date. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, struct queue_name);
	__type(value, struct resize);
} resizes SEC(".maps");

__verified_alone int count_faults(__u64 address, __u64 born_ns, __u32 faults)
{
	struct qp_id id = { address, born_ns };

	for (__u32 fault = 0; fault < FAULT_COUNT; fault++)
		if (faults >> fault & 1)
			count_for_reader(&id, CELL_QUEUE, QUEUE_FAULT + fault, 1, 0);
	return 0;
}

static __always_inline struct mlx5_places *places_of(__u64 address)
{
	return bpf_map_lookup_elem(&places, &address);
}

static __always_inline bool qp_is_alive(const struct qp_id *id)
{
	struct qp_binding *binding = bpf_map_lookup_elem(&qps, &id->address);

	return binding && binding->id.born_ns == id->born_ns;
}

static __always_inline bool cq_set_shape(struct queue *queue, __u32 entries, __u32 entry_size)
{
	queue->entries = entries;
	queue->shift = CQE_SHIFT + (entry_size != CQE_SIZE);
	return entries <= CQ_MAX_ENTRIES && entry_size == 1U << queue->shift;
}

/* Returns the slot of one of the QP's CQs with its lock held, or zero. */
__verified_alone __u32 cq_acquire(__u64 address, __u32 which)
{
	struct mlx5_places *all = places_of(address);
	const struct cq_place *place;
	struct queue_name name;
	struct queue *queue;
	const struct resize *resize;
	__u32 slot;

	if (!all)
		return 0;
	place = &all->cqs[which & 1];
	name = (struct queue_name){ all->mm, place->object };
	slot = slot_named(name.mm, name.object);
	if (slot && slot_lock(slot)) {
		queue = slot_named(name.mm, name.object) == slot ? queue_at(slot) : NULL;
		if (queue &&
		    (queue->cq.serial == place->serial || place->serial == CQ_SERIAL_UNKNOWN))
			return slot;
		/* It is a CQ that has gone, with a QP whose end was missed. */
		if (queue) {
			bpf_map_delete_elem(&slots, &name);
			queue_close(queue);
		}
		slot_unlock(slot);
	}
	slot = slot_claim(name.mm, name.object);
	queue = queue_at(slot);
	if (!queue)
		return 0;
	queue->is_cq = true;
	queue->cq.is_devx = all->is_devx;
	queue->cq.name = name;
	queue->cq.serial = place->serial;
	resize = bpf_map_lookup_elem(&resizes, &name);
	if (resize && resize->time_ns <= place->found_ns)
		resize = NULL;
	if (!cq_set_shape(queue, resize ? resize->entries : place->entries, place->entry_size) ||
	    !queue_open(queue, name.mm, resize ? resize->address : place->address, place->dbrec))
		queue->cq.faults = resize ? FAULT(CQ_RESIZED) : FAULT(CQ_UNREADABLE);
	else
		cq_start(queue);
	return slot;
}

/* Makes the QP's CQEs count. The locks of both are held. */
__verified_alone int cq_add_member(__u32 slot, __u32 which, __u32 datagram)
{
	struct queue *queue = queue_at(slot);
	struct queue *cq = queue ? queue_at(queue->sq.cqs[which & 1].slot) : NULL;
	struct member member = { .datagram = datagram };
	struct sq *sq;

	if (!queue || !cq)
		return 0;
	sq = &queue->sq;
	member.id = sq->id;
	member.lost = member.receives.lost = cq->cq.lost;
	member.sq_wqebbs = which ? 0 : queue->entries;
	member.awaits_history = sq->since_ns != FROM_THE_START;
	/* libmlx5 never clears a send queue, so one whose first WQEBB is blank has not been used.
	 */
	if (!member.awaits_history || sq->unused)
		member.completion = COMPLETED_NONE;
	else
		member.completed = queue->position - queue->entries - WQE_MAX_WQEBBS;
	member.receives.knows_taken = member.receives.knows_filled = !member.awaits_history;
	member.receives.awaits_history = wants_samples && member.awaits_history && sq->has_rq;
	cq->cq.awaiting_history += member.awaits_history + member.receives.awaits_history;
	if (bpf_map_update_elem(&members, &(struct member_key){ cq->slot, sq->qpn }, &member,
				BPF_ANY))
		sq->lasting_faults |= FAULT(NO_ROOM);
	return 0;
}

__verified_alone int cq_join(__u32 slot, __u32 which)
{
	struct queue *queue = queue_at(slot), *cq;
	struct mlx5_places *all = queue ? places_of(queue->sq.id.address) : NULL;
	__u32 cq_slot;

	if (!queue || !all || !all->cqs[which & 1].dbrec ||
	    (which && all->cqs[0].dbrec && all->cqs[0].object == all->cqs[1].object))
		return 0;
	/* Another thread may create the CQ's slot first, and then the second try finds it. */
	cq_slot =
		cq_acquire(queue->sq.id.address, which) ?: cq_acquire(queue->sq.id.address, which);
	cq = queue_at(cq_slot);
	if (!cq) {
		queue->sq.lasting_faults |= FAULT(NO_ROOM);
		return 0;
	}
	__sync_fetch_and_add(&cq->cq.users, 1);
	queue->sq.cqs[which & 1] = (struct cq_share){ cq_slot, cq->cq.read, cq->cq.lost };
	if (!which)
		queue->sq.excess = cq_excess(&cq->cq, cq->cq.sent);
	/* The CQEs of frames do not bear the number that the kernel lists. */
	if (queue->sq.qpn && !all->separate_sq)
		cq_add_member(slot, which, verbs_is_datagram(all->type));
	slot_unlock(cq_slot);
	return 0;
}

__verified_alone int cq_leave(__u32 slot, __u32 qpn, __u64 born_ns)
{
	bool is_locked = slot && slot_lock(slot);
	struct member *member = member_of(slot, qpn);
	struct queue *queue = queue_at(slot);

	if (member && member->id.born_ns == born_ns)
		bpf_map_delete_elem(&members, &(struct member_key){ slot, qpn });
	if (queue)
		__sync_fetch_and_add(&queue->cq.users, -1);
	/* The next report frees it, if it has no user left. */
	if (!is_locked)
		return 0;
	if (queue && !queue->cq.users)
		return slot_free(slot, queue->cq.name.mm, queue->cq.name.object);
	/* The WQEs that the QP left outstanding will get no CQEs. */
	if (queue && !cq_excess(&queue->cq, queue->cq.sent))
		queue->cq.sent = queue->cq.signaled;
	slot_unlock(slot);
	return 0;
}

/* Stops reading a QP whose lock is held, and frees its slot. */
__verified_alone int qp_release(__u32 slot, __u32 faults)
{
	struct queue *queue = queue_at(slot);
	struct sq *sq;

	if (!queue)
		return 0;
	sq = &queue->sq;
	count_faults(sq->id.address, sq->id.born_ns, faults);
	cq_leave(sq->cqs[0].slot, sq->qpn, sq->id.born_ns);
	cq_leave(sq->cqs[1].slot, sq->qpn, sq->id.born_ns);
	return slot_free(slot, 0, sq->id.address);
}

/* Returns the QP's slot with its lock held, or zero if it has none. */
__verified_alone __u32 qp_lock(__u64 address)
{
	__u32 slot = slot_named(0, address);

	if (!slot || !slot_lock(slot))
		return 0;
	if (slot_named(0, address) == slot)
		return slot;
	slot_unlock(slot);
	return 0;
}

static __always_inline enum wqe_transport transport_of(const struct mlx5_places *all)
{
	if (all->separate_sq)
		return all->type == QP_TYPE_RAW_PACKET ? WQE_ETHERNET : WQE_IPOIB;
	if (all->type == QP_TYPE_UD || all->type == QP_TYPE_DCI)
		return WQE_ADDRESSED;
	return all->type == QP_TYPE_XRC_INI ? WQE_XRC : WQE_CONNECTED;
}

static __always_inline void sq_open(struct queue *queue, const struct mlx5_places *all)
{
	struct sq *sq = &queue->sq;

	if (!all->sq_wqebbs)
		return;
	queue->entries = all->sq_wqebbs;
	queue->shift = WQEBB_SHIFT;
	sq->transport = transport_of(all);
	if (queue->entries > SQ_MAX_WQEBBS || !queue_open(queue, all->mm, all->sq, all->sq_dbrec)) {
		sq->lasting_faults |= FAULT(SQ_UNREADABLE);
		return;
	}
	/* The queue starts again after a reset, whether or not the program clears the record. */
	if (all->is_devx && !all->is_connected && sq->since_ns == FROM_THE_START)
		sq->stale_dbrec = dbrec_read(queue);
	sq_start_at(queue, sq->stale_dbrec ? 0 : (__u16)dbrec_read(queue));
	/* A move to RTR is only being asked for, and the QP may be past it. */
	if (queue->position && sq->since_ns == FROM_THE_START)
		sq->since_ns = queue->polled_ns;
	sq->unused = !queue->position && !entry_word(0, 0);
}

/* Starts reading a QP that is not being read. Returns its slot with its lock held, or zero. */
__verified_alone __u32 qp_start(__u64 address, __u64 since_ns)
{
	struct qp_binding *binding = bpf_map_lookup_elem(&qps, &address);
	struct mlx5_places *all = places_of(address);
	struct queue *queue;
	__u32 slot;

	if (!binding || !all || all->ignored)
		return 0;
	slot = slot_claim(0, address);
	queue = queue_at(slot);
	if (!queue) {
		if (!slot_named(0, address))
			count_faults(address, binding->id.born_ns, FAULT(NO_ROOM));
		return 0;
	}
	queue->sq.id = binding->id;
	queue->sq.qpn = all->qpn;
	queue->sq.since_ns = since_ns;
	queue->sq.is_devx = all->is_devx;
	queue->sq.has_rq = all->has_rq;
	queue->sq.is_counted = all->is_devx ? counts_devx_sends : counts_verbs_sends;
	sq_open(queue, all);
	cq_join(slot, 0);
	cq_join(slot, 1);
	/* If it was destroyed meanwhile, its last read may have come too early to find it. */
	if (qp_is_alive(&queue->sq.id))
		return slot;
	qp_release(slot, 0);
	return 0;
}

/* A DCT gets its number only as it enters RTR, and may have had a CQE since. */
__verified_alone int qp_take_number(__u32 slot, __u32 qpn)
{
	struct queue *queue = queue_at(slot), *cq;

	if (!queue || queue->sq.qpn || !qpn)
		return 0;
	queue->sq.qpn = qpn;
	for (__u32 which = 0; which < 2; which++) {
		__u32 cq_slot = queue->sq.cqs[which].slot;

		if (!cq_slot || !slot_lock(cq_slot))
			continue;
		cq = queue_at(cq_slot);
		if (cq && cq->cq.unknown_qp_ns >= queue->sq.id.born_ns)
			queue->sq.faults |= FAULT(CQES_MISSED);
		cq_add_member(slot, which, false);
		slot_unlock(cq_slot);
	}
	return 0;
}

/* Goes on in the buffer that a CQ has been resized to. The NIC's index carries on too. */
static __always_inline void cq_move(struct queue *queue, __u64 address, __u32 entries)
{
	queue->cq.saw_resize = false;
	queue->produced = queue->position;
	if (cq_set_shape(queue, entries, 1U << queue->shift) &&
	    queue_list_pages(queue->slot, queue->cq.name.mm, address)) {
		queue->cq.guard = cq_guard_at(queue->position);
		queue_watch_dbrec(queue);
		return;
	}
	queue_close(queue);
	queue->cq.faults |= FAULT(CQ_RESIZED);
}

#endif
