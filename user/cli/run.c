// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/run.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/util.h"

static int refuse_ready_file(const char *path, int number)
{
	log_line("cannot create the ready file %s: %s; choose another path", path,
		 strerror(number));
	return -number;
}

int ready_clear(const char *path)
{
	char directory[PATH_MAX];
	struct stat status;

	if (!path)
		return 0;
	string_copy(directory, path);
	if (access(dirname(directory), W_OK | X_OK))
		return refuse_ready_file(path, errno);
	if (lstat(path, &status))
		return errno == ENOENT ? 0 : refuse_ready_file(path, errno);
	if (!S_ISREG(status.st_mode) || status.st_size)
		return refuse_ready_file(path, EEXIST);
	return unlink(path) ? refuse_ready_file(path, errno) : 0;
}

int ready_create(const char *path)
{
	int fd;

	if (!path)
		return 0;
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (fd < 0)
		return refuse_ready_file(path, errno);
	close(fd);
	return 0;
}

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

int run_collector(const struct options *options, enum collector_mode mode, const char *banner,
		  run_report_fn *report, void *context)
{
	int signals = run_open_signals(false), err;
	struct collector *collector = NULL;

	if (signals < 0)
		return signals;
	err = ready_clear(options->ready_file) ?:
						 collector_start(&collector, mode, &options->trace);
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
