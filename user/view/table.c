// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The text tables: which columns they have, and how those share the terminal's width. */
#include "view/text.h"

#include <sys/param.h>

#include "util/util.h"
#include "view/grid.h"

/* Names are first cut to a width that holds an IPv4 peer and its QPN, and then to the minimum. */
#define COMFORTABLE_WIDTH 22
#define MIN_WIDTH 8
/* For every column, the four of the UCX table, and a terminating zero. */
#define ALIGNS_SIZE (COLUMN_COUNT + 5)

/* For the arrays of columns that end with zero. */
#define COLUMNS(...) ((const enum column[]){ __VA_ARGS__, 0 })

struct table {
	const struct view *view;
	const struct snapshot *snapshot;
	struct column_list list;
	int widths[COLUMN_COUNT]; /* zero: left out */
	bool show_idle;
	bool crowded; /* a QP's columns and its figures leave little room for its tenant's */
};

/* Such a row is shown only in the table of UCX's calls. */
static bool has_only_ucx(const struct row *row)
{
	return row_is_aside(row) && row->ucx && !control_calls(&row->control) && !row->control.mrs;
}

static bool is_shown(const struct table *table, const struct row *row)
{
	if (column_is_listed(&table->list, COLUMN_LATENCY) && latency_is_busy(row->latency))
		return true;
	return !has_only_ucx(row) && (table->show_idle || !row_is_known_idle(row));
}

static bool is_too_wide(const struct table *table)
{
	int total = -1;

	for (int column = 0; column < COLUMN_COUNT; column++)
		if (table->widths[column])
			total += table->widths[column] + 1;
	return total > table->view->width;
}

static void narrow_names(struct table *table, int least)
{
	while (is_too_wide(table)) {
		int *widest = NULL;

		for (int column = 0; column < COLUMN_COUNT; column++)
			if (!column_is_numeric(column) && column != COLUMN_LAST_ERROR &&
			    table->widths[column] > least &&
			    (!widest || table->widths[column] > *widest))
				widest = &table->widths[column];
		if (!widest)
			return;
		(*widest)--;
	}
}

/* Whether the table is grouped or sorted by that column. A QP's type does not identify it. */
static bool is_needed(const struct table *table, enum column column)
{
	struct column_list keys = {};

	column_add_keys(&keys, &table->view->by);
	return column == table->view->sort ||
	       (column != COLUMN_TYPE && column_is_listed(&keys, column));
}

/* Leaves these out, in order, until the table fits. */
static void give_up(struct table *table, const enum column *spare)
{
	for (; *spare && is_too_wide(table); spare++)
		if (!is_needed(table, *spare))
			table->widths[*spare] = 0;
}

/* Cuts very long names, then drops the least useful columns, then cuts names further. */
static void fit(struct table *table)
{
	const enum column *tenants =
		COLUMNS(COLUMN_USER, COLUMN_RANK, COLUMN_JOB, COLUMN_CONTAINER, COLUMN_POD);

	narrow_names(table, COMFORTABLE_WIDTH);
	if (table->view->adds_latency)
		give_up(table, COLUMNS(COLUMN_DEPTH, COLUMN_LATENCY));
	/* Whoever looks for a stall needs the rank and the job more than the QP's details. */
	if (table->view->table_view == TABLE_STALLS)
		give_up(table, COLUMNS(COLUMN_USER, COLUMN_TYPE, COLUMN_LOCAL, COLUMN_CONTAINER,
				       COLUMN_POD, COLUMN_PEER_PID, COLUMN_COMM));
	else if (table->crowded)
		give_up(table, tenants);
	give_up(table, COLUMNS(COLUMN_USER, COLUMN_TYPE, COLUMN_QPS, COLUMN_PEER_PID,
			       COLUMN_PEER_RANK, COLUMN_AVG_SIZE, COLUMN_REG_BYTES, COLUMN_POLLS));
	if (table->view->table_view == TABLE_CONTROL)
		give_up(table, COLUMNS(COLUMN_WRS, COLUMN_DEREG, COLUMN_QP_CALLS));

	narrow_names(table, MIN_WIDTH);
	give_up(table, COLUMNS(COLUMN_IDLE));
	give_up(table, tenants);
	give_up(table, COLUMNS(COLUMN_MR_SIZE, COLUMN_ACTIVE_QPS));
}

