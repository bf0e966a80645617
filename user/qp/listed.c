// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "qp/listed.h"

#include <stdlib.h>
#include <string.h>

#include "host/proc.h"
#include "qp/update.h"
#include "qp/verbs.h"
#include "util/util.h"

/* In a row, for something that one did not show. */
#define MOST_SCANS 10

/* One QP of a dump, on the route without types. */
struct search {
	struct registry *registry;
	struct device *device;
	const struct nldev_resource *listed;
	const struct nldev_resource *cm_id; /* or NULL */
	struct qp_peek peek;
	uint32_t mtu;
	struct owner *owner;
	uint64_t handle;
};

/* The right word is the one that leads to an ibv_qp of this number on this device. */
static uint64_t find_handle(const struct search *search, const struct owner *owner)
{
	struct verbs_qp verbs;

	for (int i = 0; i < PEEK_WORDS; i++) {
		/* Kernel addresses have the top bit set. */
		if ((int64_t)search->peek.targets[i] > 0 &&
		    verbs_read(&verbs, owner, search->peek.targets[i]) &&
		    verbs.qpn == search->listed->qpn &&
		    !strcmp(verbs.chardev, search->device->chardev))
			return search->peek.targets[i];
	}
	return 0;
}

/* Forked children have a copy of the object too, so the oldest process that has it wins. */
static bool try_holder(pid_t pid, void *context)
{
	struct search *search = context;
	struct owner *owner;
	uint64_t handle;

	if (!proc_has_open(proc_live_thread(pid), search->device->chardev))
		return false;
	owner = owners_get_thread(&search->registry->owners, pid);
	handle = owner ? find_handle(search, owner) : 0;
	if (handle && (!search->handle || owner->identity.start < search->owner->identity.start)) {
		search->owner = owner;
		search->handle = handle;
	}
	return false;
}

/* NULL if the threads that made the QP, its PD and its context have all gone. */
static struct owner *listed_owner(const struct search *search)
{
	const struct nldev_resource *listed = search->listed;
	struct registry *registry = search->registry;
	int64_t thread = listed->thread;

	/* The connection manager signs the QPs it makes; its id has the real owner's name. */
	if (listed->kernel_name[0])
		return owners_get_kernel(&registry->owners,
					 search->cm_id && search->cm_id->kernel_name[0] ?
						 search->cm_id->kernel_name :
						 listed->kernel_name);
	if (thread == UNKNOWN && listed->pd != UNKNOWN)
		thread = nldev_pd_thread(registry->devices.nldev, search->device->info.index,
					 listed->pd);
	return thread == UNKNOWN ? NULL : owners_get_thread(&registry->owners, (pid_t)thread);
}

/* Queries this one QP, so that the kprobe shows its kernel object and no other. */
static int peek(struct search *search, struct control *control)
{
	const struct nldev_resource *listed = search->listed;
	struct nldev_resource answer;
	int err;

	/* A QP has no port until it leaves RESET, and that change prompts another scan. */
	if (!control->untyped || listed->port == UNKNOWN)
		return 0;
	control_take_peek(control);
	err = nldev_qp(search->registry->devices.nldev, search->device->info.index, listed->port,
		       listed->qpn, listed->type, &answer);
	search->peek = control_take_peek(control);
	search->mtu = err ? 0 : update_mtu_of_peek(&search->peek, &answer);
	control_drain(control);
	return err;
}

static struct qp *add_listed(struct search *search)
{
	struct registry *registry = search->registry;
	struct qp_binding binding = {
		/* No kernel object is at so low an address. */
		.id.address = search->peek.address ?: (uint64_t)registry->serial,
		.user = !search->listed->kernel_name[0],
	};
	struct qp *qp;

	if (binding.user && search->peek.address) {
		search->handle = search->owner ? find_handle(search, search->owner) : 0;
		if (!search->handle)
			proc_each(try_holder, search);
		if (search->handle)
			binding.by_handle =
				(struct qp_alias){ search->owner->identity.pid, search->handle };
	}
	qp = registry_add(registry, &binding,
			  search->owner ?: owners_get_kernel(&registry->owners, ""));
	qp->provisional = !search->peek.address;
	return qp;
}

