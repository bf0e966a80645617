// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/grid.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"
#include "util/util.h"

#define LONGEST_CELL 256

void grid_add(struct grid *grid, const char *format, ...)
{
	char raw[LONGEST_CELL], cell[TEXT_ESCAPED_SIZE(LONGEST_CELL)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	text_escape(cell, sizeof(cell), raw[0] ? raw : "-", TEXT_TERMINAL);
	grid->cells = must_grow(grid->cells, grid->count, sizeof(char *));
	grid->cells[grid->count++] = must_have(strdup(cell));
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
	int *widths = must_alloc(columns * sizeof(int));
	int owed = 0; /* spaces, held back so that no line ends in them */

	for (size_t i = 0; i < grid->count; i++)
		widths[i % columns] = MAX(widths[i % columns], text_width(grid->cells[i]));
	for (size_t i = 0; i < grid->count; i++) {
		int padding = widths[i % columns] - text_width(grid->cells[i]);
		bool right = grid->aligns[i % columns] == 'r', last = (i + 1) % columns == 0;

		fprintf(out, "%*s%s%s", owed + (right ? padding : 0), "", grid->cells[i],
			last ? "\n" : "");
		owed = last ? 0 : 1 + (right ? 0 : padding);
	}
	free(widths);
	grid_clear(grid);
}

void grid_clear(struct grid *grid)
{
	for (size_t i = 0; i < grid->count; i++)
		free(grid->cells[i]);
	free(grid->cells);
	*grid = (struct grid){ .aligns = grid->aligns };
}
