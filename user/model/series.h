/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The running totals behind the metrics, for each owner on each port. They outlive QPs and
 * processes. A series' counters never decrease, and it expires once no row has had its labels for a
 * while.
 */
#ifndef MODEL_SERIES_H
#define MODEL_SERIES_H

#include <sys/queue.h>

#include "model/group.h"

/* Unseen WRs are not counted at all. */
#define SERIES_ACCURACIES ACCURACY_UNSEEN

/* The ways in which some of an owner's activity can go uncounted. */
enum coverage_gap {
	GAP_SENDS_UNSEEN,
	GAP_SENDS_PARTIAL,
	GAP_RECEIVES_UNSEEN,
	GAP_RECEIVES_PARTIAL,
	GAP_PASSIVE,
	GAP_CONTROL,
	GAP_UCX,
	COVERAGE_GAPS,
};

struct tally {
	uint64_t count;
	uint64_t bytes;
};

struct latency_tally {
	uint64_t wrs;
	uint64_t ns;
	double depth_seconds;
};

struct series {
	TAILQ_ENTRY(series) link;
	const char *labels;
	double seen_at;		 /* on the set's clock */
	struct row sum;		 /* its gauges are those of the latest interval */
	bool known[FIELD_COUNT]; /* until some row has known a field, it has no value, not even 0 */
	/* These metrics have a label for the accuracy, which a merged row does not keep apart. */
	struct tally ops[OP_COUNT][SERIES_ACCURACIES];
	struct tally ucx[UCX_FUNCTIONS][SERIES_ACCURACIES];
	struct latency_tally latency[SERIES_ACCURACIES];
	double gap_seconds[COVERAGE_GAPS];
	unsigned int gaps; /* a bit for each that the latest interval had */
};

/* Returns the labels, which identify a row's series. The caller frees them. */
typedef char *series_labels_fn(const struct row *row, const struct grouping *by);

struct series_set {
	struct grouping by;
	series_labels_fn *labels_of;
	size_t limit;
	double expire_seconds;

	TAILQ_HEAD(, series) list;
	struct index index;
	struct series overflow; /* the owners past the limit; no labels, and never expires */
	bool has_overflowed;
	double clock; /* the intervals' seconds so far */
	uint64_t lost;

	/* Of the latest interval. */
	struct timespec time;
	size_t unseen_owners;
	struct snapshot ports; /* and no rows */
};

/* Takes a set with its first four members filled in, and the rest zero. */
void series_init(struct series_set *set);
void series_clear(struct series_set *set);
/* Adds an interval's rows, ungrouped, and reorders them. */
void series_add(struct series_set *set, struct snapshot *interval);

#endif
