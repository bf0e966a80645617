// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Histograms as text, in the manner of bcc's tools. */
#include "view/text.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "model/names.h"
#include "util/units.h"
#include "util/util.h"

#define BAR_WIDTH 40

static void print_owner(const struct view *view, const struct row *row)
{
	struct column_list list = {};
	char cell[CELL_SIZE];
	int used = 0;

	if (grouping_has(&view->by, BY_QP)) {
		column_add(&list, COLUMN_PID);
		column_add(&list, COLUMN_COMM);
	}
	column_add_keys(&list, &view->by);
	column_add_peer_host(&list, row, 1);
	column_add_tenants(&list, row, 1);
	for (size_t i = 0; i < list.count; i++) {
		const char *heading = column_heading(list.columns[i]);
		int width = (int)strlen(heading) + 1 +
			    text_width(column_cell(cell, list.columns[i], row, 1));

		/* A kernel ULP has only its name. */
		if (list.columns[i] == COLUMN_PID && row->owner.pid == UNKNOWN &&
		    row->owner.comm[0])
			continue;
		if (used && used + 2 + width > view->width) {
			fputc('\n', view->out);
			used = 0;
		}
		fprintf(view->out, "%s%s %s", used ? "  " : "", heading, cell);
		used += width + (used ? 2 : 0);
	}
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

static void print_none(FILE *out, const char *what, enum accuracy accuracy)
{
	char none[UNITS_SIZE];

	fprintf(out, "%s: %s\n", what, column_format(none, 0, accuracy, UNIT_COUNT, 1));
}

static bool has_no_wrs(const struct row *row)
{
	return row_wr_accuracy(row) == ACCURACY_UNSEEN ||
	       (!row_is_aside(row) && !row_posted_wrs(row) && !row_op(row, OP_RECV)->count);
}

/* Where nothing at all is known, one line says so. */
static bool lacks_receives(const struct row *row)
{
	return row->receives.accuracy >= ACCURACY_PARTIAL && row->receives.note &&
	       !row_op(row, OP_RECV)->count &&
	       !(has_no_wrs(row) && row_wr_accuracy(row) >= ACCURACY_PARTIAL);
}

static bool has_calls(const struct ucx_figures *ucx)
{
	for (int function = 0; function < UCX_FUNCTIONS; function++)
		if (ucx->calls[function].count)
			return true;
	return false;
}

static void print_ucx(FILE *out, const struct ucx_figures *ucx)
{
	char name[UCX_OP_SIZE];

	for (int function = 0; function < UCX_FUNCTIONS; function++)
		print_sizes(out, ucx_op(name, function), "call", &ucx->calls[function],
			    &ucx->quality);
	if (!has_calls(ucx))
		print_none(out, "UCX calls", ucx->quality.accuracy);
}

void hist_print_wrs(const struct view *view, const struct row *row)
{
	if (has_no_wrs(row))
		print_none(view->out, "requests", row_wr_accuracy(row));
	for (int op = 0; op < OP_COUNT; op++)
		print_sizes(view->out, name_of_op(op), "request", row_op(row, op),
			    row_quality(row, op));
	if (lacks_receives(row))
		print_none(view->out, "receives", row->receives.accuracy);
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

static void print_times(const struct view *view, const struct row *row, enum op op)
{
	const struct latency *latency = row->latency;
	const struct histogram *times = &latency->ops[op];
	uint64_t resolved = histogram_count_to(times, SIZE_BUCKETS);
	char mean[UNITS_SIZE], period[UNITS_SIZE];

	column_format(mean, times->sum ? (double)times->sum / (double)times->count : UNKNOWN,
		      field_accuracy(row, FIELD_LATENCY), UNIT_NANOSECONDS, 1);
	fprintf(view->out, "%s: %s%" PRIu64 " completion%s, mean %s\n", name_of_op(op),
		column_mark(latency_quality_of_counts(latency).accuracy), times->count,
		times->count == 1 ? "" : "s", mean);
	if (resolved)
		print_buckets(view->out, "nsecs", times);
	if (resolved < times->count)
		fprintf(view->out, "(%" PRIu64 " in no bucket: too brief for polls every %s)\n",
			times->count - resolved,
			units_time(period, (double)latency->poll_period_ns / NS_PER_SECOND));
}

void hist_print_latency(const struct view *view, const struct row *row)
{
	const struct latency *latency = row->latency;

	if (!latency) {
		fputs("completions: not known, as latency was not recorded\n", view->out);
		return;
	}
	if (!latency->wrs) {
		print_none(view->out, "completions", field_accuracy(row, FIELD_TIMING));
		return;
	}
	for (int op = 0; op < OP_COUNT; op++)
		if (latency->ops[op].count)
			print_times(view, row, op);
}

void hist_print_row(const struct view *view, const struct row *row)
{
	print_owner(view, row);
	if (view->measure == MEASURE_SIZE)
		hist_print_wrs(view, row);
	else if (view->measure == MEASURE_LATENCY)
		hist_print_latency(view, row);
	else
		print_registrations(view, row);
}

static void add_mark(struct notes *notes, const struct view *view, const struct row *row,
		     const char *what, bool is_zero, struct quality quality)
{
	notes_add_row(notes, mark_of_figure(is_zero, quality.accuracy),
		      mark_cause_of_quality(&quality), what, row, &view->by);
}

static void add_marks_of_sizes(struct notes *notes, const struct view *view, const struct row *row)
{
	if (has_no_wrs(row) || row_posted_wrs(row))
		notes_add_row(notes,
			      mark_of_figure(!row_posted_wrs(row), row_posted_wrs(row) ?
									   row->sends.accuracy :
									   row_wr_accuracy(row)),
			      mark_cause_of_wrs(row, OP_SEND), "requests", row, &view->by);
	if (row_op(row, OP_RECV)->count || lacks_receives(row))
		notes_add_row(notes,
			      mark_of_figure(!row_op(row, OP_RECV)->count, row->receives.accuracy),
			      mark_cause_of_wrs(row, OP_RECV), "receives", row, &view->by);
	if (row->ucx)
		add_mark(notes, view, row, "UCX calls", !has_calls(row->ucx), row->ucx->quality);
}

static void add_marks_of_latency(struct notes *notes, const struct view *view,
				 const struct row *row)
{
	if (!row->latency)
		return;
	add_mark(notes, view, row, "completions", !row->latency->wrs,
		 latency_quality_of_counts(row->latency));
	if (row->latency->wrs && field_accuracy(row, FIELD_LATENCY) != ACCURACY_EXACT)
		add_mark(notes, view, row, "the mean", false,
			 latency_quality_of_means(row->latency));
}

void hist_add_marks(struct notes *notes, const struct view *view, const struct row *row,
		    enum measure measure)
{
	if (measure == MEASURE_SIZE)
		add_marks_of_sizes(notes, view, row);
	else if (measure == MEASURE_LATENCY)
		add_marks_of_latency(notes, view, row);
	else
		add_mark(notes, view, row, "registrations", false, row->control_quality);
}

/* Every host has the RDMA core's QPs, and without BTF nothing is ever known of them. */
static bool is_background(const struct view *view, const struct row *row)
{
	return row_is_management(row) && !view->show_idle && row->sends.accuracy == ACCURACY_UNSEEN;
}

void hist_print(const struct view *view, const struct snapshot *snapshot)
{
	static const char *const nothing[MEASURES] = { "requests were posted",
						       "memory was registered",
						       "memory was registered",
						       "requests completed" };
	char caption[NOTE_SIZE] = "";
	struct notes notes = {};
	size_t count = 0;

	for (size_t i = 0; i < snapshot->count; i++) {
		if (is_background(view, &snapshot->rows[i]))
			continue;
		hist_add_marks(&notes, view, &snapshot->rows[i], view->measure);
		count++;
	}
	if (!view->is_verbose)
		notes_take_caption(&notes, caption, INT_MAX);
	notes_print_wrapped(view, "", "%s", caption);
	if (!count)
		fprintf(view->out, "No %s in %.1f s.\n", nothing[view->measure], snapshot->seconds);
	for (size_t i = 0, printed = 0; i < snapshot->count; i++) {
		if (is_background(view, &snapshot->rows[i]))
			continue;
		if (printed++)
			fputc('\n', view->out);
		hist_print_row(view, &snapshot->rows[i]);
	}
	notes_print(&notes, view);
	notes_print_remarks(view, snapshot, true);
}
