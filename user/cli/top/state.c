// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/top/state.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"

#define MAX_FAILURES 512

const enum group_key top_tabs[TOP_TABS] = { BY_PROCESS, BY_CONTAINER, BY_POD, BY_JOB, BY_USER };

void top_clear(struct top_state *state)
{
	window_clear(&state->window);
	free(state->histories.items);
	snapshot_clear(&state->failures);
	snapshot_clear(&state->shown);
	for (int level = 0; level < LEVEL_DETAIL; level++)
		snapshot_clear(&state->chosen[level]);
}

/* Moves the events from `first` on, and copies their tags. The others stay in `from`. */
static void move_events(struct snapshot *to, struct snapshot *from, size_t first)
{
	for (size_t i = first; i < from->event_count; i++)
		snapshot_add_event(to, &from->events[i]);
	from->event_count = first;
}

static void keep_failures(struct top_state *state, struct snapshot *interval)
{
	struct snapshot latest = {};

	move_events(&state->failures, interval, 0);
	if (state->failures.event_count <= MAX_FAILURES)
		return;
	move_events(&latest, &state->failures, state->failures.event_count - MAX_FAILURES / 2);
	snapshot_clear(&state->failures);
	state->failures = latest;
}

void top_take(struct top_state *state, struct snapshot *interval)
{
	keep_failures(state, interval);
	if (state->paused)
		return;
	histories_extend(&state->histories, interval);
	window_push(&state->window, interval, state->span_seconds);
	top_arrange(state);
}

static struct grouping grouping_at(const struct top_state *state, enum level level)
{
	return (struct grouping){ { state->keys[MIN(level, LEVEL_QPS)] }, 1 };
}

static bool is_chosen(const struct top_state *state, enum level level, const struct row *row)
{
	struct grouping by = grouping_at(state, level);

	return state->chosen[level].count && !group_compare(state->chosen[level].rows, row, &by);
}

static bool is_under_chosen(const struct row *row, const void *context)
{
	const struct top_state *state = context;

	for (enum level level = 0; level < state->level; level++)
		if (!is_chosen(state, level, row))
			return false;
	return true;
}

static bool matches_filter(const struct row *row, const void *filter)
{
	char cell[CELL_SIZE];

	for (int column = COLUMN_PID; column <= COLUMN_PEER_QPN; column++) {
		column_cell(cell, column, row, 1);
		if (column != COLUMN_QPS && strcasestr(cell, filter))
			return true;
	}
	return false;
}

/* Without module BTF those QPs are always unseen, and their row would only add a note. */
static bool says_something(const struct row *row, const void *unused)
{
	(void)unused;
	return !row_is_background(row) || row->sends.accuracy != ACCURACY_UNSEEN ||
	       !row->sends.note;
}

static void invert(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count / 2; i++) {
		struct row first = snapshot->rows[i];

		snapshot->rows[i] = snapshot->rows[snapshot->count - 1 - i];
		snapshot->rows[snapshot->count - 1 - i] = first;
	}
}

static void place_cursor(struct top_state *state)
{
	if (!state->chosen[state->level].count || !state->shown.count) {
		state->cursor = 0;
		return;
	}
	for (size_t i = 0; i < state->shown.count; i++) {
		if (is_chosen(state, state->level, &state->shown.rows[i])) {
			state->cursor = i;
			return;
		}
	}
	top_choose(state, state->cursor);
}

void top_arrange(struct top_state *state)
{
	struct grouping by = grouping_at(state, state->level);
	/* One interval has too few WRs for a histogram. */
	bool summed =
		state->averaging || (state->level == LEVEL_DETAIL && state->pane == PANE_ROWS);
	struct snapshot *shown = &state->shown;

	snapshot_clear(shown);
	window_sum(&state->window, summed ? state->span_seconds : 0, shown);
	snapshot_filter(shown, says_something, NULL);
	snapshot_filter(shown, is_under_chosen, state);
	group_rows(shown, &by);
	if (!top_has_cursor(state))
		return;
	if (state->filter[0])
		snapshot_filter(shown, matches_filter, state->filter);
	column_sort(shown, state->sort);
	if (state->inverted)
		invert(shown);
	place_cursor(state);
}

bool top_has_cursor(const struct top_state *state)
{
	return state->pane == PANE_ROWS && state->level != LEVEL_DETAIL;
}

void top_choose(struct top_state *state, size_t row)
{
	if (!state->shown.count)
		return;
	state->cursor = MIN(row, state->shown.count - 1);
	snapshot_clear(&state->chosen[state->level]);
	snapshot_copy_row(&state->chosen[state->level], &state->shown.rows[state->cursor]);
}

struct view top_view(const struct top_state *state, FILE *out, int width)
{
	return (struct view){
		.out = out,
		.by = grouping_at(state, state->level),
		.sort = state->sort,
		.show_idle = true,
		.names_processes = state->keys[LEVEL_OWNERS] == BY_PROCESS,
		.is_filtered = state->is_filtered,
		.adds_latency = state->kind == COLLECT_TRAFFIC,
		.width = width,
	};
}

bool top_is_concerned(const struct top_state *state, const struct rdma_event *event)
{
	const struct row row = { .owner = event->owner, .qp = event->qp };
	const struct row *chosen = state->chosen[LEVEL_QPS].rows;

	if (event->owner.pid == UNKNOWN && !event->owner.comm[0])
		return !event->qp.device[0] || !strcmp(event->qp.device, chosen->qp.device);
	return is_chosen(state, LEVEL_OWNERS, &row) &&
	       (event->qp.local.qpn == UNKNOWN || is_chosen(state, LEVEL_QPS, &row));
}
