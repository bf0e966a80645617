/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The GPUs' links, in each format. With no GPU, none of these prints anything. */
#ifndef VIEW_GPUS_H
#define VIEW_GPUS_H

#include "util/units.h"
#include "view/notes.h"

/* For `rdmasnoop ports`: their rates, with the warnings and the notes. */
void gpus_print(const struct view *view, const struct gpu_list *gpus);
/* For `rdmasnoop report`: those that moved anything, or may have, under a title. */
void gpus_print_totals(const struct view *view, const struct gpu_list *gpus);
/* Their sum in a line. Returns whether any moved a byte. */
bool gpus_describe_totals(char *text, size_t size, const struct gpu_list *gpus);
/* Links that went down. */
void gpus_print_warnings(const struct view *view, const struct gpu_list *gpus);
/* The note for the marks of a GPU's rates, and of its errors if those are shown. */
void gpus_add_mark(struct notes *notes, const struct gpu *gpu, bool with_errors);
void gpus_add_marks(struct notes *notes, const struct gpu_list *gpus);

/* These return `text`, which is "?" if a note says why it is not known, and else "-". */
const char *gpus_format_rate(char text[UNITS_SIZE], const struct gpu *gpu, int way);
const char *gpus_format_links(char text[UNITS_SIZE], const struct gpu *gpu);
const char *gpus_format_busy(char text[UNITS_SIZE], const struct gpu *gpu);
const char *gpus_format_sum(char text[UNITS_SIZE], const struct gpu *gpu, enum gpu_sum sum);

/* The report of `rdmasnoop ports --gpus only`, as CSV. */
void gpu_data_print_csv(const struct view *view, const struct snapshot *snapshot);

void gpu_metrics_print(FILE *out, const struct gpu_list *gpus);

#endif
