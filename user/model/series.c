// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/series.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"

/* The size bucket that ends at 63 bytes. */
#define FIRST_BOUND 6

static int compare_labels(const void *a, const void *b)
{
	return strcmp(((const struct series *)a)->labels, ((const struct series *)b)->labels);
}

void series_init(struct series_set *set)
{
	TAILQ_INIT(&set->list);
	set->index.compare = compare_labels;
}

static void drop_older(struct series_set *set, double oldest)
{
	struct series *series = TAILQ_FIRST(&set->list), *next;

	for (; series; series = next) {
		next = TAILQ_NEXT(series, link);
		if (series->seen_at >= oldest)
			continue;
		index_remove(&set->index, series);
		TAILQ_REMOVE(&set->list, series, link);
		set->count--;
		free((char *)series->labels);
		free(series->ucx);
		free(series);
	}
}

void series_clear(struct series_set *set)
{
	drop_older(set, set->clock + 1);
	free(set->overflow.ucx);
	snapshot_clear(&set->ports);
}

uint64_t series_bucket_max(unsigned int bucket)
{
	return bucket_max(FIRST_BOUND + 2 * bucket);
}

static unsigned int coarse_bucket(unsigned int fine)
{
	return fine <= FIRST_BOUND ? 0 : MIN((fine - FIRST_BOUND + 1) / 2, SERIES_BUCKETS - 1);
}

static struct series *get(struct series_set *set, const struct row *row)
{
	char *labels = set->labels_of(row, &set->by);
	struct series *series = index_find(&set->index, &(struct series){ .labels = labels });

	if (series || set->count == set->limit) {
		free(labels);
		set->has_overflowed |= !series;
		return series ?: &set->overflow;
	}
	series = must_alloc(sizeof(*series));
	series->labels = labels;
	series->stalled_seconds = UNKNOWN;
	index_add(&set->index, series);
	TAILQ_INSERT_TAIL(&set->list, series, link);
	set->count++;
	return series;
}

static void add_blind_spots(struct series *series, const struct row *row, double seconds)
{
	const bool spots[BLIND_SPOTS] = {
		[BLIND_SENDS_UNSEEN] = row_request_accuracy(row) == ACCURACY_UNSEEN,
		[BLIND_SENDS_PARTIAL] = row->sends.accuracy == ACCURACY_PARTIAL,
		[BLIND_RECEIVES_UNSEEN] = row->receives.accuracy == ACCURACY_UNSEEN,
		[BLIND_RECEIVES_PARTIAL] = row->receives.accuracy == ACCURACY_PARTIAL,
		[BLIND_PASSIVE] = row->passive == PASSIVE_YES,
		[BLIND_CONTROL] = row->control_quality.accuracy != ACCURACY_EXACT,
		[BLIND_UCX] = row->ucx && row->ucx->quality.accuracy != ACCURACY_EXACT,
	};

	for (int spot = 0; spot < BLIND_SPOTS; spot++) {
		if (spots[spot] && !(series->blind & 1U << spot)) {
			series->blind |= 1U << spot;
			series->blind_seconds[spot] += seconds;
		}
	}
}

static void add_counts(struct tally *tally, uint64_t *buckets, const struct tally *more,
		       const uint64_t *fine_buckets)
{
	tally->wrs += more->wrs;
	tally->bytes += more->bytes;
	for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
		buckets[coarse_bucket(bucket)] += fine_buckets[bucket];
}

static void add_traffic(struct series *series, const struct row *row)
{
	series->has_sends |= row_request_accuracy(row) != ACCURACY_UNSEEN;
	series->has_port_bytes |= row->from_port;
	for (int way = 0; way < DIRECTIONS; way++)
		series->port_bytes[way] += row->port_bytes[way];
	series->has_receives |= row->receives.accuracy != ACCURACY_UNSEEN;
	series->qps += row->qps;
	series->live_qps += row->live_qps;
	series->active_qps += row->active_qps;
	series->stalled_seconds = MAX(series->stalled_seconds, row->progress.stalled_seconds);
	series->errors += row->errors;
	for (int op = 0; row->buckets && op < OP_COUNT; op++) {
		enum accuracy accuracy = row_quality(row, op)->accuracy;

		if (accuracy != ACCURACY_UNSEEN)
			add_counts(&series->ops[op][accuracy], series->buckets[op], &row->ops[op],
				   row->buckets[op]);
	}
}

static void add_ucx(struct series *series, const struct ucx_figures *ucx)
{
	if (!ucx || ucx->quality.accuracy == ACCURACY_UNSEEN)
		return;
	if (!series->ucx)
		series->ucx = must_alloc(sizeof(*series->ucx));
	for (int function = 0; function < UCX_FUNCTIONS; function++)
		add_counts(&series->ucx->calls[function][ucx->quality.accuracy],
			   series->ucx->buckets[function], &ucx->calls[function],
			   ucx->buckets[function]);
}

static void add_control(struct series *series, const struct row *row, const struct grouping *by)
{
	struct control_figures figures = row->control;

	/* An owner's figures have a row of their own, which those labels keep apart. */
	if (row->control_quality.accuracy == ACCURACY_UNSEEN || row->ucx ||
	    (row->qps && grouping_splits_owners(by)))
		return;
	figures.buckets = NULL;
	control_add(&series->control, &figures);
	series->has_control = true;
	series->has_polls |= row->has_polls;
}

/* Such as a QP that has yet to be given a port, or a process that has asked for nothing. */
static bool is_premature(const struct row *row)
{
	return row->qp.port == UNKNOWN && row_is_idle(row) && !control_calls(&row->control) &&
	       !row->control.mrs && !row->control.polls && !row->ucx;
}

static int compare_owners(const void *a, const void *b)
{
	return owner_identity_compare(&((const struct row *)a)->owner,
				      &((const struct row *)b)->owner);
}

static size_t count_unseen_owners(struct snapshot *interval)
{
	const struct row *counted = NULL;
	size_t count = 0;

	if (interval->count)
		qsort(interval->rows, interval->count, sizeof(struct row), compare_owners);
	for (size_t i = 0; i < interval->count; i++) {
		const struct row *row = &interval->rows[i];

		if (row_request_accuracy(row) == ACCURACY_UNSEEN &&
		    (!counted || compare_owners(counted, row))) {
			counted = row;
			count++;
		}
	}
	return count;
}

static void start_interval(struct series *series)
{
	series->qps = 0;
	series->live_qps = 0;
	series->active_qps = 0;
	series->stalled_seconds = UNKNOWN;
	series->control.mrs = 0;
	series->control.mr_bytes = 0;
	series->blind = 0;
}

void series_add(struct series_set *set, struct snapshot *interval)
{
	struct series *series;

	set->clock += interval->seconds;
	set->time = interval->time;
	set->lost += interval->lost;
	set->unseen_owners = count_unseen_owners(interval);
	snapshot_clear(&set->ports);
	for (size_t i = 0; i < interval->port_count; i++)
		snapshot_add_port(&set->ports, &interval->ports[i]);
	TAILQ_FOREACH(series, &set->list, link)
		start_interval(series);
	start_interval(&set->overflow);
	for (size_t i = 0; i < interval->count; i++) {
		const struct row *row = &interval->rows[i];

		if (is_premature(row))
			continue;
		series = get(set, row);
		series->seen_at = set->clock;
		if (!row->aside && (row->qps || !row_is_idle(row)))
			add_traffic(series, row);
		add_ucx(series, row->ucx);
		add_control(series, row, &set->by);
		add_blind_spots(series, row, interval->seconds);
	}
	drop_older(set, set->clock - set->expire_seconds);
}
