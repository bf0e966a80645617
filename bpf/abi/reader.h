/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What user space asks of the programs that read mlx5's queues, and the cells that they count in.
 */
#ifndef BPF_ABI_READER_H
#define BPF_ABI_READER_H

#include "abi/shared.h"

/* Queues that hardly move are polled this often, and the fastest this often. */
#define IDLE_PERIOD_NS 10000000ULL
#define MIN_PERIOD_NS 100000ULL

/* Plus an op. Counts the WQEBBs that the WQEs of a size bucket had beyond their first. */
#define CELL_EXTRA_WQEBBS 0xf0

/* The state of a QP's queues. What its index is, and then its `count` and `bytes`: */
#define CELL_QUEUE 0xff
enum queue_cell {
	QUEUE_WQEBBS, /* read, and unread */
	QUEUE_CQES, /* likewise, in the QP's CQs; counted only in intervals that have some unread */
	/* These hold their latest values, and do not grow. */
	QUEUE_OUTSTANDING, /* WRs and OUTSTANDING_* flags, and a number that completions change */
	QUEUE_PAST_ERROR,  /* an error that a CQ held from before, and whether it held a flush */
	QUEUE_FINAL_ERROR, /* an error that only the last read found, and when the QP ended */
	QUEUE_MOVED,	   /* when a send queue that has ever lapped was last seen to move */
	/* These grow again. */
	QUEUE_COMPLETED, /* plus an op: the CQEs of its sends; see depth.h */
	QUEUE_FAULT = QUEUE_COMPLETED +
		      OP_COUNT, /* plus an enum queue_fault: how often that has been seen */
};

#define OUTSTANDING_SIGNALED (1ULL << 32)
#define OUTSTANDING_UNKNOWN (1ULL << 33)
#define OUTSTANDING_NEEDS_RECEIVE (1ULL << 34)
/* From this bit up, how many of them ask for a CQE, if depths are sampled. */
#define OUTSTANDING_SIGNALED_SHIFT 40

enum queue_fault {
	FAULT_NO_ROOM,
	FAULT_NO_FINAL_READ,
	FAULT_SQ_UNREADABLE,
	FAULT_SQ_INVALID, /* it has moved, and has never had a valid WQE */
	FAULT_WQES_MISSED,
	FAULT_UNKNOWN_OPCODE,
	FAULT_MAY_HAVE_WRAPPED,
	FAULT_CQ_UNREADABLE,
	FAULT_CQ_RESIZED,
	FAULT_CQ_DBREC_UNUSED, /* and its CQEs have no timestamps */
	FAULT_CQ_LAPS_UNKNOWN, /* so the count of its unread CQEs is an estimate */
	FAULT_CQE_COMPRESSION,
	FAULT_CQES_MISSED,
	FAULT_COUNT,
};

#define FAULT(name) (1U << FAULT_##name)

/*
 * mlx5_direct.bpf.c has these numbers where it needs the kernel's ids of bpf_rdonly_cast() and of
 * READABLE_STRUCT. libbpf could fill those in, but would parse all of the kernel's BTF to do it.
 * Any struct serves that begins with enough bytes, and this one is ABI.
 */
#define RDONLY_CAST_PLACEHOLDER 0x7a5c0001
#define READABLE_STRUCT_PLACEHOLDER 0x7a5c0002
#define READABLE_STRUCT "new_utsname"

enum pass_kind {
	PASS_ALL,  /* polls every queue whose doorbell record has changed */
	PASS_FAST, /* polls the queues that cannot wait for the next of those */
	/* A report needs these three, in this order. */
	PASS_REPORT_CQS,
	PASS_REPORT_SQS,
	PASS_REPORT_QPS,
};

/* What the reader leaves out when it has used up its share of the CPU. */
enum throttle {
	THROTTLE_NONE,
	THROTTLE_SAMPLES, /* if a queue has lapped, it reads only the newest entries */
	THROTTLE_DBRECS,  /* it reads only doorbell records, so that none wraps unnoticed */
};

/*
 * A program cannot sleep, so it would keep its CPU from the job while it waited for a lock. Those
 * that user space runs return instead if they find one held, and are run again after a pause. They
 * do that this often in one pass, round or request, so that no process can hold them up for long.
 */
#define MAX_BACKOFFS 256

struct backoff {
	__u32 count;
	__u32 is_due; /* user space clears it as it pauses */
};

/* A pass takes several runs of the program if it is long, so that no run holds its CPU for long. */
struct pass {
	__u32 kind;
	__u32 throttle;
	__u32 cursor;	 /* zero at first, and again when the pass is over */
	__u32 has_moved; /* some queue has */
	__u64 now_ns;
	/* How soon the next pass is due: to keep up, and before a doorbell record can wrap. */
	__u64 due_ns;
	__u64 urgent_ns;
	struct backoff backoff;
};

enum reader_command {
	READER_PASS,
	READER_FOLLOW,
	READER_CHECK, /* the same, in case the hooks were skipped: only if it is connected */
	READER_IGNORE,
	READER_DEPTHS, /* a run of a round of depth.h */
};

/* Stands for a time before a QP could post or receive. */
#define FROM_THE_START 1

/* The QP of a command that is for one. */
struct reader_request {
	struct qp_id qp;
	__u32 qpn;
	/* The answer to READER_FOLLOW or READER_CHECK. */
	__u32 faults;	/* a bit for each enum queue_fault */
	__u64 since_ns; /* since when it is being read, or zero if it is not */
	struct backoff backoff;
};

#endif
