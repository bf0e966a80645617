// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From the top: a title, the ports, the tabs, a pane, the notes and the keys. */
#include "top/draw.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "top/gauges.h"
#include "top/panes.h"
#include "top/terminal.h"
#include "util/units.h"
#include "util/util.h"
#include "view/table.h"

/* Narrower screens get text of this width, cut off. */
#define LEAST_TEXT_WIDTH 40
#define LEAST_HEIGHT 6

/* Text that is printed, and then taken a line at a time. */
struct sheet {
	struct view view;
	char *text;
	size_t size;
	char *rest;
	int count; /* of lines */
};

static void sheet_open(struct sheet *sheet, const struct board *board, const struct screen *screen)
{
	*sheet = (struct sheet){};
	sheet->view = board_view(board, must_have(open_memstream(&sheet->text, &sheet->size)),
				 MAX(screen->width, LEAST_TEXT_WIDTH));
}

static void sheet_close(struct sheet *sheet)
{
	fclose(sheet->view.out);
	sheet->rest = must_have(sheet->text);
	for (const char *at = sheet->text; *at; at++)
		sheet->count += *at == '\n';
}

static const char *sheet_next(struct sheet *sheet)
{
	return strsep(&sheet->rest, "\n") ?: "";
}

static void draw_title(const struct board *board, const struct screen *screen)
{
	char host[CELL_SIZE], clock[UNITS_SIZE], text[256] = "";
	int x;

	if (board->window.count)
		text_append(text, sizeof(text), "%s  ",
			    units_clock(clock, board->shown.time, false));
	text_append(text, sizeof(text), "every %gs", (double)board->interval_ns / NS_PER_SECOND);
	if (board->averaging)
		text_append(text, sizeof(text), "  average of %.1f/%gs", board->shown.seconds,
			    board->span_seconds);
	text_escape(host, sizeof(host), board->host, TEXT_TERMINAL);
	host[text_fit(host, screen->width / 4)] = '\0';
	x = terminal_put(0, 0, STYLE_STRONG, "rdmasnoop ");
	x = terminal_put(0, x, STYLE_PLAIN, host) + (host[0] ? 2 : 1);
	x = terminal_put(0, x, STYLE_PLAIN, text);
	if (board->paused)
		terminal_put(0, x + 2, STYLE_WARNING, "PAUSED");
}

/* In brackets too, for a terminal with no attributes. */
static int put_tab(int y, int x, const char *name, bool current)
{
	char text[64];

	snprintf(text, sizeof(text), current ? "[%s]" : " %s ", name);
	return terminal_put(y, x, current ? STYLE_STRONG : STYLE_FAINT, text);
}

static void draw_tabs(const struct board *board, const struct screen *screen, int y)
{
	char text[2 * CELL_SIZE];
	int x = 0;

	if (board->pane != PANE_ROWS) {
		put_tab(y, 0, board->pane == PANE_HELP ? "help" : "counters", true);
		return;
	}
	panes_name_path(board, text, sizeof(text));
	x = terminal_put(y, x, STYLE_PLAIN, text);
	for (size_t i = 0; board->level == LEVEL_OWNERS && i < BOARD_TABS; i++)
		x = put_tab(y, x, group_key_name(board_tabs[i]),
			    board_tabs[i] == board->keys[LEVEL_OWNERS]);
	if (board->level == LEVEL_QPS) {
		x = put_tab(y, x, "qp", board->keys[LEVEL_QPS] == BY_QP);
		x = put_tab(y, x, "peer", board->keys[LEVEL_QPS] == BY_PEER);
	}
	if (board->level == LEVEL_DETAIL) {
		put_tab(y, x, "detail", true);
		return;
	}
	snprintf(text, sizeof(text), "sort: %s%s  %zu/%zu", column_heading(board->sort),
		 board->inverted ? " inverted" : "", board->shown.count ? board->cursor + 1 : 0,
		 board->shown.count);
	terminal_put(y, MAX(x + 2, screen->width - text_width(text)), STYLE_PLAIN, text);
}

static void draw_rows(struct board *board, const struct screen *screen, int y, size_t room)
{
	size_t all = board->shown.count, count = MIN(all, room);
	struct sheet sheet;

	board->first_row = MIN(MIN(board->first_row, board->cursor), all - count);
	if (board->cursor >= board->first_row + room)
		board->first_row = board->cursor + 1 - room;
	sheet_open(&sheet, board, screen);
	table_print_part(&sheet.view, &board->shown, board->first_row, count);
	sheet_close(&sheet);
	terminal_put_line(y++, STYLE_HEADING, sheet_next(&sheet));
	for (size_t i = board->first_row; i < board->first_row + count; i++)
		terminal_put_line(y++,
				  i == board->cursor	      ? STYLE_CURSOR :
				  board->shown.rows[i].errors ? STYLE_ALARM :
								STYLE_PLAIN,
				  sheet_next(&sheet));
	if (!all)
		terminal_put(y, 0, STYLE_FAINT,
			     board->filter[0] ? "Nothing matches the filter; Esc clears it." :
						"No QPs now.");
	free(sheet.text);
}

