/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Removes the hooks on the kernel in a job. Each removal waits for RCU grace periods, which a busy
 * or stalled process can draw out for many seconds, and an interrupted user should not wait too.
 */
#ifndef HOST_TEARDOWN_H
#define HOST_TEARDOWN_H

#include <stddef.h>
#include <stdint.h>

struct teardown {
	uint64_t start_ns;
	int *fds;
	size_t count;
};

/* Takes a second descriptor for each hook but the uprobes, so that closing the first is quick. */
struct teardown teardown_begin(void);
/* Returns when those hooks are gone, or soon after its start if SIGINT or SIGTERM is pending. */
void teardown_finish(struct teardown *teardown);

#endif
