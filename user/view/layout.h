/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which columns a table of owners has, and how they share the terminal's width. */
#ifndef VIEW_LAYOUT_H
#define VIEW_LAYOUT_H

#include "view/view.h"

struct column_list layout_choose(const struct view *view, const struct snapshot *snapshot);
/* For the list of QPs, which has no figures. */
struct column_list layout_choose_for_qps(const struct view *view, const struct snapshot *snapshot);

/* `widths` has what each column of the list needs. They are narrowed, or set to zero, until they
 * fit. */
void layout_fit(const struct view *view, const struct snapshot *snapshot,
		const struct column_list *list, int *widths);

#endif
