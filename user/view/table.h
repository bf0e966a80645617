/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The text tables: which columns they have, and how those share the terminal's width. */
#ifndef VIEW_TABLE_H
#define VIEW_TABLE_H

#include "view/view.h"

void table_interval(const struct view *view, const struct snapshot *snapshot);
void table_totals(const struct view *view, const struct snapshot *sum);
void table_qps(const struct view *view, const struct snapshot *snapshot);

/* For top: the headings with some of the rows, and the notes on all of them. */
void table_print_part(const struct view *view, const struct snapshot *snapshot, size_t first,
		      size_t count);
void table_print_notes(const struct view *view, const struct snapshot *snapshot);

#endif
