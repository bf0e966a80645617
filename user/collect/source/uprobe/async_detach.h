/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Detaching in the background. Each detachment waits for the kernel's RCU, for tens of ms. */
#ifndef COLLECT_SOURCE_UPROBE_ASYNC_DETACH_H
#define COLLECT_SOURCE_UPROBE_ASYNC_DETACH_H

#include <bpf/libbpf.h>

/* One attachment: libbpf's, or else a descriptor of our own. */
struct attachment {
	struct bpf_link *link;
	int fd;
};

struct async_detach;

struct async_detach *async_detach_create(void);
void async_detach_add(struct async_detach *detacher, struct attachment attachment);
/* Returns when all that was added is detached. */
void async_detach_wait(struct async_detach *detacher);
void async_detach_destroy(struct async_detach *detacher);

#endif
