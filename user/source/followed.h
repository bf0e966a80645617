/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The queues of one mlx5 QP that the reader is following. Hold the reader's lock for all of it. */
#ifndef SOURCE_FOLLOWED_H
#define SOURCE_FOLLOWED_H

#include "qp/qp.h"
#include "ring/cq.h"
#include "ring/reader.h"
#include "ring/sq.h"

struct followed {
	LIST_ENTRY(followed) link;
	struct qp *qp;
	unsigned int life; /* the serial of the one that was last taken up; zero: none yet */
	bool active;	   /* that life has not been wound up */
	bool has_sq;	   /* the reader has `sq` */
	bool rejected;	   /* the send queue is no good, for good */
	struct lease lease;
	struct sq sq;
	struct cq_member shares[2]; /* of the send CQ, and of the receive CQ if that is another */
	/* What the QP's backlog was last worked out from. */
	bool has_backlog;
	uint16_t backlog_doorbell;
	struct cq_done backlog_done;
};

/* Whether anything is known that could be read. */
bool followed_can_read_sends(const struct qp *qp);
/* NULL if they can be, else why not. */
const char *followed_why_no_receives(const struct qp *qp);
struct wqe_queue followed_shape(const struct qp *qp);

/* Takes up the QP's present life: from its first request if `whole`, else from now. */
void followed_begin(struct followed *followed, struct reader *reader, const struct maps *maps,
		    bool sends, bool whole);
/* `life` is that which was taken up, or NULL if how it ended is not known. */
void followed_end(struct followed *followed, const struct qp_life *life);
/* Stops reading the send queue, and forgets what it held. */
void followed_drop_sq(struct followed *followed);
/* Moves what has been read into the QP's cells and watches. */
void followed_collect(struct followed *followed, bool last);

#endif
