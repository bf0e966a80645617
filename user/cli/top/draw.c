// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From the top: a title, the ports, the GPUs, the tabs, a pane, the notes and the keys. */
#include "cli/top/screen.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/top/terminal.h"
#include "util/units.h"
#include "util/util.h"
#include "view/gpus.h"
#include "view/text.h"

/* Narrower screens get text of this width, cut off. */
#define MIN_TEXT_WIDTH 40
#define MIN_HEIGHT 6

/* Text that is printed, and then taken a line at a time. */
struct sheet {
	struct view view;
	char *text;
	size_t size;
	char *rest;
	int count; /* of lines */
};

/* What is drawn in one part of the screen and explained in another. */
struct body {
	struct table table;
	struct notes notes;
};

static void sheet_open(struct sheet *sheet, const struct top_state *state,
		       const struct screen *screen)
{
	*sheet = (struct sheet){};
	sheet->view = top_view(state, must_have(open_memstream(&sheet->text, &sheet->size)),
			       MAX(screen->width, MIN_TEXT_WIDTH));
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

/* Returns where it ends. */
static int draw_title(const struct top_state *state, const struct screen *screen)
{
	char host[CELL_SIZE], clock[UNITS_SIZE], text[256] = "";
	int x;

	if (state->window.count)
		text_append(text, sizeof(text), "%s  ",
			    units_clock(clock, state->shown.time, false));
	text_append(text, sizeof(text), "every %gs", (double)state->interval_ns / NS_PER_SECOND);
	if (state->averaging)
		text_append(text, sizeof(text), "  average of %.1f/%gs", state->shown.seconds,
			    state->span_seconds);
	text_escape(host, sizeof(host), state->host, TEXT_TERMINAL);
	host[text_fit(host, screen->width / 4)] = '\0';
	x = terminal_put(0, 0, STYLE_STRONG, "rdmasnoop ");
	x = terminal_put(0, x, STYLE_PLAIN, host) + (host[0] ? 2 : 1);
	x = terminal_put(0, x, STYLE_PLAIN, text);
	if (state->paused)
		x = terminal_put(0, x + 2, STYLE_WARNING, "PAUSED");
	return x;
}

/* In brackets too, for a terminal with no attributes. */
static int put_tab(int y, int x, const char *name, bool current)
{
	char text[64];

	snprintf(text, sizeof(text), current ? "[%s]" : " %s ", name);
	return terminal_put(y, x, current ? STYLE_STRONG : STYLE_FAINT, text);
}

static void draw_tabs(const struct top_state *state, const struct screen *screen, int y)
{
	char text[2 * CELL_SIZE];
	int x = 0;

	if (state->pane != PANE_ROWS) {
		put_tab(y, 0, state->pane == PANE_HELP ? "help" : "counters", true);
		return;
	}
	panes_name_path(state, text, sizeof(text));
	x = terminal_put(y, x, STYLE_PLAIN, text);
	for (size_t i = 0; state->level == LEVEL_OWNERS && i < TOP_TABS; i++)
		x = put_tab(y, x, group_key_name(top_tabs[i]),
			    top_tabs[i] == state->keys[LEVEL_OWNERS]);
	if (state->level == LEVEL_QPS) {
		x = put_tab(y, x, "qp", state->keys[LEVEL_QPS] == BY_QP);
		x = put_tab(y, x, "peer", state->keys[LEVEL_QPS] == BY_PEER);
	}
	if (state->level == LEVEL_DETAIL) {
		put_tab(y, x, "detail", true);
		return;
	}
	snprintf(text, sizeof(text), "sort: %s%s  %zu/%zu", column_heading(state->sort),
		 state->inverted ? " inverted" : "", state->shown.count ? state->cursor + 1 : 0,
		 state->shown.count);
	terminal_put(y, MAX(x + 2, screen->width - text_width(text)), STYLE_PLAIN, text);
}

static void draw_rows(struct top_state *state, const struct screen *screen, struct body *body,
		      int y, size_t room)
{
	size_t all = state->shown.count, count = MIN(all, room);
	struct sheet sheet;

	state->first_row = MIN(MIN(state->first_row, state->cursor), all - count);
	if (state->cursor >= state->first_row + room)
		state->first_row = state->cursor + 1 - room;
	sheet_open(&sheet, state, screen);
	grid_print_lines(&body->table.grid, sheet.view.out, state->first_row, count);
	sheet_close(&sheet);
	terminal_put_line(y++, STYLE_HEADING, sheet_next(&sheet));
	for (size_t i = state->first_row; i < state->first_row + count; i++)
		terminal_put_line(y++,
				  i == state->cursor	      ? STYLE_CURSOR :
				  state->shown.rows[i].errors ? STYLE_ALARM :
								STYLE_PLAIN,
				  sheet_next(&sheet));
	if (!all)
		terminal_put(y, 0, STYLE_FAINT,
			     state->filter[0] ? "Nothing matches the filter; Esc clears it." :
						"No QPs now.");
	free(sheet.text);
}

/* Its first line is its headings, and stays. */
static void draw_text(struct top_state *state, const struct screen *screen, struct body *body,
		      int y, size_t room)
{
	struct sheet sheet;
	char place[64];
	size_t all;

	sheet_open(&sheet, state, screen);
	panes_print(state, &sheet.view, &body->table, &body->notes);
	sheet_close(&sheet);
	all = sheet.count - 1;
	state->first_line = MIN(state->first_line, all - MIN(all, room));
	if (all > room) {
		snprintf(place, sizeof(place), " %zu-%zu/%zu", state->first_line + 1,
			 state->first_line + room, all);
		terminal_put(y - 1, MAX(screen->width - text_width(place), 0), STYLE_PLAIN, place);
	}
	terminal_put_line(y++, STYLE_HEADING, sheet_next(&sheet));
	for (size_t i = 0; i < state->first_line + room; i++) {
		const char *line = sheet_next(&sheet);

		if (i >= state->first_line)
			terminal_put(y++, 0, STYLE_PLAIN, line);
	}
	free(sheet.text);
}

/* Draws up from above line `end`, in at most `room` lines. Returns its first. */
static int draw_notes(const struct top_state *state, const struct screen *screen,
		      struct notes *notes, int end, int room)
{
	struct sheet sheet;
	char caption[NOTE_SIZE] = "";
	long warnings_end;
	int count;

	sheet_open(&sheet, state, screen);
	panes_print_warnings(state, &sheet.view);
	warnings_end = ftell(sheet.view.out);
	/* What the title had no room for. */
	notes_take_caption(notes, caption, INT_MAX);
	notes_print_wrapped(&sheet.view, "", "%s", caption);
	panes_print_notes(state, &sheet.view, notes);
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

static void draw_keys(const struct top_state *state, const struct screen *screen)
{
	static const char *const keys[][2] = {
		{ "?", "help" },     { "q", "quit" },	{ "Enter", "open" },  { "Tab", "by" },
		{ "s", "sort" },     { "/", "filter" }, { "p", "pause" },     { "a", "avg" },
		{ "c", "counters" }, { "Esc", "back" }, { "<>", "interval" },
	};
	char filter[TEXT_ESCAPED_SIZE(FILTER_SIZE)];
	int y = screen->height - 1, x = 0;

	if (state->typing || state->filter[0]) {
		text_escape(filter, sizeof(filter), state->filter, TEXT_TERMINAL);
		x = terminal_put(y, terminal_put(y, 0, STYLE_WARNING, "filter: "), STYLE_PLAIN,
				 filter);
		if (state->typing)
			x = terminal_put(y, x, STYLE_CURSOR, " ");
		terminal_put(y, x + 2, STYLE_FAINT,
			     state->typing ? "Enter keeps it, Esc clears it" : "Esc clears it");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (x + (int)(strlen(keys[i][0]) + 1 + strlen(keys[i][1])) > screen->width)
			break;
		x = terminal_put(y, x, STYLE_STRONG, keys[i][0]);
		x = terminal_put(y, x + 1, STYLE_FAINT, keys[i][1]) + 2;
	}
}

static void draw_caption(const struct screen *screen, struct notes *notes, int title_end)
{
	char caption[NOTE_SIZE] = "";

	notes_take_caption(notes, caption, screen->width - title_end - 2);
	terminal_put(0, screen->width - text_width(caption), STYLE_FAINT, caption);
}

/* The ports get half of the screen, less what the GPUs need. With GPUs, both get two thirds. */
static int draw_links(const struct top_state *state, const struct screen *screen,
		      struct notes *notes, int y)
{
	int spare = screen->height - MIN_HEIGHT, both = spare * 2 / 3 + 1, end = y + both;
	int least = MIN(gpus_min_lines(state, screen), both / 2);

	y = gauges_draw(state, screen, notes, y, MIN(spare / 2 + 1, both - least));
	return gpus_draw(state, screen, notes, y, MAX(least, end - y - 1));
}

static void draw_body(struct top_state *state, const struct screen *screen, int title_end)
{
	struct view view = top_view(state, NULL, MAX(screen->width, MIN_TEXT_WIDTH));
	int y = 1, end = screen->height - 1;
	struct body body = {};

	panes_lay_out(state, &view, &body.table, &body.notes);
	if (state->pane != PANE_HELP) {
		y = draw_links(state, screen, &body.notes, y);
		draw_caption(screen, &body.notes, title_end);
		end = draw_notes(state, screen, &body.notes, end,
				 MIN(screen->height / 5, end - y - 3));
	} else {
		ports_add_marks(&body.notes, &state->shown, PORT_SUMS);
		gpus_add_marks(&body.notes, &state->shown.gpus);
	}
	/* A blank line, if one can be spared. */
	y += end - y > MIN_HEIGHT;
	state->page = end - y - 2;
	draw_tabs(state, screen, y);
	(top_has_cursor(state) ? draw_rows : draw_text)(state, screen, &body, y + 1, state->page);
	grid_clear(&body.table.grid);
}

void draw_screen(struct top_state *state)
{
	struct screen screen = terminal_begin();
	int title_end = draw_title(state, &screen);

	if (screen.height < MIN_HEIGHT)
		terminal_put(1, 0, STYLE_PLAIN, "Too few lines.");
	else if (!state->window.count)
		terminal_put(2, 0, STYLE_PLAIN, "Starting...");
	else
		draw_body(state, &screen, title_end);
	if (screen.height > 2)
		draw_keys(state, &screen);
	terminal_show();
}
