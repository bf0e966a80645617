// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/window.h"

#include <stdlib.h>
#include <string.h>

#include "model/bounds.h"
#include "model/group.h"
#include "util/util.h"

/* Limits on the earlier intervals, about 50 MB if all rows are busy. Either shortens the span. */
#define MAX_ROWS 20000
#define MAX_INTERVALS 600
/* Whatever is shown as a rate is divided by the whole span. */
#define SUMMED_PARTS (PART_TRAFFIC | PART_CONTROL | PART_UCX | PART_LATENCY)

/* Returns the oldest interval that is needed. One counts if half of it is within the span. */
static size_t first_needed(const struct window *window, double seconds)
{
	size_t first = window->count - 1, rows = 0;
	double span = window->intervals[first].seconds;

	for (; first && window->count - first < MAX_INTERVALS; first--) {
		const struct snapshot *earlier = &window->intervals[first - 1];

		rows += earlier->count;
		if (span + earlier->seconds / 2 > seconds || rows > MAX_ROWS)
			break;
		span += earlier->seconds;
	}
	return first;
}

static bool is_busy(const struct row *row, const void *unused)
{
	(void)unused;
	return !row_is_idle(row) || control_calls(&row->control) || row->control.polls ||
	       latency_is_busy(row->latency);
}

/* No row may be added afterwards. */
static void shrink(struct snapshot *snapshot)
{
	snapshot_filter(snapshot, is_busy, NULL);
	snapshot->rows = must_resize(snapshot->rows, snapshot->count, sizeof(struct row));
}

void window_push(struct window *window, struct snapshot *interval, double seconds)
{
	size_t first;

	if (window->count)
		shrink(&window->intervals[window->count - 1]);
	window->intervals = must_resize(window->intervals, window->count + 1, sizeof(*interval));
	window->intervals[window->count++] = *interval;
	*interval = (struct snapshot){};

	first = first_needed(window, seconds);
	for (size_t i = 0; i < first; i++)
		snapshot_clear(&window->intervals[i]);
	window->count -= first;
	memmove(window->intervals, window->intervals + first, window->count * sizeof(*interval));
}

static int compare_rows(const void *first, const void *second)
{
	static const struct grouping finest = { { BY_QP, BY_DEVICE }, 2 };
	const struct row *a = first, *b = second;

	return group_compare(a, b, &finest) ?: COMPARE(row_is_aside(a), row_is_aside(b));
}

/* The first `sorted` of the sum's rows are the latest interval's. */
static void add_rows(struct snapshot *sum, size_t sorted, const struct snapshot *earlier)
{
	for (size_t i = 0; i < earlier->count; i++) {
		const struct row *row = &earlier->rows[i];
		struct row *same =
			sorted ? bsearch(row, sum->rows, sorted, sizeof(*row), compare_rows) : NULL;

		if (same) {
			row_merge(same, row, SUMMED_PARTS, MERGE_EARLIER);
			row_drop_uncertain(same);
		} else { /* It has ended, and only what it did is of interest. */
			row_reset_gauges(snapshot_copy_row(sum, row), SUMMED_PARTS);
		}
	}
}

static void add_ports(struct snapshot *sum, const struct snapshot *earlier)
{
	static const struct port absent;

	for (size_t i = 0; i < sum->port_count; i++) {
		struct port *port = &sum->ports[i];

		port_add_earlier(port, snapshot_find_port(earlier, port->device, port->number) ?:
					       &absent);
	}
}

void window_sum(const struct window *window, double seconds, struct snapshot *sum)
{
	const struct snapshot *latest;

	if (!window->count)
		return;
	latest = &window->intervals[window->count - 1];
	sum->time = latest->time;
	sum->seconds = latest->seconds;
	sum->lost = latest->lost;
	sum->has_accounts = latest->has_accounts;
	for (size_t i = 0; i < latest->count; i++)
		snapshot_copy_row(sum, &latest->rows[i]);
	for (size_t i = 0; i < latest->port_count; i++)
		snapshot_add_port(sum, &latest->ports[i]);
	gpu_list_add_all(&sum->gpus, &latest->gpus);
	if (sum->count)
		qsort(sum->rows, sum->count, sizeof(struct row), compare_rows);

	for (size_t i = first_needed(window, seconds); i < window->count - 1; i++) {
		add_rows(sum, latest->count, &window->intervals[i]);
		add_ports(sum, &window->intervals[i]);
		gpu_list_add_earlier(&sum->gpus, &window->intervals[i].gpus);
		sum->seconds += window->intervals[i].seconds;
		sum->lost += window->intervals[i].lost;
	}
}

void window_clear(struct window *window)
{
	for (size_t i = 0; i < window->count; i++)
		snapshot_clear(&window->intervals[i]);
	free(window->intervals);
	*window = (struct window){};
}
