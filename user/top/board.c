// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "top/board.h"

#include <string.h>
#include <sys/param.h>

#include "util/util.h"

#define MOST_FAILURES 512

const enum group_key board_tabs[BOARD_TABS] = { BY_PROCESS, BY_CONTAINER, BY_POD, BY_JOB, BY_USER };

void board_clear(struct board *board)
{
	window_clear(&board->window);
	trails_clear(&board->trails);
	snapshot_clear(&board->failures);
	snapshot_clear(&board->shown);
	for (int level = 0; level < LEVEL_DETAIL; level++)
		snapshot_clear(&board->chosen[level]);
}

/* Moves them from `first` on. Their tags are copied, and those of the others go with `from`. */
static void move_incidents(struct snapshot *to, struct snapshot *from, size_t first)
{
	for (size_t i = first; i < from->incident_count; i++)
		snapshot_add_incident(to, &from->incidents[i]);
	from->incident_count = first;
}

static void keep_failures(struct board *board, struct snapshot *interval)
{
	struct snapshot latest = {};

	move_incidents(&board->failures, interval, 0);
	if (board->failures.incident_count <= MOST_FAILURES)
		return;
	move_incidents(&latest, &board->failures,
		       board->failures.incident_count - MOST_FAILURES / 2);
	snapshot_clear(&board->failures);
	board->failures = latest;
}

void board_take(struct board *board, struct snapshot *interval)
{
	keep_failures(board, interval);
	if (board->paused)
		return;
	trails_extend(&board->trails, interval);
	window_push(&board->window, interval, board->span_seconds);
	board_arrange(board);
}

static struct grouping grouping_at(const struct board *board, enum level level)
{
	return (struct grouping){ { board->keys[MIN(level, LEVEL_QPS)] }, 1 };
}

static bool is_chosen(const struct board *board, enum level level, const struct row *row)
{
	struct grouping by = grouping_at(board, level);

	return board->chosen[level].count && !group_compare(board->chosen[level].rows, row, &by);
}

static bool is_under_chosen(const struct row *row, const void *context)
{
	const struct board *board = context;

	for (enum level level = 0; level < board->level; level++)
		if (!is_chosen(board, level, row))
			return false;
	return true;
}

static bool matches_filter(const struct row *row, const void *filter)
{
	char cell[CELL_SIZE];

	for (int column = COLUMN_PID; column <= COLUMN_PEER; column++) {
		column_cell(cell, column, row, 1);
		if (column != COLUMN_QPS && strcasestr(cell, filter))
			return true;
	}
	return false;
}

static void invert(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count / 2; i++) {
		struct row first = snapshot->rows[i];

		snapshot->rows[i] = snapshot->rows[snapshot->count - 1 - i];
		snapshot->rows[snapshot->count - 1 - i] = first;
	}
}

static void place_cursor(struct board *board)
{
	if (!board->chosen[board->level].count || !board->shown.count) {
		board->cursor = 0;
		return;
	}
	for (size_t i = 0; i < board->shown.count; i++) {
		if (is_chosen(board, board->level, &board->shown.rows[i])) {
			board->cursor = i;
			return;
		}
	}
	board_choose(board, board->cursor);
}

void board_arrange(struct board *board)
{
	struct grouping by = grouping_at(board, board->level);
	/* One interval is too few requests for a histogram. */
	bool summed =
		board->averaging || (board->level == LEVEL_DETAIL && board->pane == PANE_ROWS);
	struct snapshot *shown = &board->shown;

	snapshot_clear(shown);
	window_sum(&board->window, summed ? board->span_seconds : 0, shown);
	snapshot_filter(shown, is_under_chosen, board);
	group_rows(shown, &by);
	if (!board_has_cursor(board))
		return;
	if (board->filter[0])
		snapshot_filter(shown, matches_filter, board->filter);
	column_sort(shown, board->sort);
	if (board->inverted)
		invert(shown);
	place_cursor(board);
}

bool board_has_cursor(const struct board *board)
{
	return board->pane == PANE_ROWS && board->level != LEVEL_DETAIL;
}

void board_choose(struct board *board, size_t row)
{
	if (!board->shown.count)
		return;
	board->cursor = MIN(row, board->shown.count - 1);
	snapshot_clear(&board->chosen[board->level]);
	snapshot_copy_row(&board->chosen[board->level], &board->shown.rows[board->cursor]);
}

struct view board_view(const struct board *board, FILE *out, int width)
{
	return (struct view){
		.out = out,
		.by = grouping_at(board, board->level),
		.sort = board->sort,
		.show_idle = true,
		.names_processes = board->keys[LEVEL_OWNERS] == BY_PROCESS,
		.is_filtered = board->is_filtered,
		.width = width,
	};
}

bool board_is_concerned(const struct board *board, const struct incident *incident)
{
	const struct row row = { .owner = incident->owner, .qp = incident->qp };
	const struct row *chosen = board->chosen[LEVEL_QPS].rows;

	if (incident->owner.pid == UNKNOWN && !incident->owner.comm[0])
		return !incident->qp.device[0] || !strcmp(incident->qp.device, chosen->qp.device);
	return is_chosen(board, LEVEL_OWNERS, &row) &&
	       (incident->qp.local.qpn == UNKNOWN || is_chosen(board, LEVEL_QPS, &row));
}
