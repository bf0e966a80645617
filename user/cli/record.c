// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop record [-o PATTERN] [-f] [-i INTERVAL] [--] [CMD ARG...] */
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/run.h"
#include "recording/sink.h"
#include "recording/wrapper.h"
#include "recording/writer.h"
#include "util/util.h"
#include "view/json_put.h"

/* A smaller difference may come from reading the two clocks a moment apart. */
#define MIN_STEP_SECONDS 0.01

struct recorder {
	struct options options;
	struct sink sink;
	struct writer writer;
	struct collector *collector;
	const struct wrapped *wrapped; /* NULL with no command */
	double step_seconds;	       /* of the wall clock, as far as the recording has said */
	/* The lines of one interval, which go to the sink in a single write. */
	char *text;
	size_t size;
};

static FILE *begin_lines(struct recorder *recorder)
{
	return must_have(open_memstream(&recorder->text, &recorder->size));
}

static int end_lines(struct recorder *recorder, FILE *lines)
{
	int err;

	for (char *remark; (remark = remarks_take()); free(remark))
		writer_print_remark(&recorder->writer, lines, remark);
	fclose(lines);
	err = sink_write(&recorder->sink, must_have(recorder->text), recorder->size);
	free(recorder->text);
	return err;
}

static int write_header(struct recorder *recorder)
{
	struct device_summary *devices;
	size_t count = collector_devices(recorder->collector, &devices);
	json_object *header = header_describe(recorder->writer.host, devices, count);
	FILE *lines = begin_lines(recorder);

	free(devices);
	put_seconds(header, "interval", (double)recorder->options.interval_ns / NS_PER_SECOND);
	/* Only CMD's name is recorded, since its arguments may hold secrets. */
	put_text(header, "command", recorder->wrapped ? recorder->options.words[0] : NULL);
	put_number(header, "pid", recorder->wrapped ? recorder->wrapped->pid : UNKNOWN);
	writer_print_line(&recorder->writer, lines, header);
	return end_lines(recorder, lines);
}

static void note_clock_step(struct recorder *recorder, FILE *lines)
{
	double step_seconds = clock_wall_step_seconds();
	char text[128];

	if (fabs(step_seconds - recorder->step_seconds) < MIN_STEP_SECONDS)
		return;
	snprintf(
		text, sizeof(text),
		"the wall clock stepped by %+.3f s; the recording keeps to the clock that it began with",
		step_seconds - recorder->step_seconds);
	writer_print_remark(&recorder->writer, lines, text);
	recorder->step_seconds = step_seconds;
}

static int write_interval(void *context, struct snapshot *snapshot, bool last)
{
	struct recorder *recorder = context;
	FILE *lines = begin_lines(recorder);
	int status;

	writer_print_interval(&recorder->writer, lines, snapshot);
	note_clock_step(recorder, lines);
	if (last)
		writer_print_end(&recorder->writer, lines,
				 recorder->wrapped && wrapper_outcome(recorder->wrapped, &status) ?
					 &status :
					 NULL);
	return end_lines(recorder, lines);
}

static int prepare(struct recorder *recorder, pid_t pid)
{
	return pattern_expand(recorder->sink.path, recorder->options.output, recorder->writer.host, pid) ?:
		       sink_check(&recorder->sink) ?:
						     ready_clear(recorder->options.ready_file);
}

static int open_file(struct recorder *recorder)
{
	return sink_open(&recorder->sink)     ?:
		       write_header(recorder) ?:
						ready_create(recorder->options.ready_file);
}

static int fill_file(struct recorder *recorder, int interrupt_fd)
{
	return sink_keep(&recorder->sink) ?:
		       run_intervals(&recorder->options, recorder->collector, interrupt_fd, write_interval, recorder) ?:
		       sink_close(&recorder->sink);
}

static void finish(struct recorder *recorder)
{
	sink_close(&recorder->sink);
	writer_clear(&recorder->writer);
	collector_stop(recorder->collector);
}

static bool is_full_disk(int err)
{
	return err == -ENOSPC || err == -EDQUOT || err == -EFBIG;
}

static void go_on_untraced(const struct wrapped *wrapped)
{
	remarks_explain("; the command runs untraced");
	wrapper_release(wrapped);
}

static void trace_command(struct recorder *recorder)
{
	const struct wrapped *wrapped = recorder->wrapped;
	int err = collector_start(&recorder->collector, COLLECT_TRAFFIC, &recorder->options.trace);

	if (err && recorder->options.allows_untraced) {
		go_on_untraced(wrapped);
	} else if (err) {
		remarks_explain("; --allow-untraced would run the command all the same");
	} else if ((err = open_file(recorder))) {
		if (is_full_disk(err))
			go_on_untraced(wrapped);
		remarks_explain("");
	} else if (wrapper_release(wrapped) && fill_file(recorder, wrapped->ending)) {
		remarks_explain("");
	}
}

static void record_command(void *context, const struct wrapped *wrapped)
{
	struct recorder *recorder = context;
	struct trace_settings *trace = &recorder->options.trace;

	recorder->wrapped = wrapped;
	trace->held_pid = wrapped->pid;
	trace->filter.pids = &trace->held_pid;
	trace->filter.pid_count = 1;
	trace->filter.children = true;
	if (prepare(recorder, wrapped->own_pid))
		return;
	if (!log_verbose)
		remarks_hold();
	trace_command(recorder);
	finish(recorder);
}

static int record_running(struct recorder *recorder)
{
	const struct filter *filter = &recorder->options.trace.filter;
	int signals = run_open_signals(false), err;

	if (signals < 0)
		return signals;
	signal(SIGXFSZ, SIG_IGN);
	err = prepare(recorder, filter->pid_count ? filter->pids[0] : getpid()) ?:
		      collector_start(&recorder->collector, COLLECT_TRAFFIC, &recorder->options.trace) ?:
		      open_file(recorder);
	if (!err && isatty(STDERR_FILENO))
		log_line("recording to %s; Ctrl-C stops it", recorder->sink.path);
	if (!err)
		err = fill_file(recorder, signals);
	finish(recorder);
	close(signals);
	return err;
}

int command_record(const struct options *options, struct view *view)
{
	struct recorder recorder = { .options = *options,
				     .sink.overwrites = options->overwrites,
				     .writer.host = view->host };
	struct user user = {};
	int result;

	if (options->user || options->as_sudo_user) {
		if (user_find(&user, options->user))
			return options_wrap_command(options) ? EXIT_WRAPPER_FAILED : -ENOENT;
		recorder.sink.user = user.uid == geteuid() ? NULL : &user;
	}
	clock_hold_wall();
	if (options_wrap_command(options))
		result = wrapper_run(options->words, recorder.sink.user, record_command, &recorder);
	else
		result = record_running(&recorder);
	free(user.groups);
	return result;
}
