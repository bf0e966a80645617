// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The summary's tables of owners and ports, which shrink until all of it fits on one screen. */
#include "view/summary.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/credit.h"
#include "view/table.h"
#include "view/text.h"

/* One of a terminal's 24 is left for the prompt. */
#define SCREEN_LINES 23

enum limit {
	LIMIT_ROWS,
	LIMIT_PORTS,
	LIMIT_NOTES, /* one for the tables' own, and zero for a line that explains the marks */
	LIMIT_HINT,
	LIMIT_GAPS, /* the first of `enum gap` that has no blank line */
	LIMITS,
};

/* Those that matter most come first. */
enum gap {
	GAP_AFTER_FACTS,
	GAP_AFTER_TABLES,
	GAP_BETWEEN_TABLES,
	GAPS,
};

struct screen {
	struct view view;
	const struct summary *summary;
	struct snapshot active; /* the rows that are not idle, and the ports; it owns neither */
	size_t idle_rows;
	size_t limits[LIMITS];
	struct notes notes;
};

/* The RDMA core has QP 1 on every port, and without BTF nothing is known of it. */
static bool is_background(const struct row *row)
{
	return row_is_management(row) && !row->errors;
}

static bool is_worth_a_line(const struct row *row)
{
	return !row_is_known_idle(row) && !row_is_aside(row) && !is_background(row);
}

static bool has_trouble(const struct port *port)
{
	return port->sums[SUM_DROPS].value || port->sums[SUM_ERRORS].value;
}

static uint64_t port_bytes(const struct port *port)
{
	return port->sums[SUM_TX_BYTES].value + port->sums[SUM_RX_BYTES].value;
}

static int compare_ports(const void *a, const void *b)
{
	return COMPARE(has_trouble(b), has_trouble(a))	     ?:
		       COMPARE(port_bytes(b), port_bytes(a)) ?:
							       port_compare_on_hosts(a, b);
}

static void choose_active(struct screen *screen, const struct snapshot *sum)
{
	struct snapshot *active = &screen->active;
	bool has_traffic;

	*active = (struct snapshot){ sum->time, sum->seconds, sum->lost,
				     .rows = must_alloc((sum->count + 1) * sizeof(struct row)),
				     .ports = must_alloc((sum->port_count + 1) *
							 sizeof(struct port)) };
	for (size_t i = 0; i < sum->count; i++)
		if (is_worth_a_line(&sum->rows[i]))
			active->rows[active->count++] = sum->rows[i];
	/* If nothing moved, the idle rows say why. */
	has_traffic = active->count;
	for (const struct row *row = sum->rows; row < sum->rows + sum->count; row++) {
		if (is_worth_a_line(row) || is_background(row))
			continue;
		if (has_traffic)
			screen->idle_rows++;
		else
			active->rows[active->count++] = *row;
	}
	for (size_t i = 0; i < sum->port_count; i++) {
		if (!totals_has_port(&sum->ports[i]))
			continue;
		active->ports[active->port_count] = sum->ports[i];
		/* A bond's figures include its members'. */
		active->ports[active->port_count++].member_count = 0;
	}
	qsort(active->ports, active->port_count, sizeof(struct port), compare_ports);
}

static size_t count_lines(const char *text)
{
	size_t lines = 0;

	for (; (text = strchr(text, '\n')); text++)
		lines++;
	return lines;
}

static void print_gap(const struct screen *screen, enum gap gap)
{
	if (gap < screen->limits[LIMIT_GAPS])
		fputc('\n', screen->view.out);
}

/* What the rows that are not shown moved in one direction. */
static const char *format_rest(char text[UNITS_SIZE], struct screen *screen, size_t shown, int way)
{
	enum column column = way == SUM_TX_BYTES ? COLUMN_TX_SIZE : COLUMN_RX_SIZE;
	const struct row *first = screen->active.rows + shown;
	const struct row *end = screen->active.rows + screen->active.count;
	struct flow flow = {};
	char mark;

	for (const struct row *row = first; row < end; row++)
		flow = flow_plus(flow, row_flow(row, way));
	mark = mark_of_figure(!flow_value(flow), flow_accuracy(flow));
	for (const struct row *row = first; row < end; row++)
		if (flow_accuracy(row_flow(row, way)) != ACCURACY_EXACT)
			notes_add_row(&screen->notes, mark,
				      mark_cause_of_field(row, column_field(column)),
				      column_heading(column), row, &screen->view.by);
	return column_format(text, (double)flow_value(flow), flow_accuracy(flow), UNIT_SIZE, 1);
}

static void print_other_rows(struct screen *screen, size_t shown)
{
	const struct snapshot *active = &screen->active;
	char text[NOTE_SIZE] = "", out[UNITS_SIZE], in[UNITS_SIZE];
	size_t failing = 0;

	for (size_t i = shown; i < active->count; i++)
		failing += active->rows[i].errors > 0;
	if (shown < active->count)
		text_append(text, sizeof(text), "%zu more, with TX %s and RX %s",
			    active->count - shown, format_rest(out, screen, shown, SUM_TX_BYTES),
			    format_rest(in, screen, shown, SUM_RX_BYTES));
	if (failing)
		text_append(text, sizeof(text), ", %zu with errors", failing);
	if (screen->idle_rows)
		text_append(text, sizeof(text), "%s%zu idle, shown by --all", text[0] ? "; " : "",
			    screen->idle_rows);
	notes_print_wrapped(&screen->view, "...", "%s", text);
}

