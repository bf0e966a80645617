// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/run.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/ready.h"
#include "util/util.h"

int run_open_signals(bool resizes)
{
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (resizes)
		sigaddset(&signals, SIGWINCH);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (fd < 0) {
		log_line("cannot watch for signals: %s", strerror(errno));
		return -errno;
	}
	return fd;
}

int run_intervals(const struct options *options, struct collector *collector, int interrupt_fd,
		  run_report_fn *report, void *context)
{
	uint64_t deadline_ns = clock_ns(), done = 0;
	uint64_t end_ns = options->duration_ns ? deadline_ns + options->duration_ns : UINT64_MAX;
	bool last = false;
	int err = 0;

	while (!last && !err) {
		struct snapshot snapshot = {};

		/* After a stall, such as a full pipe, there is no burst of reports to catch up. */
		deadline_ns += options->interval_ns;
		if (deadline_ns < clock_ns())
			deadline_ns = clock_ns() + options->interval_ns;
		last = collector_wait(collector, MIN(deadline_ns, end_ns), interrupt_fd) !=
			       WAKE_DEADLINE ||
		       deadline_ns >= end_ns || ++done == options->count;
		err = collector_take(collector, &snapshot, last) ?:
								   report(context, &snapshot, last);
		snapshot_clear(&snapshot);
	}
	return err;
}

static int run(const struct options *options, enum collector_mode kind, const char *banner,
	       run_report_fn *report, void *context)
{
	int signals = run_open_signals(false), err;
	struct collector *collector = NULL;

	if (signals < 0)
		return signals;
	err = ready_clear(options->ready_file);
	if (!err)
		err = collector_start(&collector, kind, &options->trace);
	if (!err)
		err = ready_create(options->ready_file);
	if (!err && banner && isatty(STDERR_FILENO))
		log_line("%s", banner);
	if (!err)
		err = run_intervals(options, collector, signals, report, context);
	collector_stop(collector);
	close(signals);
	return err;
}

int run_trace(const struct options *options, const char *banner, run_report_fn *report,
	      void *context)
{
	return run(options, COLLECT_TRAFFIC, banner, report, context);
}

int run_ports(const struct options *options, run_report_fn *report, void *context)
{
	return run(options, COLLECT_PORTS, NULL, report, context);
}

int run_flush(const struct view *view)
{
	int number;

	if (!fflush(view->out) && !ferror(view->out))
		return 0;
	number = errno ?: EIO;
	if (number != EPIPE)
		log_line("cannot write the output: %s", strerror(number));
	return -number;
}
