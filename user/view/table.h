/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A text table of owners that has been laid out, so that its rows and its notes agree. */
#ifndef VIEW_TABLE_H
#define VIEW_TABLE_H

#include "view/grid.h"
#include "view/notes.h"

/* For every column, the four of the UCX table, and a terminating zero. */
#define TABLE_ALIGNS_SIZE (COLUMN_COUNT + 5)

struct table {
	struct grid grid;
	char aligns[TABLE_ALIGNS_SIZE];
	size_t hidden; /* idle rows */
};

/* Fills the table, and adds its marks to the notes. Print and clear its grid afterwards. */
void table_lay_out(struct table *table, struct notes *notes, const struct view *view,
		   const struct snapshot *snapshot);

/* Starts the grid with the list's headings. `more` has the alignments of further columns. */
void table_start(struct table *table, const struct column_list *list, const char *more);
void table_add_cells(struct table *table, const struct column_list *list, const struct row *row,
		     double seconds);

/* The same for the calls into UCX. The grid stays empty if there are none. */
void ucx_table_lay_out(struct table *table, struct notes *notes, const struct view *view,
		       const struct snapshot *snapshot);

#endif
