// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/collect.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "collect/ports/ports.h"
#include "collect/tracer.h"
#include "util/util.h"

struct collector {
	struct tracer *tracer;
	/* Or else: */
	struct ports *ports;
	struct listing *listing; /* or NULL */
	struct snapshot listed;
};

int collector_start(struct collector **started, enum collector_mode kind,
		    const struct trace_settings *settings)
{
	struct collector *collector = must_alloc(sizeof(*collector));
	int err = 0;

	if (kind == COLLECT_TRAFFIC)
		err = tracer_start(&collector->tracer, settings);
	else if (kind == COLLECT_QP_LIST)
		err = listing_open(&collector->listing, settings);
	if (!err && kind != COLLECT_TRAFFIC)
		err = ports_open(&collector->ports, &settings->ports, &settings->filter, settings->host_root, NULL) ?:
			      ports_require_one(collector->ports);
	if (err)
		collector_stop(collector);
	else
		*started = collector;
	return err;
}

void collector_stop(struct collector *collector)
{
	if (!collector)
		return;
	if (collector->tracer)
		tracer_stop(collector->tracer);
	ports_close(collector->ports);
	listing_close(collector->listing);
	snapshot_clear(&collector->listed);
	free(collector);
}

size_t collector_devices(const struct collector *collector, struct device_summary **summaries)
{
	const struct devices *devices = tracer_devices(collector->tracer);
	const struct device *device;
	size_t count = 0;

	*summaries = NULL;
	LIST_FOREACH(device, &devices->list, link) {
		struct device_summary *summary;

		if (!device->listed)
			continue;
		*summaries = must_grow(*summaries, count, sizeof(*summary));
		summary = &(*summaries)[count++];
		*summary = (struct device_summary){ .driver = device->driver,
						    .ports = MIN(device->info.ports,
								 SUMMARY_MAX_PORTS) };
		string_copy(summary->name, device->info.name);
		for (uint32_t i = 0; i < summary->ports && !device->info.addressed_by_ip; i++)
			summary->lids[i] = devices_await_port(devices, device, i + 1).lid;
	}
	return count;
}

enum wake_reason collector_wait(struct collector *collector, uint64_t deadline_ns, int interrupt_fd)
{
	struct pollfd interrupt = { interrupt_fd, POLLIN, 0 };

	if (collector->tracer)
		return tracer_wait(collector->tracer, deadline_ns, interrupt_fd);
	do {
		uint64_t now_ns = clock_ns();
		struct timespec delay =
			timespec_of(deadline_ns > now_ns ? deadline_ns - now_ns : 0);

		if (ppoll(&interrupt, 1, &delay, NULL) > 0)
			return WAKE_INTERRUPTED;
	} while (clock_ns() < deadline_ns);
	return collector->listing && listing_has_ended(collector->listing) ? WAKE_ENDED :
									     WAKE_DEADLINE;
}

static void add_listed(struct collector *collector, struct snapshot *snapshot)
{
	if (clock_ns() >= listing_next_ns(collector->listing)) {
		snapshot_clear(&collector->listed);
		/* One that broke off has said so, and has rows worth showing. */
		listing_take(collector->listing, &collector->listed, 0);
	}
	for (size_t i = 0; i < collector->listed.count; i++)
		snapshot_copy_row(snapshot, &collector->listed.rows[i]);
}

int collector_take(struct collector *collector, struct snapshot *snapshot, bool last)
{
	if (collector->tracer)
		return tracer_snapshot(collector->tracer, snapshot, last);
	snapshot->seconds = ports_read(collector->ports, snapshot);
	snapshot->time = clock_wall();
	if (collector->listing)
		add_listed(collector, snapshot);
	return 0;
}
