/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One pass over some of a process's queues: a system call for their records, and then one for
 * the entries of those that moved. libmlx5 packs records into pages, so pages are the unit.
 */
#ifndef COLLECT_SOURCE_MLX5_POLLER_H
#define COLLECT_SOURCE_MLX5_POLLER_H

#include "collect/source/mlx5/gather.h"
#include "collect/source/mlx5/queue.h"

#define PAGE_BYTES 4096
#define POLL_PASS_MAX_PAGES 16

struct page {
	LIST_ENTRY(page) link;
	LIST_HEAD(, queue) queues;
	uint64_t start; /* the records lie between these */
	uint64_t end;
	uint64_t due_ns;    /* to keep up with its queues */
	uint64_t urgent_ns; /* lest a record wrap */
};

struct poll_pass {
	pid_t thread;
	enum throttle throttle;
	uint64_t idle_ns; /* how often to look at queues that hardly move */
	bool thorough;
	struct page *pages[POLL_PASS_MAX_PAGES];
	size_t count;
};

struct poller;

struct poller *poller_create(void);
void poller_destroy(struct poller *poller);
/* Also sets when each page is next due. Returns whether a queue had an error or is troubled. */
bool poller_run(struct poller *poller, const struct poll_pass *pass);

#endif
