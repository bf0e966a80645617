/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One pass over some of a process's queues: a system call for their records, and then one for
 * the entries of those that moved. libmlx5 packs records into pages, so pages are the unit.
 */
#ifndef RING_SWEEP_H
#define RING_SWEEP_H

#include "ring/gather.h"
#include "ring/queue.h"

#define PAGE_BYTES 4096
#define SWEEP_MOST_PAGES 16

struct page {
	LIST_ENTRY(page) link;
	LIST_HEAD(, queue) queues;
	uint64_t start; /* the records lie between these */
	uint64_t end;
	uint64_t due_ns;    /* to keep up with its queues */
	uint64_t urgent_ns; /* lest a record wrap */
};

struct sweep {
	pid_t thread;
	enum thrift thrift;
	uint64_t idle_ns; /* how often to look at queues that hardly move */
	bool thorough;
	struct page *pages[SWEEP_MOST_PAGES];
	size_t count;
};

struct sweeper;

struct sweeper *sweeper_create(void);
void sweeper_destroy(struct sweeper *sweeper);
/* Also sets when each page is next due. Returns whether a queue had an error or is troubled. */
bool sweeper_run(struct sweeper *sweeper, const struct sweep *sweep);

#endif
