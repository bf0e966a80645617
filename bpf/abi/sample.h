/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a QP's queues hold at one instant, on any driver. */
#ifndef BPF_ABI_SAMPLE_H
#define BPF_ABI_SAMPLE_H

#include "abi/shared.h"

/* A clear-to-send message has 32 or 64 bytes for each of up to eight buffers. */
#define CLEAR_TO_SEND_UNIT 32
#define CLEAR_TO_SEND_MAX 512

/* Which parts of a sample are filled in, and what else is so. */
enum sample_has {
	SAMPLE_SQ = 1 << 0, /* `sq_index` and `sq_mask` */
	SAMPLE_IN_FLIGHT = 1 << 1,
	SAMPLE_RQ = 1 << 2,	/* it has no SRQ; `rq_index` and `rq_mask` */
	SAMPLE_TAKEN = 1 << 3,	/* `taken` */
	SAMPLE_FILLED = 1 << 4, /* `filled` */
	SAMPLE_UNPOLLED = 1 << 5,
	SAMPLE_PSNS = 1 << 6, /* `sq_psn` to `messages` */
	SAMPLE_NEEDS_RECEIVE = 1 << 7,
	SAMPLE_UNPOLLED_RECEIVES = 1 << 8,
};

/* What the queues have been seen to hold. */
enum sample_seen {
	SEEN_SMALL_WRITE = 1 << 0, /* a plain one, of the size of a clear-to-send message */
	SEEN_OTHER_WRITE = 1 << 1,
	SEEN_WRITE_WITH_IMM = 1 << 2, /* that asks for a CQE */
	SEEN_OTHER_WR = 1 << 3,
	SEEN_RECEIVE = 1 << 4,
	SEEN_RECEIVED_SEND = 1 << 5,
	SEEN_TWO_CQS = 1 << 6,
};

static inline __u32 seen_of_write(__u64 bytes)
{
	return bytes && bytes <= CLEAR_TO_SEND_MAX && !(bytes % CLEAR_TO_SEND_UNIT) ?
		       SEEN_SMALL_WRITE :
		       SEEN_OTHER_WRITE;
}

/*
 * What has completed is read first, then the send queue's index, and then the receive queue's. So
 * a QP that runs meanwhile never seems to have completed more than it has posted.
 */
struct qp_sample {
	struct qp_id qp;
	__u32 wants_profile; /* of its newest WQEs, in `seen` and `wqe_lengths` */

	/* The answer. Zero it first. */
	__u32 has;
	__u32 seen;
	__u32 wqe_lengths; /* a bit for each, in the units of `sq_index` */
	__u64 cq;	   /* names its CQ for receives, among its owner's */
	/* Each index wraps at its mask. */
	__u32 sq_index;
	__u32 sq_mask;
	__u32 rq_index;
	__u32 rq_mask;
	__u32 taken;  /* the index of the oldest receive that has not completed */
	__u32 filled; /* the same, but for those that failed */
	__u32 in_flight;
	__u32 completed; /* changes as WRs complete */
	__u32 unpolled;
	__u32 polled; /* changes as its CQs are polled */
	__u32 sq_psn;
	__u32 rq_psn;
	__u32 packets;	/* that it has sent, modulo a PSN's span */
	__u32 messages; /* that have arrived, whether or not they took a receive */
};

/* One run of a program takes this many at most. */
#define SAMPLES_IN_RUN 32

#endif
