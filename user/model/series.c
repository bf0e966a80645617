// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/series.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"

static int compare_labels(const void *a, const void *b)
{
	return strcmp(((const struct series *)a)->labels, ((const struct series *)b)->labels);
}

void series_init(struct series_set *set)
{
	TAILQ_INIT(&set->list);
	set->index.compare = compare_labels;
	set->overflow.sum = row_blank;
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
		free((char *)series->labels);
		row_free(&series->sum);
		free(series);
	}
}

void series_clear(struct series_set *set)
{
	drop_older(set, set->clock + 1);
	row_free(&set->overflow.sum);
	snapshot_clear(&set->ports);
}

static struct series *get(struct series_set *set, const struct row *row)
{
	char *labels = set->labels_of(row, &set->by);
	struct series *series = index_find(&set->index, &(struct series){ .labels = labels });

	if (series || set->index.count == set->limit) {
		free(labels);
		set->has_overflowed |= !series;
		return series ?: &set->overflow;
	}
	series = must_alloc(sizeof(*series));
	series->labels = labels;
	series->sum = row_blank;
	index_add(&set->index, series);
	TAILQ_INSERT_TAIL(&set->list, series, link);
	return series;
}

static void add_gaps(struct series *series, const struct row *row, double seconds)
{
	const bool gaps[COVERAGE_GAPS] = {
		[GAP_SENDS_UNSEEN] = row_wr_accuracy(row) == ACCURACY_UNSEEN,
		[GAP_SENDS_PARTIAL] = row->sends.accuracy == ACCURACY_PARTIAL,
		[GAP_RECEIVES_UNSEEN] = row->receives.accuracy == ACCURACY_UNSEEN,
		[GAP_RECEIVES_PARTIAL] = row->receives.accuracy == ACCURACY_PARTIAL,
		[GAP_PASSIVE] = row->passive == PASSIVE_YES,
		[GAP_CONTROL] = row->control_quality.accuracy != ACCURACY_EXACT,
		[GAP_UCX] = row->ucx && row->ucx->quality.accuracy != ACCURACY_EXACT,
	};

	for (int gap = 0; gap < COVERAGE_GAPS; gap++) {
		if (gaps[gap] && !(series->gaps & 1U << gap)) {
			series->gaps |= 1U << gap;
			series->gap_seconds[gap] += seconds;
		}
	}
}

static void add_tally(struct tally *tallies, enum accuracy accuracy, const struct histogram *more)
{
	if (accuracy == ACCURACY_UNSEEN)
		return;
	tallies[accuracy].count += more->count;
	tallies[accuracy].bytes += more->sum;
}

/* Sums stay unbiased only with the intervals that have too few sightings for a mean of their own.
 */
static void add_latency(struct series *series, const struct latency *latency)
{
	enum accuracy accuracy = latency_quality_of_counts(latency).accuracy;

	if (accuracy == ACCURACY_UNSEEN)
		return;
	series->known[FIELD_TIMING] = true;
	series->latency[accuracy].wrs += latency->wrs;
	series->latency[accuracy].ns += latency->ns;
	series->latency[accuracy].depth_seconds += latency->depth_seconds;
}

static unsigned int parts_to_add(const struct row *row, const struct grouping *by)
{
	unsigned int parts = field_accuracy(row, FIELD_UCX) == ACCURACY_UNSEEN ? 0 : PART_UCX;

	if (row->kind == ROW_QP || (!row_is_aside(row) && !row_is_idle(row)))
		parts |= PART_TRAFFIC | PART_PROGRESS;
	/* Where the labels tell QPs apart, an owner's calls have a series of their own. */
	if (row->control_quality.accuracy != ACCURACY_UNSEEN && !row->ucx &&
	    (row->kind != ROW_QP || !grouping_splits_owners(by)))
		parts |= PART_CONTROL;
	return parts;
}

static void add_row(struct series *series, const struct row *row, unsigned int parts)
{
	double stalled = MAX(series->sum.progress.stalled_seconds, row->progress.stalled_seconds);

	row_merge(&series->sum, row, parts, MERGE_MEMBER);
	for (int id = 0; id < FIELD_COUNT; id++)
		if (row_fields[id].part & parts && !series->known[id])
			series->known[id] = field_accuracy(row, id) != ACCURACY_UNSEEN;
	for (int function = 0; parts & PART_UCX && function < UCX_FUNCTIONS; function++)
		add_tally(series->ucx[function], row->ucx->quality.accuracy,
			  &row->ucx->calls[function]);
	if (!(parts & PART_TRAFFIC))
		return;
	for (int op = 0; row->sizes && op < OP_COUNT; op++)
		add_tally(series->ops[op], row_quality(row, op)->accuracy, &row->sizes[op]);
	/* Unlike a group, a series keeps this gauge while only some of its QPs know it. */
	series->sum.progress.stalled_seconds = stalled;
}

/* A QP that has no port yet, or a process that has made no call, would start an empty series. */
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

		if (row_wr_accuracy(row) == ACCURACY_UNSEEN &&
		    (!counted || compare_owners(counted, row))) {
			counted = row;
			count++;
		}
	}
	return count;
}

static void start_interval(struct series *series)
{
	row_reset_gauges(&series->sum, PARTS_ALL);
	series->gaps = 0;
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
	gpu_list_add_all(&set->ports.gpus, &interval->gpus);
	TAILQ_FOREACH(series, &set->list, link)
		start_interval(series);
	start_interval(&set->overflow);
	for (size_t i = 0; i < interval->count; i++) {
		const struct row *row = &interval->rows[i];

		if (is_premature(row))
			continue;
		series = get(set, row);
		series->seen_at = set->clock;
		add_row(series, row, parts_to_add(row, &set->by));
		add_latency(series, row->latency);
		add_gaps(series, row, interval->seconds);
	}
	drop_older(set, set->clock - set->expire_seconds);
}
