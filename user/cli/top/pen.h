/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Draws the cells of a gauge's line, one after another. A width of zero leaves a cell out. */
#ifndef CLI_TOP_PEN_H
#define CLI_TOP_PEN_H

#include "cli/top/terminal.h"

#define LONGEST_BAR 52

/* Where the next cell goes. */
struct pen {
	int y;
	int x;
};

void pen_put(struct pen *pen, int width, bool right, enum style style, const char *raw);
/* A load that is UNKNOWN leaves a blank. */
void pen_put_bar(struct pen *pen, int width, enum style style, double load);
void pen_put_load(struct pen *pen, int width, double load);
/* The end of a history's rates in one direction. */
void pen_put_spark(struct pen *pen, int width, enum style style, const struct screen *screen,
		   const double *history);

#endif
