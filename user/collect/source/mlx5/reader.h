/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The thread that polls the queues, whatever the main thread is waiting for. It owns none of them.
 * Hold its lock to touch a queue that it has been given, or to call any function below that takes
 * one.
 */
#ifndef COLLECT_SOURCE_MLX5_READER_H
#define COLLECT_SOURCE_MLX5_READER_H

#include <sys/types.h>

#include "collect/source/mlx5/queue.h"

struct reader;
/* One process's memory. */
struct address_space;

int reader_start(struct reader **reader);
/* Every space must have been closed. */
void reader_stop(struct reader *reader);
void reader_lock(struct reader *reader);
void reader_unlock(struct reader *reader);

struct address_space *reader_open_space(struct reader *reader);
/* Names a live thread to read through. */
void reader_set_thread(struct address_space *space, pid_t thread);
/* It must have no queues left. */
void reader_close_space(struct address_space *space);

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
