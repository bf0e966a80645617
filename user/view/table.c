// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/table.h"

#include <string.h>

#include "util/util.h"
#include "view/notes.h"
#include "view/ports.h"
#include "view/ucx.h"

/* A name is cut no shorter than this; the first figure holds an IPv4 peer with its QP number. */
#define COMFORTABLE_WIDTH 22
#define MIN_WIDTH 8

struct table {
	const struct view *view;
	const struct snapshot *snapshot;
	struct column_list list;
	int widths[COLUMN_COUNT]; /* zero: left out */
	bool show_idle;
	bool crowded; /* a QP's columns and its figures leave little room for its tenant's */
};

/* It belongs in the table of UCX's calls alone. */
static bool has_only_ucx(const struct row *row)
{
	return row->aside && row->ucx && !control_calls(&row->control) && !row->control.mrs;
}

static bool is_shown(const struct table *table, const struct row *row)
{
	return !has_only_ucx(row) && (table->show_idle || !row_is_idle(row));
}

static void measure(struct table *table)
{
	/* Room for the usual figures, so that columns hold still from one report to the next. */
	static const int usual[COLUMN_COUNT] = {
		[COLUMN_TX] = 8, [COLUMN_RX] = 8, [COLUMN_WRS] = 5, [COLUMN_IDLE] = 5
	};
	char cell[CELL_SIZE];

	for (size_t i = 0; i < table->list.count; i++) {
		enum column column = table->list.columns[i];
		int width = text_width(column_heading(column));

		if (width < usual[column])
			width = usual[column];
		for (size_t r = 0; r < table->snapshot->count; r++) {
			const struct row *row = &table->snapshot->rows[r];

			if (!is_shown(table, row))
				continue;
			column_cell(cell, column, row, table->snapshot->seconds);
			if (width < text_width(cell))
				width = text_width(cell);
		}
		table->widths[column] = width;
	}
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

/* It is grouped or sorted by it. A QP is told apart without its type. */
static bool is_needed(const struct table *table, enum column column)
{
	struct column_list keys = {};

	column_add_keys(&keys, &table->view->by);
	return column == table->view->sort ||
	       (column != COLUMN_TYPE && column_is_listed(&keys, column));
}

/* Leaves these out, in order, until the table fits. */
static void give_up(struct table *table, const enum column *spare, size_t count)
{
	for (size_t i = 0; i < count && is_too_wide(table); i++)
		if (!is_needed(table, spare[i]))
			table->widths[spare[i]] = 0;
}

/* Cuts very long names, then gives up the least telling columns, then cuts names further. */
static void fit(struct table *table)
{
	static const enum column details[] = { COLUMN_USER,	COLUMN_TYPE,	  COLUMN_QPS,
					       COLUMN_AVG_SIZE, COLUMN_REG_BYTES, COLUMN_POLLS };
	static const enum column of_control[] = { COLUMN_WRS, COLUMN_DEREG, COLUMN_QP_CALLS };
	static const enum column of_stalls[] = { COLUMN_COMM, COLUMN_LOCAL };
	static const enum column last[] = { COLUMN_MR_SIZE, COLUMN_ACTIVE_QPS };
	static const enum column tenants[] = { COLUMN_USER, COLUMN_RANK, COLUMN_JOB,
					       COLUMN_CONTAINER, COLUMN_POD };

	narrow_names(table, COMFORTABLE_WIDTH);
	if (table->crowded)
		give_up(table, tenants, ARRAY_SIZE(tenants));
	give_up(table, details, ARRAY_SIZE(details));
	if (table->view->table_view == TABLE_CONTROL)
		give_up(table, of_control, ARRAY_SIZE(of_control));
	else if (table->view->table_view == TABLE_STALLS)
		give_up(table, of_stalls, ARRAY_SIZE(of_stalls));
	narrow_names(table, MIN_WIDTH);
	give_up(table, tenants, ARRAY_SIZE(tenants));
	give_up(table, last, ARRAY_SIZE(last));
}

/* A '+' stands where a name was cut. Devices, peers and pods differ at their ends, which stay. */
static void cut(char *cell, enum column column, int width)
{
	size_t length;

	if (text_width(cell) <= width)
		return;
	if (column == COLUMN_PEER || column == COLUMN_LOCAL || column == COLUMN_DEVICE ||
	    column == COLUMN_POD) {
		length = text_fit(cell, text_width(cell) - width + 1);
		memmove(cell + 1, cell + length, strlen(cell + length) + 1);
		cell[0] = '+';
	} else {
		length = text_fit(cell, width - 1);
		cell[length] = '+';
		cell[length + 1] = '\0';
	}
}

/* Prints the headings if `row` is NULL. */
static void print_line(const struct table *table, const struct row *row)
{
	char cell[CELL_SIZE];
	int owed = 0; /* spaces, held back so that no line ends in them */

	for (size_t i = 0; i < table->list.count; i++) {
		enum column column = table->list.columns[i];
		int width = table->widths[column], padding;

		if (!width)
			continue;
		if (row)
			column_cell(cell, column, row, table->snapshot->seconds);
		else
			string_copy(cell, column_heading(column));
		cut(cell, column, width);
		padding = width - text_width(cell);
		fprintf(table->view->out, "%*s%s", owed + (column_is_numeric(column) ? padding : 0),
			"", cell);
		owed = 1 + (column_is_numeric(column) ? 0 : padding);
	}
	fputc('\n', table->view->out);
}

/* Returns how many rows it left out. */
static size_t print_table(struct table *table)
{
	size_t hidden = 0;

	measure(table);
	fit(table);
	print_line(table, NULL);
	for (size_t i = 0; i < table->snapshot->count; i++) {
		if (is_shown(table, &table->snapshot->rows[i]))
			print_line(table, &table->snapshot->rows[i]);
		else
			hidden += !has_only_ucx(&table->snapshot->rows[i]);
	}
	return hidden;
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
	if (grouping_has(by, BY_PROCESS) || grouping_has(by, BY_CONTAINER) ||
	    grouping_has(by, BY_JOB))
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

static void add_all(struct table *table, const enum column *columns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		column_add(&table->list, columns[i]);
}

static void add_figures(struct table *table)
{
	static const enum column traffic[] = { COLUMN_TX,	COLUMN_RX,	   COLUMN_WRS,
					       COLUMN_AVG_SIZE, COLUMN_IN_PACKETS, COLUMN_ERR };
	static const enum column control[] = {
		COLUMN_ACTIVE_QPS, COLUMN_MRS,	 COLUMN_MR_SIZE,  COLUMN_REG,
		COLUMN_REG_BYTES,  COLUMN_DEREG, COLUMN_QP_CALLS, COLUMN_FAIL,
		COLUMN_ATOMICS,	   COLUMN_WRS,	 COLUMN_TX,	  COLUMN_ERR,
	};
	static const enum column stalls[] = { COLUMN_OUT, COLUMN_STUCK, COLUMN_IDLE,
					      COLUMN_LAST_ERROR };
	static const enum column totals[] = { COLUMN_TX_SIZE, COLUMN_RX_SIZE,  COLUMN_PEAK_TX,
					      COLUMN_PEAK_RX, COLUMN_REQUESTS, COLUMN_AVG_SIZE,
					      COLUMN_ERR };
	const struct view *view = table->view;

	if (view->table_view == TABLE_TOTALS)
		add_all(table, totals, ARRAY_SIZE(totals));
	else if (view->table_view == TABLE_TRAFFIC)
		add_all(table, traffic, ARRAY_SIZE(traffic));
	else if (view->table_view == TABLE_CONTROL)
		add_all(table, control, ARRAY_SIZE(control));
	else
		add_all(table, stalls, ARRAY_SIZE(stalls));
	for (size_t i = 0; view->table_view == TABLE_CONTROL && i < table->snapshot->count; i++)
		if (table->snapshot->rows[i].control.polls)
			column_add(&table->list, COLUMN_POLLS);
	/* A figure that it is sorted by is shown, unless it is the sum of others that are. */
	if (view->sort >= COLUMN_TX && view->sort != COLUMN_CALLS &&
	    view->table_view != TABLE_TOTALS)
		column_add(&table->list, view->sort);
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
}

static struct table choose_columns(const struct view *view, const struct snapshot *snapshot)
{
	static const enum column ends[] = { COLUMN_DEVICE, COLUMN_QPN,	 COLUMN_TYPE,
					    COLUMN_STATE,  COLUMN_LOCAL, COLUMN_PEER };
	struct table table = { .view = view,
			       .snapshot = snapshot,
			       .show_idle = view->show_idle || view->table_view == TABLE_CONTROL ||
					    view->table_view == TABLE_STALLS };
	bool by_qp = grouping_has(&view->by, BY_QP);

	if (by_qp && grouping_has(&view->by, BY_HOST))
		column_add(&table.list, COLUMN_HOST);
	/* Only a table of one chosen process's QPs can do without saying whose they are. */
	if (by_qp && !(view->names_processes && has_one_process(snapshot))) {
		column_add(&table.list, COLUMN_PID);
		column_add(&table.list, COLUMN_COMM);
		add_tenants(&table);
	}
	table.crowded = by_qp;
	if (by_qp && view->table_view == TABLE_STALLS)
		add_all(&table, ends, ARRAY_SIZE(ends));
	if (by_qp)
		column_add_keys(&table.list, &view->by);
	else
		add_group_columns(&table);
	add_figures(&table);
	return table;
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

	ucx_print(view, snapshot);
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
		for (int column = COLUMN_DEVICE; column <= COLUMN_PEER; column++)
			column_add(&table.list, column);
		column_add(&table.list, COLUMN_PID);
		column_add(&table.list, COLUMN_COMM);
		add_tenants(&table);
	} else {
		add_group_columns(&table);
	}
	print_table(&table);
}
