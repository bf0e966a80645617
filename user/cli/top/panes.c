// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The texts of `top`, printed as the other commands print theirs. */
#include "cli/top/screen.h"

#include <string.h>

#include "cli/top/terminal.h"
#include "util/util.h"
#include "view/events.h"
#include "view/gpus.h"
#include "view/legend.h"
#include "view/text.h"

#define FAILURES_SHOWN 5
/* After this long a message stays only in the help. */
#define MESSAGE_NS (15 * NS_PER_SECOND)
/* That of the keys in the help. */
#define TERM_WIDTH 16

void panes_name_path(const struct top_state *state, char *text, size_t size)
{
	char cell[CELL_SIZE];

	text[0] = '\0';
	for (enum level level = 0; level < state->level; level++) {
		struct grouping by = { { state->keys[level] }, 1 };
		struct column_list list = {};

		column_add_keys(&list, &by);
		text_append(text, size, "%s", group_key_name(state->keys[level]));
		for (size_t i = 0; i < list.count && i < 2; i++) {
			column_cell(cell, list.columns[i], state->chosen[level].rows, 1);
			text_append(text, size, " %s", cell);
		}
		text_append(text, size, " > ");
	}
}

/* Oldest first, since the first failure explains those after it. */
static void print_failures(const struct top_state *state, const struct view *view)
{
	const struct snapshot *failures = &state->failures;
	const struct row *row = state->shown.count ? state->shown.rows : NULL;
	size_t first = failures->event_count, count = 0;

	while (first && count < FAILURES_SHOWN)
		count += top_is_concerned(state, &failures->events[--first]);
	if (count)
		fputs("Recent failures:\n", view->out);
	else if (row && row->last_error.status)
		fprintf(view->out, "No recent failure; an earlier one was %s.\n",
			row->root_error.status ?: row->last_error.status);
	else if (row && row->receives.accuracy == ACCURACY_UNSEEN)
		fputs("No recent command failed; failed completions are unseen.\n", view->out);
	else
		fputs("No recent failures.\n", view->out);
	for (size_t i = first; i < failures->event_count; i++)
		if (top_is_concerned(state, &failures->events[i]))
			events_print_wrapped(view, &failures->events[i]);
}

static void print_detail(const struct top_state *state, const struct view *view,
			 const struct table *table)
{
	const struct snapshot *shown = &state->shown;

	grid_print_lines(&table->grid, view->out, 0, shown->count);
	if (!shown->count)
		fputs("It has ended.\n", view->out);
	if (state->kind != COLLECT_TRAFFIC)
		return;
	fputc('\n', view->out);
	print_failures(state, view);
	if (!shown->count)
		return;
	fprintf(view->out, "\nSizes in the last %.1f s:\n", shown->seconds);
	hist_print_wrs(view, shown->rows);
	if (!shown->rows->latency)
		return;
	fputs("\nLatency in the same time:\n", view->out);
	hist_print_latency(view, shown->rows);
}

void panes_lay_out(const struct top_state *state, const struct view *view, struct table *table,
		   struct notes *notes)
{
	const struct snapshot *shown = &state->shown;

	*table = (struct table){ .grid.aligns = "l" };
	if (state->pane == PANE_COUNTERS) {
		ports_add_marks(notes, shown, 0);
		return;
	}
	table_lay_out(table, notes, view, shown);
	if (state->kind != COLLECT_TRAFFIC || state->level != LEVEL_DETAIL || !shown->count)
		return;
	hist_add_marks(notes, view, shown->rows, MEASURE_SIZE);
	hist_add_marks(notes, view, shown->rows, MEASURE_LATENCY);
}

static void print_help(const struct top_state *state, const struct view *view, struct notes *notes)
{
	char term[TERM_WIDTH + 1];

	fprintf(view->out, "KEYS             WHAT THEY DO\n%s\n", keys_help);
	panes_print_warnings(state, view);
	panes_print_notes(state, view, notes);
	for (const struct legend_entry *entry = legend; entry->tables; entry++) {
		if (!(entry->tables & LEGEND_TOP))
			continue;
		if (!entry->term) {
			fprintf(view->out, "\n%s:\n", entry->text);
			continue;
		}
		if (strlen(entry->term) > TERM_WIDTH)
			fprintf(view->out, "%s\n", entry->term);
		snprintf(term, sizeof(term), "%-*s", TERM_WIDTH,
			 strlen(entry->term) > TERM_WIDTH ? "" : entry->term);
		notes_print_wrapped(view, term, "%s", entry->text);
	}
}

void panes_print(const struct top_state *state, const struct view *view, const struct table *table,
		 struct notes *notes)
{
	if (state->pane == PANE_COUNTERS)
		ports_print_counters(view, &state->shown, state->filter);
	else if (state->pane == PANE_ROWS)
		print_detail(state, view, table);
	else
		print_help(state, view, notes);
}

void panes_print_warnings(const struct top_state *state, const struct view *view)
{
	char remarks[sizeof(state->remarks)], *rest = remarks;
	const char *message = messages_latest(state->pane == PANE_HELP ? UINT64_MAX : MESSAGE_NS);

	if (state->kind == COLLECT_QP_LIST)
		notes_print_wrapped(
			view, "!",
			"not root: sudo would add each owner's traffic, sizes and failures");
	gpus_print_warnings(view, &state->shown.gpus);
	string_copy(remarks, state->remarks);
	for (const char *line; (line = strsep(&rest, "\n"));)
		notes_print_wrapped(view, "!", "%s", line);
	notes_print_wrapped(view, "!", "%s", text_after(message, "rdmasnoop: ") ?: message);
}

void panes_print_notes(const struct top_state *state, const struct view *view, struct notes *notes)
{
	notes_print(notes, view);
	if (state->kind == COLLECT_TRAFFIC && state->pane != PANE_COUNTERS)
		notes_print_remarks(view, &state->shown, true);
}
