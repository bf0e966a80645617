/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Detaching in the background. Each detachment waits for the kernel's RCU, for tens of ms. */
#ifndef SOURCE_REAPER_H
#define SOURCE_REAPER_H

#include <bpf/libbpf.h>

/* One attachment: libbpf's, or else a descriptor of our own. */
struct attachment {
	struct bpf_link *link;
	int fd;
};

struct reaper;

struct reaper *reaper_create(void);
void reaper_add(struct reaper *reaper, struct attachment attachment);
/* Returns when all that was added is detached. */
void reaper_wait(struct reaper *reaper);
void reaper_destroy(struct reaper *reaper);

#endif
