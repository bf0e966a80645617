/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Counts the WQEs of one send queue, from poll to poll. No I/O. */
#ifndef COLLECT_SOURCE_MLX5_SQ_H
#define COLLECT_SOURCE_MLX5_SQ_H

#include "collect/source/mlx5/queue.h"
#include "collect/source/mlx5/wqe.h"

/* WQE indices have 16 bits, so in a longer queue one lap could not be told from the next. */
#define SQ_MAX_WQEBBS 32768

struct sq {
	struct queue queue;
	struct wqe_queue shape;
	struct generation *generation;
	uint32_t mtu;	   /* zero while unknown */
	bool has_position; /* `position` is known; WQEs found before that are not counted */
	uint16_t position;
	bool validated;		 /* valid WQEs have been found right up to the doorbell record */
	bool mismatched;	 /* the latest poll found no valid WQE */
	unsigned int mismatches; /* successive polls that should have found one, and did not */

	/* Since the last report. */
	uint64_t since_ns; /* the time of that report's last poll */
	struct sample sample;
	uint64_t wqebbs;  /* that the sample stands for */
	uint64_t skipped; /* WQEBBs before `position` that are neither read nor estimated */
	bool lapped;
	bool unknown_opcode;
	bool may_have_wrapped;
};

/* `began_ns` is when the queue was empty, or zero to count only what is posted from now on. */
void sq_init(struct sq *sq, const struct wqe_queue *shape, uint64_t address, uint64_t dbrec,
	     struct generation *generation, uint64_t began_ns);
/* Whether it has never had a valid WQE, though several polls should have found one. */
bool sq_is_invalid(const struct sq *sq);
/* Takes the doorbell record's last value, which was read at `time_ns` as the QP ended. */
void sq_set_final_dbrec(struct sq *sq, uint16_t dbrec, uint64_t time_ns);
/* Rules out a wrap, if the CQEs (none missed) show so much progress since the last report. */
void sq_rule_out_wrap(struct sq *sq, uint64_t completed_wqebbs);
/* Completes the sample for a report. Call sq_start_interval() once it has been read. */
reason_set sq_end_interval(struct sq *sq);
void sq_start_interval(struct sq *sq);

#endif
