/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The pieces of Prometheus's text format. */
#ifndef VIEW_EXPOSITION_H
#define VIEW_EXPOSITION_H

#include <stdint.h>
#include <stdio.h>

#define METRIC_PREFIX "rdmasnoop_"

void exposition_heading(FILE *out, const char *name, const char *type, const char *help);
/* As NAME="VALUE". A label with no value is written too. */
void exposition_label(FILE *out, const char *name, const char *raw);
/* The label of a direction, for what model/counter.h numbers so. */
const char *exposition_direction(int way);

#endif
