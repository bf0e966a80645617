/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What `rdmasnoop record --duration 5` would see on each host, and write. */
#ifndef SIMULATOR_RECORDER_H
#define SIMULATOR_RECORDER_H

#include "job.h"

#define NAME_SIZE 16

/* Starts one on every host but `except`, within a second from `time` on. */
void recorders_start(const char *directory, double time, int except);
bool recorders_have_ended(void);

/* These two return `text`. */
const char *name_host(char text[NAME_SIZE], int host);
const char *name_device(char text[NAME_SIZE], const struct nic *nic);
int pid_of(const struct rank *rank);

#endif
