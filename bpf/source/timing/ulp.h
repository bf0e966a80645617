/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Times a kernel ULP's WRs, from the entry of the call that posts one until a poll returns its
 * completion. Only the wr_id links the two. A WR is recorded on entry, since it can complete on
 * another CPU before the call returns, and is taken back if the driver refuses it.
 *
 * Several outstanding WRs may share a wr_id, and a skipped poll makes it look as if they did. The
 * two cannot be told apart, so a completion is timed only if the order of the others shows that
 * every earlier WR with its wr_id is done. A QP with one WR at a time may use no other wr_id, and
 * would then never be timed again. So if the posts and completions of a wr_id keep taking turns, a
 * missed completion is presumed. User space discards the QP's times unless a hook was skipped.
 *
 * No portable field says that a QP signals all its WRs. So those without IB_SEND_SIGNALED are
 * recorded too until the QP first sets that flag, and for good if one of them completes before.
 */
#ifndef BPF_SOURCE_TIMING_ULP_H
#define BPF_SOURCE_TIMING_ULP_H

#include "source/batch.h"
#include "source/timing/posts.h"

#define SEND_SIGNALED (1 << 1)
#define WC_RECV (1 << 7)
/* This many WRs go untimed before a missed completion is presumed. */
#define ROUNDS_TO_PRESUME 4

struct wr_signal {
	__u64 wr_id;
	__u32 send_flags;
};

/* The includer defines this too, for a WR that wr_read() has read. */
static __attribute__((unused)) void wr_read_signal(struct wr_signal *signal, __u64 address);

#ifndef TIMES_WRS
#define time_post(...) (void)0
#define time_post_done(...) (void)0
#define time_completion(...) (void)0
#else

static __always_inline struct timed_qp *ulp_timed_qp(const struct qp_id *id)
{
	struct timed_qp *timed = bpf_map_lookup_elem(&timed_qps, id);

	if (timed)
		return timed;
	timed_qp_add(id->address, id->born_ns, 0, 0);
	return timed_qp_find(id);
}

/* Two CPUs may take the same WRs. The count is then negative until later ones make up for it. */
static __always_inline __u32 take_unsignaled(struct timed_qp *timed)
{
	__s64 wrs = *(volatile __s64 *)&timed->unsignaled;

	if (wrs <= 0)
		return 0;
	__sync_fetch_and_add(&timed->unsignaled, -wrs);
	return wrs;
}

static __always_inline void post_follow(struct post *post, const struct post *earlier,
					struct timed_qp *timed)
{
	post->earlier_ns = earlier->returned_ns ?: post->posted_ns;
	if (post_is_shared(earlier))
		post->completions = SHARED_COMPLETIONS;
	else if (earlier->completions)
		post->rounds = earlier->rounds + 1;
	if (post->rounds == ROUNDS_TO_PRESUME) {
		post->earlier_ns = post->rounds = 0;
		__sync_fetch_and_add(&timed->presumed, 1);
	}
}

static __always_inline void post_record(struct timed_qp *timed, const struct post_key *key,
					struct post *post)
{
	const struct post *earlier = bpf_map_lookup_elem(&posts, key);

	if (earlier && !post_is_unsignaled(earlier, timed))
		post_follow(post, earlier, timed);
	if (bpf_map_update_elem(&posts, key, post, BPF_ANY)) {
		bpf_map_delete_elem(&posts, key);
		count_untimed(timed, UNTIMED_NO_ROOM);
		timed->unrecorded = post->posted_ns;
	}
}

static __always_inline void wr_enter(struct timed_qp *timed, struct batch *batch,
				     const struct wr_signal *signal, __u32 op)
{
	struct post post = { .posted_ns = batch->posted_ns, .wrs = 1, .op = op };
	struct post_key key = { batch->qp, signal->wr_id };

	post.is_unflagged = !(signal->send_flags & SEND_SIGNALED);
	if (!post.is_unflagged) {
		timed->sets_flag = true;
		post.wrs += take_unsignaled(timed);
	} else if (!timed->signals_all) {
		__sync_fetch_and_add(&timed->unsignaled, 1);
	}
	if (post_is_unsignaled(&post, timed))
		return;
	post_record(timed, &key, &post);
	batch->last_wr_id = key.name;
}

