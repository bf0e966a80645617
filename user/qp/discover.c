// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * With the modules' types, BPF describes each QP itself: in a walk of the open files, and when our
 * netlink dump queries it. Without, the dump is all there is, and listed.c makes the most of it.
 */
#include "qp/discover.h"

#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>
#include <string.h>

#include "host/memory.h"
#include "host/proc.h"
#include "qp/listed.h"
#include "util/util.h"

static int dump_device(struct registry *registry, struct control *control, struct device *device)
{
	uint64_t asked_ns = clock_ns();
	struct nldev_resource *qps;
	size_t count;
	int err = nldev_qps(registry->devices.nldev, device->info.index, &qps, &count);

	control_drain(control);
	if (!control->typed)
		listed_take_all(registry, control, device, qps, count, asked_ns);
	free(qps);
	return err;
}

static void drop_provisional(struct registry *registry)
{
	struct qp *qp = LIST_FIRST(&registry->qps), *next;

	for (; qp; qp = next) {
		next = LIST_NEXT(qp, link);
		if (qp->provisional)
			registry_remove(registry, qp);
	}
}

int discover_all(struct registry *registry, struct control *control)
{
	/* The walk finds all that processes hold. Only the dump finds kernel users. */
	bool dump = registry->rescan_wanted || !registry->filter->pid_count;
	uint64_t skips = control_all_skips(control);
	struct device *device;
	int err = 0;

	registry->rescan_wanted = false;
	registry->scans_unprompted++;
	drop_provisional(registry);
	control->scanning = true;
	if (!control->typed || control_walk_files(control) || registry->rescan_wanted)
		dump = true;
	else
		log_debug("found %zu QPs in open files", registry->count);
	registry->rescan_wanted = false;

	LIST_FOREACH(device, &registry->devices.list, link) {
		int failed = dump && device->listed && device->wanted ?
				     dump_device(registry, control, device) :
				     0;

		if (failed) {
			log_line("could not list every QP of %s: %s", device->info.name,
				 strerror(-failed));
			err = failed;
		}
	}
	control->scanning = false;
	registry->rescan_wanted |= control_all_skips(control) != skips;
	return err;
}

void discover_the_rest(struct registry *registry, struct control *control)
{
	struct device *device;

	listed_add_addresses(registry);
	LIST_FOREACH(device, &registry->devices.list, link) {
		if (!control->untyped || !device->listed || device->address)
			continue;
		control_take_peek(control);
		nldev_port(registry->devices.nldev, device->info.index, 1);
		device->address = control_take_peek(control).address;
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
