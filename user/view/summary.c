// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The totals of recordings as text: owners, ports, histograms and failures. */
#include "view/text.h"

#include "util/util.h"
#include "view/grid.h"

bool summary_print_period(const struct view *view, const struct snapshot *sum)
{
	time_t start = (time_t)((double)ns_of(sum->time) / NS_PER_SECOND - sum->seconds);
	char host[CELL_SIZE], date[64], length[UNITS_SIZE];
	struct tm local;

	if (!(sum->seconds > 0)) {
		fputs("Not one interval was recorded.\n", view->out);
		return false;
	}
	strftime(date, sizeof(date), "%F %T %Z", localtime_r(&start, &local));
	text_escape(host, sizeof(host), view->host ?: "several hosts", TEXT_TERMINAL);
	fprintf(view->out, "%s of %s, from %s\n\n", units_time(length, sum->seconds), host, date);
	return true;
}

static bool has_moved(const struct port *port)
{
	for (int sum = 0; sum < PORT_SUMS; sum++)
		if (port->sums[sum].value)
			return true;
	return false;
}

static void add_port(struct grid *grid, const struct port *port, const char *host)
{
	char text[PORT_NAME_SIZE];

	grid_add(grid, "%s", host);
	grid_add(grid, "%s", port_label(text, port));
	for (int sum = 0; sum < PORT_SUMS; sum++)
		grid_add(grid, "%s",
			 ports_format_figure(text, port, sum,
					     sum < DIRECTIONS ? UNIT_SIZE : UNIT_COUNT, 1));
}

static void print_ports(const struct view *view, const struct snapshot *sum)
{
	struct grid grid = { .aligns = "llrrrrrrr" };
	struct snapshot shown = {};
	struct notes notes = {};

	for (size_t i = 0; i < sum->port_count; i++)
		if (has_moved(&sum->ports[i]))
			snapshot_add_port(&shown, &sum->ports[i]);
	if (!shown.port_count)
		return;
	fputs("\nPorts, with all who used them:\n", view->out);
	grid_add_all(&grid, "HOST\tPORT\tTX BYTES\tRX BYTES\tTX PKTS\tRX PKTS\tDROP\tERR\tCONG");
	for (size_t i = 0; i < shown.port_count; i++)
		for (size_t k = 0; k <= shown.ports[i].member_count; k++)
			add_port(&grid, port_or_member(&shown.ports[i], k), shown.ports[i].host);
	grid_print(&grid, view->out);
	ports_add_marks(&notes, &shown, PORT_SUMS);
	notes_print(&notes, view);
	snapshot_clear(&shown);
}

void summary_print(const struct view *view, const struct snapshot *sum)
{
	struct view own = *view;

	if (!summary_print_period(view, sum))
		return;
	for (size_t i = 0; i < sum->count; i++)
		own.adds_latency |= latency_is_busy(sum->rows[i].latency);
	table_totals(&own, sum);
	print_ports(view, sum);
	for (const struct row *row = sum->rows; row < sum->rows + sum->count; row++) {
		if (row->sizes || !ucx_is_idle(row->ucx)) {
			fputc('\n', view->out);
			hist_print_row(view, row);
		}
	}
	fputs(sum->event_count ? "\nFailures:\n" : "\nNo failure was seen.\n", view->out);
	own.started = false; /* so that they get their heading */
	if (sum->event_count)
		view_events(&own, sum);
}
