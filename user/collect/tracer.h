/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ties discovery, the registry and the sources together, and yields snapshots. */
#ifndef COLLECT_TRACER_H
#define COLLECT_TRACER_H

#include "collect/collect.h"
#include "collect/registry/device.h"

struct tracer;

/*
 * On return, everything that exists is being counted, unless listing it takes too long: reports
 * then say so until it is done. Failures have been explained.
 */
int tracer_start(struct tracer **tracer, const struct trace_settings *settings);
void tracer_stop(struct tracer *tracer);

const struct devices *tracer_devices(const struct tracer *tracer);

/* Follows QPs as they come and go, until there is reason to return. */
enum wake_reason tracer_wait(struct tracer *tracer, uint64_t deadline_ns, int interrupt_fd);
/* A row for each QP with its counts, and the incidents since the previous snapshot or the start. */
int tracer_snapshot(struct tracer *tracer, struct snapshot *snapshot, bool last);

#endif
