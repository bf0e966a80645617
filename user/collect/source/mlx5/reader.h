/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The programs of bpf/source/mlx5.bpf.c, and the thread that has them poll the queues whatever the
 * main thread is waiting for. None of it can be held up by a process.
 */
#ifndef COLLECT_SOURCE_MLX5_READER_H
#define COLLECT_SOURCE_MLX5_READER_H

#include "abi/depth.h"
#include "abi/reader.h"
#include "abi/sample.h"
#include "collect/registry/registry.h"
#include "model/settings.h"

struct reader;

/* Fails with -ENXIO if the kernel's direct map cannot be found. */
int reader_start(struct reader **reader, const struct registry *registry,
		 const struct trace_settings *settings);
void reader_stop(struct reader *reader);
/* Whether it starts and ends DEVX QPs too. */
bool reader_hooks_devx(const struct reader *reader);

/* Runs a command for one QP, and returns the request with its answer. */
struct reader_request reader_ask(struct reader *reader, enum reader_command command,
				 const struct qp_id *qp, uint32_t qpn);
/* Only if connections are wanted. */
void reader_sample(struct reader *reader, struct qp_sample *samples, size_t count);
/* Only if latency is wanted. Takes a round, which only one thread at a time may do. */
void reader_sample_depths(struct reader *reader,
			  void (*take)(void *context, const struct depth_sample *sample),
			  void *context);
/* The thread calls it after each pass that finds a queue to have moved, or none of them. */
typedef void pass_listener(void *context, uint64_t began_ns, bool has_moved);
void reader_listen(struct reader *reader, pass_listener *listener, void *context);
/* Tells the thread that a QP is about to be connected, in case it has none to poll so far. */
void reader_wake(struct reader *reader);
/* Brings the cells of every QP up to date, for a report. */
void reader_report(struct reader *reader);
/* How often the kernel has skipped a hook whose absence the programs cannot notice. */
uint64_t reader_skipped(const struct reader *reader);

#endif
