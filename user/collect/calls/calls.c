// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/calls/calls.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "calls.skel.h"
#include "host/bpf/maps.h"
#include "host/bpf/object.h"
#include "host/system.h"
#include "util/util.h"

/* A busy process has a few dozen cells, for each device. */
#define CELLS_PER_QP 2
#define MIN_CELLS 4096
/* One for each process and device. The kernel is asked for those that do not fit. */
#define MAX_TOLD_LIMITS 512
/* One for each process, command and errno. The failures of those that do not fit take more room. */
#define MAX_FLOODS 1024

/* What a cell of the map held when it was last read. */
struct seen {
	struct usage_key key;
	uint64_t count;
	uint64_t sum;
};

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct usage_key));
}

static bool has_doorbell_by_write(const struct registry *registry)
{
	const struct device *device;

	LIST_FOREACH(device, &registry->devices.list, link)
		if (device_has(device, DRIVER_DOORBELL_BY_WRITE))
			return true;
	return false;
}

/*
 * A software device's doorbells use write(), which only an old libibverbs uses for commands. There
 * that hook is attached only once it is needed, unless all failures are wanted from the start.
 */
static bool defers_writes(const struct calls *calls)
{
	return has_doorbell_by_write(calls->registry) &&
	       (calls->settings->source == SOURCE_RING || !calls->settings->wants.events);
}

static void choose_programs(struct calls *calls, struct calls_bpf *object, enum hook_method method)
{
	const struct trace_settings *settings = calls->settings;
	bool uverbs = system_has_module("ib_uverbs");
	bool has_btf = method != HOOK_NO_BTF;
	bool by_fentry = method == HOOK_FENTRY && system_module_has_btf("ib_uverbs");
	bool writes = settings->source != SOURCE_RING || !has_doorbell_by_write(calls->registry);

	calls->sees_ulps = has_btf && filter_admits_ulps(calls->registry->filter);
	calls->sees_polls =
		calls->sees_ulps && settings->source != SOURCE_RING && settings->wants.mrs;
	bpf_program__set_autoload(object->progs.ioctl_begun, by_fentry);
	bpf_program__set_autoload(object->progs.ioctl_done, by_fentry);
	bpf_program__set_autoload(object->progs.write_begun, by_fentry && writes);
	bpf_program__set_autoload(object->progs.write_done, by_fentry && writes);
	bpf_program__set_autoload(object->progs.nobtf_ioctl_begun, uverbs && !by_fentry);
	bpf_program__set_autoload(object->progs.nobtf_ioctl_done, uverbs && !by_fentry);
	bpf_program__set_autoload(object->progs.nobtf_write_begun, uverbs && !by_fentry && writes);
	bpf_program__set_autoload(object->progs.nobtf_write_done, uverbs && !by_fentry && writes);
	bpf_program__set_autoattach(object->progs.write_begun, false);
	bpf_program__set_autoattach(object->progs.write_done, false);
	bpf_program__set_autoattach(object->progs.nobtf_write_begun, false);
	bpf_program__set_autoattach(object->progs.nobtf_write_done, false);
	bpf_program__set_autoload(object->progs.object_made, uverbs && defers_writes(calls));
	bpf_program__set_autoload(object->progs.pinning, uverbs && settings->wants.events);
	calls->sees_removals = has_btf;
	bpf_program__set_autoload(object->progs.mr_removed, by_fentry);
	bpf_program__set_autoload(object->progs.mr_removed_by_kprobe, has_btf && !by_fentry);
	bpf_program__set_autoload(object->progs.mr_allocated, calls->sees_ulps);
	bpf_program__set_autoload(object->progs.cq_polled, calls->sees_polls);
}

/* The return hook goes first, as in calls.bpf.c. Under --source ring these may not be loaded. */
static int hook_writes(struct calls_bpf *object)
{
	int err = ATTACH(write_done) ?: ATTACH(write_begun);

	return err ?: ATTACH(nobtf_write_done) ?: ATTACH(nobtf_write_begun);
}

static int hook_or_await_writes(const struct calls *calls, struct calls_bpf *object)
{
	int err;

	if (!bpf_program__autoload(object->progs.object_made))
		return hook_writes(object);
	err = KPROBE(object_made, false, "rdma_alloc_begin_uobject");
	return err && calls->settings->source != SOURCE_RING ? hook_writes(object) : err;
}

static int start(struct calls *calls, enum hook_method method)
{
	struct calls_bpf *object = calls_bpf__open_opts(object_options());
	int err;

	if (!object)
		return -errno;
	choose_programs(calls, object, method);
	object->rodata->events_wanted = calls->settings->wants.events;
	/* Any second overlaps two of those by which events are folded. */
	object->rodata->max_described = 2 * max_failures(calls->settings->max_events);
	err = bpf_map__set_max_entries(object->maps.usage,
				       MAX(CELLS_PER_QP * calls->settings->max_qps, MIN_CELLS));
	if (!err && calls->settings->wants.events)
		err = bpf_map__set_max_entries(object->maps.told_limits, MAX_TOLD_LIMITS) ?:
			      bpf_map__set_max_entries(object->maps.floods, MAX_FLOODS);
	if (!err)
		err = object_start(object->skeleton, calls->registry->maps);
	if (!err)
		err = hook_or_await_writes(calls, object);
	if (err) {
		calls_bpf__destroy(object);
		return err;
	}
	/* These only improve a hint. The function has had three names; vendors add a fourth. */
	KPROBE(pinning, false, "ib_umem_get", "__ib_umem_get_va", "ib_umem_get_va");
	hook_kprobe(object->progs.pinning, &calls->peer_pinning, false,
		    (const char *[]){ "ib_umem_get_peer", NULL });
	calls->object = object;
	return 0;
}

