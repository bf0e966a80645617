// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/view.h"

#include <string.h>

#include "view/csv.h"
#include "view/hist.h"
#include "view/json.h"
#include "view/table.h"
#include "util/util.h"

struct report {
	const char *type;
	bool has_period;
	void (*print_text)(const struct view *view, const struct snapshot *snapshot);
	json_row_fn *append_row;
	const char *const *columns;
};

static const char *spell(json_object *object)
{
	int style = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;

	return must_have((void *)json_object_to_json_string_ext(object, style));
}

/* A row at a time, since the objects of thousands would take more memory than all else. */
static void print_rows(const struct view *view, const struct snapshot *snapshot,
		       const struct report *report, json_object *heading)
{
	const char *comma = "";

	for (size_t i = 0; i < snapshot->count; i++) {
		json_object *rows = must_have(json_object_new_array());

		report->append_row(rows, &snapshot->rows[i]);
		for (size_t k = 0; k < json_object_array_length(rows); k++, comma = ",") {
			json_object *row = json_object_array_get_idx(rows, k);

			if (view->format == FORMAT_JSON)
				fprintf(view->out, "%s%s", comma, spell(row));
			else
				csv_row(view->out, heading, row, report->columns);
		}
		json_object_put(rows);
	}
}

/* JSON and CSV are two spellings of one report. */
static void print_data(const struct view *view, const struct snapshot *snapshot,
		       const struct report *report)
{
	json_object *heading = json_heading(report->type, snapshot, view->host,
					    report->has_period ? &view->by : NULL);
	const char *text = spell(heading);

	/* The rows go before the heading's closing brace. */
	if (view->format == FORMAT_JSON)
		fprintf(view->out, "%.*s,\"rows\":[", (int)strlen(text) - 1, text);
	else if (!view->started)
		csv_header(view->out, report->columns);
	print_rows(view, snapshot, report, heading);
	if (view->format == FORMAT_JSON)
		fputs("]}\n", view->out);
	json_object_put(heading);
}

static bool is_helper(const struct row *row)
{
	return !row->qps && row_is_idle(row);
}

/* A pod that works is full of shells, loaders and sandboxes that have no business with RDMA. */
static void drop_helpers(struct snapshot *snapshot)
{
	size_t kept = 0;

	for (size_t i = 0; i < snapshot->count; i++)
		if (!is_helper(&snapshot->rows[i]))
			snapshot->rows[kept++] = snapshot->rows[i];
	if (kept)
		snapshot->count = kept;
}

static void print(struct view *view, struct snapshot *snapshot, struct report report)
{
	if (view->format == FORMAT_TEXT && view->hides_helpers)
		drop_helpers(snapshot);
	column_sort(snapshot, view->sort);
	if (view->format == FORMAT_TEXT)
		report.print_text(view, snapshot);
	else
		print_data(view, snapshot, &report);
	view->started = true;
}

void view_interval(struct view *view, struct snapshot *snapshot)
{
	print(view, snapshot,
	      (struct report){ "interval", true, table_interval, json_interval_row,
			       csv_interval_columns });
}

void view_hist(struct view *view, struct snapshot *snapshot)
{
	print(view, snapshot,
	      (struct report){ "hist", true, hist_print, json_hist_row, csv_hist_columns });
}

void view_qps(struct view *view, struct snapshot *snapshot)
{
	print(view, snapshot,
	      (struct report){ "qps", false, table_qps, json_qps_row, csv_qps_columns });
}
