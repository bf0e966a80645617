// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/registry.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "host/proc.h"
#include "model/names.h"
#include "util/util.h"

static int compare_keys(const void *first, const void *second)
{
	const struct qp_key *a = &((const struct qp *)first)->key,
			    *b = &((const struct qp *)second)->key;

	return COMPARE(a->address, b->address)	     ?:
		       COMPARE(a->device, b->device) ?:
		       COMPARE(a->qpn, b->qpn)	     ?:
						       COMPARE(a->port, b->port);
}

static int compare_id(const void *a, const void *b)
{
	return memcmp(&((const struct qp *)a)->binding.id, &((const struct qp *)b)->binding.id,
		      sizeof(struct qp_id));
}

void registry_init(struct registry *registry, const struct filter *filter)
{
	*registry = (struct registry){
		.filter = filter,
		.devices.wanted = filter->device,
		.by_id.compare = compare_id,
		.by_key.compare = compare_keys,
	};
	owners_init(&registry->owners, filter);
}

static void release_qp(struct registry *registry, struct qp *qp, unsigned int slot)
{
	const struct observer *observer = &registry->observers[slot];

	if (qp->extensions.of[slot] && observer->release_qp)
		observer->release_qp(observer->context, qp);
	free(qp->extensions.of[slot]);
	qp->extensions.of[slot] = NULL;
}

static void release_owner(struct registry *registry, struct owner *owner, unsigned int slot)
{
	const struct observer *observer = &registry->observers[slot];

	if (owner->extensions.of[slot] && observer->release_owner)
		observer->release_owner(observer->context, owner);
	free(owner->extensions.of[slot]);
	owner->extensions.of[slot] = NULL;
}

unsigned int registry_observe(struct registry *registry, struct observer observer)
{
	unsigned int slot = 0;

	while (slot < MAX_OBSERVERS && registry->observers[slot].context)
		slot++;
	assert(slot < MAX_OBSERVERS);
	registry->observers[slot] = observer;
	return slot;
}

void registry_stop_observing(struct registry *registry, unsigned int slot)
{
	struct owner *owner;
	struct qp *qp;

	LIST_FOREACH(qp, &registry->qps, link)
		release_qp(registry, qp, slot);
	LIST_FOREACH(owner, &registry->owners.list, link)
		release_owner(registry, owner, slot);
	registry->observers[slot] = (struct observer){};
}

void registry_clear(struct registry *registry)
{
	struct qp *qp = LIST_FIRST(&registry->qps), *next;

	for (unsigned int slot = 0; slot < MAX_OBSERVERS; slot++)
		registry_stop_observing(registry, slot);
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

struct qp *registry_find_live(const struct registry *registry, struct qp_key key)
{
	struct qp like = { .key = key };

	return index_find(&registry->by_key, &like);
}

struct owner *registry_owner_of(struct registry *registry, const struct device *device,
				const struct nldev_resource *listed)
{
	int64_t thread = nldev_creator(registry->devices.nldev, device->info.index, listed);

	if (listed->kernel_name[0])
		return owners_get_kernel(&registry->owners, listed->kernel_name);
	return thread == UNKNOWN ? NULL : owners_get_thread(&registry->owners, (pid_t)thread);
}

struct qp *registry_add(struct registry *registry, struct qp_key key,
			const struct qp_binding *binding, struct owner *owner)
{
	struct qp *qp = registry_find_live(registry, key);

	if (qp)
		registry_end(registry, qp);
	qp = must_alloc(sizeof(*qp));
	*qp = (struct qp){
		.key = key,
		.binding = *binding,
		.bound_ns = binding->id.born_ns,
		.owner = owner,
		.identity = QP_IDENTITY_UNKNOWN,
		.type = UNKNOWN,
		.state = UNKNOWN,
		.created_ns = LONG_AGO,
		.psns = { .first = UNKNOWN, .previous = UNKNOWN },
		.epoch = { .serial = 1 },
	};
	if (!qp->bound_ns || registry_find_id(registry, &binding->id)) {
		qp->bound_ns = 0;
		qp->binding.id.born_ns = clock_ns();
	}
	qp->identity.serial = registry->serial++;
	owner->qps++;
	registry->count++;
	LIST_INSERT_HEAD(&registry->qps, qp, link);
	index_add(&registry->by_key, qp);
	if (key.address)
		index_add(&registry->by_id, qp);
	return qp;
}

void registry_end(struct registry *registry, struct qp *qp)
{
	if (qp->ended)
		return;
	qp->ended = true;
	index_remove(&registry->by_key, qp);
	/* Needed if user space added the QP to the maps just as it was being destroyed. */
	if (registry->maps && qp->bound_ns)
		maps_unbind(registry->maps, &qp->binding);
}

void registry_remove(struct registry *registry, struct qp *qp)
{
	registry_end(registry, qp);
	for (unsigned int slot = 0; slot < MAX_OBSERVERS; slot++)
		release_qp(registry, qp, slot);
	registry_schedule(registry, qp, 0);
	if (qp->key.address)
		index_remove(&registry->by_id, qp);
	LIST_REMOVE(qp, link);
	registry->count--;
	qp->owner->qps--;
	free(qp->cells);
	free(qp);
}

void registry_remove_ended(struct registry *registry)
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
		for (unsigned int slot = 0; slot < MAX_OBSERVERS; slot++)
			release_owner(registry, owner, slot);
		owners_remove(&registry->owners, owner);
	}
	name_cache_expire(&registry->owners.name_cache);
}

