// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What each key does to top's state. */
#include "cli/top/screen.h"

#include <curses.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "cli/top/terminal.h"
#include "util/util.h"

#define CONTROL_U 0x15
/* More lines than any pane has. */
#define FAR (1L << 30)

const char keys_help[] =
	"Up Down j k      move; also PgUp, PgDn, Home or g, End or G\n"
	"Enter Right      go down: an owner, its QPs, a QP's histograms and failures\n"
	"Esc Left         go back up, or clear the filter\n"
	"Tab Shift-Tab    owners by process, container, pod, job or user; QPs or peers\n"
	"s S F6           sort by the next or the previous column; I inverts the order\n"
	"/ \\ F3 F4        filter by any name, pid, QPN or address\n"
	"p Space Z        pause the picture\n"
	"< >              a shorter or a longer interval\n"
	"a                rolling average; + and - change its span, and the histogram's\n"
	"c                every counter of the ports that is not zero\n"
	"? h F1           this help, with all the notes, and what the columns mean\n"
	"q F10            quit\n";

static void move_by(struct top_state *state, long lines)
{
	if (top_has_cursor(state))
		top_choose(state, MAX((long)state->cursor + lines, 0));
	else
		state->first_line = MAX((long)state->first_line + lines, 0);
}

/* A filter applies to one list, so leaving the list clears it. */
static void go_to(struct top_state *state, enum pane pane, enum level level)
{
	state->pane = state->kind == COLLECT_PORTS && pane == PANE_ROWS ? PANE_COUNTERS : pane;
	state->level = level;
	state->filter[0] = '\0';
	state->first_line = 0;
}

static void go_down(struct top_state *state)
{
	if (!top_has_cursor(state) || !state->shown.count)
		return;
	top_choose(state, state->cursor);
	if (state->level == LEVEL_OWNERS)
		snapshot_clear(&state->chosen[LEVEL_QPS]);
	go_to(state, PANE_ROWS, state->level + 1);
}

static void go_back(struct top_state *state)
{
	if (state->filter[0])
		state->filter[0] = '\0';
	else if (state->pane != PANE_ROWS)
		go_to(state, PANE_ROWS, state->level);
	else if (state->level != LEVEL_OWNERS)
		go_to(state, PANE_ROWS, state->level - 1);
}

static void toggle_pane(struct top_state *state, enum pane pane)
{
	go_to(state, state->pane == pane ? PANE_ROWS : pane, state->level);
}

static void turn_tab(struct top_state *state, int step)
{
	size_t tab = 0;

	if (!top_has_cursor(state))
		return;
	while (tab < TOP_TABS - 1 && top_tabs[tab] != state->keys[LEVEL_OWNERS])
		tab++;
	if (state->level == LEVEL_OWNERS)
		state->keys[LEVEL_OWNERS] = top_tabs[(tab + TOP_TABS + step) % TOP_TABS];
	else
		state->keys[LEVEL_QPS] = state->keys[LEVEL_QPS] == BY_QP ? BY_PEER : BY_QP;
	snapshot_clear(&state->chosen[state->level]);
}

static void turn_sort(struct top_state *state, int step)
{
	static const enum column columns[] = {
		COLUMN_BYTES,	 COLUMN_TX,	    COLUMN_RX,	COLUMN_WRS,
		COLUMN_AVG_SIZE, COLUMN_IN_PACKETS, COLUMN_ERR, COLUMN_DEPTH,
		COLUMN_LATENCY,	 COLUMN_QPS,	    COLUMN_PID, COLUMN_COMM,
	};
	size_t count = ARRAY_SIZE(columns), at = 0;

	while (at < count - 1 && columns[at] != state->sort)
		at++;
	state->sort = columns[(at + count + step) % count];
}

/* The nearest round number of seconds above or below, if there is one. */
static double next_step(double seconds, bool longer)
{
	static const double steps[] = { 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60 };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		double step = steps[longer ? i : ARRAY_SIZE(steps) - 1 - i];

		if (longer ? step > seconds : step < seconds)
			return step;
	}
	return seconds;
}

/* Returns whether the key was for the filter. */
static bool type(struct top_state *state, int key)
{
	size_t length = strlen(state->filter);

	if (key == '\n' || key == ESCAPE)
		state->typing = false;
	if (key == ESCAPE || key == CONTROL_U) {
		length = 0;
	} else if (key == KEY_BACKSPACE) {
		/* A character of UTF-8 goes whole. */
		while (length && (state->filter[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key <= UCHAR_MAX) {
		if (length < FILTER_SIZE - 1)
			state->filter[length++] = (char)key;
	} else if (key != '\n') {
		return false;
	}
	state->filter[length] = '\0';
	return true;
}

/* Keys that mean the same as a letter or a sign. */
static int plain_key(int key)
{
	static const int aliases[][2] = {
		{ KEY_UP, 'k' },
		{ KEY_DOWN, 'j' },
		{ KEY_HOME, 'g' },
		{ KEY_END, 'G' },
		{ KEY_RIGHT, '\n' },
		{ KEY_LEFT, ESCAPE },
		{ KEY_BACKSPACE, ESCAPE },
		{ KEY_F(1), '?' },
		{ KEY_F(3), '/' },
		{ KEY_F(4), '/' },
		{ KEY_F(6), 's' },
		{ KEY_F(10), 'q' },
		{ 'h', '?' },
		{ '\\', '/' },
		{ ' ', 'p' },
		{ 'Z', 'p' },
		{ '=', '+' },
		{ 'Q', 'q' },
	};

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (key == aliases[i][0])
			return aliases[i][1];
	return key;
}

/* Returns whether it is one of those that only move. */
static bool press_to_move(struct top_state *state, int key)
{
	if (key == 'j' || key == 'k')
		move_by(state, key == 'j' ? 1 : -1);
	else if (key == 'G' || key == 'g')
		move_by(state, key == 'G' ? FAR : -FAR);
	else if (key == KEY_NPAGE || key == KEY_PPAGE)
		move_by(state, key == KEY_NPAGE ? (long)state->page : -(long)state->page);
	else
		return false;
	return true;
}

static void press_to_change(struct top_state *state, int key)
{
	double interval = (double)state->interval_ns / NS_PER_SECOND;

	switch (key) {
	case '\n':
		go_down(state);
		break;
	case ESCAPE:
		go_back(state);
		break;
	case '\t':
	case KEY_BTAB:
		turn_tab(state, key == '\t' ? 1 : -1);
		break;
	case 's':
	case 'S':
		turn_sort(state, key == 's' ? 1 : -1);
		break;
	case 'I':
		state->inverted = !state->inverted;
		break;
	case '/':
		state->typing = top_has_cursor(state) || state->pane == PANE_COUNTERS;
		break;
	case 'p':
		state->paused = !state->paused;
		break;
	case '>':
	case '<':
		state->interval_ns = (uint64_t)(next_step(interval, key == '>') * NS_PER_SECOND);
		break;
	case 'a':
		state->averaging = !state->averaging;
		break;
	case '+':
	case '-':
		state->span_seconds = next_step(state->span_seconds, key == '+');
		break;
	case 'c':
	case '?':
		toggle_pane(state, key == 'c' ? PANE_COUNTERS : PANE_HELP);
		break;
	}
}

bool keys_press(struct top_state *state, int key)
{
	if (!state->typing || !type(state, key)) {
		key = plain_key(key);
		if (key == 'q')
			return false;
		if (press_to_move(state, key))
			return true;
		state->typing = false;
		press_to_change(state, key);
	}
	top_arrange(state);
	return true;
}
