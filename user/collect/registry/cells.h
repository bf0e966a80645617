/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A QP's counts, by kind and size, from whichever source. No I/O. */
#ifndef COLLECT_REGISTRY_CELLS_H
#define COLLECT_REGISTRY_CELLS_H

#include "collect/registry/qp.h"
#include "model/bounds.h"

/* Creates the cell if it is new. Earlier cells may move. */
struct qp_cell *cells_get(struct qp *qp, uint32_t kind, uint32_t index);
/* What the cell has gained since the last report. */
struct cell cell_fresh(const struct qp_cell *cell);
/* Whether it counts WRs that were posted. */
bool cell_is_sent(const struct qp_cell *cell);
bool cell_counts(const struct qp_cell *cell, enum side side);
/* The completion status in an error_index(). */
uint32_t cell_status(uint32_t index);
bool cells_have_posts(const struct qp *qp);

struct failure {
	uint32_t status;
	uint64_t time_ns; /* zero: there has been none */
};

/* The latest failure, including those that the QP's CQs still held when it was found. */
struct failure cells_latest_failure(const struct qp *qp, bool flushes_too);

/* The packets that a cell's WRs make. Only sizes that are all alike give it exactly. */
struct packets {
	double min;
	double likely;
	double max;
};

struct packets cell_packets(const struct qp *qp, const struct qp_cell *cell, double count,
			    double bytes);
/* The packets of what has been posted, or else received, since the last report. */
struct packets cells_fresh_packets(const struct qp *qp, enum side side);
/* The most that a WR can have, if it is in no higher size bucket than any so far. */
double cells_most_packets(const struct qp *qp, enum side side);

#endif
