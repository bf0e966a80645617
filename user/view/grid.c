// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/grid.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "view/column.h"

void grid_cut(char *cell, int width, enum align align)
{
	int excess = text_width(cell) - width;
	size_t length;

	if (excess > 0 && align == ALIGN_LEFT_KEEP_END) {
		length = text_fit(cell, excess + 1);
		memmove(cell + 1, cell + length, strlen(cell + length) + 1);
		cell[0] = '+';
	} else if (excess > 0 && align == ALIGN_LEFT) {
		memcpy(cell + text_fit(cell, width - 1), "+", sizeof("+"));
	}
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

void grid_print(struct grid *grid, FILE *out)
{
	size_t columns = strlen(grid->aligns);
	int owed = 0; /* spaces, held back so that no line ends in them */
	char *next = grid->cells;

	for (size_t i = 0; i < grid->count; i++) {
		enum align align = (enum align)grid->aligns[i % columns];
		int width = grid->widths[i % columns], padding;
		char *cell = next;

		next += strlen(cell) + 1;
		if (width) {
			grid_cut(cell, width, align);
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
	grid_clear(grid);
}

void grid_clear(struct grid *grid)
{
	free(grid->cells);
	free(grid->widths);
	*grid = (struct grid){ .aligns = grid->aligns };
}
