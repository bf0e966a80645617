/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The records of the BPF ring buffer. That is small, since all of it is always in memory. While the
 * main thread is busy, another moves them to a backlog, which takes only the memory that it needs.
 */
#ifndef HOST_BPF_RECORDS_H
#define HOST_BPF_RECORDS_H

#include <poll.h>

#include "host/bpf/maps.h"

#define RECORDS_FDS 2

struct records;

int records_open(struct records **records, const struct maps *maps);
/* Takes NULL. */
void records_close(struct records *records);

/* Fills in RECORDS_FDS descriptors, one of which is readable whenever a record is waiting. */
void records_watch(const struct records *records, struct pollfd *fds);
/* Empties the ring buffer into the backlog, however long that is. */
void records_make_room(struct records *records);
/* Hands over, in order, at least all that were sent before the call. */
void records_read(struct records *records,
		  void (*take)(void *context, const void *record, size_t size), void *context);

#endif
