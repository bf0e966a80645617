// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The totals of recordings as text: every owner and port, and the first failures. */
#include "model/fields.h"
#include "util/util.h"
#include "view/gpus.h"
#include "view/grid.h"
#include "view/summary.h"
#include "view/text.h"

void totals_describe_period(char *text, size_t size, const struct view *view,
			    const struct snapshot *sum, size_t hosts)
{
	time_t start = (time_t)((double)ns_of(sum->time) / NS_PER_SECOND - sum->seconds);
	char date[64], length[UNITS_SIZE];
	struct tm local;

	strftime(date, sizeof(date), "%F %T %Z", localtime_r(&start, &local));
	snprintf(text, size, "%s on ", units_time(length, sum->seconds));
	if (hosts > 1)
		text_append(text, size, "%zu hosts", hosts);
	else
		text_append(text, size, "%s", view->host ?: "several hosts");
	text_append(text, size, ", from %s", date);
}

bool totals_print_period(const struct view *view, const struct snapshot *sum)
{
	char raw[NOTE_SIZE], text[TEXT_ESCAPED_SIZE(NOTE_SIZE)];

	if (!(sum->seconds > 0)) {
		fputs("Not one interval was recorded.\n", view->out);
		return false;
	}
	totals_describe_period(raw, sizeof(raw), view, sum, 0);
	text_escape(text, sizeof(text), raw, TEXT_TERMINAL);
	fprintf(view->out, "%s\n\n", text);
	return true;
}

bool totals_has_port(const struct port *port)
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

void totals_print_ports(const struct view *view, const struct snapshot *ports)
{
	struct grid grid = { .aligns = "llrrrrrrr" };

	grid_add_all(&grid, "HOST\tPORT\tTX BYTES\tRX BYTES\tTX PKTS\tRX PKTS\tDROP\tERR\tCONG");
	for (size_t i = 0; i < ports->port_count; i++)
		for (size_t k = 0; k <= ports->ports[i].member_count; k++)
			add_port(&grid, port_or_member(&ports->ports[i], k), ports->ports[i].host);
	if (!view->has_hosts)
		grid.widths[0] = 0;
	grid_fit(&grid, view->width);
	grid_print(&grid, view->out);
}

static void print_ports(const struct view *view, const struct snapshot *sum)
{
	struct snapshot shown = {};
	struct notes notes = {};

	for (size_t i = 0; i < sum->port_count; i++)
		if (totals_has_port(&sum->ports[i]))
			snapshot_add_port(&shown, &sum->ports[i]);
	if (!shown.port_count)
		return;
	fputs("\nPorts, with all who used them:\n", view->out);
	totals_print_ports(view, &shown);
	ports_add_marks(&notes, &shown, PORT_SUMS);
	notes_print(&notes, view);
	snapshot_clear(&shown);
}

void totals_print(const struct view *view, const struct snapshot *sum)
{
	struct snapshot owners = *sum;
	struct view own = *view;

	if (!totals_print_period(view, sum))
		return;
	for (size_t i = 0; i < sum->count; i++)
		own.adds_latency |= field_accuracy(&sum->rows[i], FIELD_LATENCY) != ACCURACY_UNSEEN;
	/* A port that nobody used is no reason for a DEVICE column. */
	owners.port_count = 0;
	table_totals(&own, &owners);
	print_ports(view, sum);
	gpus_print_totals(view, &sum->gpus);
	fputs(sum->event_count ? "\nFailures:\n" : "\nNo failure was seen.\n", view->out);
	own.started = false; /* so that they get their heading */
	if (sum->event_count)
		view_events(&own, sum);
}

static bool is_of_a_user(const struct row *row, const void *unused)
{
	(void)unused;
	return !row_is_management(row);
}

void totals_print_stalls(const struct view *view, struct snapshot *qps, const struct ending *ending)
{
	char clock[UNITS_SIZE];

	if (ending->is_after_exit)
		fputs("Each QP just before it was destroyed, as all were by ", view->out);
	else
		fputs("Each QP at the end, at ", view->out);
	fprintf(view->out, "%s:\n", units_clock(clock, qps->time, true));
	if (!view->show_idle)
		snapshot_filter(qps, is_of_a_user, NULL);
	column_sort(qps, view->sort);
	table_totals(view, qps);
	if (ending->lacks_idle_qps)
		notes_print_wrapped(
			view, "!",
			"an earlier release did not record idle QPs; --show intervals has each QP while it moved");
}
