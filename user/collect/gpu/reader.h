/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A process that reads the GPUs of one vendor on request. A driver can block it for ever, and NVML
 * can crash it. So unlike a job's worker it shares nothing with us, and no call here waits for it.
 */
#ifndef COLLECT_GPU_READER_H
#define COLLECT_GPU_READER_H

#include <sys/types.h>

#include "collect/gpu/reading.h"

/* Starts as zeros. */
struct gpu_reader {
	pid_t pid; /* until it has been reaped */
	bool is_running;
	int socket;
	size_t pending; /* requests that have no answer yet */
};

/* Returns -EBUSY while the previous process has yet to die. */
int gpu_reader_start(struct gpu_reader *reader, enum gpu_link link, const struct sysfs *sysfs);
/* Kills it, if it runs. A later call of any of these reaps it. */
void gpu_reader_stop(struct gpu_reader *reader);
void gpu_reader_ask(struct gpu_reader *reader, const struct gpu_request *request);
/* Returns 1 for an answer and 0 for none yet. If the process has died, stops it and fails. */
int gpu_reader_receive(struct gpu_reader *reader, struct gpu_reading *reading);

/* The process itself, with the two arguments that gpu_reader_start() gave it. */
int gpu_reader_serve(const char *link, const char *sysfs);

#endif