static struct snapshot shown_part(const struct screen *screen)
{
	struct snapshot shown = screen->active;

	shown.count = MIN(shown.count, screen->limits[LIMIT_ROWS]);
	shown.port_count = MIN(shown.port_count, screen->limits[LIMIT_PORTS]);
	return shown;
}

static void print_rows(struct screen *screen, const struct snapshot *shown)
{
	struct table table;

	table_lay_out(&table, &screen->notes, &screen->view, shown);
	grid_print(&table.grid, screen->view.out);
	print_other_rows(screen, shown->count);
}

static void print_ports(struct screen *screen, const struct snapshot *shown)
{
	size_t left = screen->active.port_count - shown->port_count, troubled = 0;

	for (size_t i = shown->port_count; i < screen->active.port_count; i++)
		troubled += has_trouble(&screen->active.ports[i]);
	totals_print_ports(&screen->view, shown);
	ports_add_marks(&screen->notes, shown, PORT_SUMS);
	if (left)
		notes_print_wrapped(&screen->view, "...",
				    troubled ? "%zu more port%s, %zu with drops or errors" :
					       "%zu more port%s",
				    left, left == 1 ? "" : "s", troubled);
}

static void print_notes(struct screen *screen, const struct snapshot *shown)
{
	const struct view *view = &screen->view;
	char caption[NOTE_SIZE] = "";

	if (!view->is_verbose)
		notes_take_caption(&screen->notes, caption, INT_MAX);
	if (screen->limits[LIMIT_NOTES]) {
		notes_print_wrapped(view, "", "%s", caption);
		notes_print(&screen->notes, view);
		notes_print_remarks(view, shown, true);
	} else if (caption[0] || screen->notes.count || shown->lost) {
		fputs("~ estimated, > at least, ? unknown; --show totals says why\n", view->out);
	}
	free(screen->notes.parts);
	screen->notes = (struct notes){};
}

/* The caller frees the text. */
static char *render(struct screen *screen)
{
	const struct snapshot shown = shown_part(screen);
	const struct view *view = &screen->view;
	char *text;
	size_t size;

	screen->view.out = must_have(open_memstream(&text, &size));
	summary_print_facts(view, screen->summary, screen->limits[LIMIT_HINT]);
	print_gap(screen, GAP_AFTER_FACTS);
	if (shown.count)
		print_rows(screen, &shown);
	if (shown.count && shown.port_count)
		print_gap(screen, GAP_BETWEEN_TABLES);
	if (shown.port_count)
		print_ports(screen, &shown);
	print_notes(screen, &shown);
	if (shown.count || shown.port_count)
		print_gap(screen, GAP_AFTER_TABLES);
	summary_print_next(view, screen->summary);
	fclose(view->out);
	return must_have(text);
}

static bool fits(struct screen *screen)
{
	char *text = render(screen);
	size_t lines = count_lines(text);

	free(text);
	return lines <= SCREEN_LINES;
}

static void fit(struct screen *screen)
{
	/* What is given up, in order. */
	static const struct {
		enum limit limit;
		size_t least;
	} cuts[] = { { LIMIT_PORTS, 4 }, { LIMIT_ROWS, 8 }, { LIMIT_PORTS, 2 }, { LIMIT_NOTES, 0 },
		     { LIMIT_ROWS, 4 },	 { LIMIT_GAPS, 0 }, { LIMIT_PORTS, 1 }, { LIMIT_HINT, 4 },
		     { LIMIT_ROWS, 1 },	 { LIMIT_HINT, 1 } };
	size_t *limits = screen->limits;

	for (size_t i = 0; i < ARRAY_SIZE(cuts); i++)
		while (limits[cuts[i].limit] > cuts[i].least && !fits(screen))
			limits[cuts[i].limit]--;
	/* The notes can have freed many lines at once. */
	for (int limit = LIMIT_ROWS; limit <= LIMIT_PORTS; limit++) {
		do
			limits[limit]++;
		while (limits[limit] < SCREEN_LINES && fits(screen));
		limits[limit]--;
	}
}

void summary_print(const struct view *view, const struct summary *summary)
{
	struct screen screen = { *view, summary,
				 .limits = { SCREEN_LINES, SCREEN_LINES, 1, SCREEN_LINES, GAPS } };
	char *text;

	if (!(summary->sum->seconds > 0)) {
		summary_print_facts(view, summary, SCREEN_LINES / 2);
		return;
	}
	screen.view.table_view = TABLE_TOTALS;
	screen.view.show_idle = true;
	column_sort(summary->sum, view->sort);
	choose_active(&screen, summary->sum);
	fit(&screen);
	text = render(&screen);
	fputs(text, view->out);
	free(text);
	free(screen.active.rows);
	free(screen.active.ports);
}
