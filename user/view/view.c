// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/view.h"

#include <stdlib.h>
#include <string.h>

#include "model/names.h"
#include "util/units.h"
#include "view/csv.h"
#include "view/gpus.h"
#include "view/json.h"
#include "view/json_gpus.h"
#include "view/json_put.h"
#include "view/text.h"

struct report {
	const char *type;
	enum field_output output;
	void (*print_text)(const struct view *view, const struct snapshot *snapshot);
	const char *const *columns;
};

void json_print_report(const struct view *view, json_object *report, const char *const *columns)
{
	json_object *rows = json_object_object_get(report, "rows");

	if (view->format == FORMAT_JSON)
		fprintf(view->out, "%s\n", format_object(report));
	else if (!view->started)
		csv_header(view->out, columns);
	for (size_t i = 0; view->format == FORMAT_CSV && i < json_object_array_length(rows); i++)
		csv_row(view->out, report, json_object_array_get_idx(rows, i), columns);
	json_object_put(report);
}

/* One row at a time, because the objects of thousands would take more memory than all else. */
static void print_rows(const struct view *view, const struct snapshot *snapshot,
		       const struct report *report, json_object *heading)
{
	const char **columns = csv_row_columns(report->columns, report->output), *comma = "";

	if (view->format == FORMAT_CSV && !view->started)
		csv_header(view->out, columns);
	for (size_t i = 0; i < snapshot->count; i++) {
		json_object *rows = new_array();

		if (report->output == IN_HIST)
			json_append_histograms(rows, &snapshot->rows[i], view->measure);
		else
			json_put_row(append_object(rows), &snapshot->rows[i], report->output);
		if (report->output & IN_BOTH)
			json_put_means(json_object_array_get_idx(rows, 0), &snapshot->rows[i],
				       snapshot->seconds);
		for (size_t k = 0; k < json_object_array_length(rows); k++, comma = ",") {
			json_object *row = json_object_array_get_idx(rows, k);

			if (view->format == FORMAT_JSON)
				fprintf(view->out, "%s%s", comma, format_object(row));
			else
				csv_row(view->out, heading, row, columns);
		}
		json_object_put(rows);
	}
	free(columns);
}

static void put_commands(json_object *heading, const struct view *view)
{
	json_object *list = view->command_count ? put_array(heading, "commands") : NULL;

	for (size_t i = 0; i < view->command_count; i++) {
		const struct recorded_command *command = &view->commands[i];
		json_object *object = append_object(list);

		put_text(object, "host", command->host);
		put_text(object, "command", command->name);
		put_number(object, "pid", command->pid);
		put_number(object, "exit_status", command->exit_status);
		put_number(object, "signal", command->signal);
	}
}

/* CSV is made by flattening the JSON. */
static void print_data(const struct view *view, const struct snapshot *snapshot,
		       const struct report *report)
{
	json_object *heading = new_report(report->type, snapshot->time, view->host), *keys;
	const char *text;

	/* A list of QPs covers no period. */
	if (report->output != IN_QPS) {
		put_seconds(heading, "seconds", snapshot->seconds);
		keys = put_array(heading, "by");
		for (size_t i = 0; i < view->by.count; i++)
			append_text(keys, group_key_name(view->by.keys[i]));
		put_count(heading, "lost", snapshot->lost, true);
	}
	if (report->output == IN_HIST)
		put_text(heading, "of", name_of_measure(view->measure));
	if (snapshot->has_accounts || view->table_view == TABLE_TOTALS)
		port_data_put_all(heading, snapshot);
	json_put_gpus(heading, &snapshot->gpus, view->table_view == TABLE_TOTALS);
	if (report->output == IN_TOTALS)
		put_commands(heading, view);
	text = format_object(heading);
	/* The rows go before the heading's closing brace. */
	if (view->format == FORMAT_JSON)
		fprintf(view->out, "%.*s,\"rows\":[", (int)strlen(text) - 1, text);
	print_rows(view, snapshot, report, heading);
	if (view->format == FORMAT_JSON)
		fputs("]}\n", view->out);
	json_object_put(heading);
}

static bool uses_rdma(const struct row *row, const void *unused)
{
	(void)unused;
	return row->kind == ROW_QP || !row_is_idle(row) || control_calls(&row->control) ||
	       row->control.mrs;
}

/* A working pod is full of shells, data loaders and sandboxes that never use RDMA. */
static void drop_helpers(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count; i++) {
		if (uses_rdma(&snapshot->rows[i], NULL)) {
			snapshot_filter(snapshot, uses_rdma, NULL);
			return;
		}
	}
}

static void name_this_host(struct snapshot *snapshot, const char *host)
{
	for (struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count; row++)
		if (row->qp.peer_owner.host && !strcmp(row->qp.peer_owner.host, THIS_HOST))
			row->qp.peer_owner.host = host;
}

static void print(struct view *view, struct snapshot *snapshot, struct report report)
{
	if (view->format == FORMAT_TEXT && view->hides_helpers)
		drop_helpers(snapshot);
	name_this_host(snapshot, view->host);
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
	      (struct report){ "interval", IN_INTERVAL, table_interval, csv_interval_columns });
}

void view_hist(struct view *view, struct snapshot *snapshot)
{
	print(view, snapshot, (struct report){ "hist", IN_HIST, hist_print, csv_hist_columns });
}

void view_totals(struct view *view, struct snapshot *sum)
{
	view->table_view = TABLE_TOTALS;
	print(view, sum, (struct report){ "totals", IN_TOTALS, totals_print, csv_totals_columns });
}

void view_qps(struct view *view, struct snapshot *snapshot)
{
	print(view, snapshot, (struct report){ "qps", IN_QPS, table_qps, csv_qps_columns });
}

static void print_links(const struct view *view, const struct snapshot *snapshot)
{
	if (view->hides_ports) {
		view_print_clock(view, snapshot, "");
	} else {
		ports_print(view, snapshot);
		if (snapshot->gpus.count)
			fputc('\n', view->out);
	}
	gpus_print(view, &snapshot->gpus);
}

void view_ports(struct view *view, const struct snapshot *snapshot)
{
	if (view->format == FORMAT_TEXT)
		print_links(view, snapshot);
	else if (view->format == FORMAT_CSV && view->hides_ports)
		gpu_data_print_csv(view, snapshot);
	else
		port_data_print(view, snapshot);
	view->started = true;
}

void view_print_clock(const struct view *view, const struct snapshot *snapshot, const char *caption)
{
	char clock[UNITS_SIZE], host[CELL_SIZE];

	if (view->started)
		fputc('\n', view->out);
	units_clock(clock, snapshot->time, view->is_rapid);
	snprintf(host, sizeof(host), "%s%s", view->has_hosts ? view->host : "",
		 caption[0] ? "  " : "");
	if (host[0])
		notes_print_wrapped(view, clock, "%s%s", host, caption);
	else
		fprintf(view->out, "%s\n", clock);
}
