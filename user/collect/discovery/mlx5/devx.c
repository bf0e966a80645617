// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/discovery/mlx5/devx.h"

#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "abi/usage.h"
#include "collect/discovery/mlx5/devx_file.h"
#include "collect/discovery/mlx5/targets.h"
#include "host/firmware.h"
#include "host/proc.h"
#include "host/system.h"
#include "util/thread.h"
#include "util/util.h"

/* The pause after a walk of all descriptors, and the multiple of its CPU time that is added. */
#define WALK_REST_NS NS_PER_SECOND
#define WALK_REST_FACTOR 10
/* A waiting caller leaves this fraction of the rate limit. */
#define WAITING_MARGIN 8

/* An owner's extension. */
struct devx_owner {
	struct devx_file **files;
	size_t count;
	reason_set were_possible; /* at the report before, and so for a part of this interval */
	/* Without BTF: it is older than the hooks, and its verbs QPs may not all have been found.
	 */
	bool may_lack_qps;
	bool lacked_qps; /* at the report before */
	/* Where the hooks missed an object in this interval, which may have gone before any scan.
	 */
	const struct device *missed;
};

/* A QP's extension. */
struct devx_qp {
	uint64_t file;
};

static struct devx_owner *state_of(const struct devx *devx, struct owner *owner)
{
	return extension_get(&owner->extensions, devx->slot, sizeof(struct devx_owner));
}

static bool is_wanted_mlx5(const struct device *device)
{
	return device && device->listed && device->wanted && device->driver == RDMA_DRIVER_MLX5;
}

static struct devx_file *find_file(const struct devx_owner *state, uint64_t address)
{
	for (size_t i = 0; state && i < state->count; i++)
		if (state->files[i]->uverbs.address == address)
			return state->files[i];
	return NULL;
}

/* Returns NULL for a file that is of no interest, or whose process has no pid here. */
static struct devx_file *get_file(struct devx *devx, const struct devx_holder *holder)
{
	struct registry *registry = devx->route->registry;
	struct device *device = devices_find_key(&registry->devices, DEVICE_BY_NODE | holder->node);
	struct devx_owner *state;
	struct devx_file *file;
	struct owner *owner;

	if (!devx->programs || !is_wanted_mlx5(device) || !holder->owner.pid)
		return NULL;
	owner = owners_get_process(&registry->owners, &holder->owner);
	state = state_of(devx, owner);
	file = find_file(state, holder->file);
	if (!file) {
		file = must_alloc(sizeof(*file));
		file->uverbs =
			(struct uverbs_file){ (pid_t)holder->owner.pid, (int)holder->fd,
					      holder->file,
					      .program = devx_borrow_program(devx->programs) };
		file->route = devx->route;
		file->programs = devx->programs;
		file->owner = owner;
		state->files = must_grow(state->files, state->count, sizeof(struct devx_file *));
		state->files[state->count++] = file;
		LIST_INSERT_HEAD(&devx->files, file, link);
	}
	file->device = device;
	file->process = holder->owner;
	file->mm = holder->mm;
	return file;
}

static void updated(void *context, const struct update *update)
{
	const struct kernel_update *kernel = update->kernel;
	struct devx *devx = context;
	struct devx_file *file;

	if (update->kind != UPDATE_DEVX && !(update_from_hook(update) && kernel->has & HAS_DEVX))
		return;
	if (update->qp && kernel->file)
		((struct devx_qp *)extension_get(&update->qp->extensions, devx->slot,
						 sizeof(struct devx_qp)))
			->file = kernel->file;
	if (update->kind != UPDATE_DEVX && update->kind != UPDATE_CREATE)
		return;
	file = get_file(devx, &(struct devx_holder){ kernel->owner, kernel->file, kernel->mm,
						     kernel->device, .fd = -1 });
	if (file && update->kind == UPDATE_DEVX)
		state_of(devx, file->owner)->missed = file->device;
	if (file && (!kernel->queues.known || kernel->queues.lacks_sq || kernel->queues.lacks_cqs))
		file->wants_listing = true;
}

