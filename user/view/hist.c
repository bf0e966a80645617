// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Size histograms as text, in the manner of bcc's tools. */
#include "view/text.h"

#include <inttypes.h>
#include <string.h>

#include "model/names.h"
#include "util/units.h"
#include "util/util.h"

#define BAR_WIDTH 40

static void print_owner(const struct view *view, const struct row *row)
{
	struct column_list list = {};
	char cell[CELL_SIZE];

	if (grouping_has(&view->by, BY_QP)) {
		column_add(&list, COLUMN_PID);
		column_add(&list, COLUMN_COMM);
	}
	column_add_keys(&list, &view->by);
	column_add_peer_host(&list, row, 1);
	column_add_tenants(&list, row, 1);
	for (size_t i = 0; i < list.count; i++)
		fprintf(view->out, "%s%s %s", i ? "  " : "", column_heading(list.columns[i]),
			column_cell(cell, list.columns[i], row, 1));
	fputc('\n', view->out);
}

static void print_buckets(FILE *out, const char *unit, const struct histogram *histogram)
{
	const uint64_t *counts = histogram->buckets;
	int first = SIZE_BUCKETS, last = 0;
	char bar[BAR_WIDTH];
	uint64_t most = 1;

	for (int i = 0; i < SIZE_BUCKETS; i++) {
		if (counts[i]) {
			first = i < first ? i : first;
			last = i;
			most = counts[i] > most ? counts[i] : most;
		}
	}
	memset(bar, '*', sizeof(bar));
	fprintf(out, "%15s %8s : %-10s distribution\n", unit, "", "count");
	for (int i = first; i <= last; i++) {
		int stars = (int)((double)counts[i] / (double)most * BAR_WIDTH);

		fprintf(out, "%10" PRIu64 " -> %-10" PRIu64 " : %-9" PRIu64 " |%-*.*s|\n",
			bucket_min(i), bucket_max(i), counts[i], BAR_WIDTH, stars, bar);
	}
}

static void print_sizes(FILE *out, const char *name, const char *noun,
			const struct histogram *sizes, const struct quality *quality)
{
	const char *mark = column_mark(quality->accuracy);
	char size[UNITS_SIZE];

	if (!sizes->count)
		return;
	fprintf(out, "%s: %s%" PRIu64 " %s%s, %s%s\n", name, mark, sizes->count, noun,
		sizes->count == 1 ? "" : "s", mark, units_size(size, (double)sizes->sum));
	print_buckets(out, "bytes", sizes);
}

static void print_ucx(FILE *out, const struct ucx_figures *ucx)
{
	char name[UCX_OP_SIZE];
	uint64_t calls = 0;

	for (int function = 0; function < UCX_FUNCTIONS; function++) {
		print_sizes(out, ucx_op(name, function), "call", &ucx->calls[function],
			    &ucx->quality);
		calls += ucx->calls[function].count;
	}
	if (ucx->quality.accuracy == ACCURACY_UNSEEN)
		fputs("UCX calls: -\n", out);
	else if (!calls)
		fprintf(out, "UCX calls: %s0\n", column_mark(ucx->quality.accuracy));
}

void hist_print_wrs(const struct view *view, const struct row *row)
{
	if (row_wr_accuracy(row) == ACCURACY_UNSEEN)
		fputs("requests: -\n", view->out);
	else if (!row_is_aside(row) && !row_posted_wrs(row) && !row_op(row, OP_RECV)->count)
		fprintf(view->out, "requests: %s0\n", column_mark(row->sends.accuracy));
	for (int op = 0; op < OP_COUNT; op++)
		print_sizes(view->out, name_of_op(op), "request", row_op(row, op),
			    row_quality(row, op));
	if (row->ucx)
		print_ucx(view->out, row->ucx);
}

static void print_registrations(const struct view *view, const struct row *row)
{
	const char *mark = column_mark(row->control_quality.accuracy);
	const struct control_figures *control = &row->control;
	uint64_t count = control->calls[USAGE_REG_MR];
	char size[UNITS_SIZE], time[UNITS_SIZE];

	fprintf(view->out, "reg_mr: %s%" PRIu64 " call%s, %s%s, %s%s\n", mark, count,
		count == 1 ? "" : "s", mark, units_size(size, (double)control->reg_bytes), mark,
		units_time(time, (double)control->reg_ns / NS_PER_SECOND));
	print_buckets(view->out, view->measure == MEASURE_MR_SIZE ? "bytes" : "nsecs",
		      &control->buckets[view->measure]);
}

void hist_print_row(const struct view *view, const struct row *row)
{
	print_owner(view, row);
	if (view->measure == MEASURE_SIZE)
		hist_print_wrs(view, row);
	else
		print_registrations(view, row);
}

void hist_print(const struct view *view, const struct snapshot *snapshot)
{
	bool of_wrs = view->measure == MEASURE_SIZE;

	if (!snapshot->count)
		fprintf(view->out, "No %s in %.1f s.\n",
			of_wrs ? "requests were posted" : "memory was registered",
			snapshot->seconds);
	for (size_t i = 0; i < snapshot->count; i++) {
		if (i)
			fputc('\n', view->out);
		hist_print_row(view, &snapshot->rows[i]);
	}
	if (of_wrs)
		notes_print(view, snapshot, true);
	else
		notes_print_control(view, snapshot, false);
}
