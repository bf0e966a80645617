/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The notes of a text report. They are gathered from the cells that are shown, so each mark has
 * exactly one note, and each note has a mark.
 */
#ifndef VIEW_NOTES_H
#define VIEW_NOTES_H

#include "view/marks.h"
#include "view/view.h"

#define NOTE_SIZE 1024
#define NOTE_NAME_SIZE 96

/* The cells that have one mark for one cause. */
struct note_part {
	char mark;
	struct mark_cause cause;
	char headings[NOTE_NAME_SIZE];
	char first_name[NOTE_NAME_SIZE];
	size_t rows;
	const void *last_row;
};

/* Zero is empty. */
struct notes {
	struct note_part *parts;
	size_t count;
};

/*
 * Adds a cell, unless it has no mark. `name` is that of its row, whose cells must be added
 * together. `heading` is NULL if the cause is of the whole row.
 */
void notes_add(struct notes *notes, char mark, struct mark_cause cause, const char *heading,
	       const void *row, const char *name);
/* The same for a row of owners, which is named by what it is grouped by. */
void notes_add_row(struct notes *notes, char mark, struct mark_cause cause, const char *heading,
		   const struct row *row, const struct grouping *by);

bool notes_have_text(const struct notes *notes, const char *text);

/*
 * If the notes only say how a healthy job is measured, moves them in brief to the end of `caption`,
 * as far as they fit in `room` columns.
 */
void notes_take_caption(struct notes *notes, char caption[NOTE_SIZE], int room);
/* Prints them, and leaves none. */
void notes_print(struct notes *notes, const struct view *view);

/* Notes that belong to no cell: why processes have no QP, and lost updates. */
void notes_print_remarks(const struct view *view, const struct snapshot *snapshot,
			 bool idle_rows_too);

/* Escapes the text for the terminal, wraps it beside the label, and cuts it after so many lines. */
void notes_print_lines(const struct view *view, const char *label, int indent, size_t lines,
		       const char *raw);
/* The same with no cut. Further lines are indented past the mark. */
void notes_print_wrapped(const struct view *view, const char *mark, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif
