/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The file that `report -o` names. What was there stays until the new one is whole. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <limits.h>
#include <stdio.h>

struct output {
	FILE *stream;
	const char *name;
	char path[PATH_MAX];
	char draft[PATH_MAX + 16]; /* empty for what is written in place, such as a pipe */
};

/* A name that ends in .gz is compressed. These two explain their failures. */
int output_open(struct output *output, const char *name);
/* With `err`, or if it fails, the draft is removed. Returns `err`, unless that is zero. */
int output_close(struct output *output, int err);

#endif
