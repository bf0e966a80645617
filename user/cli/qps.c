// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop qps [--state STATE] [--wait N [--timeout SECONDS]] */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "cli/commands.h"
#include "cli/run.h"
#include "util/util.h"

static bool is_in_state(const struct row *row, const void *state)
{
	return row->qp.state && !strcmp(row->qp.state, state);
}

static int take(struct listing *listing, const struct options *options, struct snapshot *snapshot,
		uint64_t deadline_ns)
{
	int err;

	snapshot_clear(snapshot);
	err = listing_take(listing, snapshot, deadline_ns);
	if (options->state)
		snapshot_filter(snapshot, is_in_state, options->state);
	return err;
}

/* Signals keep their default action, so that no script takes an interrupted wait for success. */
static int await(struct listing *listing, const struct options *options, struct snapshot *snapshot,
		 uint64_t end_ns)
{
	for (;;) {
		/* The last dump is taken after the deadline. */
		bool late = clock_ns() >= end_ns;
		struct timespec until;

		/* A dump can break off at a QP that is being destroyed; the next one makes up for
		 * it. */
		take(listing, options, snapshot, end_ns);
		if (snapshot->count >= options->awaited_qps)
			return 0;
		if (listing_has_ended(listing)) {
			log_line("the processes of -p ended with %zu of the %u QPs awaited",
				 snapshot->count, options->awaited_qps);
			return -ESRCH;
		}
		if (late) {
			log_line(
				"timed out with %zu of the %u QPs awaited; `rdmasnoop events --failed` shows why set-up fails",
				snapshot->count, options->awaited_qps);
			return -ETIMEDOUT;
		}
		until = timespec_of(MIN(listing_next_ns(listing), end_ns));
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
	}
}

int command_qps(const struct options *options, struct view *view)
{
	uint64_t end_ns = options->duration_ns ? clock_ns() + options->duration_ns : UINT64_MAX;
	struct snapshot snapshot = {};
	struct listing *listing = NULL;
	int err = ready_clear(options->ready_file) ?: listing_open(&listing, &options->trace);

	if (err)
		return err;
	err = options->awaited_qps ? await(listing, options, &snapshot, end_ns) :
				     take(listing, options, &snapshot, UINT64_MAX);
	listing_close(listing);
	/* After a failure too, there may be rows worth showing. */
	if (!err || snapshot.count) {
		group_rows(&snapshot, &view->by);
		view_qps(view, &snapshot);
		err = err ?: run_flush(view) ?: ready_create(options->ready_file);
	}
	snapshot_clear(&snapshot);
	return err;
}
