/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the commands that run on share: starting, signals, the schedule, and flushing. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include "cli/options.h"
#include "collect/collect.h"

/* Takes each interval, and may keep its rows. A negative errno ends the run. */
typedef int run_report_fn(void *context, struct snapshot *snapshot, bool last);

/* Traces until the options or a signal say to stop. `banner`, if any, says that it has begun. */
int run_trace(const struct options *options, const char *banner, run_report_fn *report,
	      void *context);
/* The same, with only the ports. */
int run_ports(const struct options *options, run_report_fn *report, void *context);
/* Just the schedule, for a feed that has been started. It also ends if `interrupt_fd` is readable.
 */
int run_intervals(const struct options *options, struct collector *collector, int interrupt_fd,
		  run_report_fn *report, void *context);

/* A signalfd for those that end a run, and for the terminal's resizing. Explains its failure. */
int run_open_signals(bool resizes);

/* Says what went wrong, unless the reader has merely gone away (-EPIPE). */
int run_flush(const struct view *view);

#endif
