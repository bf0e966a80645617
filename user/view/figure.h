/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a row has in each numeric column. */
#ifndef VIEW_FIGURE_H
#define VIEW_FIGURE_H

#include "view/column.h"

struct figure {
	double value; /* over the whole interval, or UNKNOWN */
	enum accuracy accuracy;
	enum {
		UNIT_PLAIN,
		UNIT_COUNT,
		UNIT_RATE,
		UNIT_BIT_RATE,
		UNIT_PEAK, /* its value is a rate already */
		UNIT_SIZE,
		UNIT_SECONDS,
	} unit;
};

struct figure figure_of(enum column column, const struct row *row);
/* With its mark and unit, or "-". */
void figure_format(char cell[CELL_SIZE], struct figure figure, double seconds);

#endif
