/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Detaching in the background. Each detachment waits for the kernel's RCU, for tens of ms. */
#ifndef COLLECT_SOURCE_UPROBE_ASYNC_DETACH_H
#define COLLECT_SOURCE_UPROBE_ASYNC_DETACH_H

#include <bpf/libbpf.h>
#include <pthread.h>

/* One attachment: libbpf's, or else a descriptor of our own. */
struct attachment {
	struct bpf_link *link;
	int fd;
};

/* Initialise the lock, and leave the rest zero. Free the queue after a last wait. */
struct async_detach {
	pthread_mutex_t lock;
	struct attachment *queue;
	size_t count;
	/* Just one in the background, as each holds a kernel lock that attaching needs too. */
	pthread_t thread;
	bool started;
	bool working;
};

void async_detach_add(struct async_detach *detacher, struct attachment attachment);
/* Returns when all that was added is detached. */
void async_detach_wait(struct async_detach *detacher);

#endif
