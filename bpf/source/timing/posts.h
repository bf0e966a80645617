/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Keeps each WR's time of posting until it completes, and then counts its latency. A WR that is
 * outstanding at a report is added to that interval's depth by user space, which reads `posts`.
 *
 * Only the objects that are built with TIMES_WRS have any of this, so that the others stay small.
 */
#ifndef BPF_SOURCE_TIMING_POSTS_H
#define BPF_SOURCE_TIMING_POSTS_H

#include "abi/timing.h"
#include "lib/count.h"
#include "lib/repeat.h"

#ifndef TIMES_WRS
static const bool times_wrs = false;
#else
static const bool times_wrs = true;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct post_key);
	__type(value, struct post);
} posts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct qp_id);
	__type(value, struct timed_qp);
} timed_qps SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct interval_span);
} last_interval SEC(".maps");

/* Losing the race to another CPU is fine: the lookup finds its entry. */
__verified_alone int timed_qp_add(__u64 address, __u64 born_ns, __u64 freed, __u64 first)
{
	struct timed_qp timed = { .freed = freed, .first = first, .began_ns = bpf_ktime_get_ns() };
	struct qp_id id = { address, born_ns };

	bpf_map_update_elem(&timed_qps, &id, &timed, BPF_NOEXIST);
	return 0;
}

static __always_inline struct timed_qp *timed_qp_find(const struct qp_id *id)
{
	struct timed_qp *timed = bpf_map_lookup_elem(&timed_qps, id);

	if (!timed)
		count_loss(LOSS_CALL_MAP);
	return timed;
}

static __always_inline void count_untimed(struct timed_qp *timed, enum untimed cause)
{
	__sync_fetch_and_add(&timed->untimed[cause], 1);
}

/* Call it once the WR has left `posts`, so that user space cannot count it twice. */
static __always_inline void count_depth(struct timed_qp *timed, __u64 wrs, __u64 from_ns,
					__u64 now_ns)
{
	__u32 zero = 0;
	const struct interval_span *last = bpf_map_lookup_elem(&last_interval, &zero);
	__u64 end_ns;

	if (!last)
		return;
	end_ns = last->end_ns;
	__sync_fetch_and_add(&timed->depth_ns, wrs * time_within(from_ns, now_ns, end_ns));
	if (from_ns >= end_ns)
		return;
	if (timed->late_for_ns != end_ns)
		timed->late_depth_ns = 0;
	timed->late_for_ns = end_ns;
	timed->late_depth_ns += wrs * time_within(from_ns, end_ns, last->start_ns);
}

static __always_inline void count_latency(const struct qp_id *id, const struct post *post,
					  __u64 now_ns)
{
	__u64 ns = time_within(post->posted_ns, now_ns, 0);

	count_add(id, CELL_LATENCY + post->op, size_bucket(ns), 1, ns);
}

#endif
#endif