/* Fills in the grid's `aligns`, for the list and then `more`, and adds the list's headings. */
static void start_grid(struct grid *grid, char aligns[ALIGNS_SIZE], const struct column_list *list,
		       const char *more)
{
	for (size_t i = 0; i < list->count; i++) {
		enum column column = list->columns[i];
		bool keep_end = column == COLUMN_PEER || column == COLUMN_LOCAL ||
				column == COLUMN_DEVICE || column == COLUMN_POD;
		enum align left = keep_end ? ALIGN_LEFT_KEEP_END : ALIGN_LEFT;

		aligns[i] = (char)(column_is_numeric(column) ? ALIGN_RIGHT : left);
	}
	string_copy_sized(aligns + list->count, ALIGNS_SIZE - list->count, more);
	for (size_t i = 0; i < list->count; i++)
		grid_add(grid, "%s", column_heading(list->columns[i]));
}

static void add_cells(struct grid *grid, const struct column_list *list, const struct row *row,
		      double seconds)
{
	char cell[CELL_SIZE];

	for (size_t i = 0; i < list->count; i++)
		grid_add(grid, "%s", column_cell(cell, list->columns[i], row, seconds));
}

/* Fills the grid, and fits its columns. Returns how many rows it left out. */
static size_t lay_out(struct table *table, struct grid *grid, char aligns[ALIGNS_SIZE])
{
	/* Room for the usual figures, so that columns hold still from one report to the next. */
	static const int usual[COLUMN_COUNT] = {
		[COLUMN_TX] = 8, [COLUMN_RX] = 8, [COLUMN_WRS] = 5, [COLUMN_IDLE] = 5
	};
	const enum column *columns = table->list.columns;
	const struct snapshot *snapshot = table->snapshot;
	size_t hidden = 0;

	start_grid(grid, aligns, &table->list, "");
	for (size_t i = 0; i < snapshot->count; i++) {
		if (is_shown(table, &snapshot->rows[i]))
			add_cells(grid, &table->list, &snapshot->rows[i], snapshot->seconds);
		else
			hidden += !has_only_ucx(&snapshot->rows[i]);
	}
	for (size_t i = 0; grid->widths && i < table->list.count; i++)
		table->widths[columns[i]] = MAX(grid->widths[i], usual[columns[i]]);
	fit(table);
	for (size_t i = 0; grid->widths && i < table->list.count; i++)
		grid->widths[i] = table->widths[columns[i]];
	return hidden;
}

static size_t print_table(struct table *table)
{
	char aligns[ALIGNS_SIZE] = "";
	struct grid grid = { .aligns = aligns };
	size_t hidden = lay_out(table, &grid, aligns);

	grid_print(&grid, table->view->out);
	return hidden;
}

/* A line for each function that the row has called, or one line that says that there is none. */
static void add_ucx_lines(struct grid *grid, const struct column_list *keys, const struct row *row,
			  double seconds, bool totals)
{
	enum accuracy accuracy = row->ucx->quality.accuracy;
	size_t before = grid->count;
	char cell[CELL_SIZE];

	for (int function = 0; function < UCX_FUNCTIONS; function++) {
		const struct histogram *calls = &row->ucx->calls[function];
		double sized = (double)histogram_count_to(calls, SIZE_BUCKETS),
		       bytes = (double)calls->sum;

		if (!calls->count)
			continue;
		add_cells(grid, keys, row, 1);
		grid_add(grid, "%s", ucx_name(function));
		grid_add(grid, "%s",
			 column_format(cell, (double)calls->count, accuracy,
				       totals ? UNIT_COUNT : UNIT_RATE, seconds));
		grid_add(grid, "%s",
			 column_format(cell, bytes, accuracy, totals ? UNIT_SIZE : UNIT_BIT_RATE,
				       seconds));
		grid_add(grid, "%s",
			 column_format(cell, sized > 0 ? bytes / sized : UNKNOWN,
				       MIN(accuracy, ACCURACY_ESTIMATED), UNIT_SIZE, 1));
	}
	if (grid->count > before)
		return;
	add_cells(grid, keys, row, 1);
	if (accuracy == ACCURACY_UNSEEN)
		grid_add_all(grid, "-\t-\t-\t-");
	else
		grid_add_all(grid, ucx_is_idle(row->ucx) ? "-\t0\t0\t-" : "-\t>0\t>0\t-");
}

