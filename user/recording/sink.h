/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Writes a recording's file. The functions that return an int log their failures. */
#ifndef RECORDING_SINK_H
#define RECORDING_SINK_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>
#include <zlib.h>

#include "host/user.h"

#define PATTERN_DEFAULT "rdmasnoop-%h-%p.jsonl"

/* Expands %h, %p, %q{VARIABLE} and %%. Returns -EINVAL, having said why, if it cannot. */
int pattern_expand(char path[PATH_MAX], const char *pattern, const char *host, pid_t pid);

#define SINK_STANDARD_OUTPUT "-"

struct sink {
	/* Set by the caller. */
	char path[PATH_MAX]; /* one that ends in .gz is compressed */
	bool overwrites;
	const struct user *user; /* whose rights make the file; or NULL */

	gzFile stream;
	int fd;
	char made[PATH_MAX]; /* the file that we have made, until it is kept; or empty */
	off_t whole;	     /* its size after the last write that succeeded */
};

/* Refuses what sink_open() would, as far as that can be told without making anything. */
int sink_check(const struct sink *sink);
int sink_open(struct sink *sink);
/* Only now is a file that is to be overwritten replaced. */
int sink_keep(struct sink *sink);
/* The text is in the file on return. After a failure, none of it is. */
int sink_write(struct sink *sink, const char *text, size_t size);
/* Removes the file unless it was kept. Does nothing to a sink that is not open. */
int sink_close(struct sink *sink);

/* From now on, log_line() prints nothing. */
void remarks_hold(void);
/* The oldest that is held, to be freed, or NULL. */
char *remarks_take(void);
/* After a failure: prints the last, which explains it, with `more` at its end. Holds no longer. */
void remarks_explain(const char *more);

#endif