/* Whether an event has announced a QP that has no port yet, and so cannot be peeked at. */
static bool is_announced(const struct search *search)
{
	const struct qp *qp;

	LIST_FOREACH(qp, &search->registry->qps, link)
		if (qp->claimed && !qp->ended && qp->owner == search->owner &&
		    (qp->identity.local.qpn == UNKNOWN ||
		     (qp->identity.local.qpn == search->listed->qpn &&
		      qp->device == search->device)))
			return true;
	return false;
}

static void take_listed(struct search *search, struct control *control, uint64_t asked_ns)
{
	/* The connection manager's id learns its QP's number a while after the QP is listed. */
	bool nameless = !search->cm_id && !strcmp(search->listed->kernel_name, "rdma_cm");
	struct qp *qp = NULL;

	if (nameless && search->registry->scans_unprompted < MOST_SCANS)
		search->registry->rescan_wanted = true;
	search->owner = listed_owner(search);
	if (search->owner && !search->owner->selected) {
		search->owner->has_unlisted_qps = true;
		return;
	}
	if (peek(search, control) ||
	    (control->untyped && !search->peek.address && is_announced(search)))
		return;
	/* The kernel skipped the kprobe. */
	if (control->untyped && !search->peek.address && search->listed->port != UNKNOWN &&
	    search->registry->scans_unprompted < MOST_SCANS)
		search->registry->rescan_wanted = true;
	if (search->peek.address)
		qp = registry_find_live(search->registry, search->peek.address);
	if (!qp)
		qp = add_listed(search);
	qp->provisional |= nameless;
	qp->device = search->device;
	update_from_query(qp, search->listed, search->mtu, asked_ns);
	search->registry->addresses_wanted = true;
	registry_changed(search->registry, qp);
}

static int compare_qpn(const void *a, const void *b)
{
	return COMPARE(((const struct nldev_resource *)a)->qpn,
		       ((const struct nldev_resource *)b)->qpn);
}

/* A device's connection-manager ids, in the order of their QPs' numbers. */
struct cm_ids {
	struct nldev_resource *items;
	size_t count;
};

static struct cm_ids cm_ids_read(const struct registry *registry, const struct device *device)
{
	struct cm_ids ids;

	nldev_cm_ids(registry->devices.nldev, device->info.index, &ids.items, &ids.count);
	if (ids.count)
		qsort(ids.items, ids.count, sizeof(*ids.items), compare_qpn);
	return ids;
}

static const struct nldev_resource *cm_ids_find(const struct cm_ids *ids, int64_t qpn)
{
	struct nldev_resource like = { .qpn = qpn };

	if (!ids->count || qpn == UNKNOWN)
		return NULL;
	return bsearch(&like, ids->items, ids->count, sizeof(like), compare_qpn);
}

void listed_take_all(struct registry *registry, struct control *control, struct device *device,
		     const struct nldev_resource *qps, size_t count, uint64_t asked_ns)
{
	struct cm_ids ids = cm_ids_read(registry, device);

	for (size_t i = 0; i < count; i++) {
		struct search search = { .registry = registry,
					 .device = device,
					 .listed = &qps[i],
					 .cm_id = cm_ids_find(&ids, qps[i].qpn) };

		take_listed(&search, control, asked_ns);
	}
	free(ids.items);
}

static void address_device(struct registry *registry, const struct device *device)
{
	struct cm_ids ids = cm_ids_read(registry, device);
	struct qp *qp;

	LIST_FOREACH(qp, &registry->qps, link) {
		const struct nldev_resource *id = cm_ids_find(&ids, qp->identity.local.qpn);

		if (id && qp->device == device && !qp->ended) {
			string_copy(qp->identity.local.gid, id->local_address);
			string_copy(qp->identity.peer.gid, id->peer_address);
		}
	}
	free(ids.items);
}

void listed_add_addresses(struct registry *registry)
{
	const struct device *device;

	LIST_FOREACH(device, &registry->devices.list, link)
		if (registry->addresses_wanted && device->listed && device->wanted &&
		    device->info.addressed_by_ip)
			address_device(registry, device);
	registry->addresses_wanted = false;
}
