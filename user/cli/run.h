/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the commands share: starting the collector, signals, the schedule, and flushing. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include "cli/options.h"
#include "collect/collect.h"

/* Takes each interval's snapshot, and may keep its rows. A negative errno ends the run. */
typedef int run_report_fn(void *context, struct snapshot *snapshot, bool last);

/* Collects until the options or a signal say to stop. `banner`, if any, announces the start. */
int run_collector(const struct options *options, enum collector_mode mode, const char *banner,
		  run_report_fn *report, void *context);
/* The same for a collector that is running already. It also ends if `interrupt_fd` is readable. */
int run_intervals(const struct options *options, struct collector *collector, int interrupt_fd,
		  run_report_fn *report, void *context);

/* These two are for --ready-file. They explain their failures, and do nothing if `path` is NULL. */
/* Removes a file that an earlier run left, which would signal too soon. Refuses one with data. */
int ready_clear(const char *path);
int ready_create(const char *path);

/* A signalfd for SIGINT and SIGTERM, and with `resizes` for SIGWINCH. Explains its failure. */
int run_open_signals(bool resizes);

/* Explains its failure, unless that is only that the reader has gone (-EPIPE). */
int run_flush(const struct view *view);

#endif