static void print_ucx_table(const struct view *view, const struct snapshot *snapshot)
{
	static const struct grouping by_process = { { BY_PROCESS }, 1 };
	bool totals = view->table_view == TABLE_TOTALS;
	char aligns[ALIGNS_SIZE] = "";
	struct grid grid = { .aligns = aligns };
	struct column_list keys = {};

	if (grouping_has(&view->by, BY_HOST))
		column_add(&keys, COLUMN_HOST);
	/* UCX's calls belong to no QP. */
	column_add_keys(&keys, grouping_has(&view->by, BY_QP) ? &by_process : &view->by);
	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		if (!row->ucx || (!view->show_idle && ucx_is_idle(row->ucx)))
			continue;
		if (!grid.count) {
			start_grid(&grid, aligns, &keys, "lrrr");
			grid_add_all(&grid, totals ? "UCX CALL\tCALLS\tBYTES\tAVG SIZE" :
						     "UCX CALL\tCALLS/s\t    RATE\tAVG SIZE");
		}
		add_ucx_lines(&grid, &keys, row, snapshot->seconds, totals);
	}
	grid_print(&grid, view->out);
}

static void add_tenants(struct table *table)
{
	column_add_tenants(&table->list, table->snapshot->rows, table->snapshot->count);
}

static void add_group_columns(struct table *table)
{
	const struct grouping *by = &table->view->by;

	column_add_keys(&table->list, by);
	column_add_peer_host(&table->list, table->snapshot->rows, table->snapshot->count);
	/* Without a job, only its process tells one rank 0 from another. */
	if (grouping_has(by, BY_RANK) && table->view->has_hosts)
		column_add(&table->list, COLUMN_HOST);
	if (grouping_has(by, BY_RANK))
		column_add_all(&table->list, COLUMNS(COLUMN_PID, COLUMN_COMM));
	if (grouping_has(by, BY_PROCESS) || grouping_has(by, BY_CONTAINER) ||
	    grouping_has(by, BY_RANK) || grouping_has(by, BY_JOB))
		add_tenants(table);
	/* Recordings leave out idle QPs. */
	if (table->view->table_view != TABLE_TOTALS)
		column_add(&table->list,
			   table->view->table_view == TABLE_CONTROL ? COLUMN_LIVE_QPS : COLUMN_QPS);
}

static bool has_one_process(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count; i++)
		if (snapshot->rows[i].owner.pid == UNKNOWN ||
		    snapshot->rows[i].owner.pid != snapshot->rows[0].owner.pid)
			return false;
	return true;
}

/* Older recordings do not have it. */
static void add_process_state(struct table *table)
{
	for (size_t i = 0; i < table->snapshot->count; i++)
		if (table->snapshot->rows[i].owner.state)
			column_add(&table->list, COLUMN_PROCESS_STATE);
}

static void add_figures(struct table *table)
{
	static const enum column figures[][COLUMN_COUNT] = {
#define TABLE(view, ...) [TABLE_##view] = { __VA_ARGS__ },
#include "model/fields.def"
	};
	const struct view *view = table->view;

	column_add_all(&table->list, figures[view->table_view]);
	for (size_t i = 0; view->table_view == TABLE_CONTROL && i < table->snapshot->count; i++)
		if (table->snapshot->rows[i].control.polls)
			column_add(&table->list, COLUMN_POLLS);
	if (view->adds_latency)
		column_add_all(&table->list, COLUMNS(COLUMN_DEPTH, COLUMN_LATENCY));
	/* The sort column is shown, unless it is the sum of columns that are. */
	if (view->sort >= COLUMN_TX && view->sort != COLUMN_CALLS &&
	    view->table_view != TABLE_TOTALS)
		column_add(&table->list, view->sort);
}

static struct table choose_columns(const struct view *view, const struct snapshot *snapshot)
{
	struct table table = { .view = view,
			       .snapshot = snapshot,
			       .show_idle = view->show_idle || view->table_view == TABLE_CONTROL ||
					    view->table_view == TABLE_STALLS };
	bool by_qp = grouping_has(&view->by, BY_QP);

