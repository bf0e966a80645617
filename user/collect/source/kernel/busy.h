/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A process with no QP, such as fio, may have its I/O carried by a kernel ULP. While a filter
 * selects only such processes, this finds the busy ULPs by their PSNs, with no hook on their path.
 */
#ifndef COLLECT_SOURCE_KERNEL_BUSY_H
#define COLLECT_SOURCE_KERNEL_BUSY_H

#include "collect/registry/registry.h"

/* It starts as zeros. */
struct busy_ulps {
	struct ulp_qp *qps; /* in the order of compare_qps() */
	size_t count;
	size_t turn; /* the one to query next */
	uint64_t checked_ns;
	const char *note; /* NULL if none is busy */
};

/* Gives the rows of those processes a note that names the busy ULPs. */
void busy_ulps_note(struct busy_ulps *busy, const struct devices *devices,
		    struct snapshot *snapshot);
void busy_ulps_clear(struct busy_ulps *busy);

#endif
