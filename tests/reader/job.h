/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A job on an RC QP that is connected to itself, and the NIC that serves it. They advance in small
 * steps, which a test can interleave with the reader's, and they keep their own tally.
 */
#ifndef READER_JOB_H
#define READER_JOB_H

#include "queues.h"

#define JOB_MTU 1024
#define JOB_MAX_WQEBBS 2048

struct job {
	struct test_qp qp;
	/* What it is to post. */
	struct test_wr wr;
	uint32_t left;
	uint32_t list_length;
	uint32_t signal_every;

	uint32_t psn;
	struct cell tally[OP_COUNT]; /* the WRs that have had a doorbell, and the receives */

	struct test_wr wrs[JOB_MAX_WQEBBS]; /* by the slot that each starts in */
	bool has_body;			    /* the next WQE is half written */
	uint32_t unsignaled;		    /* WQEBBs since the last WQE that asked for a CQE */
	/* Indices of WQEBBs. */
	uint32_t rung;
	uint32_t executed;
	uint32_t freed;	       /* by the CQEs that have been polled */
	uint32_t signaled_end; /* of the latest WQE that has had a CQE */
};

/* After its creation, or a reset. The queue's memory is left as it is. */
void job_restart(struct job *job);
/* Each of these returns false if it had nothing to do. */
bool job_write(struct job *job);
bool job_execute(struct job *job);
/* Polls the CQ that the jobs share. */
bool jobs_poll(struct job *jobs, size_t count);

#endif
