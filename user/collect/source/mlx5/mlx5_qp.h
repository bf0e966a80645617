/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The queues of one mlx5 QP that the reader is following. Hold the reader's lock for all of it. */
#ifndef COLLECT_SOURCE_MLX5_MLX5_QP_H
#define COLLECT_SOURCE_MLX5_MLX5_QP_H

#include "collect/registry/qp.h"
#include "collect/source/mlx5/cq.h"
#include "collect/source/mlx5/reader.h"
#include "collect/source/mlx5/sq.h"

struct mlx5_qp {
	LIST_ENTRY(mlx5_qp) link;
	struct qp *qp;
	unsigned int epoch; /* the serial of the one that was last taken up; zero: none yet */
	bool active;	    /* that life has not been wound up */
	bool has_sq;	    /* the reader has `sq` */
	bool rejected;	    /* the send queue is no good, for good */
	struct generation generation;
	struct sq sq;
	struct cq_member shares[2]; /* of the send CQ, and of the receive CQ if that is another */
	/* What the QP's backlog was last worked out from. */
	bool has_outstanding;
	uint16_t outstanding_doorbell;
	struct cq_done outstanding_done;
};

/* Whether anything is known that could be read. */
bool mlx5_qp_can_read_sends(const struct qp *qp);
/* None if they can be counted. */
reason_set mlx5_qp_why_no_receives(const struct qp *qp);
struct wqe_queue mlx5_qp_shape(const struct qp *qp);

/* Takes up the QP's present life: from its first request if `whole`, else from now. */
void mlx5_qp_begin(struct mlx5_qp *mqp, struct reader *reader, const struct maps *maps, bool sends,
		   bool whole);
/* `life` is that which was taken up, or NULL if how it ended is not known. */
void mlx5_qp_end(struct mlx5_qp *mqp, const struct qp_epoch *epoch);
/* Stops reading the send queue, and forgets what it held. */
void mlx5_qp_drop_sq(struct mlx5_qp *mqp);
/* Moves what has been read into the QP's cells and watches. */
void mlx5_qp_collect(struct mlx5_qp *mqp, bool last);

#endif
