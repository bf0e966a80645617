/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the columns and the marks of the text tables mean, for --help and for top. */
#ifndef VIEW_LEGEND_H
#define VIEW_LEGEND_H

#include <stddef.h>

enum legend_table {
	LEGEND_LIVE = 1 << 0,
	LEGEND_TOP = 1 << 1,
	LEGEND_TOTALS = 1 << 2,
	LEGEND_QPS = 1 << 3,
	LEGEND_PORTS = 1 << 4,
};

struct legend_entry {
	unsigned int tables;
	const char *term; /* NULL: the text is a heading for those that follow */
	const char *text;
};

/* An entry for no table ends it. */
extern const struct legend_entry legend[];

#endif
