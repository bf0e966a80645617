// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The first line of a recording: the host, its clock and its devices. */
#include "recording/writer.h"

#include <string.h>
#include <sys/timex.h>

#include "host/port.h"
#include "model/driver.h"
#include "recording/format.h"
#include "util/util.h"
#include "view/json_put.h"

/* A GID table has up to a thousand slots, and is filled from its start. */
#define MAX_EMPTY_SLOTS 16
#define MAX_SLOTS 1024

static void put_clock(json_object *header, struct timespec now, uint64_t monotonic_ns)
{
	json_object *clock = put(header, "clock", new_object());
	struct timex state = {};
	int status = adjtimex(&state);
	bool synchronized = status >= 0 && status != TIME_ERROR;

	put_text(clock, "name", "realtime");
	put_count(clock, "realtime_ns", ns_of(now), true);
	put_count(clock, "monotonic_ns", monotonic_ns, true);
	put_flag(clock, "synchronized", synchronized, status >= 0);
	put_count(clock, "max_error_us", state.maxerror, synchronized);
}

static void put_gids(json_object *object, const char *device, uint32_t port)
{
	json_object *gids = put_array(object, "gids");
	struct port_gid last = {};

	for (uint32_t slot = 0, empty = 0; slot < MAX_SLOTS && empty < MAX_EMPTY_SLOTS; slot++) {
		struct port_gid gid = port_read_gid(device, port, slot);

		empty = gid.address[0] ? 0 : empty + 1;
		/* Each version of RoCE has a slot for the same address. */
		if (gid.address[0] && strcmp(gid.address, last.address) != 0)
			append_text(gids, gid.address);
		last = gid;
	}
}

static void put_device(json_object *object, const struct device_summary *device)
{
	json_object *ports;

	put_text(object, "name", device->name);
	put_text(object, "driver", driver_module(device->driver));
	ports = put_array(object, "ports");
	for (uint32_t number = 1; number <= device->ports; number++) {
		int64_t lid = device->lids[number - 1];
		json_object *port = append_object(ports);

		put_number(port, "port", number);
		put_count(port, "lid", lid, lid > 0);
		put_gids(port, device->name, number);
	}
}

json_object *header_describe(const char *host, const struct device_summary *devices, size_t count)
{
	uint64_t monotonic_ns = clock_ns();
	struct timespec now = clock_wall();
	json_object *header = new_report("recording", now, host), *list;

	put_number(header, "version", RECORDING_VERSION);
	put_text(header, "rdmasnoop", VERSION);
	put_clock(header, now, monotonic_ns);
	list = put_array(header, "devices");
	for (size_t i = 0; i < count; i++)
		put_device(append_object(list), &devices[i]);
	return header;
}
