/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The queues of one mlx5 QP that the reader polls. Hold the reader's lock for all of it. */
#ifndef COLLECT_SOURCE_MLX5_MLX5_QP_H
#define COLLECT_SOURCE_MLX5_MLX5_QP_H

#include "collect/registry/qp.h"
#include "collect/source/mlx5/cq.h"
#include "collect/source/mlx5/reader.h"
#include "collect/source/mlx5/sq.h"

/* An epoch of the QP, with what its doorbell records held at each end. */
struct mlx5_epoch {
	struct qp_epoch times;
	struct dbrec_values first;
	struct dbrec_values last;
};

struct mlx5_qp {
	struct qp *qp;

	/* As the kernel's updates have it. The reader never touches these. */
	struct mlx5_queues queues;
	uint64_t dbrecs[DBREC_COUNT];
	uint64_t queues_ns;
	struct mlx5_epoch current;
	struct mlx5_epoch past;
	/* Without BTF, its CQs are found as it leaves RESET, and only that once. */
	bool awaits_cqs;
	bool lost_cqs;

	struct address_space *space; /* NULL until the QP is assigned to this source */
	unsigned int epoch;	     /* the serial of the latest epoch that was begun, or zero */
	bool active;		     /* that epoch has not been ended */
	bool has_sq;		     /* the reader has `sq` */
	bool rejected;		     /* the send queue is unusable, and is not tried again */
	struct generation generation;
	struct sq sq;
	struct cq_member members[2]; /* of the send CQ, and of the receive CQ if that is another */
	/* What the QP's outstanding WRs were last computed from. */
	bool has_outstanding;
	uint16_t outstanding_doorbell;
	struct cq_progress outstanding_done;
};

/* Takes in what a hook has reported of the QP. This needs no lock. */
void mlx5_qp_update(struct mlx5_qp *mqp, const struct kernel_update *update);
/* Without BTF: whether a CQ that was found has another size now, and so another address. */
bool mlx5_qp_cqs_were_resized(const struct mlx5_qp *mqp);

/* Whether anything is known that could be read. */
bool mlx5_qp_can_read_sends(const struct mlx5_qp *mqp);
/* Why the QP's receives cannot be counted, or zero if they can. */
reason_set mlx5_qp_why_no_receives(const struct mlx5_qp *mqp);
struct wqe_queue mlx5_qp_shape(const struct mlx5_qp *mqp);

/* Begins reading the QP's present epoch: from its first WR if `whole`, else from now. */
void mlx5_qp_begin(struct mlx5_qp *mqp, struct reader *reader, const struct maps *maps, bool sends,
		   bool whole);
/* `epoch` is the one that was begun, or NULL if how it ended is not known. */
void mlx5_qp_end(struct mlx5_qp *mqp, const struct mlx5_epoch *epoch);
/* Stops reading the send queue, and forgets what it held. */
void mlx5_qp_drop_sq(struct mlx5_qp *mqp);
/* Moves what has been read into the QP's cells and coverage. */
void mlx5_qp_collect(struct mlx5_qp *mqp, bool last);

/* For a report. Brings the QP's outstanding WRs up to date, if they can be determined. */
void outstanding_read(struct mlx5_qp *mqp);

#endif
