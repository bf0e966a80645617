/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The file that `report -o` names. An existing file is replaced only by a complete one. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <limits.h>
#include <stdio.h>

struct output {
	FILE *stream;
	const char *name;
	char path[PATH_MAX];
	char temporary[PATH_MAX + 16]; /* empty if it is written in place, as a pipe is */
};

/* A name that ends in .gz is compressed. These two explain their failures. */
int output_open(struct output *output, const char *name);
/* Removes the temporary file if `err` is set or closing fails. Returns the first error. */
int output_close(struct output *output, int err);

#endif
