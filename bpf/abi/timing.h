/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The maps in which the hooks on a driver time WRs from their post to their completion. */
#ifndef BPF_ABI_TIMING_H
#define BPF_ABI_TIMING_H

#include "abi/shared.h"

/* Plus an enum op, the kind of a `counts` cell of timed WRs. Its `bytes` are nanoseconds. */
#define CELL_LATENCY 0x200

/* The one value of the `last_interval` map, which user space sets as each interval closes. */
struct interval_span {
	__u64 start_ns;
	__u64 end_ns;
};

struct post_key {
	struct qp_id qp;
	__u64 name; /* a kernel ULP's wr_id, or the position of a WQE in rxe's send queue */
};

/* The value of the `posts` map: a WR that has not been seen to complete. */
struct post {
	__u64 posted_ns;
	/* The WRs that it adds to the depth: itself, and a ULP's unsignaled ones before it. */
	__u32 wrs;
	__u8 op;
	/* The rest is for kernel ULPs. */
	__u8 is_unflagged; /* so it gets a CQE only if its QP signals all WRs */
	__u8 completions;  /* of its wr_id, that may have been earlier WRs'; see post_is_shared() */
	__u8 rounds; /* how often in a row one post of its wr_id was followed by one of those */
	__u64 returned_ns; /* of the call that posted it; zero if that is not known */
	__u64 earlier_ns;  /* by then, one with the same wr_id was posted that has not completed */
};

/* Why a successful completion was not timed, or a WR is missing from `posts`. */
enum untimed {
	UNTIMED_NO_POST,
	UNTIMED_SHARED_ID,
	UNTIMED_NO_ROOM,
	UNTIMED_CAUSES,
};

/* The value of the `timed_qps` map, which is keyed by struct qp_id. */
struct timed_qp {
	/* These only grow. A WR adds to the first as it completes, for the interval under way. */
	__u64 depth_ns;
	__u64 untimed[UNTIMED_CAUSES];
	/* The same for the interval that ended at `late_for_ns`, from WRs that have completed
	 * since. */
	__u64 late_depth_ns;
	__u64 late_for_ns;
	/* The latest WR that found no room in `posts` is done once `completed_ns` or `freed` is
	 * this. */
	__u64 unrecorded;

	/* Of a kernel ULP's QP. */
	__u64 presumed;	    /* how often it was presumed that a completion had been missed */
	__u64 completed_ns; /* when the latest WR to complete was posted */
	__s64 unsignaled;   /* since the latest signaled WR */
	__u32 sets_flag;    /* it has posted a WR with IB_SEND_SIGNALED */
	__u32 signals_all;  /* before that, one without the flag has completed */

	/* Of a process's QP on rxe, these are positions in the send queue. */
	__u64 freed;	/* the WQEs before this have completed */
	__u64 to_free;	/* those before this are being freed */
	__u64 with_cqe; /* the one before this has a successful CQE */
	__u64 first;	/* those before this were there already at `began_ns` */
	__u64 began_ns;
};

/* The part of the time from `from_ns` to `until_ns` that is not before `start_ns`. */
static inline __u64 time_within(__u64 from_ns, __u64 until_ns, __u64 start_ns)
{
	if (from_ns < start_ns)
		from_ns = start_ns;
	return until_ns > from_ns ? until_ns - from_ns : 0;
}

/* It was recorded only in case its QP signals all WRs, and the QP does not seem to. */
static inline bool post_is_unsignaled(const struct post *post, const struct timed_qp *qp)
{
	return post->is_unflagged && qp->sets_flag && !qp->signals_all;
}

/*
 * A send queue completes in order, so a WR is done once one that was posted after it is. Calls on
 * two CPUs can overtake each other, so that goes by when its own call returned.
 */
static inline bool post_is_overtaken(const struct post *post, const struct timed_qp *qp)
{
	return post->returned_ns && post->returned_ns < qp->completed_ns;
}

/* Whether a completion with its wr_id could be an earlier WR's. */
static inline bool post_is_ambiguous(const struct post *post, const struct timed_qp *qp)
{
	return post->earlier_ns && post->earlier_ns >= qp->completed_ns;
}

#define SHARED_COMPLETIONS 2

/* Its wr_id has completed twice with no post in between, which no missed completion explains. */
static inline bool post_is_shared(const struct post *post)
{
	return post->completions >= SHARED_COMPLETIONS;
}

#endif
