/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Joins the two ends of each connection across recordings, and sums what each end moved. Memory
 * grows with the number of QPs, and not with the recordings' length.
 */
#ifndef MODEL_JOIN_H
#define MODEL_JOIN_H

#include "model/credit.h"

/* One QP of one recording, while it has one peer; or else a row that stands for no single QP. */
struct end_total {
	size_t file;
	struct owner_identity owner;
	struct qp_identity qp;
	bool is_selected;
	bool is_within_port; /* its owner was given the port's bytes */
	uint64_t first_ns;
	uint64_t last_ns;

	struct posts posts;
	struct flow receives;
	struct credit credit;	  /* as its own recording has it */
	double peaks[DIRECTIONS]; /* of what it read, and of what it wrote and sent; in bytes a
				     second */
	uint64_t most_sq_psns;
	uint64_t least_rq_psns;

	/* These are set by join_finish(). */
	struct end_total *peer;	   /* NULL if the other end is in no recording */
	struct end_total *earlier; /* that had the same host, addresses and numbers */
	struct posts peer_posts;   /* of all the ends whose peer this is */
	uint64_t peer_sq_psns;
};

struct join;

struct join *join_new(void);
/* Accepts NULL. */
void join_free(struct join *join);
/* Takes a frame that has its hosts, and is not yet filtered. */
void join_add(struct join *join, const struct frame *frame);
/* Takes the same frame after the filter. */
void join_select(struct join *join, const struct frame *frame);
/* The rest can be called only after this, which also sets each end's `qp.peer_owner`. */
void join_finish(struct join *join);

/* NULL if the QP was not added. */
const struct end_total *join_find(const struct join *join, size_t file,
				  const struct owner_identity *owner, const struct qp_identity *qp);
size_t join_count(const struct join *join);
const struct end_total *join_end(const struct join *join, size_t index);

/* With its peer's posts. They stand in for its receives too if `posts_first`. */
struct credit end_credit(const struct end_total *end, bool posts_first);

#endif
