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
#include "cli/ready.h"
#include "cli/run.h"
#include "host/firmware.h"
#include "host/system.h"
#include "top/draw.h"
#include "top/keys.h"
#include "top/remarks.h"
#include "top/terminal.h"
#include "util/util.h"

#define DEFAULT_SPAN_SECONDS 5
/* The first picture does not wait for a whole interval. */
#define FIRST_INTERVAL_NS (250 * NS_PER_MS)
/* So that a flood of input cannot hold up the tracing. */
#define KEYS_AT_ONCE 64

struct top {
	const struct options *options;
	struct board board;
	struct feed *feed;
	struct affinity affinity;
	int signals;
	int input; /* readable when the signals or the keyboard are */
};

static int watch_input(struct top *top)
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
	    (fds[0].revents &&
	     (read(top->signals, &signal, sizeof(signal)) < 0 || signal.ssi_signo != SIGWINCH)))
		return false;
	for (int i = 0; i < KEYS_AT_ONCE && (key = terminal_key()) != PRESS_NOTHING; i++)
		if (!keys_press(&top->board, key))
			return false;
	return true;
}

static int take_interval(struct top *top)
{
	struct board *board = &top->board;
	struct snapshot interval = {};
	int err = feed_take(top->feed, &interval, false);

	if (!err && !board->paused)
		remarks_on_numa(board->remarks, sizeof(board->remarks), &top->affinity, &interval);
	if (!err)
		board_take(board, &interval);
	snapshot_clear(&interval);
	return err;
}

static int watch(struct top *top)
{
	uint64_t taken_ns = clock_ns(), duration_ns = top->options->duration_ns;
	uint64_t end_ns = duration_ns ? taken_ns + duration_ns : UINT64_MAX;
	struct board *board = &top->board;
	int err = 0;

	while (!err && clock_ns() < end_ns) {
		uint64_t due_ns = taken_ns + (board->window.count ?
						      board->interval_ns :
						      MIN(board->interval_ns, FIRST_INTERVAL_NS));
		enum tracer_wake wake = feed_wait(top->feed, MIN(due_ns, end_ns), top->input);

		if (wake == WAKE_ENDED)
			log_line("the processes of -p have ended");
		if (wake == WAKE_ENDED || (wake == WAKE_INTERRUPTED && !take_input(top)))
			break;
		if (clock_ns() >= due_ns) {
			taken_ns = clock_ns();
			firmware_set_interval(board->interval_ns);
			err = take_interval(top);
		}
		draw_board(board);
	}
	return err;
}

static int start_and_watch(struct top *top)
{
	const struct options *options = top->options;
	bool has_owners = top->board.kind != FEED_PORTS;
	int err;

	draw_board(&top->board);
	err = watch_input(top) ?: feed_start(&top->feed, top->board.kind, &options->trace);
	if (!err && has_owners)
		affinity_open(&top->affinity, options->trace.host_root);
	if (!err)
		err = ready_create(options->ready_file) ?: watch(top);
	affinity_close(&top->affinity);
	return err;
}

static enum feed_kind choose_feed(const struct options *options)
{
	if (options->trace.ports.sysfs)
		return FEED_PORTS;
	return system_is_privileged() ? FEED_TRACE : FEED_LISTING;
}

int command_top(const struct options *options, struct view *view)
{
	enum feed_kind kind = choose_feed(options);
	struct top top = {
		.options = options,
		.board = { .kind = kind,
			   .host = view->host,
			   .is_filtered = view->is_filtered,
			   .pane = kind == FEED_PORTS ? PANE_COUNTERS : PANE_ROWS,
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
	err = ready_clear(options->ready_file) ?: terminal_open() ?: start_and_watch(&top);
	/* The terminal first, as taking the probes off can be slow. */
	terminal_close();
	feed_stop(top.feed);
	board_clear(&top.board);
	if (top.input >= 0)
		close(top.input);
	close(top.signals);
	return err;
}