/* Its first line is its headings, and stays. */
static void draw_text(struct board *board, const struct screen *screen, int y, size_t room)
{
	struct sheet sheet;
	char place[64];
	size_t all;

	sheet_open(&sheet, board, screen);
	panes_print(board, &sheet.view);
	sheet_close(&sheet);
	all = sheet.count - 1;
	board->first_line = MIN(board->first_line, all - MIN(all, room));
	if (all > room) {
		snprintf(place, sizeof(place), " %zu-%zu/%zu", board->first_line + 1,
			 board->first_line + room, all);
		terminal_put(y - 1, MAX(screen->width - text_width(place), 0), STYLE_PLAIN, place);
	}
	terminal_put_line(y++, STYLE_HEADING, sheet_next(&sheet));
	for (size_t i = 0; i < board->first_line + room; i++) {
		const char *line = sheet_next(&sheet);

		if (i >= board->first_line)
			terminal_put(y++, 0, STYLE_PLAIN, line);
	}
	free(sheet.text);
}

/* Draws up from above line `end`, in at most `room` lines. Returns its first. */
static int draw_notes(const struct board *board, const struct screen *screen, int end, int room)
{
	struct sheet sheet;
	long warnings_end;
	int count;

	sheet_open(&sheet, board, screen);
	panes_print_warnings(board, &sheet.view);
	warnings_end = ftell(sheet.view.out);
	panes_print_notes(board, &sheet.view);
	sheet_close(&sheet);
	count = MIN(sheet.count, room);
	for (int y = end - count; y < end; y++) {
		const char *line = sheet_next(&sheet);

		if (y == end - 1 && count < sheet.count && count > 1)
			terminal_put(y, 0, STYLE_FAINT, "  ... ? has all the notes");
		else
			terminal_put(y, 0,
				     line - sheet.text < warnings_end ? STYLE_WARNING : STYLE_FAINT,
				     line);
	}
	free(sheet.text);
	return end - count;
}

static void draw_keys(const struct board *board, const struct screen *screen)
{
	static const char *const keys[][2] = {
		{ "?", "help" },     { "q", "quit" },	{ "Enter", "open" },  { "Tab", "by" },
		{ "s", "sort" },     { "/", "filter" }, { "p", "pause" },     { "a", "avg" },
		{ "c", "counters" }, { "Esc", "back" }, { "<>", "interval" },
	};
	char filter[TEXT_ESCAPED_SIZE(FILTER_SIZE)];
	int y = screen->height - 1, x = 0;

	if (board->typing || board->filter[0]) {
		text_escape(filter, sizeof(filter), board->filter, TEXT_TERMINAL);
		x = terminal_put(y, terminal_put(y, 0, STYLE_WARNING, "filter: "), STYLE_PLAIN,
				 filter);
		if (board->typing)
			x = terminal_put(y, x, STYLE_CURSOR, " ");
		terminal_put(y, x + 2, STYLE_FAINT,
			     board->typing ? "Enter keeps it, Esc clears it" : "Esc clears it");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (x + (int)(strlen(keys[i][0]) + 1 + strlen(keys[i][1])) > screen->width)
			break;
		x = terminal_put(y, x, STYLE_STRONG, keys[i][0]);
		x = terminal_put(y, x + 1, STYLE_FAINT, keys[i][1]) + 2;
	}
}

static void draw_body(struct board *board, const struct screen *screen)
{
	int y = 1, end = screen->height - 1;

	if (board->pane != PANE_HELP) {
		y = gauges_draw(board, screen, y, (screen->height - LEAST_HEIGHT) / 2 + 1);
		end = draw_notes(board, screen, end, MIN(screen->height / 5, end - y - 3));
	}
	/* A blank line, if one can be spared. */
	y += end - y > LEAST_HEIGHT;
	board->page = end - y - 2;
	draw_tabs(board, screen, y);
	(board_has_cursor(board) ? draw_rows : draw_text)(board, screen, y + 1, board->page);
}

void draw_board(struct board *board)
{
	struct screen screen = terminal_begin();

	draw_title(board, &screen);
	if (screen.height < LEAST_HEIGHT)
		terminal_put(1, 0, STYLE_PLAIN, "Too few lines.");
	else if (!board->window.count)
		terminal_put(2, 0, STYLE_PLAIN, "Starting...");
	else
		draw_body(board, &screen);
	if (screen.height > 2)
		draw_keys(board, &screen);
	terminal_show();
}
