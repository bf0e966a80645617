/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A process's ancestors and cgroup, recorded so that a replay can apply --children and --cgroup. */
#ifndef MODEL_ORIGIN_H
#define MODEL_ORIGIN_H

#include <stddef.h>
#include <stdint.h>

/* Beyond this, the most distant ancestors are dropped. */
#define MAX_ANCESTORS 64

struct origin {
	int64_t pid;
	int64_t start;
	char *cgroup;			  /* as /proc/PID/cgroup has it; NULL if not known */
	int32_t ancestors[MAX_ANCESTORS]; /* its parent first; a zero ends them early */
};

#endif
