// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of calls into UCX, with a line for each owner and function. */
#include "view/table.h"

#include <sys/param.h>

#include "util/util.h"

struct ucx_lines {
	struct table *table;
	struct notes *notes;
	const struct grouping *by;
	struct column_list keys;
	double seconds;
	bool totals;
};

static void add_figure(const struct ucx_lines *lines, const struct row *row, double value,
		       enum accuracy accuracy, enum unit unit)
{
	char cell[UNITS_SIZE];

	grid_add(&lines->table->grid, "%s",
		 column_format(cell, value, accuracy, unit, lines->seconds));
	notes_add_row(lines->notes, mark_of_cell(cell), mark_cause_of_quality(&row->ucx->quality),
		      "UCX calls", row, lines->by);
}

static void add_line(const struct ucx_lines *lines, const struct row *row, const char *name,
		     const struct histogram *calls)
{
	double sized = (double)histogram_count_to(calls, SIZE_BUCKETS), bytes = (double)calls->sum;
	enum accuracy accuracy = row->ucx->quality.accuracy;

	table_add_cells(lines->table, &lines->keys, row, 1);
	grid_add(&lines->table->grid, "%s", name);
	add_figure(lines, row, (double)calls->count, accuracy,
		   lines->totals ? UNIT_COUNT : UNIT_RATE);
	add_figure(lines, row, bytes, accuracy, lines->totals ? UNIT_SIZE : UNIT_BIT_RATE);
	add_figure(lines, row, sized > 0 ? bytes / sized : UNKNOWN,
		   MIN(accuracy, ACCURACY_ESTIMATED), UNIT_SIZE);
}

/* A line for each function that the row has called, or one line that says that there is none. */
static void add_row(const struct ucx_lines *lines, const struct row *row)
{
	size_t before = lines->table->grid.count;

	for (int function = 0; function < UCX_FUNCTIONS; function++)
		if (row->ucx->calls[function].count)
			add_line(lines, row, ucx_name(function), &row->ucx->calls[function]);
	if (lines->table->grid.count == before)
		add_line(lines, row, "-", &row->ucx->calls[0]);
}

void ucx_table_lay_out(struct table *table, struct notes *notes, const struct view *view,
		       const struct snapshot *snapshot)
{
	static const struct grouping by_process = { { BY_PROCESS }, 1 };
	/* UCX's calls belong to no QP. */
	struct ucx_lines lines = { table, notes,
				   grouping_has(&view->by, BY_QP) ? &by_process : &view->by,
				   .seconds = snapshot->seconds,
				   .totals = view->table_view == TABLE_TOTALS };

	*table = (struct table){ .grid.aligns = "l" };
	if (grouping_has(&view->by, BY_HOST))
		column_add(&lines.keys, COLUMN_HOST);
	column_add_keys(&lines.keys, lines.by);
	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		if (!row->ucx || (!view->show_idle && ucx_is_idle(row->ucx)))
			continue;
		if (!table->grid.count) {
			table_start(table, &lines.keys, "lrrr");
			grid_add_all(&table->grid, lines.totals ?
							   "UCX CALL\tCALLS\tBYTES\tAVG SIZE" :
							   "UCX CALL\tCALLS/s\t    RATE\tAVG SIZE");
		}
		add_row(&lines, row);
	}
}
