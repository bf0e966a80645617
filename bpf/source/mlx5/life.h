/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the reader does as a QP is connected, reset and destroyed, and when user space asks. */
#ifndef BPF_SOURCE_MLX5_LIFE_H
#define BPF_SOURCE_MLX5_LIFE_H

#include "source/mlx5/depth.h"

struct reader_request request;

/* User space may have had the QP read before libmlx5 cleared it after a reset. */
static __always_inline void sq_restart_if_empty(struct queue *queue)
{
	struct member *member = member_of(queue->sq.cqs[0].slot, queue->sq.qpn);
	struct walk *walk = walk_get();

	if (!walk || !queue->dbrec || queue->sq.validated || (__u16)dbrec_read(queue))
		return;
	walk_begin(walk, queue);
	sq_start_at(queue, 0);
	queue->sq.skipped = queue->sq.lag = 0;
	if (member) {
		member->completion = COMPLETED_NONE;
		member->completed = 0;
	}
}

/* A QP is about to enter a state other than RESET. It can have no CQE until it has left INIT. */
static __always_inline void qp_entering(__u64 address, __u32 entered)
{
	__u32 slot = qp_lock(address);
	struct queue *queue = queue_at(slot);

	if (queue && (queue->sq.ending_ns || !qp_is_alive(&queue->sq.id))) {
		qp_release(slot, FAULT(NO_FINAL_READ));
	} else if (slot) {
		if (queue && entered == QP_STATE_RTR)
			sq_restart_if_empty(queue);
		slot_unlock(slot);
		return;
	}
	if (entered == QP_STATE_INIT)
		return;
	slot = qp_start(address, entered == QP_STATE_RTR || entered == QP_STATE_ERR ?
					 FROM_THE_START :
					 bpf_ktime_get_ns());
	if (slot)
		slot_unlock(slot);
}

/* `ending_ns` is when its reset or destruction began, or zero if that has failed. */
static __always_inline void qp_set_ending(__u64 address, __u64 ending_ns)
{
	struct queue *queue = queue_at(slot_named(0, address));

	if (queue && !queue->is_cq && queue->sq.id.address == address)
		queue->sq.ending_ns = ending_ns;
}

/* Ends the QP whose end began at `ending_ns`. `pinned` is false if the queues' pages may have been
 * released already. */
static __always_inline void qp_ended(__u64 address, __u64 ending_ns, bool pinned, bool at_rest)
{
	__u32 slot = qp_lock(address);
	struct queue *queue = queue_at(slot);

	if (!queue)
		return;
	if (queue->sq.ending_ns != ending_ns) {
		slot_unlock(slot);
		return;
	}
	/* A CQ's pages stay, since it cannot be destroyed until the QP has been. */
	if (!pinned && queue->dbrec) {
		queue->sq.faults |= FAULT(NO_FINAL_READ);
		queue_close(queue);
	}
	qp_finish(queue, at_rest);
}

static __always_inline void cq_resizing(struct queue_name name, __u64 address, __u32 entries)
{
	bpf_map_update_elem(&resizes, &name,
			    &(struct resize){ bpf_ktime_get_ns(), address, entries }, BPF_ANY);
}

/* The CQ's old buffer is about to be released. If the NIC has left it, a CQE there says so. */
static __always_inline void cq_resized(struct queue_name name)
{
	const struct resize *resize = bpf_map_lookup_elem(&resizes, &name);
	__u32 slot = slot_named(name.mm, name.object);
	struct walk *walk = walk_get();
	struct queue *queue;

	if (!walk || !slot || !slot_lock(slot))
		return;
	queue = queue_at(slot);
	if (queue && queue->dbrec && slot_named(name.mm, name.object) == slot) {
		walk->throttle = THROTTLE_NONE;
		walk->ending_ns = 0;
		cq_poll(slot);
		if (queue->cq.saw_resize && resize) {
			cq_move(queue, resize->address, resize->entries);
		} else if (queue->cq.saw_resize || queue->cq.faults ||
			   queue->position != queue->produced) {
			queue_close(queue);
			queue->cq.faults |= FAULT(CQ_RESIZED);
		}
	}
	slot_unlock(slot);
}

/* A verbs CQ that DEVX QPs use is about to be resized. It is not followed into its new buffer. */
__verified_alone int cq_give_up(__u64 mm, __u64 object)
{
	__u32 slot = slot_named(mm, object);
	struct queue *queue;

	if (!slot || !slot_lock(slot))
		return 0;
	queue = queue_at(slot);
	if (queue && queue->is_cq && queue->cq.is_devx && slot_named(mm, object) == slot) {
		queue_close(queue);
		queue->cq.faults |= FAULT(CQ_RESIZED);
	}
	slot_unlock(slot);
	return 0;
}

static __always_inline void follow_request(bool in_any_state)
{
	struct mlx5_places *all = places_of(request.qp.address);
	__u64 since_ns = bpf_ktime_get_ns();
	struct queue *queue;
	__u32 slot;

	if (!all || !qp_is_alive(&request.qp))
		return;
	/* A DEVX DCT is reported just before its hook runs, so user space can be the first. */
	if (!in_any_state && all->is_devx && all->type == QP_TYPE_DCT)
		since_ns = FROM_THE_START;
	all->ignored = false;
	slot = qp_lock(request.qp.address);
	queue = queue_at(slot);
	if (queue && queue->sq.id.born_ns != request.qp.born_ns) {
		qp_release(slot, FAULT(NO_FINAL_READ));
		slot = 0;
	}
	/* If it cannot be started, a hook may have done that meanwhile. */
	if (!slot && (in_any_state || all->is_connected))
		slot = qp_start(request.qp.address, since_ns) ?: qp_lock(request.qp.address);
	queue = queue_at(slot);
	if (!queue)
		return;
	if (queue->sq.id.born_ns == request.qp.born_ns) {
		qp_take_number(slot, request.qpn);
		request.faults = queue->sq.lasting_faults;
		request.since_ns = queue->sq.since_ns;
	}
	slot_unlock(slot);
}

static __always_inline void ignore_request(void)
{
	struct mlx5_places *all = places_of(request.qp.address);
	__u32 slot;

	if (!all || !qp_is_alive(&request.qp))
		return;
	all->ignored = true;
	slot = qp_lock(request.qp.address);
	if (slot)
		qp_release(slot, 0);
}

static __always_inline void run_command(__u32 command)
{
	if (command == READER_PASS)
		pass_run();
	else if (wants_depths && command == READER_DEPTHS)
		depths_run();
	else if (queue_backs_off(queue_at(slot_named(0, request.qp.address)), &request.backoff))
		return;
	else if (command == READER_IGNORE)
		ignore_request();
	else
		follow_request(command == READER_FOLLOW);
}

#endif
