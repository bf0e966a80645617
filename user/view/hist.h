/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Size histograms as text, in the manner of bcc's tools. */
#ifndef VIEW_HIST_H
#define VIEW_HIST_H

#include "view/view.h"

void hist_print(const struct view *view, const struct snapshot *snapshot);
/* Prints one row's histograms of WRs and UCX calls, with no heading and no notes. */
void hist_print_wrs(const struct view *view, const struct row *row);
/* Prints one row's histograms, under a line that names their owner. */
void hist_print_row(const struct view *view, const struct row *row);

#endif
