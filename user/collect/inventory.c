// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/inventory.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "collect/discovery/children.h"
#include "host/bpf/object.h"
#include "host/firmware.h"
#include "host/system.h"
#include "util/text.h"
#include "util/util.h"

void inventory_init(struct inventory *inventory, const struct filter *filter)
{
	*inventory = (struct inventory){ .queue.registry = &inventory->registry,
					 .discovery.route = { &inventory->registry,
							      .queue = &inventory->queue } };
	registry_init(&inventory->registry, filter);
	queries_init(&inventory->queries, &inventory->discovery.route, &inventory->devx);
	devx_init(&inventory->devx, &inventory->discovery.route);
}

static void stop_programs(struct inventory *inventory)
{
	devx_stop(&inventory->devx);
	discovery_stop(&inventory->discovery);
	update_queue_clear(&inventory->queue);
	object_forget_btf();
	maps_destroy(inventory->registry.maps);
	inventory->registry.maps = NULL;
}

int inventory_start_programs(struct inventory *inventory, const struct trace_settings *settings)
{
	int err;

	object_setup();
	err = maps_create(&inventory->registry.maps, settings->max_qps,
			  settings->wants.events == EVENTS_ALL);
	if (!err)
		err = discovery_start(&inventory->discovery) ?:
			      update_queue_open_ring(&inventory->queue);
	inventory->devx.max_qps = settings->max_qps;
	if (err)
		stop_programs(inventory);
	else
		devx_follow_devices(&inventory->devx);
	return err;
}

void inventory_clear(struct inventory *inventory)
{
	stop_programs(inventory);
	registry_clear(&inventory->registry);
}

void inventory_update(struct inventory *inventory)
{
	update_queue_read(&inventory->queue);
}

void inventory_refresh(struct inventory *inventory)
{
	/* Owners first: the updates of one that has ended by now are all in the ring buffer. */
	owners_scan(&inventory->registry.owners);
	registry_refresh_devices(&inventory->registry);
	inventory_update(inventory);
	registry_review(&inventory->registry);
}

uint64_t inventory_scan(struct inventory *inventory, bool waits)
{
	uint64_t start_ns = clock_ns(), next_ns, devx_ns;

	inventory->devx.wants_walk |= inventory->registry.lost_qps;
	do {
		inventory_update(inventory);
		next_ns = discovery_scan(&inventory->discovery, start_ns, waits);
	} while (!next_ns);
	devx_ns = devx_scan(&inventory->devx, waits);
	if (inventory->queue.count)
		inventory_update(inventory);
	return MIN(next_ns, devx_ns);
}

int inventory_await_scan(struct inventory *inventory, uint64_t deadline_ns)
{
	int err;

	do {
		inventory_scan(inventory, true);
		err = discovery_result(&inventory->discovery);
	} while ((err == -EINPROGRESS || devx_is_pending(&inventory->devx)) &&
		 firmware_pause(deadline_ns));
	return err;
}

static void run_queries(struct inventory *inventory)
{
	while (queries_run(&inventory->queries))
		inventory_update(inventory);
}

void inventory_query_round(struct inventory *inventory)
{
	queries_read_verbs(&inventory->queries);
	inventory_update(inventory);
	queries_plan_round(&inventory->queries);
	run_queries(inventory);
	queries_plan_repeats(&inventory->queries);
	run_queries(inventory);
}

uint64_t inventory_query_due(struct inventory *inventory)
{
	uint64_t next_ns = queries_plan_due(&inventory->queries);

	run_queries(inventory);
	return next_ns;
}

void inventory_query_stale(struct inventory *inventory, uint64_t deadline_ns)
{
	struct qp *qp;

	queries_read_verbs(&inventory->queries);
	inventory_update(inventory);
	/* Updates add QPs at the head of the list, and only those of a scan remove any. */
	LIST_FOREACH(qp, &inventory->registry.qps, link) {
		if (qp->selected && !qp->ended && qp->evidence.stale) {
			queries_await(&inventory->queries, qp, deadline_ns);
			inventory_update(inventory);
		}
	}
}

int preflight_owners(struct registry *registry, const char *host_root)
{
	int err = name_cache_open(&registry->owners.name_cache, host_root);

	if (err)
		log_line("cannot open --host-root %s: %s; mount the host's files there",
			 host_root ?: "/", strerror(-err));
	system_see_all_cgroups();
	return err ?: children_name_roots(&registry->owners);
}

static int open_devices(struct devices *devices, const char *host_root)
{
	int err = nldev_open(&devices->nldev, host_root) ?: devices_refresh(devices);

	if (!err && !system_is_privileged() && nldev_is_exclusive(devices->nldev))
		log_line("devices in other network namespaces are left out; run it with sudo");
	if (err == -ENODEV || (!err && LIST_EMPTY(&devices->list))) {
		log_line(DEVICES_NONE_FOUND);
		return -ENODEV;
	}
	if (err)
		log_line("cannot list RDMA devices over netlink: %s; does `rdma dev` work?",
			 strerror(-err));
	return err;
}

int preflight_device_filter(const struct registry *registry)
{
	const struct filter *filter = registry->filter;
	const struct device *device;
	char names[512] = "";

	LIST_FOREACH(device, &registry->devices.list, link) {
		if (device->wanted && filter->port <= device->info.ports)
			return 0;
		if (device->wanted) {
			log_line("%s has no port %u; its last is %u", device->info.name,
				 filter->port, device->info.ports);
			return -ENODEV;
		}
		text_append(names, sizeof(names), " %s", device->info.name);
	}
	log_line("no RDMA device is named '%s'; choose from:%s", filter->device, names);
	return -ENODEV;
}

int preflight(struct registry *registry, const char *host_root, bool tracing)
{
	int err;

	if (tracing && !system_is_privileged()) {
		log_line(
			"tracing needs root; run it with sudo, or give its container CAP_SYS_ADMIN");
		return -EPERM;
	}
	err = preflight_owners(registry, host_root);
	if (!err)
		err = open_devices(&registry->devices, host_root);
	if (!err)
		err = preflight_device_filter(registry);
	if (!err && tracing && !system_has_kernel_btf()) {
		log_line(
			"the kernel has no BTF (/sys/kernel/btf/vmlinux); use one built with CONFIG_DEBUG_INFO_BTF=y");
		return -EOPNOTSUPP;
	}
	if (!err && tracing && system_has_ftrace_off()) {
		log_line("hooks on the kernel are switched off; " SYSTEM_TURN_FTRACE_ON);
		return -EOPNOTSUPP;
	}
	if (!err && host_root && !system_sees_all_processes())
		log_line(
			"processes outside this pid namespace are unseen; give the container the host's (--pid host, or hostPID)");
	return err;
}
