// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/registry.h"

#include <errno.h>
#include <stdlib.h>

#include "abi/raw_event.h"
#include "host/proc.h"
#include "util/util.h"

static int compare_address(const void *a, const void *b)
{
	return COMPARE(((const struct qp *)a)->binding.id.address,
		       ((const struct qp *)b)->binding.id.address);
}

static int compare_id(const void *a, const void *b)
{
	return compare_address(a, b) ?:
				       COMPARE(((const struct qp *)a)->binding.id.born_ns,
					       ((const struct qp *)b)->binding.id.born_ns);
}

void registry_init(struct registry *registry, const struct filter *filter)
{
	*registry = (struct registry){
		.filter = filter,
		.devices.wanted = filter->device,
		.by_id.compare = compare_id,
		.by_address.compare = compare_address,
	};
	owners_init(&registry->owners, filter);
}

void registry_clear(struct registry *registry)
{
	struct qp *qp = LIST_FIRST(&registry->qps), *next;

	/* The maps go too, and need no tidying. */
	registry->maps = NULL;
	for (; qp; qp = next) {
		next = LIST_NEXT(qp, link);
		registry_remove(registry, qp);
	}
	owners_clear(&registry->owners);
	devices_clear(&registry->devices);
}

struct qp *registry_find_id(const struct registry *registry, const struct qp_id *id)
{
	struct qp like = { .binding.id = *id };

	return index_find(&registry->by_id, &like);
}

struct qp *registry_find_live(const struct registry *registry, uint64_t address)
{
	struct qp like = { .binding.id.address = address };

	return index_find(&registry->by_address, &like);
}

struct qp *registry_add(struct registry *registry, const struct qp_binding *binding,
			struct owner *owner)
{
	struct qp *qp = registry_find_live(registry, binding->id.address);

	if (qp)
		registry_end(registry, qp);
	qp = must_alloc(sizeof(*qp));
	*qp = (struct qp){
		.binding = *binding,
		.bound_ns = binding->id.born_ns,
		.owner = owner,
		.identity = QP_IDENTITY_UNKNOWN,
		.type = UNKNOWN,
		.state = UNKNOWN,
		.former_state = UNKNOWN,
		.handle = NO_HANDLE,
		.created_ns = LONG_AGO,
		.first_psn = UNKNOWN,
		.watched_psn = UNKNOWN,
		.epoch = { .serial = 1, .resets = binding->resets },
	};
	if (!qp->bound_ns || registry_find_id(registry, &binding->id)) {
		qp->bound_ns = 0;
		qp->binding.id.born_ns = clock_ns();
	}
	qp->identity.serial = registry->serial++;
	owner->qps++;
	registry->count++;
	LIST_INSERT_HEAD(&registry->qps, qp, link);
	index_add(&registry->by_id, qp);
	index_add(&registry->by_address, qp);
	return qp;
}

void registry_end(struct registry *registry, struct qp *qp)
{
	if (qp->ended)
		return;
	qp->ended = true;
	index_remove(&registry->by_address, qp);
	/* Needed if it was entered from here just as it was being destroyed. */
	if (registry->maps && qp->bound_ns)
		maps_unbind(registry->maps, &qp->binding);
}

void registry_remove(struct registry *registry, struct qp *qp)
{
	registry_end(registry, qp);
	registry_schedule(registry, qp, 0);
	index_remove(&registry->by_id, qp);
	LIST_REMOVE(qp, link);
	registry->count--;
	qp->owner->qps--;
	free(qp->cells);
	free(qp);
}

void registry_sweep(struct registry *registry, void (*forget)(void *context, struct owner *owner),
		    void *context)
{
	struct owner *owner, *next_owner;
	struct qp *qp, *next_qp;

	for (qp = LIST_FIRST(&registry->qps); qp; qp = next_qp) {
		next_qp = LIST_NEXT(qp, link);
		if (qp->ended)
			registry_remove(registry, qp);
	}
	for (owner = LIST_FIRST(&registry->owners.list); owner; owner = next_owner) {
		next_owner = LIST_NEXT(owner, link);
		if (!owner->ended || owner->qps)
			continue;
		if (forget)
			forget(context, owner);
		owners_remove(&registry->owners, owner);
	}
	name_cache_expire(&registry->owners.name_cache);
}

