/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The text tables: which columns they have, and how those share the terminal's width. */
#ifndef VIEW_TABLE_H
#define VIEW_TABLE_H

#include "view/view.h"

void table_interval(const struct view *view, const struct snapshot *snapshot);
void table_qps(const struct view *view, const struct snapshot *snapshot);

#endif
