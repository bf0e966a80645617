/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The table of UCX's calls. */
#ifndef VIEW_UCX_H
#define VIEW_UCX_H

#include "view/view.h"

/* A line for each function that a row has called. Prints nothing if no row has anything to say. */
void ucx_print(const struct view *view, const struct snapshot *snapshot);

#endif
