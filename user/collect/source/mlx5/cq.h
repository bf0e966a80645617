/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Following one completion queue from look to look, for the QPs that share it. No I/O. */
#ifndef COLLECT_SOURCE_MLX5_CQ_H
#define COLLECT_SOURCE_MLX5_CQ_H

#include "collect/source/mlx5/generation.h"
#include "collect/source/mlx5/queue.h"
#include "util/index.h"

/* How often each has happened to a CQ. Members compare with what they last reported. */
struct cq_troubles {
	uint32_t lapped;
	uint32_t lost;
	uint32_t moved;
};

/* How far a QP's requests are known to have completed. */
struct cq_done {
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
	uint16_t sent_index; /* of its latest request to complete */
	struct cq_done done;
	/* See cq_recall(). */
	bool wants_recall;
	bool past_flush;
	uint32_t past_error;

	/* Since the last report. */
	struct sample sample;
	uint64_t sent_wqebbs; /* how far that index has moved */
	struct cq_troubles reported;
	reason_set reasons;
};

struct cq {
	struct queue queue;
	LIST_HEAD(, cq_member) members;
	struct index by_qpn;
	bool placed; /* `position` is known */
	uint32_t position;
	uint32_t polled; /* the record, as of the latest look */
	uint32_t reach;	 /* entries to read beyond those */
	bool behind;	 /* entries are known to be waiting */
	bool silent;	 /* the program does not keep the record up */
	bool compressed;
	uint64_t owed; /* entries that were missed, and that nothing stands for yet */
	struct cq_troubles troubles;
	uint64_t began_ns;
	uint64_t located_ns;
	uint64_t entry_ns;     /* when an entry was last found */
	uint64_t stranger_ns;  /* when the last that was no member's was */
	uint64_t unsettled_ns; /* until when libmlx5 may be moving entries about */
};

bool cq_place_is_sound(const struct cq_place *place);
/* `polled` is what the record held at `began_ns`. With no such time, counts from now on. */
void cq_init(struct cq *cq, const struct cq_place *place, uint64_t dbrec, uint32_t polled,
	     uint64_t began_ns);
/* Where the kernel had it at `time_ns`. A program that resizes it gives it new memory. */
void cq_locate(struct cq *cq, const struct cq_place *place, uint64_t time_ns);

/* `began_ns` is from when the QP can have had completions, or zero if that does not matter. */
void cq_join(struct cq *cq, struct cq_member *member, uint64_t began_ns);
/* `written` is the card's count of CQEs as the QP ended, at `time_ns`; NULL if it is not known. */
void cq_leave(struct cq_member *member, const uint32_t *written, uint64_t time_ns);

/* How often entries have passed unread. */
uint32_t cq_gaps(const struct cq *cq);
/*
 * Takes a copy of the `count` entries before its position. The members that joined late learn from
 * them which request completed last, and what failed.
 */
void cq_recall(struct cq *cq, const uint8_t *copy, uint32_t count);

/* For a report. Call cq_reported() once the member's sample has been read. */
reason_set cq_conclude(struct cq_member *member);
void cq_reported(struct cq_member *member);

#endif
