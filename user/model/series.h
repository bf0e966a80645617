/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Running totals for each owner on each port, which outlive its QPs and processes. What a set of
 * labels has counted never shrinks; the whole set goes once nothing has had it for a while.
 */
#ifndef MODEL_SERIES_H
#define MODEL_SERIES_H

#include <sys/queue.h>

#include "model/group.h"

/* Each fourth power of two from 64 B to 16 MiB, less one, and then no bound. */
#define SERIES_BUCKETS 11
/* Unseen requests are not counted at all. */
#define SERIES_ACCURACIES ACCURACY_UNSEEN

enum blind_spot {
	BLIND_SENDS_UNSEEN,
	BLIND_SENDS_PARTIAL,
	BLIND_RECEIVES_UNSEEN,
	BLIND_RECEIVES_PARTIAL,
	BLIND_PASSIVE,
	BLIND_CONTROL,
	BLIND_UCX,
	BLIND_SPOTS,
};

struct series_ucx {
	struct tally calls[UCX_FUNCTIONS][SERIES_ACCURACIES];
	uint64_t buckets[UCX_FUNCTIONS][SERIES_BUCKETS];
};

struct series {
	TAILQ_ENTRY(series) link;
	const char *labels;
	double seen_at; /* on the set's clock */
	/* Until these are true, that side has no figures, not even zeros. */
	bool has_sends;
	bool has_receives;
	bool has_control;
	bool has_polls;
	bool has_port_bytes;
	uint64_t port_bytes[DIRECTIONS];
	struct control_figures control; /* with no buckets; its regions are the latest interval's */
	struct tally ops[OP_COUNT][SERIES_ACCURACIES];
	uint64_t buckets[OP_COUNT][SERIES_BUCKETS];
	struct series_ucx *ucx; /* NULL until UCX has been seen */
	uint64_t errors;
	double blind_seconds[BLIND_SPOTS];

	/* Of the latest interval. */
	uint64_t qps;
	uint64_t live_qps;
	uint64_t active_qps;
	double stalled_seconds; /* the longest, or UNKNOWN */
	unsigned int blind;	/* a bit for each spot */
};

/* Returns the text, to be freed, that is the same for all the rows of one series. */
typedef char *series_labels_fn(const struct row *row, const struct grouping *by);

struct series_set {
	struct grouping by;
	series_labels_fn *labels_of;
	size_t limit;
	double expire_seconds;

	TAILQ_HEAD(, series) list;
	struct index index;
	size_t count;
	struct series overflow; /* of the owners past the limit; it has no labels and never ends */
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

/* The largest size in a bucket other than the last. */
uint64_t series_bucket_max(unsigned int bucket);

#endif
