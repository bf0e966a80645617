// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * With the modules' types, BPF describes each QP itself, in walks of the open files and of each
 * device's table. That asks no firmware. Without them, netlink's dump is all there is.
 */
#include "collect/discovery/discovery.h"

#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collect/discovery/dump.h"
#include "collect/discovery/netlink_scan.h"
#include "host/firmware.h"
#include "host/memory.h"
#include "host/proc.h"
#include "util/thread.h"
#include "util/util.h"

/* After a scan comes a rest: longer by a multiple of a walk's time, or for each QP of a dump. */
#define MIN_REST_NS (100 * NS_PER_MS)
#define WALK_REST_FACTOR 10
#define REST_PER_QP_NS (5 * NS_PER_MS)
/* A device that fails rests twice as long each time, up to about a minute. */
#define MAX_DOUBLINGS 9
/* A QP that is being destroyed can spoil one attempt. So many in a row are a failure. */
#define MAX_ATTEMPTS 3
/* The part of the limit that a caller who is waiting leaves, for pages that cost more than most. */
#define WAITING_MARGIN 8

static void mark_all(struct registry *registry, bool incomplete)
{
	struct device *device;

	LIST_FOREACH(device, &registry->devices.list, link) {
		device->rescan_wanted = true;
		device->incomplete |= incomplete;
	}
}

/* The walk of open files finds all that processes hold, so with -p nothing more is needed. */
static void scan_all(struct discovery *discovery, bool first)
{
	struct registry *registry = discovery->registry;
	struct control *control = discovery->control;
	bool incomplete = first || registry->lost_qps, walked;
	uint64_t start_ns = thread_cpu_ns();

	registry->rescan_wanted = registry->lost_qps = false;
	discovery->skips = control_all_skips(control);
	walked = control->has_btf && !control_walk_files(control) && !registry->rescan_wanted;
	if (walked)
		log_debug("found %zu QPs in open files", registry->count);
	if (!walked || !first || !registry->filter->pid_count)
		mark_all(registry, incomplete);
	registry->rescan_wanted = false;
	discovery->next_scan_ns =
		clock_ns() + MIN_REST_NS + WALK_REST_FACTOR * (thread_cpu_ns() - start_ns);
}

void discovery_begin(struct discovery *discovery)
{
	scan_all(discovery, true);
}