	if (by_qp && grouping_has(&view->by, BY_HOST))
		column_add(&table.list, COLUMN_HOST);
	/* The owner's columns are left out only if all the QPs are one chosen process's. */
	if (by_qp && !(view->names_processes && has_one_process(snapshot))) {
		column_add_all(&table.list, COLUMNS(COLUMN_PID, COLUMN_COMM));
		add_tenants(&table);
	}
	table.crowded = by_qp;
	if (by_qp && view->table_view == TABLE_STALLS)
		add_process_state(&table);
	if (by_qp && view->table_view == TABLE_STALLS)
		column_add_all(&table.list, COLUMNS(COLUMN_DEVICE, COLUMN_QPN, COLUMN_TYPE,
						    COLUMN_STATE, COLUMN_LOCAL, COLUMN_PEER));
	if (by_qp) {
		column_add_keys(&table.list, &view->by);
		column_add_peer_owner(&table.list, snapshot->rows, snapshot->count);
	} else {
		add_group_columns(&table);
		if (view->table_view == TABLE_STALLS)
			add_process_state(&table);
	}
	add_figures(&table);
	return table;
}

static bool shows_latency(const struct view *view, const struct snapshot *snapshot)
{
	char aligns[ALIGNS_SIZE] = "";
	struct grid grid = { .aligns = aligns };
	struct table table;

	if (!view->adds_latency)
		return view->table_view == TABLE_LATENCY || column_is_of_latency(view->sort);
	table = choose_columns(view, snapshot);
	lay_out(&table, &grid, aligns);
	grid_clear(&grid);
	return table.widths[COLUMN_DEPTH] || table.widths[COLUMN_LATENCY];
}

void table_print_notes(const struct view *view, const struct snapshot *snapshot)
{
	if (view->table_view == TABLE_CONTROL) {
		notes_print_control(view, snapshot, true);
	} else if (view->table_view == TABLE_STALLS) {
		notes_print_stalls(view, snapshot);
	} else {
		notes_print(view, snapshot, view->show_idle);
		notes_print_targets(view, snapshot);
	}
	if (shows_latency(view, snapshot))
		notes_print_latency(view, snapshot, latency_quality_of_means);
}

void table_print_part(const struct view *view, const struct snapshot *snapshot, size_t first,
		      size_t count)
{
	struct table table = choose_columns(view, snapshot);
	struct snapshot part = *snapshot;

	part.rows = count ? &snapshot->rows[first] : NULL;
	part.count = count;
	table.snapshot = &part;
	print_table(&table);
}

static void print_with_notes(const struct view *view, const struct snapshot *snapshot)
{
	struct table table = choose_columns(view, snapshot);
	size_t hidden = print_table(&table);

	print_ucx_table(view, snapshot);
	table_print_notes(view, snapshot);
	if (hidden)
		fprintf(view->out, "(%zu more with no requests; --all shows them)\n", hidden);
}

void table_interval(const struct view *view, const struct snapshot *snapshot)
{
	view_print_clock(view, snapshot);
	print_with_notes(view, snapshot);
	if (view->table_view == TABLE_TRAFFIC)
		ports_print_accounts(view, snapshot);
}

void table_totals(const struct view *view, const struct snapshot *sum)
{
	struct view chosen = *view;
	size_t idle = 0;

	/* If nothing moved, the idle rows say why. */
	while (idle < sum->count && row_is_idle(&sum->rows[idle]))
		idle++;
	chosen.show_idle |= idle == sum->count;
	print_with_notes(&chosen, sum);
}

void table_qps(const struct view *view, const struct snapshot *snapshot)
{
	struct table table = { .view = view, .snapshot = snapshot, .show_idle = true };

	if (grouping_has(&view->by, BY_QP)) {
		column_add_all(&table.list,
			       COLUMNS(COLUMN_DEVICE, COLUMN_QPN, COLUMN_TYPE, COLUMN_STATE,
				       COLUMN_PEER, COLUMN_PID, COLUMN_COMM));
		add_tenants(&table);
		column_add_peer_owner(&table.list, snapshot->rows, snapshot->count);
	} else {
		add_group_columns(&table);
	}
	print_table(&table);
}
