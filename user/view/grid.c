// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/grid.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "view/column.h"
#include "view/shorten.h"

#define MIN_FITTED_WIDTH 9

void grid_cut(char *cell, int width, enum align align)
{
	if (align != ALIGN_RIGHT)
		shorten_name(cell, (struct long_name){ .text = cell }, width,
			     align == ALIGN_LEFT_KEEP_END);
}

void grid_add(struct grid *grid, const char *format, ...)
{
	size_t columns = strlen(grid->aligns), column = grid->count++ % columns;
	char raw[CELL_SIZE], *cell;
	va_list arguments;

	if (!grid->widths)
		grid->widths = must_alloc(columns * sizeof(*grid->widths));
	if (grid->capacity - grid->size < CELL_SIZE) {
		grid->capacity = 2 * grid->capacity + CELL_SIZE;
		grid->cells = must_resize(grid->cells, grid->capacity, 1);
	}
	cell = grid->cells + grid->size;
	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	text_escape(cell, CELL_SIZE, raw[0] ? raw : "-", TEXT_TERMINAL);
	grid->widths[column] = MAX(grid->widths[column], text_width(cell));
	grid->size += strlen(cell) + 1;
}

void grid_add_all(struct grid *grid, const char *cells)
{
	for (; *cells; cells += *cells == '\t') {
		int length = (int)strcspn(cells, "\t");

		grid_add(grid, "%.*s", length, cells);
		cells += length;
	}
}

/* Flags where the names of a column differ, if any must be shortened. The heading is no name. */
static void compare_names(const struct grid *grid, size_t column, bool *differs)
{
	size_t columns = strlen(grid->aligns), count = 0;
	struct long_name *names = must_alloc((grid->count / columns + 1) * sizeof(*names));
	const char *cell = grid->cells;
	bool is_too_wide = false;

	for (size_t i = 0; i < grid->count; i++, cell += strlen(cell) + 1) {
		if (i < columns || i % columns != column || !strcmp(cell, "-"))
			continue;
		names[count++] = (struct long_name){ cell, differs + (cell - grid->cells) };
		is_too_wide |= (int)strlen(cell) > grid->widths[column];
	}
	if (is_too_wide)
		shorten_compare(names, count);
	free(names);
}

void grid_print_lines(const struct grid *grid, FILE *out, size_t first, size_t count)
{
	size_t columns = strlen(grid->aligns);
	int owed = 0; /* spaces, held back so that no line ends in them */
	const char *whole = grid->cells;
	bool *differs;

	if (!grid->count || !columns)
		return;
	differs = must_alloc(grid->size);
	for (size_t column = 0; column < columns; column++)
		if (grid->widths[column] && grid->aligns[column] != ALIGN_RIGHT)
			compare_names(grid, column, differs);
	for (size_t i = 0; i < grid->count; i++, whole += strlen(whole) + 1) {
		enum align align = (enum align)grid->aligns[i % columns];
		int width = grid->widths[i % columns], padding;
		size_t line = i / columns;
		char cell[CELL_SIZE];

		if (line && (line <= first || line - first > count))
			continue;
		if (width) {
			shorten_name(cell,
				     (struct long_name){ whole, differs + (whole - grid->cells) },
				     align == ALIGN_RIGHT ? INT_MAX : width,
				     align == ALIGN_LEFT_KEEP_END);
			padding = width - text_width(cell);
			fprintf(out, "%*s%s", owed + (align == ALIGN_RIGHT ? padding : 0), "",
				cell);
			owed = 1 + (align == ALIGN_RIGHT ? 0 : padding);
		}
		if ((i + 1) % columns == 0) {
			fputc('\n', out);
			owed = 0;
		}
	}
	free(differs);
}

void grid_print(struct grid *grid, FILE *out)
{
	grid_print_lines(grid, out, 0, SIZE_MAX);
	grid_clear(grid);
}

void grid_fit(struct grid *grid, int width)
{
	for (;;) {
		int total = -1, *widest = NULL;

		for (size_t i = 0; grid->aligns[i]; i++) {
			total += grid->widths[i] ? grid->widths[i] + 1 : 0;
			if (grid->aligns[i] != ALIGN_RIGHT &&
			    grid->widths[i] > (widest ? *widest : MIN_FITTED_WIDTH))
				widest = &grid->widths[i];
		}
		if (total <= width || !widest)
			return;
		(*widest)--;
	}
}

void grid_clear(struct grid *grid)
{
	free(grid->cells);
	free(grid->widths);
	*grid = (struct grid){ .aligns = grid->aligns };
}