static void release_owner(void *context, struct owner *owner)
{
	struct devx_owner *state = state_of(context, owner);

	for (size_t i = 0; i < state->count; i++) {
		LIST_REMOVE(state->files[i], link);
		devx_file_free(state->files[i]);
	}
	free(state->files);
	*state = (struct devx_owner){};
}

void devx_init(struct devx *devx, const struct route *route)
{
	devx->route = route;
	devx->slot = registry_observe(route->registry,
				      (struct observer){ devx, updated, NULL, release_owner });
}

void devx_stop(struct devx *devx)
{
	struct owner *owner;

	LIST_FOREACH(owner, &devx->route->registry->owners.list, link)
		if (owner->extensions.of[devx->slot])
			release_owner(devx, owner);
	devx->past_skips = devx_skips(devx);
	devx_programs_stop(devx->programs);
	devx->programs = NULL;
	devx->has_failed = false;
}

static bool is_needed(const struct registry *registry)
{
	const struct qp *qp;

	if (devices_want_driver(&registry->devices, RDMA_DRIVER_MLX5))
		return true;
	LIST_FOREACH(qp, &registry->qps, link)
		if (qp->identity.is_devx && !qp->ended)
			return true;
	return false;
}

/* The hooks run while there is a device. A kprobe dies with its module, as every object does. */
void devx_follow_devices(struct devx *devx)
{
	const struct registry *registry = devx->route->registry;
	bool has_use = is_needed(registry);
	int err;

	if (system_module_is_new("mlx5_ib", &devx->module) || (!has_use && devx->programs))
		devx_stop(devx);
	if (!has_use || !registry->maps || devx->programs || devx->has_failed)
		return;
	err = devx_programs_start(&devx->programs, registry->maps, devx->max_qps);
	devx->has_failed = err;
	devx->wants_walk = !err;
	if (err)
		log_line("DEVX queues are unseen, as mlx5_ib cannot be hooked: %s; -v says more",
			 strerror(-err));
}

uint64_t devx_skips(const struct devx *devx)
{
	return devx->past_skips + devx_programs_skips(devx->programs);
}

struct holders {
	struct devx_holder *items;
	size_t count;
};

/*
 * Another rdmasnoop may have borrowed the file, and its workers share its descriptors. A process
 * with queues cannot hide by its name.
 */
static bool is_borrower(const struct devx_holder *holder)
{
	const char *name = holder->owner.comm;

	return !holder->pinned_pages &&
	       (!strncmp(name, "rdmasnoop", strlen("rdmasnoop")) || !strcmp(name, WORKER_NAME));
}

static void take_holder(void *context, const struct devx_holder *holder)
{
	struct holders *holders = context;

	if (is_borrower(holder))
		return;
	holders->items = must_grow(holders->items, holders->count, sizeof(*holder));
	holders->items[holders->count++] = *holder;
}

static int compare_holders(const void *first, const void *second)
{
	const struct devx_holder *a = first, *b = second;

	return COMPARE(a->file, b->file) ?: COMPARE(a->owner.start_ns, b->owner.start_ns);
}

/* Forked children hold a file too. Its objects are those of the oldest process that does. */
static void walk(struct devx *devx)
{
	uint64_t cpu_ns = thread_cpu_ns();
	struct holders holders = {};

	devx->wants_walk = devx_each_holder(devx->programs, &devx->route->registry->devices,
					    take_holder, &holders);
	if (holders.count)
		qsort(holders.items, holders.count, sizeof(*holders.items), compare_holders);
	for (size_t i = 0; i < holders.count; i++) {
		struct devx_file *file = i && holders.items[i].file == holders.items[i - 1].file ?
						 NULL :
						 get_file(devx, &holders.items[i]);

		if (!file)
			continue;
		file->wants_listing = file->is_unexplored = true;
		state_of(devx, file->owner)->may_lack_qps = !devx->route->registry->has_btf;
	}
	free(holders.items);
	devx->next_walk_ns =
		clock_ns() + WALK_REST_NS + WALK_REST_FACTOR * (thread_cpu_ns() - cpu_ns);
}

static bool is_wanted(const struct devx_file *file)
{
	return file->owner->selected && !file->owner->ended && is_wanted_mlx5(file->device);
}

