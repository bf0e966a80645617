/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reading files below a directory that stands for "/": the host's under --host-root, or a
 * container's. Others may control what is there, so no link leads out and no device is opened.
 */
#ifndef HOST_ROOT_H
#define HOST_ROOT_H

#include <stdbool.h>
#include <stdio.h>

/* Returns the descriptor that the others take as `root`, or a negative errno. */
int root_open(const char *path);

/* A regular file, or NULL. */
FILE *root_open_file(int root, const char *path);
/* The start of a regular file, to be freed, or NULL. */
char *root_read_text(int root, const char *path, size_t limit);
/* Calls `visit` with each name in a directory, until it returns true. Returns whether it did. */
bool root_each(int root, const char *path, bool (*visit)(const char *name, void *context),
	       void *context);

/* Reopens the O_PATH descriptor `place` for reading, if it is a regular file. Closes `place`. */
int root_reopen_regular(int place);

#endif
