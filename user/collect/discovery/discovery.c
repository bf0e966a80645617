// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/discovery/discovery.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "host/bpf/object.h"
#include "host/firmware.h"
#include "util/text.h"
#include "util/thread.h"
#include "util/util.h"

/* The pause after a scan. It grows with the time of a file walk, or with the QPs of a dump. */
#define MIN_REST_NS (100 * NS_PER_MS)
#define WALK_REST_FACTOR 10
#define REST_PER_QP_NS (5 * NS_PER_MS)
/* The pause doubles with each failure of a device, up to about a minute. */
#define MAX_DOUBLINGS 9
/* A QP that is being destroyed can spoil one attempt. So many in a row are a failure. */
#define MAX_ATTEMPTS 3
/* A waiting caller leaves this fraction of the rate limit, for pages that cost more than most. */
#define WAITING_MARGIN 8

static void stop_programs(struct discovery *discovery)
{
	struct route *route = &discovery->route;

	if (route->object)
		bpf_object__destroy_skeleton(route->skeleton);
	free(route->object);
	*route = (struct route){ .registry = route->registry, .queue = route->queue };
}

int discovery_start(struct discovery *discovery)
{
	struct route *route = &discovery->route;
	struct registry *registry = route->registry;

	discovery->past_skips = discovery_skips(discovery);
	stop_programs(discovery);
	registry->hooked_by = HOOK_NO_BTF;
	registry->why_no_btf = route_start_btf(route);
	registry->has_btf = !registry->why_no_btf;
	return registry->has_btf ? 0 : route_start_nobtf(route);
}

static void drop_device_scan(struct discovery *discovery)
{
	dump_free(discovery->dump);
	discovery->dump = NULL;
	discovery->device = NULL;
}

void discovery_stop(struct discovery *discovery)
{
	drop_device_scan(discovery);
	stop_programs(discovery);
}

/* A skipped query hook is noticed by the query's caller, and each report checks the threads. */
static bool is_vital(const char *program)
{
	return !text_after(program, "query") && strcmp(program, "thread_exit") != 0;
}

static uint64_t skips_of(const struct discovery *discovery, bool (*counts)(const char *program))
{
	return discovery->route.object ? object_misses(discovery->route.skeleton, counts) : 0;
}

uint64_t discovery_skips(const struct discovery *discovery)
{
	return discovery->past_skips + skips_of(discovery, is_vital);
}

static void begin_host_scan(struct discovery *discovery, bool first)
{
	const struct route *route = &discovery->route;
	struct registry *registry = route->registry;
	uint64_t start_ns = thread_cpu_ns();

	discovery->host_scan.is_begun = true;
	discovery->host_scan.is_first = first;
	discovery->host_scan.makes_incomplete = first || registry->lost_qps;
	registry->rescan_wanted = registry->lost_qps = false;
	discovery->skips = skips_of(discovery, NULL);
	discovery->host_scan.has_walked = route->walk_files && !route->walk_files(route);
	discovery->next_host_scan_ns =
		clock_ns() + MIN_REST_NS + WALK_REST_FACTOR * (thread_cpu_ns() - start_ns);
}

void discovery_begin(struct discovery *discovery)
{
	begin_host_scan(discovery, true);
}

/* The walk's updates have been applied. If it was cut short, one of them asked for a rescan. */
static void continue_host_scan(struct discovery *discovery)
{
	struct registry *registry = discovery->route.registry;
	bool walked = discovery->host_scan.has_walked && !registry->rescan_wanted;
	struct device *device;

	discovery->host_scan.is_begun = registry->rescan_wanted = false;
	if (walked)
		log_debug("found %zu QPs in open files", registry->count);
	/* The walk finds all that processes hold, so with -p nothing more is needed. */
	if (walked && discovery->host_scan.is_first && registry->filter->pid_count)
		return;
	LIST_FOREACH(device, &registry->devices.list, link) {
		device->rescan_wanted = true;
		device->incomplete |= discovery->host_scan.makes_incomplete;
	}
}

