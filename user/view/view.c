// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/view.h"

#include "view/csv.h"
#include "view/hist.h"
#include "view/json.h"
#include "view/table.h"
#include "util/util.h"

/* JSON and CSV are two spellings of one report. */
static void print_report(struct view *view, json_object *report, const char *const *columns)
{
	int style = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;

	if (view->format == FORMAT_JSON) {
		fputs(must_have((void *)json_object_to_json_string_ext(report, style)), view->out);
		fputc('\n', view->out);
	} else {
		if (!view->started)
			csv_header(view->out, columns);
		csv_rows(view->out, report, columns);
	}
	json_object_put(report);
}

void view_interval(struct view *view, struct snapshot *snapshot)
{
	column_sort(snapshot, view->sort);
	if (view->format == FORMAT_TEXT)
		table_interval(view, snapshot);
	else
		print_report(view, json_interval(snapshot, view->host, &view->by),
			     csv_interval_columns);
	view->started = true;
}

void view_hist(struct view *view, struct snapshot *snapshot)
{
	column_sort(snapshot, view->sort);
	if (view->format == FORMAT_TEXT)
		hist_print(view, snapshot);
	else
		print_report(view, json_hist(snapshot, view->host, &view->by), csv_hist_columns);
	view->started = true;
}

void view_qps(struct view *view, struct snapshot *snapshot)
{
	column_sort(snapshot, view->sort);
	if (view->format == FORMAT_TEXT)
		table_qps(view, snapshot);
	else
		print_report(view, json_qps(snapshot, view->host), csv_qps_columns);
	view->started = true;
}
