/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One poll pass over some of a process's queues: a system call for their doorbell records, then one
 * for the WQEs and CQEs of those that moved. libmlx5 packs doorbell records into pages, so a pass
 * works on pages.
 */
#ifndef COLLECT_SOURCE_MLX5_POLLER_H
#define COLLECT_SOURCE_MLX5_POLLER_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

#include "collect/source/mlx5/queue.h"

/* Pages of the buffer that are never used take no memory. */
#define GATHER_BYTES ((4U << 20) + 4096)

/* Starts as zeros. Pieces are copied end to end, in the order in which they were added. */
struct gather {
	size_t used;
	struct iovec pieces[IOV_MAX];
	int errors[IOV_MAX];
	size_t count;
	uint8_t memory[GATHER_BYTES];
};

bool gather_has_room(const struct gather *gather, size_t pieces, size_t bytes);
/* Returns where the piece will be. */
const uint8_t *gather_add(struct gather *gather, uint64_t address, size_t size);
/* A piece that cannot be read does not stop the others. Never stops or changes the process. */
void gather_run(struct gather *gather, pid_t thread);
/* The first failure among the pieces from `first` up to `end`, or zero. */
int gather_error(const struct gather *gather, size_t first, size_t end);
/* Wipes the copies, since queues hold the payload of small messages. */
void gather_reset(struct gather *gather);

#define PAGE_BYTES 4096
#define POLL_PASS_MAX_PAGES 16
#define MAX_PENDING 256

struct page {
	LIST_ENTRY(page) link;
	LIST_HEAD(, queue) queues;
	uint64_t start; /* the doorbell records lie between these addresses */
	uint64_t end;
	uint64_t due_ns;    /* to keep up with its queues */
	uint64_t urgent_ns; /* to poll before a doorbell record can wrap */
};

struct poll_pass {
	pid_t thread;
	enum throttle throttle;
	uint64_t idle_ns; /* how often to poll queues that hardly move */
	bool for_report;
	struct page *pages[POLL_PASS_MAX_PAGES];
	size_t count;
};

/* A poll whose copies have been planned, but not yet made. */
struct pending {
	struct queue *queue;
	struct queue_poll poll;
	const uint8_t *dbrec;
	size_t first_piece;
	size_t end_piece;
};

/* Starts as zeros. */
struct poller {
	struct gather dbrecs;
	struct gather entries;
	struct pending pending[MAX_PENDING];
	size_t count;
	bool unfinished;   /* some queue should be polled again at once */
	bool needs_review; /* some queue has had an error or needs review; the caller clears this */
	unsigned int seed;
};

/* Also sets when each page is next due. */
void poller_run(struct poller *poller, const struct poll_pass *pass);

#endif