uint64_t devx_scan(struct devx *devx, bool waits)
{
	unsigned int reserve = waits ? firmware_limit() / WAITING_MARGIN :
				       MIN(firmware_share(), firmware_limit() / 4);
	uint64_t now_ns = clock_ns(), next_ns = UINT64_MAX;
	struct devx_file *file;

	if (!devx->programs)
		return next_ns;
	if (devx->wants_walk && devx->next_walk_ns <= now_ns)
		walk(devx);
	if (devx->wants_walk)
		next_ns = devx->next_walk_ns;
	LIST_FOREACH(file, &devx->files, link) {
		if (!is_wanted(file) || !devx_file_is_due(file))
			continue;
		if (file->next_ns <= now_ns)
			devx_file_scan(file, devx->locates, reserve);
		if (devx_file_is_due(file))
			next_ns = MIN(next_ns, file->next_ns);
		if (devx_file_is_pending(file))
			firmware_set_listing(true);
	}
	return next_ns;
}

bool devx_is_pending(const struct devx *devx)
{
	const struct devx_file *file;

	LIST_FOREACH(file, &devx->files, link)
		if (is_wanted(file) && devx_file_is_pending(file))
			break;
	return file;
}

void devx_query(struct devx *devx, const struct qp *qp)
{
	const struct devx_qp *state = qp->extensions.of[devx->slot];
	struct devx_file *file =
		state ? find_file(qp->owner->extensions.of[devx->slot], state->file) : NULL;

	if (file)
		devx_file_query(file, qp);
}

bool devx_has_unlisted(const struct devx *devx, const struct owner *owner,
		       const struct device *device)
{
	const struct devx_owner *state = owner->extensions.of[devx->slot];

	for (size_t i = 0; state && i < state->count; i++)
		if (state->files[i]->device == device && state->files[i]->has_unlisted)
			return true;
	return state && state->missed == device;
}

static bool may_have_queues(const struct devx *devx, const struct owner *owner,
			    const struct device *device)
{
	const struct devx_owner *state = owner->extensions.of[devx->slot];

	if (devx->has_failed)
		return is_wanted_mlx5(device) && owner->thread &&
		       proc_has_open(owner->thread, device->chardev);
	for (size_t i = 0; i < state->count; i++)
		if (state->files[i]->device == device && state->files[i]->is_unexplored)
			return true;
	return false;
}

/* A QP that has just been created is not in the registry yet, so it takes two reports in a row. */
static bool lacks_qps(const struct devx *devx, struct owner *owner)
{
	const struct registry *registry = devx->route->registry;
	struct devx_owner *state = state_of(devx, owner);
	bool lacked = state->lacked_qps;
	int result;

	if (!state->may_lack_qps)
		return false;
	if (devices_are_incomplete(&registry->devices)) {
		state->lacked_qps = true;
		return false;
	}
	result = targets_are_missing(registry, owner, state->files, state->count);
	state->may_lack_qps = state->lacked_qps = result < 0 ? !owner->qps : result;
	return lacked && state->lacked_qps;
}

struct unlisted_queues devx_report(const struct devx *devx, struct owner *owner,
				   struct snapshot *snapshot)
{
	struct devx_owner *state = state_of(devx, owner);
	struct unlisted_queues queues = {};
	const struct device *device;
	reason_set possible;
	size_t open = 0;

	LIST_FOREACH(device, &devx->route->registry->devices.list, link) {
		if (devx_has_unlisted(devx, owner, device)) {
			struct row *row = snapshot_add_owner(snapshot, &owner->identity);

			row->kind = ROW_UNLISTED;
			string_copy(row->qp.device, device->info.name);
			row->rdma_status = STATUS_HAS_QPS;
			row->sends = row->receives = quality_judge(false, REASON(devx));
			queues.are_known = true;
		} else if (may_have_queues(devx, owner, device)) {
			queues.device = open++ ? NULL : device;
		}
	}
	possible = open ? REASON(devx_possible) : 0;
	if (lacks_qps(devx, owner) && !possible) {
		possible = REASON(qps_unlisted);
		queues.device = state->count == 1 ? state->files[0]->device : NULL;
	}
	queues.possible = possible | state->were_possible;
	queues.need_row = possible != 0;
	state->were_possible = possible;
	state->missed = NULL;
	return queues;
}
