// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/events/verbs/failure.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/system.h"

/* How soon a query of a device's limits that failed is made again. */
#define LIMITS_RETRY_NS (100 * NS_PER_MS)

static pid_t live_thread(const struct owner *owner)
{
	return owner->ended ? 0 : owner->thread;
}

/* A process that has just failed may be gone, so any holder of a QP on the device will do. */
static pid_t find_lender(const struct registry *registry, const struct event_meta *meta)
{
	const struct qp *qp;

	if (live_thread(meta->owner) && proc_is_running(meta->owner->thread))
		return (pid_t)meta->owner->identity.pid;
	LIST_FOREACH(qp, &registry->qps, link)
		if (qp->device == meta->device && !qp->ended && qp->owner != meta->owner &&
		    owner_is_process(qp->owner))
			return (pid_t)qp->owner->identity.pid;
	return 0;
}

static void ask_for_limits(const struct registry *registry, const struct event_meta *meta)
{
	struct device *device = meta->device;
	struct limits_query query = { .driver = device->driver, .node = device->node };

	if (device->limits.device.max_qp || clock_ns() < device->limits_asked_ns + LIMITS_RETRY_NS)
		return;
	if (device_has(device, DRIVER_SOFTWARE))
		string_copy(query.chardev, device->chardev);
	query.pid = find_lender(registry, meta);
	if (limits_of_device(&query, &device->limits))
		device->limits_asked_ns = clock_ns();
}

static void gather_limits(struct failure *failure, const struct event_meta *meta,
			  const struct registry *registry)
{
	struct device_limits *limits = &failure->limits;

	if (!limits->device.max_qp || !limits->comp_vectors)
		ask_for_limits(registry, meta);
	if (!limits->device.max_qp)
		limits->device = meta->device->limits.device;
	limits->comp_vectors = limits->comp_vectors ?: meta->device->limits.comp_vectors;
}

static void gather_cgroup(struct failure *failure, const struct event_meta *meta, int root)
{
	char *current = live_thread(meta->owner) ? proc_cgroup(meta->owner->thread) : NULL;

	failure->cgroup = limits_of_cgroup(root, current ?: meta->owner->tenant.cgroup,
					   meta->device->info.name, hint_cgroup_resource(failure));
	free(current);
}

static void gather_port(struct failure *failure, const struct device *device)
{
	const struct arguments *asked = &failure->asked;
	char mtu[16];

	if (asked->has[ARG_gid_index] && !failure->gid.address[0])
		failure->gid_count = limits_of_gid_table(
			device->info.name, asked->of[ARG_ah_port_num] ?: asked->of[ARG_port_num]);
	if (asked->has[ARG_mtu] && failure->gid.netdev[0] &&
	    system_read_line(mtu, sizeof(mtu), "/sys/class/net/%s/mtu", failure->gid.netdev))
		failure->netdev_mtu = strtoul(mtu, NULL, 10);
}

static void gather_device(struct failure *failure, const struct event_meta *meta,
			  const struct registry *registry)
{
	const struct device *device = meta->device;

	failure->driver = device->driver;
	failure->ports = device->info.ports;
	failure->is_iwarp = device->info.iwarp;
	failure->is_roce = device->info.addressed_by_ip && !device->info.iwarp;
	failure->is_removed = !device->listed;
	if (failure->error == EINVAL)
		gather_port(failure, device);
	if (hint_needs_limits(failure))
		gather_limits(failure, meta, registry);
	if (hint_cgroup_resource(failure))
		gather_cgroup(failure, meta, registry->owners.name_cache.root);
}

static void gather_mappings(struct failure *failure, const struct call_mapping *mapping,
			    pid_t thread)
{
	uint64_t address = failure->asked.of[ARG_address], length = failure->asked.of[ARG_length];

	failure->peer_memory = memory_peer_module();
	failure->refuses_file_pins = !system_kernel_is_before(6, 5);
	if (thread)
		failure->range = memory_look_up(thread, address, length);
	memory_correct_range(&failure->range, mapping, address, length);
}

void failure_gather(struct failure *failure, const struct call_failure *record,
		    const struct event_meta *meta, const struct registry *registry)
{
	failure->by_write = !record->input.by_ioctl;
	failure->limits = record->limits;
	failure->pinning = record->pinning;
	failure->page_size = getpagesize();
	if (meta->device)
		gather_device(failure, meta, registry);
	if (failure->error == EFAULT && failure->asked.has[ARG_address])
		gather_mappings(failure, &record->mapping, live_thread(meta->owner));
}
