/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Scales the WRs that were read up to the queue entries and the packets of those that were not. */
#ifndef COLLECT_ANALYSIS_SCALING_H
#define COLLECT_ANALYSIS_SCALING_H

#include "collect/registry/cells.h"

/* The WRs of one op and size bucket. */
struct wr_class {
	const struct qp_cell *cell;
	double read;
	double unread; /* as estimated */
	/* The means of a WR. */
	double bytes;
	double packets;
	double entries;
	double doubt; /* by how much `packets` may be off, since sizes vary within the bucket */
};

struct scaling {
	const struct qp *qp;
	struct wr_class classes[OP_COUNT * SIZE_BUCKETS]; /* from small WRs to large */
	size_t count;
	/* Of all that were read. */
	double wrs;
	double packets;
	double entries;
};

/* What is known of the WRs that were not read. */
struct unread {
	double entries;
	double packets;
	double noise; /* by how much `packets` may be off */
	double late;  /* about the most that can have been sent between the query and the read */
	struct bounds bounds;
};

/* How a PSN moved in the last interval. It starts as zeros. */
struct pace {
	double per_ns;
	uint64_t lag_ns; /* from its query to the read of the queue */
};

/* Each class starts with one entry for a WR. */
void scaling_init(struct scaling *scaling, const struct qp *qp);
void scaling_add(struct scaling *scaling, const struct qp_cell *cell, double count, double bytes);
/* Adds what that side's cells have gained in the interval. */
void scaling_add_fresh(struct scaling *scaling, enum side side);
/* Makes an entry a WQEBB. */
void scaling_use_wqebbs(struct scaling *scaling);
/* The most that the packets of an entry vary by, as a standard deviation. */
double scaling_deviation(const struct scaling *scaling);

/* Adds `times` as many WRs as were read to the row. */
void scaling_repeat(struct scaling *scaling, double times, struct row *row);
/* Adds WRs to the row that have both the entries and the packets of `unread`, as nearly as they
 * can. Returns by how many packets they fall short. */
double scaling_fit(struct scaling *scaling, const struct unread *unread, struct row *row);

/*
 * Call it once for each interval. Returns how many packets probably passed between the PSN's query
 * and the read of the queue, which was between `now_ns` and `read_ns`. Those count in this
 * interval, and show in the next one's PSNs.
 */
double scaling_late_packets(struct pace *pace, const struct psn_counter *counter, uint64_t span_ns,
			    uint64_t now_ns, uint64_t read_ns);
/* Rounded up, and limited so that sums stay in range. */
struct wr_total scaling_total(double wrs, double bytes);
/* Gives the row the bounds of what was `read`, plus those of what was not. */
void scaling_set_bounds(struct row *row, enum side side, struct wr_total read,
			struct bounds unread);

#endif
