/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The layout of every text table: columns as wide as their cells, unless the caller narrows them.
 */
#ifndef VIEW_GRID_H
#define VIEW_GRID_H

#include <stdio.h>

/* A name that is too wide is shortened where it agrees with the others of its column. */
enum align {
	ALIGN_LEFT = 'l',
	ALIGN_LEFT_KEEP_END = 'e', /* for names whose ends say most, such as addresses */
	ALIGN_RIGHT = 'r',
};

struct grid {
	const char *aligns; /* an `enum align` for each column */
	int *widths;	    /* once it has a cell. They may be changed; zero leaves a column out. */
	size_t count;
	char *cells; /* one after another, each with its terminating zero */
	size_t size;
	size_t capacity;
};

/* Cuts an escaped cell to `width` columns. */
void grid_cut(char *cell, int width, enum align align);
/* Adds the next cell, escaped for the terminal; "-" if it is empty. Lines fill up by themselves. */
void grid_add(struct grid *grid, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Adds a cell for each part of `cells`, which tabs separate. Their blanks make room. */
void grid_add_all(struct grid *grid, const char *cells);
/* Narrows the widest names until the lines fit in `width` columns, if they can. */
void grid_fit(struct grid *grid, int width);
/* Prints the headings, and `count` of the lines below them. */
void grid_print_lines(const struct grid *grid, FILE *out, size_t first, size_t count);
/* Prints it, unless it has no cells, and empties it. */
void grid_print(struct grid *grid, FILE *out);
void grid_clear(struct grid *grid);

#endif
