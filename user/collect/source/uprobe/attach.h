/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Attaching uprobe.bpf.c to places in one process, by the best means that the kernel has. */
#ifndef COLLECT_SOURCE_UPROBE_ATTACH_H
#define COLLECT_SOURCE_UPROBE_ATTACH_H

#include <bpf/libbpf.h>
#include <pthread.h>
#include <sys/types.h>

#include "host/bpf/maps.h"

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

struct uprobes;

/* One process's attachments. They are tied to `thread`, and end when it does. */
struct uprobe_target {
	pid_t pid;
	pid_t thread;
	bool return_probes;
	uint32_t counter; /* its index among the counters of traps, or zero for none */
	struct attachment *attachments;
	size_t count;
};

struct uprobe_site {
	uint64_t offset;
	unsigned int role;
};

int uprobes_open(struct uprobes **uprobes, const struct maps *maps, bool counts_ucx);
void uprobes_close(struct uprobes *uprobes);

/* Attaches, in order, to at most PROVIDER_MAX_FUNCTIONS sites of the open file `fd`. */
int uprobes_attach(struct uprobes *uprobes, struct uprobe_target *target, int fd,
		   const struct uprobe_site *sites, size_t count);
/*
 * Before Linux 5.15 a uprobe knows its role only by its address in the process. It counts nothing
 * until that has been set. On later kernels none may be set, and forgetting them does nothing.
 */
bool uprobes_need_addresses(const struct uprobes *uprobes);
int uprobes_set_address(struct uprobes *uprobes, const struct uprobe_target *target,
			uint64_t address, unsigned int role);
void uprobes_forget_addresses(struct uprobes *uprobes, const struct uprobe_target *target);
/* Whether one of the process's threads is in a post, whose WRs count once it returns. */
bool uprobes_are_in_post(const struct uprobes *uprobes, pid_t pid);
/* With `wait`, the uprobes are gone on return, as they must be before others take their place. */
void uprobes_detach(struct uprobes *uprobes, struct uprobe_target *target, bool wait);

#endif
