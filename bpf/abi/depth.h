/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Samples of how many WRs are outstanding on mlx5's send queues, from which latency follows. */
#ifndef BPF_ABI_DEPTH_H
#define BPF_ABI_DEPTH_H

#include "abi/reader.h"

/* No send WQE is a receive, so that place counts the CQEs of those that failed or were flushed. */
#define COMPLETED_FAILED OP_RECV

enum depth_flags {
	DEPTH_IS_FIRST = 1 << 0,   /* since the QP was started or reset */
	DEPTH_CAME_LATE = 1 << 1,  /* it is the first, and the QP was in use before it was read */
	DEPTH_IS_UNKNOWN = 1 << 2, /* its latest CQE may have been lost */
};

struct depth_sample {
	struct qp_id qp;
	__u64 time_ns;
	__u32 flags;
	/* The WQEs after the latest CQE's, and those of them that ask for one. Both or neither. */
	__u32 wrs;
	__u32 signaled;
	/*
	 * If some were reused before they could be counted, those counts are of `counted_wqebbs`,
	 * and stand for the `wqebbs` from that CQE's on. Otherwise `counted_wqebbs` is zero.
	 */
	__u32 wqebbs;
	__u32 counted_wqebbs;
	/* These only grow, and wrap. The last two are of its whole CQ. */
	__u32 completed[OP_COUNT];
	__u32 cqes_read;
	__u32 cqes_lost;
};

#define DEPTHS_IN_RUN 32
#define MARKS_AT_ONCE 16

/*
 * A round has a sample of each send queue that has moved or has WRs outstanding, or had some in the
 * round before. It takes several runs of the program if it is long.
 */
struct depth_round {
	__u32 cursor; /* zero at first, and again when the round is over */
	__u32 count;  /* of this run's samples */
	struct backoff backoff;
	struct depth_sample samples[DEPTHS_IN_RUN];
};

#endif
