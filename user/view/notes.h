/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The notes under a text report, which explain its marks. Each is printed once. */
#ifndef VIEW_NOTES_H
#define VIEW_NOTES_H

#include "view/view.h"

#define NOTE_SIZE 1024

void notes_print(const struct view *view, const struct snapshot *snapshot, bool idle_rows_too);
/* For the table: which rows are, or may be, the target of one-sided traffic. */
void notes_print_targets(const struct view *view, const struct snapshot *snapshot);
void notes_print_control(const struct view *view, const struct snapshot *snapshot,
			 bool traffic_too);
void notes_print_stalls(const struct view *view, const struct snapshot *snapshot);

/* `text` is escaped for the terminal. Its further lines are indented past the mark. */
void notes_print_wrapped(const struct view *view, const char *mark, const char *text);
/* The same, of text that is not escaped yet. */
void notes_print_escaped(const struct view *view, const char *mark, const char *raw);

#endif