static void end_scan(struct discovery *discovery, struct device *device, int err)
{
	uint64_t skips = control_all_skips(discovery->control);

	discovery->registry->scans_unprompted++;
	device->rescan_wanted |= err || skips != discovery->skips;
	discovery->skips = skips;
	if (err == -ENODEV)
		devices_refresh(&discovery->registry->devices);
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

/* The one that is due first, or NULL. */
static struct device *next_device(const struct registry *registry)
{
	struct device *device, *first = NULL;

	LIST_FOREACH(device, &registry->devices.list, link)
		if (awaits_scan(device) && (!first || device->rescan_ns < first->rescan_ns))
			first = device;
	return first;
}

/* Returns false if it has to wait for the limit on firmware commands. */
static bool advance_dump(struct discovery *discovery, unsigned int reserve)
{
	int err = dump_advance(discovery->dump, reserve);

	if (err == -EINPROGRESS)
		return false;
	end_scan(discovery, dump_device(discovery->dump), err);
	discovery_stop(discovery);
	return true;
}

static uint64_t advance(struct discovery *discovery, bool is_awaited)
{
	struct registry *registry = discovery->registry;
	uint64_t now_ns = clock_ns(), next_ns = UINT64_MAX;
	struct device *device = NULL;

	if (registry->rescan_wanted && discovery->next_scan_ns <= now_ns)
		scan_all(discovery, false);
	while (!discovery->dump ||
	       advance_dump(discovery, is_awaited ? firmware_limit() / WAITING_MARGIN :
						    MIN(firmware_share(), firmware_limit() / 4))) {
		device = next_device(registry);
		if (!device || device->rescan_ns > now_ns)
			break;
		device->rescan_wanted = false;
		if (discovery->control->has_btf)
			end_scan(discovery, device, control_walk_table(discovery->control, device));
		else
			discovery->dump = dump_new(registry, discovery->control, device);
	}
	firmware_set_listing(discovery->dump);
	if (discovery->dump)
		return firmware_retry_ns();
	if (device)
		next_ns = device->rescan_ns;
	return registry->rescan_wanted ? MIN(next_ns, discovery->next_scan_ns) : next_ns;
}

uint64_t discovery_advance(struct discovery *discovery)
{
	return advance(discovery, false);
}

static bool is_worth_waiting_for(const struct device *device)
{
	return awaits_scan(device) && device->incomplete && device->scan_failures < MAX_ATTEMPTS;
}

int discovery_finish(struct discovery *discovery, uint64_t deadline_ns)
{
	const struct device *device;

	do {
		advance(discovery, true);
		LIST_FOREACH(device, &discovery->registry->devices.list, link)
			if (is_worth_waiting_for(device))
				break;
		if (!device && !discovery->dump)
			return devices_are_incomplete(&discovery->registry->devices) ?
				       discovery->error :
				       0;
	} while (firmware_pause(deadline_ns));
	return -EINPROGRESS;
}

void discovery_check_counts(struct discovery *discovery)
{
	struct devices *devices = &discovery->registry->devices;
	struct device *device;

	LIST_FOREACH(device, &devices->list, link) {
		if (!device->listed)
			device->qp_count = UNKNOWN;
		else if (!discovery->control->has_btf && device->wanted &&
			 nldev_qp_count(devices->nldev, device->info.index) != device->qp_count)
			device->rescan_wanted = device->incomplete = true;
	}
}

void discovery_stop(struct discovery *discovery)
{
	dump_free(discovery->dump);
	discovery->dump = NULL;
}

int discover_all(struct registry *registry, struct control *control)
{
	struct discovery discovery = { .registry = registry, .control = control };
	int err;

	discovery_begin(&discovery);
	err = discovery_finish(&discovery, UINT64_MAX);
	discovery_stop(&discovery);
	return err;
}

void discover_the_rest(struct registry *registry, struct control *control)
{
	struct device *device;

	listed_add_addresses(registry);
	LIST_FOREACH(device, &registry->devices.list, link) {
		if (!control->nobtf || !device->listed || device->address)
			continue;
		control_take_peek(control);
		nldev_qp_count(registry->devices.nldev, device->info.index);
		device->address = control_take_peek(control).address;
		/* Its kernel QPs may have been made before it was known. */
		device->rescan_wanted |=
			device->qp_count == UNKNOWN && !registry->filter->pid_count;
	}
}

/* Whatever a process makes queues in, the kernel lists its protection domain. */
static void add_holders(struct registry *registry, const struct device *device)
{
	struct nldev *nldev = registry->devices.nldev;
	struct nldev_resource *pds;
	size_t count;

	nldev_pds(nldev, device->info.index, &pds, &count);
	for (size_t i = 0; i < count; i++) {
		int64_t thread = nldev_pd_holder(nldev, device->info.index, &pds[i]);

		if (thread != UNKNOWN)
			owners_get_thread(&registry->owners, (pid_t)thread);
	}
	free(pds);
}

static void doubt(struct owner *owner, const struct device *device)
{
	char path[256];

	if (owner->devx_doubt || !owner->thread || !proc_has_open(owner->thread, device->chardev))
		return;
	owner->devx_doubt = memory_find_file(owner->thread, "libuct_ib", path, sizeof(path)) ?
				    DEVX_LIKELY :
				    DEVX_POSSIBLE;
}

void discover_devx_doubts(struct registry *registry)
{
	const struct device *device;
	struct owner *owner;

	LIST_FOREACH(device, &registry->devices.list, link) {
		if (registry->devx_sight == SEES_ALL_DEVX || !device->listed || !device->wanted ||
		    device->driver != RDMA_DRIVER_MLX5)
			continue;
		add_holders(registry, device);
		LIST_FOREACH(owner, &registry->owners.list, link)
			doubt(owner, device);
	}
}
