/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The name of a recording, from what -o gives. */
#ifndef RECORDING_PATTERN_H
#define RECORDING_PATTERN_H

#include <limits.h>
#include <sys/types.h>

#define PATTERN_DEFAULT "rdmasnoop-%h-%p.jsonl"

/* Expands %h, %p, %q{VARIABLE} and %%. Returns -EINVAL, having said why, if it cannot. */
int pattern_expand(char path[PATH_MAX], const char *pattern, const char *host, pid_t pid);

#endif