static void end_scan(struct discovery *discovery, int err)
{
	uint64_t skips = skips_of(discovery, NULL);
	struct device *device = discovery->device;

	drop_device_scan(discovery);
	discovery->route.registry->scans_unprompted++;
	device->rescan_wanted |= err || skips != discovery->skips;
	discovery->skips = skips;
	if (err == -ENODEV)
		devices_refresh(&discovery->route.registry->devices);
	device->scan_failures = err && device->listed ? device->scan_failures + 1 : 0;
	device->rescan_ns = clock_ns() + (MIN_REST_NS << MIN(device->scan_failures, MAX_DOUBLINGS));
	if (!err) {
		device->rescan_ns += MAX(device->qp_count, 0) * REST_PER_QP_NS;
		device->incomplete = false;
	} else if (device->scan_failures == MAX_ATTEMPTS) {
		device->incomplete = true;
		discovery->error = err;
		log_line("could not list every QP of %s: %s", device->info.name,
			 err == -EAGAIN ? "they come and go too fast" : strerror(-err));
	}
}

static bool awaits_scan(const struct device *device)
{
	return device->rescan_wanted && device->listed && device->wanted;
}

/* Returns the device whose scan is due first, or NULL. */
static struct device *next_device(const struct registry *registry)
{
	struct device *device, *first = NULL;

	LIST_FOREACH(device, &registry->devices.list, link)
		if (awaits_scan(device) && (!first || device->rescan_ns < first->rescan_ns))
			first = device;
	return first;
}

static uint64_t step(struct discovery *discovery, bool waits)
{
	unsigned int reserve = waits ? firmware_limit() / WAITING_MARGIN :
				       MIN(firmware_share(), firmware_limit() / 4);
	const struct route *route = &discovery->route;
	int err = discovery->dump ? dump_advance(discovery->dump, reserve) :
				    route->walk_table(route, discovery->device, &discovery->cursor);

	if (err == -EINPROGRESS) {
		firmware_set_listing(true);
		return firmware_retry_ns();
	}
	if (err != SCAN_AGAIN)
		end_scan(discovery, err);
	return 0;
}

uint64_t discovery_scan(struct discovery *discovery, uint64_t due_ns, bool waits)
{
	struct registry *registry = discovery->route.registry;
	struct device *device;

	if (discovery->host_scan.is_begun) {
		continue_host_scan(discovery);
	} else if (registry->rescan_wanted && discovery->next_host_scan_ns <= due_ns) {
		begin_host_scan(discovery, false);
		return 0;
	}
	device = next_device(registry);
	if (!discovery->device && device && device->rescan_ns <= due_ns) {
		device->rescan_wanted = false;
		discovery->device = device;
		discovery->cursor = 0;
		if (!discovery->route.walk_table)
			discovery->dump = dump_new(&discovery->route, device);
	}
	if (discovery->device)
		return step(discovery, waits);
	firmware_set_listing(false);
	return MIN(device ? device->rescan_ns : UINT64_MAX,
		   registry->rescan_wanted ? discovery->next_host_scan_ns : UINT64_MAX);
}

int discovery_result(const struct discovery *discovery)
{
	const struct devices *devices = &discovery->route.registry->devices;
	const struct device *device;

	LIST_FOREACH(device, &devices->list, link)
		if (awaits_scan(device) && device->incomplete &&
		    device->scan_failures < MAX_ATTEMPTS)
			break;
	if (device || discovery->device)
		return -EINPROGRESS;
	return devices_are_incomplete(devices) ? discovery->error : 0;
}

void discovery_check_counts(struct discovery *discovery)
{
	struct devices *devices = &discovery->route.registry->devices;
	struct device *device;

	LIST_FOREACH(device, &devices->list, link) {
		if (!device->listed)
			device->qp_count = UNKNOWN;
		else if (!discovery->route.walk_table && device->wanted &&
			 nldev_qp_count(devices->nldev, device->info.index) != device->qp_count)
			device->rescan_wanted = device->incomplete = true;
	}
}

void discovery_ask_addresses(struct discovery *discovery)
{
	const struct route *route = &discovery->route;
	struct registry *registry = route->registry;
	struct device *device;

	netlink_scan_addresses(route);
	LIST_FOREACH(device, &registry->devices.list, link) {
		if (!route->peek || !device->listed || device->address)
			continue;
		route->peek->address = 0;
		nldev_qp_count(registry->devices.nldev, device->info.index);
		device->address = route->peek->address;
		/* Its kernel QPs may have been created before it was known. */
		device->rescan_wanted |=
			device->qp_count == UNKNOWN && !registry->filter->pid_count;
	}
}
