/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Following one send queue from look to look. No I/O. */
#ifndef COLLECT_SOURCE_MLX5_SQ_H
#define COLLECT_SOURCE_MLX5_SQ_H

#include "collect/source/mlx5/generation.h"
#include "collect/source/mlx5/queue.h"
#include "collect/source/mlx5/wqe.h"

/* Indices have 16 bits, so in a longer queue one lap could not be told from the next. */
#define SQ_MAX_WQEBBS 32768

struct sq {
	struct queue queue;
	struct wqe_queue shape;
	struct generation *generation;
	uint32_t mtu; /* zero while unknown */
	bool placed;  /* `position` is known; until then, what the queue holds is history */
	uint16_t position;
	bool trusted;	      /* entries have checked out */
	bool stuck;	      /* at the latest look, none did */
	unsigned int strikes; /* looks in a row at which they should have, and did not */

	/* Since the last report. */
	uint64_t since_ns; /* its last look */
	struct sample sample;
	uint64_t wqebbs; /* that the sample stands for */
	uint64_t
		owed; /* blocks before `position` that were not read, and that nothing stands for */
	bool lapped;
	bool foreign;
	bool may_have_wrapped;
};

/* `began_ns` is when the queue was empty, or zero to count only what is posted from now on. */
void sq_init(struct sq *sq, const struct wqe_queue *shape, uint64_t address, uint64_t dbrec,
	     struct generation *generation, uint64_t began_ns);
/* Its entries have never checked out, and have had their chance. */
bool sq_is_discredited(const struct sq *sq);
/* The doorbell's last value, read at `time_ns` as the QP ended. */
void sq_finish(struct sq *sq, uint16_t dbrec, uint64_t time_ns);
/* By its completions, none of which was missed, the queue moved so far since the last report. */
void sq_confirm(struct sq *sq, uint64_t completed_wqebbs);
/* Completes the sample for a report. Call sq_reported() once it has been read. */
reason_set sq_conclude(struct sq *sq);
void sq_reported(struct sq *sq);

#endif
