/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A plain table whose columns are as wide as their cells. */
#ifndef VIEW_GRID_H
#define VIEW_GRID_H

#include <stdio.h>

struct grid {
	const char *aligns; /* 'l' or 'r' for each column */
	char **cells;
	size_t count;
};

/* Adds the next cell, escaped for the terminal; "-" if it is empty. Lines fill up by themselves. */
void grid_add(struct grid *grid, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Adds a cell for each part of `cells`, which tabs separate. Their blanks make room. */
void grid_add_all(struct grid *grid, const char *cells);
/* Prints it and empties it. */
void grid_print(struct grid *grid, FILE *out);
void grid_clear(struct grid *grid);

#endif
