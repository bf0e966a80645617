/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Prometheus's text format. The names of the metrics and of their labels never change. */
#ifndef VIEW_PROMETHEUS_H
#define VIEW_PROMETHEUS_H

#include <stdio.h>

#include "model/series.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

series_labels_fn prometheus_labels;
/* What is not known has no series. */
void prometheus_print(FILE *out, const struct series_set *set);

/* For the GPUs' metrics. Each label but `device` is written after a comma. */
void put_label(FILE *out, const char *name, const char *raw);
void print_heading(FILE *out, const char *name, const char *type, const char *help);

#endif