/* The record of a shared wr_id stays, since it stands for the earlier WRs too. */
static __always_inline void wr_withdraw(struct timed_qp *timed, struct batch *batch,
					const struct wr_signal *signal)
{
	struct post_key key = { batch->qp, signal->wr_id };
	const struct post *post = bpf_map_lookup_elem(&posts, &key);
	bool is_flagged = signal->send_flags & SEND_SIGNALED;

	if (!is_flagged && !timed->signals_all)
		__sync_fetch_and_add(&timed->unsignaled, -1);
	if (!post || post->posted_ns != batch->posted_ns || post->is_unflagged == is_flagged)
		return;
	__sync_fetch_and_add(&timed->unsignaled, post->wrs - 1);
	if (!post_is_ambiguous(post, timed))
		bpf_map_delete_elem(&posts, &key);
}

/* Takes the WR at the batch's cursor, and returns nonzero if there is no other. */
__verified_alone int time_wr(__u64 bad_wr, __u64 is_refused)
{
	struct batch *batch = batch_find(0, bad_wr);
	struct work_request request;
	struct wr_signal signal;
	struct timed_qp *timed;

	if (!batch || !batch->cursor || !wr_read(&request, batch->cursor))
		return 1;
	timed = ulp_timed_qp(&batch->qp);
	if (!timed)
		return 1;
	wr_read_signal(&signal, batch->cursor);
	if (is_refused)
		wr_withdraw(timed, batch, &signal);
	else
		wr_enter(timed, batch, &signal, request.op);
	batch->cursor = request.next;
	return !request.next;
}
REPEAT(time_some_wrs, time_wr, WR_LIST_STRIDE)
REPEAT(time_wr_list, time_some_wrs, WR_LIST_STRIDE)

static __always_inline void time_post(struct batch *batch, __u64 bad_wr)
{
	batch->cursor = batch->first;
	batch->posted_ns = bpf_ktime_get_ns();
	time_wr_list(bad_wr, false);
}

/* `refused` is the first WR that the driver did not accept, or zero. */
static __always_inline void time_post_done(struct batch *batch, __u64 bad_wr, __u64 refused)
{
	struct post_key key = { batch->qp, batch->last_wr_id };
	struct post *post;

	batch->cursor = refused;
	if (refused)
		time_wr_list(bad_wr, true);
	post = bpf_map_lookup_elem(&posts, &key);
	if (post && post->posted_ns == batch->posted_ns)
		post->returned_ns = bpf_ktime_get_ns();
}

/* Removes the record that a completion belongs to. Returns UNTIMED_CAUSES, or why it has none. */
static __always_inline enum untimed post_take(struct post *post, const struct post_key *key,
					      const struct timed_qp *timed)
{
	struct post *found = bpf_map_lookup_elem(&posts, key);

	if (!found)
		return UNTIMED_NO_POST;
	*post = *found;
	if (post_is_ambiguous(post, timed)) {
		if (!post_is_shared(post))
			found->completions++;
		return UNTIMED_SHARED_ID;
	}
	bpf_map_delete_elem(&posts, key);
	if (post_is_overtaken(post, timed) || post_is_unsignaled(post, timed))
		return UNTIMED_NO_POST;
	return UNTIMED_CAUSES;
}

__verified_alone int time_wr_completion(__u64 address, __u64 born_ns, __u64 wr_id, __u64 has_failed)
{
	struct post_key key = { { address, born_ns }, wr_id };
	struct timed_qp *timed = ulp_timed_qp(&key.qp);
	struct post post = {};
	enum untimed cause;
	__u64 now_ns;

	if (!timed)
		return 0;
	cause = post_take(&post, &key, timed);
	if (cause != UNTIMED_CAUSES) {
		if (!has_failed)
			count_untimed(timed, cause);
		return 0;
	}
	now_ns = bpf_ktime_get_ns();
	count_depth(timed, post.wrs, post.posted_ns, now_ns);
	if (has_failed)
		return 0;
	count_latency(&key.qp, &post, now_ns);
	if (post.posted_ns > timed->completed_ns)
		timed->completed_ns = post.posted_ns;
	if (post.is_unflagged) {
		timed->signals_all = true;
		timed->unsignaled = 0;
	}
	return 0;
}

/* The opcode of a failed completion is not valid, so it may be a receive's. */
static __always_inline void time_completion(const struct qp_id *qp, __u64 wr_id, __u32 status,
					    __u32 opcode)
{
	if (status || !(opcode & WC_RECV))
		time_wr_completion(qp->address, qp->born_ns, wr_id, status);
}

#endif
#endif