void registry_schedule(struct registry *registry, struct qp *qp, uint64_t when_ns)
{
	if (!qp->due.ns && when_ns)
		LIST_INSERT_HEAD(&registry->due, qp, due.link);
	else if (qp->due.ns && !when_ns)
		LIST_REMOVE(qp, due.link);
	if (!qp->due.ns || when_ns < qp->due.ns)
		qp->due.ns = when_ns;
}

static bool matches(const struct registry *registry, const struct qp *qp)
{
	return qp->owner->selected && devices_want(&registry->devices, qp->device);
}

bool registry_is_shown(const struct registry *registry, const struct qp *qp)
{
	uint32_t port = registry->filter->port;

	if (!qp->selected || qp->evidence.duplicate || !matches(registry, qp))
		return false;
	return !port || qp->identity.port == port || (qp->identity.port == UNKNOWN && qp->ready_ns);
}

static void bind_to_maps(struct registry *registry, struct qp *qp)
{
	int err;

	if (qp->bound_ns || qp->ended || qp->evidence.unresolved || !qp->key.address ||
	    !registry->maps)
		return;
	err = maps_bind(registry->maps, &qp->binding);
	if (!err)
		qp->bound_ns = clock_ns();
	else if (err == -E2BIG)
		registry->refused++;
}

void registry_qp_updated(struct registry *registry, struct qp *qp)
{
	qp->selected |= matches(registry, qp);
	if (!qp->selected)
		return;
	bind_to_maps(registry, qp);
	registry_schedule(registry, qp, LONG_AGO);
}

/* The last search for devices may have come while this QP's was changing namespace. */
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
	owner->thread_changes++;
	owner->thread_has_ended = false;
	LIST_FOREACH(qp, &registry->qps, link)
		if (qp->owner == owner && !qp->ended)
			registry_qp_updated(registry, qp);
}

/*
 * An update reports a thread's end, unless the kernel skipped the hook, or the thread called exec
 * and took the main thread's ID. A process that is ending as a whole is gone by the second check.
 */
static void review_thread(struct registry *registry, struct owner *owner)
{
	if (owner->thread_has_ended && owner->thread_had_ended && !owner->ended)
		registry_replace_thread(registry, owner);
	owner->thread_had_ended = owner->thread_has_ended;
}

/* No hook reports the end of a QP that only netlink knows, or of an older QP 0 or QP 1. */
static bool went_with_device(const struct qp *qp)
{
	return qp->device && !qp->device->listed &&
	       (qp->evidence.unresolved ||
		(verbs_is_special(qp->type) && qp->created_ns == LONG_AGO));
}

void registry_review(struct registry *registry)
{
	struct owner *owner;
	struct qp *qp;

	LIST_FOREACH(qp, &registry->qps, link) {
		if (qp->evidence.unverified && !qp->device && !qp->selected)
			qp->device = devices_find_chardev(&registry->devices, qp->evidence.chardev);
		if (went_with_device(qp))
			registry_end(registry, qp);
		if (!qp->selected || (!qp->bound_ns && !qp->evidence.unresolved))
			registry_qp_updated(registry, qp);
	}
	LIST_FOREACH(owner, &registry->owners.list, link) {
		review_thread(registry, owner);
		if (owner->selected && owner->has_unlisted_qps && !owner_is_stalled(owner)) {
			owner->has_unlisted_qps = false;
			registry->rescan_wanted = true;
		}
	}
}

struct qp_identity qp_identify(const struct qp *qp)
{
	struct qp_identity identity = qp->identity;

	string_copy(identity.device, qp->device ? qp->device->info.name : "");
	/* Without BTF, a peer that was asked for in vain is remembered too. */
	if (qp->state == QP_STATE_INIT && !qp->evidence.stale)
		identity.peer = (struct endpoint)ENDPOINT_UNKNOWN;
	identity.type = name_of_qp_type(qp->type);
	identity.state = name_of_qp_state(qp->state);
	return identity;
}
