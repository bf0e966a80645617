// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "top/keys.h"

#include <string.h>
#include <sys/param.h>

#include "top/terminal.h"
#include "util/util.h"

#define CONTROL_U 0x15
/* More lines than any pane has. */
#define FAR (1L << 30)

const char keys_help[] =
	"Up Down j k      move; also PgUp, PgDn, Home or g, End or G\n"
	"Enter Right      go down: an owner, its QPs, a QP's sizes and failures\n"
	"Esc Left         go back up, or clear the filter\n"
	"Tab Shift-Tab    owners by process, container, pod, job or user; QPs or peers\n"
	"s S F6           sort by the next or the previous column; I inverts the order\n"
	"/ \\ F3 F4        filter by any name, pid, QPN or address\n"
	"p Space Z        pause the picture\n"
	"< >              a shorter or a longer interval\n"
	"a                rolling average; + and - change its span, and the histogram's\n"
	"c                every counter of the ports that is not zero\n"
	"? h F1           this help, with all the notes\n"
	"q F10            quit\n";

static void move_by(struct board *board, long lines)
{
	if (board_has_cursor(board))
		board_choose(board, MAX((long)board->cursor + lines, 0));
	else
		board->first_line = MAX((long)board->first_line + lines, 0);
}

/* A filter is of one list. */
static void go_to(struct board *board, enum pane pane, enum level level)
{
	board->pane = board->kind == FEED_PORTS && pane == PANE_ROWS ? PANE_COUNTERS : pane;
	board->level = level;
	board->filter[0] = '\0';
	board->first_line = 0;
}

static void go_down(struct board *board)
{
	if (!board_has_cursor(board) || !board->shown.count)
		return;
	board_choose(board, board->cursor);
	if (board->level == LEVEL_OWNERS)
		snapshot_clear(&board->chosen[LEVEL_QPS]);
	go_to(board, PANE_ROWS, board->level + 1);
}

static void go_back(struct board *board)
{
	if (board->filter[0])
		board->filter[0] = '\0';
	else if (board->pane != PANE_ROWS)
		go_to(board, PANE_ROWS, board->level);
	else if (board->level != LEVEL_OWNERS)
		go_to(board, PANE_ROWS, board->level - 1);
}

static void toggle_pane(struct board *board, enum pane pane)
{
	go_to(board, board->pane == pane ? PANE_ROWS : pane, board->level);
}

static void turn_tab(struct board *board, int step)
{
	size_t tab = 0;

	if (!board_has_cursor(board))
		return;
	while (tab < BOARD_TABS - 1 && board_tabs[tab] != board->keys[LEVEL_OWNERS])
		tab++;
	if (board->level == LEVEL_OWNERS)
		board->keys[LEVEL_OWNERS] = board_tabs[(tab + BOARD_TABS + step) % BOARD_TABS];
	else
		board->keys[LEVEL_QPS] = board->keys[LEVEL_QPS] == BY_QP ? BY_PEER : BY_QP;
	snapshot_clear(&board->chosen[board->level]);
}

static void turn_sort(struct board *board, int step)
{
	static const enum column columns[] = {
		COLUMN_BYTES,	   COLUMN_TX,  COLUMN_RX,  COLUMN_WRS, COLUMN_AVG_SIZE,
		COLUMN_IN_PACKETS, COLUMN_ERR, COLUMN_QPS, COLUMN_PID, COLUMN_COMM,
	};
	size_t count = ARRAY_SIZE(columns), at = 0;

	while (at < count - 1 && columns[at] != board->sort)
		at++;
	board->sort = columns[(at + count + step) % count];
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
static bool type(struct board *board, int key)
{
	size_t length = strlen(board->filter);

	if (key == PRESS_ENTER || key == PRESS_ESCAPE)
		board->typing = false;
	if (key == PRESS_ESCAPE || key == CONTROL_U) {
		length = 0;
	} else if (key == PRESS_BACKSPACE) {
		/* A character of UTF-8 goes whole. */
		while (length && (board->filter[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key < PRESS_NOTHING) {
		if (length < FILTER_SIZE - 1)
			board->filter[length++] = (char)key;
	} else if (key != PRESS_ENTER) {
		return false;
	}
	board->filter[length] = '\0';
	return true;
}

/* Keys that mean the same as a letter or a sign. */
static int plain_key(int key)
{
	static const int aliases[][2] = {
		{ PRESS_UP, 'k' },
		{ PRESS_DOWN, 'j' },
		{ PRESS_HOME, 'g' },
		{ PRESS_END, 'G' },
		{ PRESS_RIGHT, PRESS_ENTER },
		{ PRESS_LEFT, PRESS_ESCAPE },
		{ PRESS_BACKSPACE, PRESS_ESCAPE },
		{ PRESS_F0 + 1, '?' },
		{ PRESS_F0 + 3, '/' },
		{ PRESS_F0 + 4, '/' },
		{ PRESS_F0 + 6, 's' },
		{ PRESS_F0 + 10, 'q' },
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
static bool press_to_move(struct board *board, int key)
{
	if (key == 'j' || key == 'k')
		move_by(board, key == 'j' ? 1 : -1);
	else if (key == 'G' || key == 'g')
		move_by(board, key == 'G' ? FAR : -FAR);
	else if (key == PRESS_PAGE_DOWN || key == PRESS_PAGE_UP)
		move_by(board, key == PRESS_PAGE_DOWN ? (long)board->page : -(long)board->page);
	else
		return false;
	return true;
}

static void press_to_change(struct board *board, int key)
{
	double interval = (double)board->interval_ns / NS_PER_SECOND;

	switch (key) {
	case PRESS_ENTER:
		go_down(board);
		break;
	case PRESS_ESCAPE:
		go_back(board);
		break;
	case '\t':
	case PRESS_BACK_TAB:
		turn_tab(board, key == '\t' ? 1 : -1);
		break;
	case 's':
	case 'S':
		turn_sort(board, key == 's' ? 1 : -1);
		break;
	case 'I':
		board->inverted = !board->inverted;
		break;
	case '/':
		board->typing = board_has_cursor(board) || board->pane == PANE_COUNTERS;
		break;
	case 'p':
		board->paused = !board->paused;
		break;
	case '>':
	case '<':
		board->interval_ns = (uint64_t)(next_step(interval, key == '>') * NS_PER_SECOND);
		break;
	case 'a':
		board->averaging = !board->averaging;
		break;
	case '+':
	case '-':
		board->span_seconds = next_step(board->span_seconds, key == '+');
		break;
	case 'c':
	case '?':
		toggle_pane(board, key == 'c' ? PANE_COUNTERS : PANE_HELP);
		break;
	}
}

bool keys_press(struct board *board, int key)
{
	if (!board->typing || !type(board, key)) {
		key = plain_key(key);
		if (key == 'q')
			return false;
		if (press_to_move(board, key))
			return true;
		board->typing = false;
		press_to_change(board, key);
	}
	board_arrange(board);
	return true;
}