void calls_start(struct calls *calls, struct registry *registry,
		 const struct trace_settings *settings)
{
	enum hook_method method = HOOK_NONE;
	int err = -EAGAIN;

	*calls = (struct calls){ registry, settings, .cells.compare = compare_keys };
	while (err && hook_next_method(HOOK_FOR_COMMANDS, registry->hooked_by, &method))
		err = start(calls, method);
	if (err)
		log_line("cannot hook the uverbs commands, so calls are unseen: %s; -v says more",
			 strerror(-err));
}

void calls_stop(struct calls *calls)
{
	bpf_link__destroy(calls->peer_pinning);
	calls_bpf__destroy(calls->object);
	index_destroy(&calls->cells, free);
}

void calls_take_update(void *context, const struct update *update)
{
	const struct qp *qp = update->qp;

	(void)context;
	if (!qp || update->kind > UPDATE_DESTROY)
		return;
	/* The program that counts commands cannot tell a DEVX QP from any other DEVX object. */
	if (!qp->binding.user || (update->kernel->has & HAS_DEVX && update->kernel->thread))
		owner_usage(qp->owner, qp->device)->calls[usage_of_update(update->kind)]++;
}

static void add(struct control_figures *figures, const struct usage_key *key, uint64_t count,
		uint64_t sum)
{
	unsigned int bucket = MIN(key->index, SIZE_BUCKETS - 1);

	if (key->kind < CALL_KINDS)
		figures->calls[key->kind] += count;
	/* A kernel ULP's MRs are given their memory later, by work WRs. */
	if (key->kind == USAGE_REG_MR && !key->kernel_name[0]) {
		figures->reg_bytes += sum;
		control_count(figures, MEASURE_MR_SIZE, bucket, count);
	} else if (key->kind == USAGE_REG_TIME) {
		figures->reg_ns += sum;
		control_count(figures, MEASURE_REG_LATENCY, bucket, count);
	} else if (key->kind == USAGE_CQ_POLL) {
		figures->polls += count;
		figures->polled += sum;
	}
}

static void take_growth(struct calls *calls, const struct seen *seen, const struct usage_cell *cell)
{
	struct registry *registry = calls->registry;
	const struct usage_key *key = &seen->key;
	struct owner *owner;

	if (key->kind == USAGE_MR_REMOVED) {
		calls->mrs.changed = true;
		return;
	}
	owner = owners_get_described(&registry->owners, &cell->owner, key->kernel_name);
	add(owner_usage(owner, devices_find_key(&registry->devices, key->device)), key,
	    cell->count - seen->count, cell->sum - seen->sum);
	calls->mrs.changed |=
		owner->selected && (key->kind == USAGE_REG_MR || key->kind == USAGE_DEREG_MR);
}

/* A cell is deleted once it has been read after its process has ended. */
static void take_cell(void *context, const void *map_key, const void *value)
{
	const struct usage_key *key = map_key;
	const struct usage_cell *cell = value;
	struct calls *calls = context;
	struct seen *seen = index_find(&calls->cells, key);

	if (!seen) {
		seen = must_alloc(sizeof(*seen));
		seen->key = *key;
		index_add(&calls->cells, seen);
	}
	if (cell->count != seen->count || cell->sum != seen->sum) {
		take_growth(calls, seen, cell);
		seen->count = cell->count;
		seen->sum = cell->sum;
	} else if (key->pid && cell->count &&
		   !owners_find(&calls->registry->owners, &cell->owner)) {
		entries_remove(bpf_map__fd(calls->object->maps.usage), key);
		index_remove(&calls->cells, seen);
		free(seen);
	}
}

/* Returns how many commands are known to have bypassed the hooks since the last call. */
static uint64_t detect_writes(struct calls *calls)
{
	uint64_t before = calls->unhooked;

	if (calls->object->bss->unhooked_commands != before)
		hook_writes(calls->object);
	calls->unhooked = calls->object->bss->unhooked_commands;
	calls->has_unhooked = calls->unhooked != before;
	return calls->unhooked - before;
}

uint64_t calls_read(struct calls *calls)
{
	uint64_t before = calls->lost, lost;

	if (!calls->object)
		return 0;
	lost = detect_writes(calls);
	lost += entries_each(bpf_map__fd(calls->object->maps.usage), sizeof(struct usage_key),
			     sizeof(struct usage_cell), take_cell, calls) != 0;
	calls->lost = calls->object->bss->lost_usage + object_misses(calls->object->skeleton, NULL);
	lost += calls->lost - before;
	calls->has_lost = lost;
	calls->mrs.changed |= calls->has_lost;
	if (calls->settings->wants.mrs)
		mrs_count(&calls->mrs, calls->registry, calls->sees_removals,
			  calls->object->bss->pd_changed_ns);
	return lost;
}

struct quality calls_quality(const struct calls *calls, const struct owner *owner)
{
	if (!calls->object)
		return quality_judge(false, REASON(hook_failed));
	if (owner_is_kernel(owner) && !calls->sees_ulps)
		return quality_judge(false, REASON(no_module_btf));
	return quality_judge(true, calls->mrs.reasons | (calls->has_lost ? REASON(calls_lost) : 0) |
					   (calls->has_unhooked ? REASON(commands_by_write) : 0));
}

void calls_reported(struct owner *owner)
{
	for (size_t i = 0; i < owner->usage_count; i++) {
		struct control_figures *figures = &owner->usages[i].figures;

		free(figures->buckets);
		*figures = (struct control_figures){ .mrs = figures->mrs,
						     .mr_bytes = figures->mr_bytes };
	}
}
