/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Times a process's WQEs on rxe by their positions in the send queue, from when rxe_sq.h takes each
 * until the completer frees its slot. That happens once, however often the WQE is retransmitted.
 * The completer writes a WQE's CQE just after it has freed the slot, and runs for one QP on one CPU
 * at a time.
 */
#ifndef BPF_SOURCE_TIMING_RXE_H
#define BPF_SOURCE_TIMING_RXE_H

#include "source/timing/posts.h"

#ifndef TIMES_WRS
#define time_queue(qp, position, consumer) (void)(consumer)
#define time_wqe(...) (void)0
#define time_freed(...) (void)0
#else

/* WQEs are freed in three nested loops of this length. */
#define FREE_STRIDE 32

/* Of a queue whose next WQE is at `position`. */
static __always_inline __u64 oldest_held(const struct qp_binding *qp, __u64 position,
					 __u32 consumer)
{
	return position - ((position - consumer) & qp->sq_mask);
}

static __always_inline void time_queue(const struct qp_binding *qp, __u64 position, __u32 consumer)
{
	timed_qp_add(qp->id.address, qp->id.born_ns, oldest_held(qp, position, consumer), position);
}

/* Runs that race for a WQE all come here first, so it is recorded before it can complete. */
__verified_alone int time_wqe(__u64 address, __u64 born_ns, __u64 position, __u64 op, __u64 mask)
{
	struct post_key key = { { address, born_ns }, position };
	struct timed_qp *timed = timed_qp_find(&key.qp);
	struct post post = { .wrs = 1, .op = op };

	/* A process that writes its own indices is not to fill the map. */
	if (!timed || position - timed->freed > 2 * mask)
		return 0;
	post.posted_ns = bpf_ktime_get_ns();
	if (bpf_map_update_elem(&posts, &key, &post, BPF_NOEXIST) &&
	    !bpf_map_lookup_elem(&posts, &key) && position >= timed->freed) {
		count_untimed(timed, UNTIMED_NO_ROOM);
		timed->unrecorded = position + 1;
	}
	return 0;
}

/* Returns nonzero if there is no other to free. */
__verified_alone int free_wqe(__u64 address, __u64 born_ns)
{
	struct post_key key = { .qp = { address, born_ns } };
	struct timed_qp *timed = timed_qp_find(&key.qp);
	const struct post *found;
	__u64 now_ns;

	if (!timed || timed->freed >= timed->to_free)
		return 1;
	key.name = timed->freed++;
	now_ns = bpf_ktime_get_ns();
	found = bpf_map_lookup_elem(&posts, &key);
	if (found) {
		struct post post = *found;

		bpf_map_delete_elem(&posts, &key);
		count_depth(timed, 1, post.posted_ns, now_ns);
		if (timed->freed == timed->with_cqe)
			count_latency(&key.qp, &post, now_ns);
	} else {
		if (key.name < timed->first)
			count_depth(timed, 1, timed->began_ns, now_ns);
		if (timed->freed == timed->with_cqe)
			count_untimed(timed, UNTIMED_NO_POST);
	}
	return timed->freed >= timed->to_free;
}
REPEAT(free_some_wqes, free_wqe, FREE_STRIDE)
REPEAT(free_many_wqes, free_some_wqes, FREE_STRIDE)
REPEAT(free_wqes, free_many_wqes, FREE_STRIDE)

/* Ends the WQEs that the queue no longer holds. `has_cqe` is about the last of them. */
static __always_inline void time_freed(const struct qp_binding *qp, __u32 consumer, bool has_cqe)
{
	struct timed_qp *timed = timed_qp_find(&qp->id);

	if (!timed)
		return;
	timed->to_free = oldest_held(qp, qp->sq_position, consumer);
	if (has_cqe)
		timed->with_cqe = timed->to_free;
	if (timed->freed < timed->to_free)
		free_wqes(qp->id.address, qp->id.born_ns);
	else if (has_cqe)
		count_untimed(timed, UNTIMED_NO_POST);
}

#endif
#endif
