// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/top/pen.h"

#include <math.h>
#include <sys/param.h>

#include "cli/top/state.h"
#include "util/units.h"
#include "view/grid.h"

#define SPARK_LEVELS 8

void pen_put(struct pen *pen, int width, bool right, enum style style, const char *raw)
{
	char text[TEXT_ESCAPED_SIZE(PORT_NAME_SIZE)];

	if (!width)
		return;
	text_escape(text, sizeof(text), raw, TEXT_TERMINAL);
	grid_cut(text, width, right ? ALIGN_RIGHT : ALIGN_LEFT_KEEP_END);
	terminal_put(pen->y, pen->x + (right ? MAX(width - text_width(text), 0) : 0), style, text);
	pen->x += width + 1;
}

void pen_put_bar(struct pen *pen, int width, enum style style, double load)
{
	int inside = width - 2, filled = (int)MIN(round(load * inside), inside);

	if (width && load >= 0) {
		terminal_put(pen->y, pen->x, STYLE_FAINT, "[");
		for (int i = 0; i < MAX(filled, load > 0); i++)
			terminal_put(pen->y, pen->x + 1 + i, style, "|");
		terminal_put(pen->y, pen->x + width - 1, STYLE_FAINT, "]");
	}
	pen->x += width ? width + 1 : 0;
}

void pen_put_load(struct pen *pen, int width, double load)
{
	char text[UNITS_SIZE];

	snprintf(text, sizeof(text), "%.0f%%", MIN(100 * load, 999));
	pen_put(pen, width, true, STYLE_PLAIN, load >= 0 ? text : "-");
}

/* Scaled to its own highest. Only zero has the lowest level, and the unknown is blank. */
void pen_put_spark(struct pen *pen, int width, enum style style, const struct screen *screen,
		   const double *history)
{
	static const char *const blocks[SPARK_LEVELS] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const signs[SPARK_LEVELS] = { "_", ".", ":", "-", "=", "+", "*", "#" };
	const double *rates = history + HISTORY_LENGTH - width;
	double most = 0;

	for (int i = 0; i < width; i++)
		most = MAX(most, rates[i]);
	for (int i = 0; i < width; i++) {
		int level = rates[i] > 0 ? (int)ceil(rates[i] / most * (SPARK_LEVELS - 1)) : 0;

		if (rates[i] >= 0)
			terminal_put(pen->y, pen->x + i, level ? style : STYLE_FAINT,
				     (screen->has_blocks ? blocks : signs)[level]);
	}
	pen->x += width ? width + 1 : 0;
}
