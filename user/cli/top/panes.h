/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The texts of `top`, printed as the other commands print theirs. */
#ifndef CLI_TOP_PANES_H
#define CLI_TOP_PANES_H

#include "cli/top/state.h"

/* Where the user is, as a line's text that is escaped for the terminal. */
void panes_name_path(const struct top_state *state, char *text, size_t size);

/* Prints a pane that has no cursor. */
void panes_print(const struct top_state *state, const struct view *view);
/* What the user should act on, and what explains the marks. */
void panes_print_warnings(const struct top_state *state, const struct view *view);
void panes_print_notes(const struct top_state *state, const struct view *view);

#endif
