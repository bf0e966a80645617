// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/discovery/netlink_scan.h"

#include <stdlib.h>
#include <string.h>

#include "collect/registry/update.h"
#include "collect/registry/verbs.h"
#include "host/firmware.h"
#include "host/proc.h"
#include "util/util.h"

/* In a row, for something that one did not show. */
#define MAX_SCANS 10

/* One QP of a dump, on the route without types. */
struct search {
	struct registry *registry;
	struct device *device;
	const struct nldev_resource *listed;
	const struct nldev_resource *cm_id; /* or NULL */
	struct qp *earlier;		    /* as an earlier dump had it, or NULL */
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

/* A QP has no port until it leaves RESET, and that change prompts another scan. */
static bool can_peek(const struct search *search, const struct control *control)
{
	return control->nobtf && search->listed->port != UNKNOWN &&
	       !verbs_is_special(search->listed->type);
}

/* Queries this one QP, so that the kprobe shows its kernel object and no other. */
static int peek(struct search *search, struct control *control)
{
	const struct nldev_resource *listed = search->listed;
	struct nldev_resource answer;
	int err;

	control_take_peek(control);
	err = nldev_qp(search->registry->devices.nldev, search->device->info.index, listed->port,
		       listed->qpn, &answer);
	search->peek = control_take_peek(control);
	search->mtu = err ? 0 : update_mtu_of_peek(&search->peek, &answer);
	control_drain(control);
	return err;
}

static struct qp *add_listed(struct search *search)
{
	struct registry *registry = search->registry;
	struct qp_binding binding = {
		/* No kernel object is at so low an address, and 0 stands for none in a notice. */
		.id.address = search->peek.address ?: (uint64_t)registry->serial + 1,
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
	qp->unresolved = !search->peek.address;
	return qp;
}

/* Whether an event has announced a QP that has no port yet, and so cannot be peeked at. */
static bool is_announced(const struct search *search)
{
	const struct qp *qp;

	LIST_FOREACH(qp, &search->registry->qps, link)
		if (qp->unverified && !qp->ended && qp->owner == search->owner &&
		    (qp->identity.local.qpn == UNKNOWN ||
		     (qp->identity.local.qpn == search->listed->qpn &&
		      qp->device == search->device)))
			return true;
	return false;
}

/* Returns false if it has to wait for the limit on firmware commands. */
static bool take_listed(struct search *search, struct control *control, uint64_t asked_ns,
			unsigned int reserve)
{
	/* The connection manager's id learns its QP's number a while after the QP is listed. */
	bool nameless = !search->cm_id && !strcmp(search->listed->kernel_name, "rdma_cm");
	bool peeks = can_peek(search, control);
	struct registry *registry = search->registry;
	struct qp *qp = NULL;

	search->owner = listed_owner(search);
	if (search->owner && !search->owner->selected) {
		search->owner->has_unlisted_qps = true;
		return true;
	}
	if (peeks && !firmware_take(device_cost(search->device, COST_QP_QUERY), reserve))
		return false;
	if ((peeks && peek(search, control)) ||
	    (control->nobtf && !search->peek.address && is_announced(search)))
		return true;
	/* In the second case, the kernel skipped the kprobe. */
	if ((nameless || (peeks && !search->peek.address)) &&
	    registry->scans_unprompted < MAX_SCANS)
		search->device->rescan_wanted = true;
	if (search->earlier)
		registry_remove(registry, search->earlier);
	if (search->peek.address)
		qp = registry_find_live(registry, search->peek.address);
	if (!qp)
		qp = add_listed(search);
	qp->unresolved |= nameless;
	qp->pd = search->listed->pd;
	qp->device = search->device;
	if (qp->queried_ns < asked_ns) {
		qp->queried_ns = asked_ns;
		update_from_query(qp, search->listed, search->mtu, asked_ns);
	}
	registry->addresses_wanted = true;
	registry_changed(registry, qp);
	return true;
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

/* Every port has a QP 0 and a QP 1. */
static int compare_listed(const void *first, const void *second)
{
	const struct nldev_resource *a = first, *b = second;

	return compare_qpn(a, b) ?: verbs_is_special(a->type) ? COMPARE(a->port, b->port) : 0;
}

void listed_sort(struct nldev_resource *qps, size_t count)
{
	if (count)
		qsort(qps, count, sizeof(*qps), compare_listed);
}

/* For each, the QP of that number that the kernel has told of before, or NULL. To be freed. */
static struct qp **find_known(const struct registry *registry, const struct device *device,
			      const struct nldev_resource *qps, size_t count)
{
	struct qp **known = must_alloc(count * sizeof(struct qp *)), *qp;

	LIST_FOREACH(qp, &registry->qps, link) {
		struct nldev_resource like, *found;

		if (qp->device != device || qp->ended || qp->unverified)
			continue;
		like.qpn = qp->identity.local.qpn;
		like.port = qp->identity.port;
		like.type = qp->type;
		found = bsearch(&like, qps, count, sizeof(like), compare_listed);
		if (found)
			known[found - qps] = qp;
	}
	return known;
}

/*
 * mlx5's own QPs are left out, as they are with types. So is a DCT, which only Linux 5.10 lists,
 * and then as a QP 0 in RESET.
 */
static bool is_left_out(const struct nldev_resource *listed)
{
	return !strcmp(listed->kernel_name, "mlx5_ib") ||
	       (listed->type == QP_TYPE_DRIVER && !listed->qpn);
}

size_t listed_take(struct registry *registry, struct control *control, struct device *device,
		   const struct nldev_resource *qps, size_t count, uint64_t asked_ns,
		   unsigned int reserve)
{
	struct qp **known = find_known(registry, device, qps, count);
	struct cm_ids ids = {};
	size_t i;

	for (i = 0; i < count; i++) {
		struct search search = { registry, device, &qps[i], .earlier = known[i] };

		if ((known[i] && !known[i]->unresolved) || is_left_out(&qps[i]))
			continue;
		if (qps[i].kernel_name[0] && !ids.items)
			ids = cm_ids_read(registry, device);
		search.cm_id = cm_ids_find(&ids, qps[i].qpn);
		if (!take_listed(&search, control, asked_ns, reserve))
			break;
	}
	free(ids.items);
	free(known);
	return i;
}

void listed_drop_older(struct registry *registry, const struct device *device, uint64_t since_ns)
{
	struct qp *qp = LIST_FIRST(&registry->qps), *next;

	for (; qp; qp = next) {
		next = LIST_NEXT(qp, link);
		if (qp->unresolved && qp->device == device && qp->queried_ns < since_ns)
			registry_remove(registry, qp);
	}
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
