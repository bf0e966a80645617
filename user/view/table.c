// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The text tables of owners: which rows they show, and what is printed around them. */
#include "view/table.h"

#include <limits.h>
#include <string.h>

#include "util/util.h"
#include "view/layout.h"
#include "view/text.h"

static bool shows_idle_rows(const struct view *view)
{
	return view->show_idle || view->table_view == TABLE_CONTROL ||
	       view->table_view == TABLE_STALLS;
}

/* Such a row is shown only in the table of UCX's calls. */
static bool has_only_ucx(const struct row *row)
{
	return row_is_aside(row) && row->ucx && !control_calls(&row->control) && !row->control.mrs;
}

static bool is_background(const struct view *view, const struct row *row)
{
	/* A driver that only holds MRs cannot stall. */
	if (view->table_view == TABLE_STALLS && row->owner.pid == UNKNOWN && !row->qps &&
	    row->owner.comm[0])
		return !view->show_idle;
	return !view->show_idle && row_is_background(row);
}

static bool is_shown(const struct view *view, const struct column_list *list, const struct row *row)
{
	if (column_is_listed(list, COLUMN_LATENCY) && latency_is_busy(row->latency))
		return true;
	return !has_only_ucx(row) && !is_background(view, row) &&
	       (shows_idle_rows(view) || !row_is_known_idle(row));
}

void table_start(struct table *table, const struct column_list *list, const char *more)
{
	*table = (struct table){ .grid.aligns = table->aligns };
	for (size_t i = 0; i < list->count; i++) {
		enum column column = list->columns[i];
		bool keep_end =
			column == COLUMN_PEER || column == COLUMN_LOCAL || column == COLUMN_DEVICE;
		enum align left = keep_end ? ALIGN_LEFT_KEEP_END : ALIGN_LEFT;

		table->aligns[i] = (char)(column_is_numeric(column) ? ALIGN_RIGHT : left);
	}
	string_copy_sized(table->aligns + list->count, TABLE_ALIGNS_SIZE - list->count, more);
	for (size_t i = 0; i < list->count; i++)
		grid_add(&table->grid, "%s", column_heading(list->columns[i]));
}

void table_add_cells(struct table *table, const struct column_list *list, const struct row *row,
		     double seconds)
{
	char cell[CELL_SIZE];

	for (size_t i = 0; i < list->count; i++)
		grid_add(&table->grid, "%s", column_cell(cell, list->columns[i], row, seconds));
}

static void fill(struct table *table, const struct column_list *list, const struct view *view,
		 const struct snapshot *snapshot)
{
	table_start(table, list, "");
	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		if (is_shown(view, list, row))
			table_add_cells(table, list, row, snapshot->seconds);
		else
			table->hidden += !has_only_ucx(row) && !is_background(view, row);
	}
	layout_fit(view, snapshot, list, table->grid.widths);
}

static void add_marks(struct notes *notes, const struct column_list *list, const int *widths,
		      const struct view *view, const struct row *row)
{
	for (size_t i = 0; i < list->count; i++) {
		enum column column = list->columns[i];
		char mark = (char)(widths[i] ? column_mark_of(column, row) : 0);

		if (mark)
			notes_add_row(notes, mark, mark_cause_of_field(row, column_field(column)),
				      column_heading(column), row, &view->by);
	}
}

void table_lay_out(struct table *table, struct notes *notes, const struct view *view,
		   const struct snapshot *snapshot)
{
	struct column_list list = layout_choose(view, snapshot);

	fill(table, &list, view, snapshot);
	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count; row++)
		if (is_shown(view, &list, row))
			add_marks(notes, &list, table->grid.widths, view, row);
}

/* An interval's caption shares the line of its clock. */
static void print_report(const struct view *view, const struct snapshot *snapshot, bool is_interval)
{
	struct grid other_traffic = { .aligns = "l" };
	char caption[NOTE_SIZE] = "";
	struct table table, ucx;
	struct notes notes = {};

	table_lay_out(&table, &notes, view, snapshot);
	ucx_table_lay_out(&ucx, &notes, view, snapshot);
	if (is_interval && view->table_view == TABLE_TRAFFIC)
		ports_lay_out_other_traffic(&other_traffic, &notes, view, snapshot);
	if (table.hidden)
		snprintf(caption, sizeof(caption), "%zu idle, shown by --all", table.hidden);
	if (!view->is_verbose)
		notes_take_caption(&notes, caption, INT_MAX);

	if (is_interval)
		view_print_clock(view, snapshot, caption);
	else
		notes_print_wrapped(view, "", "%s", caption);
	grid_print(&table.grid, view->out);
	grid_print(&ucx.grid, view->out);
	grid_print(&other_traffic, view->out);
	notes_print(&notes, view);
	notes_print_remarks(view, snapshot, shows_idle_rows(view));
}

void table_interval(const struct view *view, const struct snapshot *snapshot)
{
	print_report(view, snapshot, true);
}

void table_totals(const struct view *view, const struct snapshot *sum)
{
	struct view chosen = *view;
	size_t idle = 0;

	/* If nothing moved, the idle rows say why. */
	while (idle < sum->count && row_is_idle(&sum->rows[idle]))
		idle++;
	chosen.show_idle |= idle == sum->count;
	print_report(&chosen, sum, false);
}

void table_qps(const struct view *view, const struct snapshot *snapshot)
{
	struct column_list list = layout_choose_for_qps(view, snapshot);
	struct view all = *view;
	struct table table;

	all.show_idle = true;
	fill(&table, &list, &all, snapshot);
	grid_print(&table.grid, view->out);
}
