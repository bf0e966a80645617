// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Counts the MRs that each owner holds, and their bytes. Netlink lists them with no firmware
 * command. They are listed again only after a change, and at a bounded cost.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collect/calls/calls.h"
#include "util/thread.h"
#include "util/util.h"

/* Listing gets a twentieth of one CPU. */
#define COST_FACTOR 20
/* Lists that are no slower or no longer than this are made whenever they are wanted. */
#define FREE_NS (20 * NS_PER_MS)
#define FREE_MRS 64
/* The longest time between lists, where an MR can be removed without any hook seeing it. */
#define MAX_PERIOD_NS (10 * NS_PER_SECOND)
/*
 * A dump reads each MR's PD with no lock, and on kernels that lack rdma_restrack_sync() a process
 * that moves the MR can free that PD meanwhile. So none is made until it has stopped for this long.
 */
#define PD_CHANGE_QUIET_NS (5 * NS_PER_SECOND)

static int compare_creators(const void *first, const void *second)
{
	const struct nldev_resource *a = first, *b = second;

	if (a->thread != UNKNOWN || b->thread != UNKNOWN)
		return COMPARE(a->thread, b->thread);
	if (a->kernel_name[0] || b->kernel_name[0])
		return strcmp(a->kernel_name, b->kernel_name);
	return COMPARE(a->pd, b->pd);
}

/* Returns how many MRs the device has. */
static size_t count_device(struct mrs *mrs, struct registry *registry, struct device *device)
{
	struct nldev_resources dump =
		nldev_dump(registry->devices.nldev, device->info.index, NLDEV_MRS);
	struct nldev_resource *list = dump.items;
	struct control_figures *figures = NULL;

	if (dump.error)
		mrs->reasons |= REASON(mrs_incomplete);
	if (dump.count)
		qsort(list, dump.count, sizeof(*list), compare_creators);
	for (size_t i = 0; i < dump.count; i++) {
		if (!i || compare_creators(&list[i - 1], &list[i])) {
			struct owner *owner = registry_owner_of(registry, device, &list[i]);

			figures = owner ? owner_usage(owner, device) : NULL;
		}
		if (figures) {
			figures->mrs++;
			figures->mr_bytes += list[i].kernel_name[0] ? 0 : MAX(list[i].length, 0);
		} else if (list[i].thread == UNKNOWN) {
			mrs->reasons |= REASON(mrs_orphaned);
		}
	}
	free(list);
	return dump.count;
}

/* Clears all of an owner's MR counts, or only those on devices that have gone. */
static void forget(struct owner *owner, bool all)
{
	for (struct usage *usage = owner->usages; usage < owner->usages + owner->usage_count;
	     usage++) {
		if (all || (usage->device && !usage->device->listed)) {
			usage->figures.mrs = 0;
			usage->figures.mr_bytes = 0;
		}
	}
}

static void list_all(struct mrs *mrs, struct registry *registry)
{
	uint64_t cost_ns = thread_cpu_ns();
	struct device *device;
	struct owner *owner;
	size_t count = 0;

	*mrs = (struct mrs){ .listed_ns = clock_ns() };
	LIST_FOREACH(owner, &registry->owners.list, link)
		forget(owner, true);
	LIST_FOREACH(device, &registry->devices.list, link)
		if (device->listed && device->wanted)
			count += count_device(mrs, registry, device);
	cost_ns = thread_cpu_ns() - cost_ns;
	if (cost_ns > FREE_NS && count > FREE_MRS)
		mrs->allowed_ns = mrs->listed_ns + COST_FACTOR * (cost_ns - FREE_NS);
}

void mrs_count(struct mrs *mrs, struct registry *registry, bool sees_removals,
	       uint64_t pd_changed_ns)
{
	/* What made a list partial may have ended with no change that was seen. */
	bool certain = sees_removals && !mrs->reasons;
	uint64_t now_ns = clock_ns();
	struct owner *owner;

	if (!mrs->listed_ns || (!certain && mrs->listed_ns + MAX_PERIOD_NS < now_ns))
		mrs->changed = true;
	if (mrs->changed && pd_changed_ns && now_ns < pd_changed_ns + PD_CHANGE_QUIET_NS)
		mrs->reasons |= REASON(mrs_changing_pd);
	else if (mrs->changed && mrs->allowed_ns <= now_ns)
		list_all(mrs, registry);
	else if (mrs->changed && !mrs->reasons)
		mrs->reasons |= REASON(mrs_too_many);
	LIST_FOREACH(owner, &registry->owners.list, link)
		forget(owner, owner->ended);
}
