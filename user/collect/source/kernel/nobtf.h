/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Kprobes that count the kernel ULPs of a driver that has no BTF, as far as they can prove it. */
#ifndef COLLECT_SOURCE_KERNEL_NOBTF_H
#define COLLECT_SOURCE_KERNEL_NOBTF_H

#include "collect/registry/registry.h"

struct driver {
	uint32_t id;
	/* How many more `post_send` takes, if it is hooked in place of its wrappers. */
	unsigned int extra_arguments;
	const char *module;
	const char *post_send;
	const char *poll_cq;
};

/* It starts as zeros. */
struct nobtf_hooks {
	struct kernel_nobtf_bpf *object;
	uint64_t since_ns;
	reason_set reasons;
	uint64_t unread_posts; /* as of the last report */
	uint64_t unread_polls;
};

/* The reasons that a report has for each direction of the driver's kernel ULPs. */
struct layout_doubts {
	reason_set sends;
	reason_set receives;
};

/* Does nothing if it has been tried already. */
void nobtf_hooks_start(struct nobtf_hooks *hooks, const struct driver *driver,
		       const struct maps *maps, bool wants_sends);
void nobtf_hooks_stop(struct nobtf_hooks *hooks);
/* Once for each report. */
struct layout_doubts nobtf_hooks_collect(struct nobtf_hooks *hooks);
uint64_t nobtf_hooks_skipped(const struct nobtf_hooks *hooks);

#endif
