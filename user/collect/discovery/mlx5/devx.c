// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/discovery/mlx5/devx.h"

#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>

#include "host/memory.h"
#include "host/proc.h"

/* Of DEVX queues that a process created before the programs could report them. */
enum older_queues {
	OLDER_NONE,
	OLDER_POSSIBLE, /* it had an mlx5 device open; this holds while it has no QP */
	OLDER_LIKELY,	/* and UCX's transports loaded, which create a few QPs besides */
};

struct devx_owner {
	const struct device **devices; /* where it has, or has had, DEVX queues */
	size_t count;
	enum older_queues older;
	bool were_possible; /* at the report before, and so for a part of this interval */
};

static struct devx_owner *state_of(const struct devx *devx, struct owner *owner)
{
	return extension_get(&owner->extensions, devx->slot, sizeof(struct devx_owner));
}

static bool is_wanted_mlx5(const struct device *device)
{
	return device->listed && device->wanted && device->driver == RDMA_DRIVER_MLX5;
}

bool devx_is_used(const struct devx *devx, const struct owner *owner, const struct device *device)
{
	const struct devx_owner *state = owner->extensions.of[devx->slot];

	for (size_t i = 0; state && i < state->count; i++)
		if (state->devices[i] == device)
			return true;
	return false;
}

static void updated(void *context, const struct update *update)
{
	const struct devx *devx = context;
	struct devices *devices = &devx->route->registry->devices;
	const struct device *device;
	struct devx_owner *state;

	if (update->kind != UPDATE_DEVX)
		return;
	device = update->kernel->has & HAS_DEVICE_NODE ?
			 devices_find_key(devices, DEVICE_BY_NODE | update->kernel->device) :
			 devices_get(devices, update->kernel->device, "", RDMA_DRIVER_MLX5);
	if (!device || !device->wanted || devx_is_used(devx, update->owner, device))
		return;
	state = state_of(devx, update->owner);
	state->devices = must_grow(state->devices, state->count, sizeof(struct device *));
	state->devices[state->count++] = device;
}

static void release_owner(void *context, struct owner *owner)
{
	free(state_of(context, owner)->devices);
}

void devx_init(struct devx *devx, const struct route *route)
{
	devx->route = route;
	devx->slot = registry_observe(route->registry,
				      (struct observer){ devx, updated, NULL, release_owner });
}

/* Whatever a process creates queues in, the kernel lists its PD. */
static void add_holders(struct registry *registry, const struct device *device)
{
	struct nldev *nldev = registry->devices.nldev;
	struct nldev_resources pds = nldev_dump(nldev, device->info.index, NLDEV_PDS);

	for (size_t i = 0; i < pds.count; i++) {
		int64_t thread = nldev_creator(nldev, device->info.index, &pds.items[i]);

		if (thread != UNKNOWN)
			owners_get_thread(&registry->owners, (pid_t)thread);
	}
	free(pds.items);
}

void devx_find_older(const struct devx *devx)
{
	struct registry *registry = devx->route->registry;
	const struct device *device;
	struct owner *owner;
	char path[256];

	LIST_FOREACH(device, &registry->devices.list, link) {
		if (devx->route->devx_sight == SEES_ALL_DEVX || !is_wanted_mlx5(device))
			continue;
		add_holders(registry, device);
		LIST_FOREACH(owner, &registry->owners.list, link) {
			struct devx_owner *state = state_of(devx, owner);

			/* A process that is stalled may have UCX, for all that can be seen. */
			if (!state->older && owner->thread &&
			    proc_has_open(owner->thread, device->chardev))
				state->older = memory_find_file(owner->thread, "libuct_ib", path,
								sizeof(path)) != -ENOENT ?
						       OLDER_LIKELY :
						       OLDER_POSSIBLE;
		}
	}
}

struct unlisted_queues devx_report(const struct devx *devx, struct owner *owner,
				   struct snapshot *snapshot)
{
	struct devx_owner *state = state_of(devx, owner);
	struct unlisted_queues queues = { .are_known = state->count };
	bool may_have = !state->count && owner->thread &&
			(!owner->qps || state->older == OLDER_LIKELY) &&
			(state->older || devx->route->devx_sight == SEES_NO_DEVX);
	const struct device *device;
	size_t open = 0;

	for (size_t i = 0; i < state->count; i++) {
		struct row *row = snapshot_add_owner(snapshot, &owner->identity);

		row->kind = ROW_UNLISTED;
		string_copy(row->qp.device, state->devices[i]->info.name);
		row->rdma_status = STATUS_HAS_QPS;
		row->sends = row->receives = quality_judge(false, REASON(devx));
	}
	LIST_FOREACH(device, &devx->route->registry->devices.list, link)
		if (may_have && is_wanted_mlx5(device) &&
		    proc_has_open(owner->thread, device->chardev))
			queues.device = open++ ? NULL : device;
	if (open || state->were_possible)
		queues.possible = REASON(devx_possible);
	state->were_possible = queues.need_row = open && state->older;
	return queues;
}
