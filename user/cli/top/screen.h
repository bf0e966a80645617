/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What `top` makes of its state: the picture, and the answers to keys. */
#ifndef CLI_TOP_SCREEN_H
#define CLI_TOP_SCREEN_H

#include "cli/top/state.h"
#include "cli/top/terminal.h"
#include "collect/collect.h"
#include "view/table.h"

void draw_screen(struct top_state *state);

/* Draws from line `y`, in at most `room` lines. Returns the line after its last. */
int gauges_draw(const struct top_state *state, const struct screen *screen, struct notes *notes,
		int y, int room);
/* The same for the GPUs. */
int gpus_draw(const struct top_state *state, const struct screen *screen, struct notes *notes,
	      int y, int room);
/* The fewest lines that they all fit in; zero if there are none to draw. */
int gpus_min_lines(const struct top_state *state, const struct screen *screen);

/* Where the user is, as a line's text that is escaped for the terminal. */
void panes_name_path(const struct top_state *state, char *text, size_t size);

/* Lays out the table, if the pane has one or explains one, and adds the pane's marks. */
void panes_lay_out(const struct top_state *state, const struct view *view, struct table *table,
		   struct notes *notes);
/* Prints a pane that has no cursor. The help takes the notes. */
void panes_print(const struct top_state *state, const struct view *view, const struct table *table,
		 struct notes *notes);
/* What the user should act on, and what explains the marks. */
void panes_print_warnings(const struct top_state *state, const struct view *view);
void panes_print_notes(const struct top_state *state, const struct view *view, struct notes *notes);

/* The keys, as the help pane lists them. */
extern const char keys_help[];

/* Takes a key from terminal_key(). Returns false for one that quits. */
bool keys_press(struct top_state *state, int key);

/* Writes a line for each of the first few. If sends are unseen, a QP in RTS counts as sending. */
void remarks_on_numa(char *text, size_t size, const struct affinity *affinity,
		     const struct snapshot *interval);

#endif
