/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Counts the CQEs of one CQ from poll to poll, for each of the QPs that share it. No I/O. */
#ifndef COLLECT_SOURCE_MLX5_CQ_H
#define COLLECT_SOURCE_MLX5_CQ_H

#include "collect/source/mlx5/queue.h"
#include "util/index.h"

/*
 * How often a CQ's CQEs were sampled, missed or moved. Each member remembers what it has reported.
 */
struct cq_losses {
	uint32_t lapped;
	uint32_t missed;
	uint32_t moved;
};

/* How far a QP's send WQEs are known to have completed. */
struct cq_progress {
	enum {
		DONE_UNKNOWN,
		DONE_NONE,
		DONE_UP_TO_INDEX,
	} extent;
	uint16_t index;
	uint32_t gaps; /* cq_gaps(), when that was last certain */
};

/* One QP's share of a CQ. */
struct cq_member {
	LIST_ENTRY(cq_member) link;
	struct cq_member *next_touched;
	struct cq *cq; /* NULL once it has left */
	struct generation *generation;
	uint32_t qpn;
	bool datagram;
	bool touched;
	bool has_sent;
	uint16_t sent_index; /* the wqe_counter of its latest send CQE */
	struct cq_progress done;
	/* See cq_read_history(). */
	bool needs_history;
	bool past_flush;
	uint32_t past_error;

	/* Since the last report. */
	struct sample sample;
	uint64_t sent_wqebbs; /* how far that index has moved */
	struct cq_losses reported;
	reason_set reasons;
};

struct cq {
	struct queue queue;
	LIST_HEAD(, cq_member) members;
	struct index by_qpn;
	bool has_position; /* `position` is known */
	uint32_t position;
	uint32_t polled;     /* the doorbell record at the latest poll */
	uint32_t read_ahead; /* how many CQEs to copy beyond the doorbell record */
	bool behind;	     /* more CQEs are known to be waiting */
	bool dbrec_unused;   /* the program does not update the doorbell record */
	bool compressed;
	uint64_t skipped; /* CQEs before `position` that are neither read nor estimated */
	struct cq_losses losses;
	uint64_t began_ns;
	uint64_t located_ns;
	uint64_t last_cqe_ns;	   /* when a CQE was last found */
	uint64_t unknown_qp_ns;	   /* when a CQE of a QP that is not a member was last found */
	uint64_t cleanup_until_ns; /* until when libmlx5 may be compacting the CQ */
};

bool cq_buffer_is_valid(const struct cq_buffer *place);
/* `polled` is the doorbell record's value at `began_ns`. If that is zero, counting starts now. */
void cq_init(struct cq *cq, const struct cq_buffer *place, uint64_t dbrec, uint32_t polled,
	     uint64_t began_ns);
/* Takes the CQ's address as of `time_ns`. A CQ that is resized moves to new memory. */
void cq_locate(struct cq *cq, const struct cq_buffer *place, uint64_t time_ns);

/* `began_ns` is the earliest time at which the QP can have had a CQE, or zero to count from now. */
void cq_join(struct cq *cq, struct cq_member *member, uint64_t began_ns);
/* `written` is the NIC's count of CQEs as the QP ended, at `time_ns`; NULL if it is not known. */
void cq_leave(struct cq_member *member, const uint32_t *written, uint64_t time_ns);

/* How often CQEs have been overwritten before they were read. */
uint32_t cq_gaps(const struct cq *cq);
/*
 * Takes a copy of the `count` CQEs before the position. Members that joined late learn from them
 * which WQE completed last, and whether one failed.
 */
void cq_read_history(struct cq *cq, const uint8_t *copy, uint32_t count);

/* Returns the reasons for a report. Call cq_start_interval() once the member's sample has been
 * read. */
reason_set cq_end_interval(struct cq_member *member);
void cq_start_interval(struct cq_member *member);

#endif
