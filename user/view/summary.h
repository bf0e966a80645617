/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The totals of recordings as text: owners, ports, histograms and failures. */
#ifndef VIEW_SUMMARY_H
#define VIEW_SUMMARY_H

#include "view/view.h"

/* The rows must be sorted. */
void summary_print(const struct view *view, const struct snapshot *sum);

#endif