void registry_schedule(struct registry *registry, struct qp *qp, uint64_t when_ns)
{
	if (!qp->due_ns && when_ns)
		LIST_INSERT_HEAD(&registry->due, qp, due_link);
	else if (qp->due_ns && !when_ns)
		LIST_REMOVE(qp, due_link);
	if (!qp->due_ns || when_ns < qp->due_ns)
		qp->due_ns = when_ns;
}

static bool matches(const struct registry *registry, const struct qp *qp)
{
	return qp->owner->selected && devices_want(&registry->devices, qp->device);
}

bool registry_is_shown(const struct registry *registry, const struct qp *qp)
{
	uint32_t port = registry->filter->port;

	if (!qp->selected || qp->duplicate || !matches(registry, qp))
		return false;
	return !port || qp->identity.port == port || (qp->identity.port == UNKNOWN && qp->ready_ns);
}

static void bind_to_maps(struct registry *registry, struct qp *qp)
{
	int err;

	if (qp->bound_ns || qp->ended || qp->unresolved || !registry->maps)
		return;
	err = maps_bind(registry->maps, &qp->binding);
	if (!err)
		qp->bound_ns = clock_ns();
	else if (err == -E2BIG)
		registry->refused++;
}

void registry_changed(struct registry *registry, struct qp *qp)
{
	qp->selected |= matches(registry, qp);
	if (!qp->selected)
		return;
	bind_to_maps(registry, qp);
	qp->retries = 0;
	registry_schedule(registry, qp, LONG_AGO);
}

/* The last search may have come as its device moved, or lost the way to that one's namespace. */
static bool is_stray(const struct qp *qp)
{
	return qp->owner->selected && !qp->ended && !(qp->device && qp->device->listed);
}

void registry_refresh_devices(struct registry *registry)
{
	const struct qp *qp;

	LIST_FOREACH(qp, &registry->qps, link)
		if (is_stray(qp))
			devices_miss_one(&registry->devices);
	devices_refresh(&registry->devices);
}

void registry_replace_thread(struct registry *registry, struct owner *owner)
{
	pid_t pid = (pid_t)owner->identity.pid;
	struct qp *qp;

	/* A thread that calls exec takes the main one's id, and so can slip through the search. */
	owner->thread = proc_live_thread(pid) ?: pid;
	owner->lost_thread = true;
	owner->thread_has_ended = false;
	LIST_FOREACH(qp, &registry->qps, link)
		if (qp->owner == owner && !qp->ended)
			registry_changed(registry, qp);
}

/*
 * An event tells of a thread's end, unless the kernel skipped the hook, or the thread called exec
 * and took the main one's id. A process that is ending as a whole is gone by the second look.
 */
static void review_thread(struct registry *registry, struct owner *owner)
{
	if (owner->thread_has_ended && owner->thread_had_ended && !owner->ended)
		registry_replace_thread(registry, owner);
	owner->thread_had_ended = owner->thread_has_ended;
}

void registry_review(struct registry *registry)
{
	struct owner *owner;
	struct qp *qp;

	LIST_FOREACH(qp, &registry->qps, link) {
		if (qp->unverified && !qp->device && !qp->selected)
			qp->device = devices_find_chardev(&registry->devices, qp->verbs.chardev);
		if (!qp->selected || (!qp->bound_ns && !qp->unresolved))
			registry_changed(registry, qp);
	}
	LIST_FOREACH(owner, &registry->owners.list, link) {
		review_thread(registry, owner);
		if (owner->selected && owner->has_unlisted_qps) {
			owner->has_unlisted_qps = false;
			registry->rescan_wanted = true;
		}
	}
}
