/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turns snapshots into a recording's lines, leaving out what is idle. */
#ifndef RECORDING_WRITER_H
#define RECORDING_WRITER_H

#include <stdio.h>

#include "model/snapshot.h"

/* Starts as zeros, but for the host. */
struct writer {
	const char *host;
	/* Of the latest interval. */
	struct index summaries;
	char *ports;
};

/* The interval, and then its events. */
void writer_print_interval(struct writer *writer, FILE *out, const struct snapshot *snapshot);
void writer_print_remark(const struct writer *writer, FILE *out, const char *text);
/* `status` is the command's, as wait(2) gives it, or NULL. */
void writer_print_end(const struct writer *writer, FILE *out, const int *status);
void writer_clear(struct writer *writer);

#endif
