// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/ucx.h"

#include "view/figure.h"
#include "view/grid.h"

#define FIGURES 3

static void add_keys(struct grid *grid, const struct column_list *keys, const struct row *row)
{
	char cell[CELL_SIZE];

	for (size_t i = 0; i < keys->count; i++) {
		column_cell(cell, keys->columns[i], row, 1);
		grid_add(grid, "%s", cell);
	}
}

/* Without the calls whose size is not known. */
static double mean_size(const struct ucx_figures *ucx, enum ucx_function function)
{
	uint64_t sized = 0;

	for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
		sized += ucx->buckets[function][bucket];
	return sized ? (double)ucx->calls[function].bytes / (double)sized : UNKNOWN;
}

static void add_figures(struct grid *grid, const struct ucx_figures *ucx,
			enum ucx_function function, double seconds, bool totals)
{
	const struct tally *tally = &ucx->calls[function];
	enum accuracy accuracy = ucx->quality.accuracy;
	const struct figure figures[FIGURES] = {
		{ (double)tally->wrs, accuracy, totals ? UNIT_COUNT : UNIT_RATE },
		{ (double)tally->bytes, accuracy, totals ? UNIT_SIZE : UNIT_BIT_RATE },
		{ mean_size(ucx, function), ACCURACY_EXACT, UNIT_SIZE },
	};
	char cell[CELL_SIZE];

	grid_add(grid, "%s", ucx_name(function));
	for (int i = 0; i < FIGURES; i++) {
		figure_format(cell, figures[i], seconds);
		grid_add(grid, "%s", cell);
	}
}

static void add_row(struct grid *grid, const struct column_list *keys, const struct row *row,
		    double seconds, bool totals)
{
	size_t before = grid->count;

	for (int function = 0; function < UCX_FUNCTIONS; function++) {
		if (row->ucx->calls[function].wrs) {
			add_keys(grid, keys, row);
			add_figures(grid, row->ucx, function, seconds, totals);
		}
	}
	if (grid->count > before)
		return;
	add_keys(grid, keys, row);
	if (row->ucx->quality.accuracy == ACCURACY_UNSEEN)
		grid_add_all(grid, "-\t-\t-\t-");
	else
		grid_add_all(grid, ucx_is_idle(row->ucx) ? "-\t0\t0\t-" : "-\t>0\t>0\t-");
}

void ucx_print(const struct view *view, const struct snapshot *snapshot)
{
	static const struct grouping by_process = { { BY_PROCESS }, 1 };
	char aligns[COLUMN_COUNT + 1 + FIGURES + 1] = "";
	struct grid grid = { .aligns = aligns };
	struct column_list keys = {};
	bool totals = view->table_view == TABLE_TOTALS;
	size_t headings;

	/* Calls are of no QP. */
	if (grouping_has(&view->by, BY_HOST))
		column_add(&keys, COLUMN_HOST);
	column_add_keys(&keys, grouping_has(&view->by, BY_QP) ? &by_process : &view->by);
	for (size_t i = 0; i < keys.count; i++) {
		aligns[i] = column_is_numeric(keys.columns[i]) ? 'r' : 'l';
		grid_add(&grid, "%s", column_heading(keys.columns[i]));
	}
	text_append(aligns, sizeof(aligns), "lrrr");
	grid_add_all(&grid, totals ? "UCX CALL\tCALLS\tBYTES\tAVG SIZE" :
				     "UCX CALL\tCALLS/s\t    RATE\tAVG SIZE");
	headings = grid.count;
	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count; row++)
		if (row->ucx && (view->show_idle || !ucx_is_idle(row->ucx)))
			add_row(&grid, &keys, row, snapshot->seconds, totals);
	if (grid.count > headings)
		grid_print(&grid, view->out);
	else
		grid_clear(&grid);
}
