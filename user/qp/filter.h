/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which processes and devices the user asked for. Every part that is set must match. */
#ifndef QP_FILTER_H
#define QP_FILTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct filter {
	pid_t *pids;
	size_t pid_count;
	bool children;
	const char *comm;
	const char *device;
	uint32_t port; /* zero: any */
};

static inline bool filter_names_processes(const struct filter *filter)
{
	return filter->pid_count || filter->comm;
}

#endif
