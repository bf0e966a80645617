// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reports QPs as netlink lists them, where there is no BTF or no BPF. If the programs run, the
 * kernel's object is searched for the address of the process's ibv_qp.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collect/discovery/mlx5/devx.h"
#include "collect/discovery/mlx5/targets.h"
#include "collect/discovery/route.h"
#include "host/firmware.h"
#include "host/proc.h"
#include "util/util.h"

/* The limit on successive scans for something that an earlier scan did not show. */
#define MAX_SCANS 10

/* One QP of a dump, on the route without BTF. */
struct search {
	struct registry *registry;
	struct device *device;
	const struct nldev_resource *listed;
	const struct nldev_resource *cm_id; /* or NULL */

	struct qp_peek peek;
	struct owner *owner;
	uint64_t handle;
	bool met_stall; /* a process that may have the handle could not be read */
};

/* Of the words that the kprobe copied, the handle leads to an ibv_qp of this QPN and device. */
static uint64_t find_handle(struct search *search, const struct owner *owner)
{
	struct verbs_qp verbs;

	for (int i = 0; i < PEEK_WORDS; i++) {
		/* Kernel addresses have the top bit set. */
		int err = (int64_t)search->peek.targets[i] > 0 ?
				  verbs_read(&verbs, owner, search->peek.targets[i]) :
				  -EFAULT;

		if (err == -EAGAIN) {
			search->met_stall = true;
			return 0;
		}
		if (!err && verbs.qpn == search->listed->qpn &&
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

static struct owner *listed_owner(const struct search *search)
{
	const struct nldev_resource *listed = search->listed;

	/* rdma_cm is listed as the owner of the QPs that it creates. Its ID names the ULP. */
	if (listed->kernel_name[0] && search->cm_id && search->cm_id->kernel_name[0])
		listed = search->cm_id;
	return registry_owner_of(search->registry, search->device, listed);
}

/* Returns false if it has to wait for the limit on firmware commands. */
static bool report_listed(const struct route *route, struct search *search, uint64_t asked_ns,
			  unsigned int reserve)
{
	const struct nldev_resource *listed = search->listed;
	/* A QP has no port until it leaves RESET, and that change prompts another scan. */
	bool peeks = route->peek && listed->port != UNKNOWN && !verbs_is_special(listed->type);
	struct update update = { .kind = UPDATE_LISTED };
	struct netlink_answer *answer = &update.answer;
	struct device *device = search->device;

	search->owner = listed_owner(search);
	if (search->owner && !search->owner->selected) {
		search->owner->has_unlisted_qps = true;
		return true;
	}
	if (peeks && !firmware_take(device_cost(device, COST_QP_QUERY), reserve))
		return false;
	/* Querying this QP alone makes the kprobe report its kernel object and no other. */
	if (peeks) {
		targets_ask(route, device, listed);
		search->peek = route_query(route, device, listed->port, listed->qpn, answer);
	}
	if (answer->error) {
		targets_report(route, device, NULL, 0);
		return true;
	}
	/* The search below takes a while, and the QP may be destroyed during it. */
	update.time_ns = clock_ns();
	update.key = answer->address ? qp_key_of_address(answer->address) :
				       qp_key_of_number(device->info.index, listed->type,
							listed->port, listed->qpn);
	answer->was_known = answer->address && registry_find_live(route->registry, update.key);
	if (answer->address && !answer->was_known && !listed->kernel_name[0]) {
		search->handle = search->owner ? find_handle(search, search->owner) : 0;
		if (!search->handle)
			proc_each(try_holder, search);
	}
	targets_report(route, device, search->handle ? search->owner : NULL, answer->asked_ns);
	/* It stays unresolved, for a scan after the stall. */
	if (search->met_stall && !search->handle) {
		if (search->owner)
			search->owner->has_unlisted_qps = true;
		answer->address = 0;
		update.key = qp_key_of_number(device->info.index, listed->type, listed->port,
					      listed->qpn);
	}
	answer->resource = *listed;
	answer->asked_ns = asked_ns;
	answer->device = device;
	answer->owner = search->owner;
	answer->handle = search->handle;
	answer->has_hooks = route->peek;
	/* The connection manager's id learns its QP's number a while after the QP is listed. */
	answer->nameless = !search->cm_id && !strcmp(listed->kernel_name, "rdma_cm");
	/* In the second case, the kernel skipped the kprobe. */
	if ((answer->nameless ||
	     (peeks && !answer->address && !(search->met_stall && search->owner))) &&
	    route->registry->scans_unprompted < MAX_SCANS)
		device->rescan_wanted = true;
	update_queue_add(route->queue, &update);
	return true;
}

static int compare_qpn(const void *a, const void *b)
{
	return COMPARE(((const struct nldev_resource *)a)->qpn,
		       ((const struct nldev_resource *)b)->qpn);
}

/* A device's connection-manager ids, in the order of their QPs' numbers. */
static struct nldev_resources cm_ids_read(struct nldev *nldev, const struct device *device)
{
	struct nldev_resources ids = nldev_dump(nldev, device->info.index, NLDEV_CM_IDS);

	if (ids.count)
		qsort(ids.items, ids.count, sizeof(*ids.items), compare_qpn);
	return ids;
}

static const struct nldev_resource *cm_ids_find(const struct nldev_resources *ids, int64_t qpn)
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

void netlink_scan_sort(struct nldev_resource *qps, size_t count)
{
	if (count)
		qsort(qps, count, sizeof(*qps), compare_listed);
}

/* Returns an array, to be freed, of whether the registry knows all about each listed QP. */
static bool *find_resolved(const struct registry *registry, const struct device *device,
			   const struct nldev_resource *qps, size_t count)
{
	bool *resolved = must_alloc(count * sizeof(bool));
	const struct qp *qp;

	LIST_FOREACH(qp, &registry->qps, link) {
		struct nldev_resource like, *found;

		if (qp->device != device || qp->ended || qp->evidence.unverified ||
		    qp->evidence.unresolved)
			continue;
		like.qpn = qp->identity.local.qpn;
		like.port = qp->identity.port;
		like.type = qp->type;
		found = bsearch(&like, qps, count, sizeof(like), compare_listed);
		if (found)
			resolved[found - qps] = true;
	}
	return resolved;
}

size_t netlink_scan_take(const struct route *route, struct device *device,
			 const struct nldev_resource *qps, size_t count, uint64_t asked_ns,
			 unsigned int reserve)
{
	bool *resolved = find_resolved(route->registry, device, qps, count);
	struct nldev_resources ids = {};
	size_t i;

	for (i = 0; i < count; i++) {
		struct search search = { .registry = route->registry,
					 .device = device,
					 .listed = &qps[i] };

		if (resolved[i] || mlx5_hides_qp(&qps[i]))
			continue;
		if (qps[i].kernel_name[0] && !ids.items)
			ids = cm_ids_read(route->registry->devices.nldev, device);
		search.cm_id = cm_ids_find(&ids, qps[i].qpn);
		if (!report_listed(route, &search, asked_ns, reserve))
			break;
	}
	free(ids.items);
	free(resolved);
	return i;
}

static void report_addresses(const struct route *route, const struct device *device)
{
	struct nldev_resources ids = cm_ids_read(route->registry->devices.nldev, device);
	const struct qp *qp;

	LIST_FOREACH(qp, &route->registry->qps, link) {
		const struct nldev_resource *id = cm_ids_find(&ids, qp->identity.local.qpn);
		struct update update;

		if (!id || qp->device != device || qp->ended)
			continue;
		update = update_of_qp(UPDATE_ADDRESSES, qp);
		update.answer.resource = *id;
		update_queue_add(route->queue, &update);
	}
	free(ids.items);
}

void netlink_scan_addresses(const struct route *route)
{
	struct registry *registry = route->registry;
	const struct device *device;

	LIST_FOREACH(device, &registry->devices.list, link)
		if (registry->addresses_wanted && device->listed && device->wanted &&
		    device->info.addressed_by_ip)
			report_addresses(route, device);
	registry->addresses_wanted = false;
}
