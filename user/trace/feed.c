// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "trace/feed.h"

#include <poll.h>
#include <stdlib.h>

#include "port/ports.h"
#include "trace/listing.h"
#include "util/util.h"

struct feed {
	struct tracer *tracer;
	/* Or else: */
	struct ports *ports;
	struct listing *listing; /* or NULL */
	struct snapshot listed;
};

int feed_start(struct feed **started, enum feed_kind kind, const struct trace_settings *settings)
{
	struct feed *feed = must_alloc(sizeof(*feed));
	int err = 0;

	if (kind == FEED_TRACE)
		err = tracer_start(&feed->tracer, settings);
	else if (kind == FEED_LISTING)
		err = listing_open(&feed->listing, settings);
	if (!err && kind != FEED_TRACE)
		err = ports_open(&feed->ports, &settings->ports, &settings->filter, settings->host_root, NULL) ?:
			      ports_require_one(feed->ports);
	if (err)
		feed_stop(feed);
	else
		*started = feed;
	return err;
}

void feed_stop(struct feed *feed)
{
	if (!feed)
		return;
	if (feed->tracer)
		tracer_stop(feed->tracer);
	ports_close(feed->ports);
	listing_close(feed->listing);
	snapshot_clear(&feed->listed);
	free(feed);
}

const struct devices *feed_devices(const struct feed *feed)
{
	return tracer_devices(feed->tracer);
}

enum tracer_wake feed_wait(struct feed *feed, uint64_t deadline_ns, int interrupt_fd)
{
	struct pollfd interrupt = { interrupt_fd, POLLIN, 0 };

	if (feed->tracer)
		return tracer_wait(feed->tracer, deadline_ns, interrupt_fd);
	do {
		uint64_t now_ns = clock_ns();
		struct timespec delay =
			timespec_of(deadline_ns > now_ns ? deadline_ns - now_ns : 0);

		if (ppoll(&interrupt, 1, &delay, NULL) > 0)
			return WAKE_INTERRUPTED;
	} while (clock_ns() < deadline_ns);
	return feed->listing && listing_has_ended(feed->listing) ? WAKE_ENDED : WAKE_DEADLINE;
}

static void add_listed(struct feed *feed, struct snapshot *snapshot)
{
	if (clock_ns() >= listing_next_ns(feed->listing)) {
		snapshot_clear(&feed->listed);
		/* One that broke off has said so, and has rows worth showing. */
		listing_take(feed->listing, &feed->listed, 0);
	}
	for (size_t i = 0; i < feed->listed.count; i++) {
		struct row *row = snapshot_copy_row(snapshot, &feed->listed.rows[i]);

		row->sends.accuracy = ACCURACY_UNSEEN;
		row->receives.accuracy = ACCURACY_UNSEEN;
	}
}

int feed_take(struct feed *feed, struct snapshot *snapshot, bool last)
{
	if (feed->tracer)
		return tracer_snapshot(feed->tracer, snapshot, last);
	snapshot->seconds = ports_read(feed->ports, snapshot);
	snapshot->time = clock_wall();
	if (feed->listing)
		add_listed(feed, snapshot);
	return 0;
}
