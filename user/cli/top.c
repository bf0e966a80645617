// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop top [INTERVAL] */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/run.h"
#include "cli/top/screen.h"
#include "cli/top/terminal.h"
#include "host/firmware.h"
#include "host/system.h"
#include "util/util.h"

#define DEFAULT_SPAN_SECONDS 5
/* The first screen does not wait for a whole interval. */
#define FIRST_INTERVAL_NS (250 * NS_PER_MS)
/* The limit keeps a flood of input from holding up the tracing. */
#define MAX_KEYS_AT_ONCE 64

struct top {
	const struct options *options;
	struct top_state state;
	struct collector *collector;
	struct affinity affinity;
	int signals;
	int input; /* readable when the signals or the keyboard are */
};

static int open_input(struct top *top)
{
	struct epoll_event readable = { .events = EPOLLIN };

	top->input = epoll_create1(EPOLL_CLOEXEC);
	if (top->input >= 0 && !epoll_ctl(top->input, EPOLL_CTL_ADD, top->signals, &readable) &&
	    !epoll_ctl(top->input, EPOLL_CTL_ADD, STDIN_FILENO, &readable))
		return 0;
	log_line("cannot watch the keyboard: %s; raise the limit on open files", strerror(errno));
	return -EIO;
}

/* Returns whether to go on. */
static bool take_input(struct top *top)
{
	struct pollfd fds[] = { { top->signals, POLLIN, 0 }, { STDIN_FILENO, POLLIN, 0 } };
	struct signalfd_siginfo signal;
	int key;

	poll(fds, ARRAY_SIZE(fds), 0);
	if (fds[1].revents & (POLLHUP | POLLERR) ||
	    (fds[0].revents && read(top->signals, &signal, sizeof(signal)) < 0))
		return false;
	/* It stays pending, which makes the collector stop in haste. */
	if (fds[0].revents && signal.ssi_signo != SIGWINCH) {
		raise((int)signal.ssi_signo);
		return false;
	}
	for (int i = 0; i < MAX_KEYS_AT_ONCE && (key = terminal_key()) >= 0; i++)
		if (!keys_press(&top->state, key))
			return false;
	return true;
}

static int take_interval(struct top *top)
{
	struct top_state *state = &top->state;
	struct snapshot interval = {};
	int err = collector_take(top->collector, &interval, false);

	if (!err && !state->paused)
		remarks_on_numa(state->remarks, sizeof(state->remarks), &top->affinity, &interval);
	if (!err)
		top_take(state, &interval);
	snapshot_clear(&interval);
	return err;
}

static int run_screen(struct top *top)
{
	uint64_t taken_ns = clock_ns(), duration_ns = top->options->duration_ns;
	uint64_t end_ns = duration_ns ? taken_ns + duration_ns : UINT64_MAX;
	struct top_state *state = &top->state;
	int err = 0;

	while (!err && clock_ns() < end_ns) {
		uint64_t due_ns = taken_ns + (state->window.count ?
						      state->interval_ns :
						      MIN(state->interval_ns, FIRST_INTERVAL_NS));
		enum wake_reason wake =
			collector_wait(top->collector, MIN(due_ns, end_ns), top->input);

		if (wake == WAKE_ENDED)
			log_line("the processes of -p have ended");
		if (wake == WAKE_ENDED || (wake == WAKE_INTERRUPTED && !take_input(top)))
			break;
		if (clock_ns() >= due_ns) {
			taken_ns = clock_ns();
			firmware_set_interval(state->interval_ns);
			err = take_interval(top);
		}
		draw_screen(state);
	}
	return err;
}

static int start_and_run(struct top *top)
{
	const struct options *options = top->options;
	bool has_owners = top->state.kind != COLLECT_PORTS;
	int err;

	draw_screen(&top->state);
	err = open_input(top) ?: collector_start(&top->collector, top->state.kind, &options->trace);
	if (!err && has_owners)
		affinity_open(&top->affinity, options->trace.host_root);
	if (!err)
		err = ready_create(options->ready_file) ?: run_screen(top);
	affinity_close(&top->affinity);
	return err;
}

static enum collector_mode choose_mode(const struct options *options)
{
	if (options->trace.ports.sysfs)
		return COLLECT_PORTS;
	return system_is_privileged() ? COLLECT_TRAFFIC : COLLECT_QP_LIST;
}

int command_top(const struct options *options, struct view *view)
{
	enum collector_mode kind = choose_mode(options);
	struct top top = {
		.options = options,
		.state = { .kind = kind,
			   .host = view->host,
			   .is_filtered = view->is_filtered,
			   .pane = kind == COLLECT_PORTS ? PANE_COUNTERS : PANE_ROWS,
			   .keys = { options->by.keys[0], BY_QP },
			   .sort = options->sort,
			   .span_seconds = DEFAULT_SPAN_SECONDS,
			   .interval_ns = options->interval_ns },
		.affinity.sysfs.root = -1,
		.signals = run_open_signals(true),
		.input = -1,
	};
	int err;

	if (top.signals < 0)
		return top.signals;
	err = ready_clear(options->ready_file) ?: terminal_open() ?: start_and_run(&top);
	/* Restore the terminal first, since detaching the uprobes can be slow. */
	terminal_close();
	collector_stop(top.collector);
	top_clear(&top.state);
	if (top.input >= 0)
		close(top.input);
	close(top.signals);
	return err;
}
