/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The thread that polls the queues, whatever the main thread is waiting for. It owns none of them.
 * Hold its lock to touch a queue that it has been given, or to call any function below that takes
 * one.
 */
#ifndef COLLECT_SOURCE_MLX5_READER_H
#define COLLECT_SOURCE_MLX5_READER_H

#include <sys/types.h>

#include "collect/source/mlx5/poller.h"
#include "util/index.h"
#include "util/thread.h"
#include "util/token_bucket.h"

/* One process's memory. Starts as zeros. */
struct address_space {
	LIST_ENTRY(address_space) link;
	LIST_HEAD(, page) pages;
	struct index by_address;
	pid_t thread;
};

/* Starts as zeros. Its thread may be stopped once no space is left in its list. */
struct reader {
	struct thread thread;
	LIST_HEAD(, address_space) spaces;
	struct poller poller;
	struct token_bucket time;
	uint64_t cpu_ns;
	bool asleep; /* with nothing due */
};

int reader_start(struct reader *reader);
/* Lists the space if it is new, and names a live thread to read it through. */
void reader_open_space(struct reader *reader, struct address_space *space, pid_t thread);

/* The doorbell record must be aligned. If `poll` is set, polls the queue before it returns. */
void reader_add(struct reader *reader, struct address_space *space, struct queue *queue, bool poll);
void reader_remove(struct address_space *space, struct queue *queue);
/* Returns a live queue of the same kind and with the same doorbell record, or NULL. */
struct queue *reader_find(const struct address_space *space, const struct queue *like);

/* These two take the lock themselves. */
/* Polls every queue, for a report. */
void reader_poll_all(struct reader *reader);
/* Whether any queue has had an error or has needed review since the last call. */
bool reader_needs_review(struct reader *reader);

#endif
