/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The texts of `top`, printed as the other commands print theirs. */
#ifndef TOP_PANES_H
#define TOP_PANES_H

#include "top/board.h"

/* Where the user is, as a line's text that is escaped for the terminal. */
void panes_name_path(const struct board *board, char *text, size_t size);

/* Of a pane with no cursor. */
void panes_print(const struct board *board, const struct view *view);
/* What the user should act on, and what explains the marks. */
void panes_print_warnings(const struct board *board, const struct view *view);
void panes_print_notes(const struct board *board, const struct view *view);

#endif
