// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/update.h"

#include <errno.h>

#include "abi/usage.h"
#include "collect/registry/psn.h"
#include "host/port.h"
#include "util/util.h"

/* INIT, RTR and RTS: no QP can post before its third change. */
#define MODIFIES_TO_RTS 3

/* Datagram and DC QPs have no peer, and drivers leave stale values where it would be. */
static bool can_have_peer(const struct qp *qp)
{
	return !verbs_is_datagram(qp->type) && !verbs_is_dc(qp->type);
}

static bool is_connected(const struct qp *qp)
{
	return can_have_peer(qp) && qp->state >= QP_STATE_RTR;
}

static void set_mtu(struct qp *qp, uint32_t mtu)
{
	if (mtu && !verbs_is_datagram(qp->type) && qp->state >= QP_STATE_RTR)
		qp->mtu = mtu;
}

/* Without BTF, the binding's type is read from a command that may have been another driver's. */
static void set_type(struct qp *qp, int64_t type)
{
	if (type == QP_TYPE_DRIVER && verbs_is_dc(qp->binding.type) &&
	    device_has(qp->device, DRIVER_HAS_DC))
		type = qp->binding.type;
	qp->type = type;
	qp->evidence.untracked |= type == QP_TYPE_DCT;
}

static void set_state(struct qp *qp, int64_t state, uint64_t entered_ns)
{
	/* An iWARP driver takes a QP on to RTS by itself, where no hook sees it. */
	int64_t last_seen = qp->device && qp->device->info.iwarp ? QP_STATE_INIT : QP_STATE_RTS;

	qp->state = state;
	if (state >= last_seen && !qp->ready_ns)
		qp->ready_ns = entered_ns;
	if (state == QP_STATE_RESET)
		qp->identity.peer = (struct endpoint)ENDPOINT_UNKNOWN;
}

static void set_peer_qpn(struct qp *qp, int64_t qpn)
{
	if (qpn > 0 && is_connected(qp))
		qp->identity.peer.qpn = qpn;
}

static void set_peer_address(struct registry *registry, struct qp *qp, const uint8_t *gid,
			     uint32_t peer_lid, bool is_change)
{
	bool has_lid = peer_lid && qp->device && !qp->device->info.addressed_by_ip;
	struct endpoint *peer = &qp->identity.peer;
	int64_t lid = 0;

	/* Some drivers, such as irdma, answer a query with no address. */
	if (is_change || (!peer->gid[0] && peer->lid == UNKNOWN)) {
		name_gid(peer->gid, gid);
		peer->lid = has_lid ? (int64_t)peer_lid : UNKNOWN;
	}
	if (peer->lid != UNKNOWN && qp->device)
		lid = devices_port(&registry->devices, qp->device, qp->identity.port,
				   LINK_PERIOD_NS)
			      .lid;
	if (lid > 0)
		qp->identity.local.lid = lid;
}

static void take_path(struct registry *registry, struct qp *qp, const struct qp_path *path)
{
	if (!path->is_known || !is_connected(qp))
		return;
	set_peer_qpn(qp, path->peer_qpn);
	set_peer_address(registry, qp, path->peer_gid, path->peer_lid, false);
	if (!qp->identity.local.gid[0])
		name_gid(qp->identity.local.gid, path->local_gid);
}

static void take_resource(struct registry *registry, struct qp *qp,
			  const struct netlink_answer *from)
{
	const struct nldev_resource *answer = &from->resource;

	if (qp_has_changed_since(qp, from->asked_ns)) {
		qp->evidence.stale = true;
		return;
	}
	qp->identity.local.qpn = answer->qpn;
	qp->identity.port = answer->port;
	set_type(qp, answer->type);
	/* The process will have to say what an older DCT's number is, if it has none yet. */
	qp->evidence.unverified = answer->qpn == UNKNOWN;
	/* Nothing says when it got there, if no update did. */
	set_state(qp, answer->state, qp->created_ns);
	set_peer_qpn(qp, answer->peer_qpn);
	set_mtu(qp, from->mtu);
	take_path(registry, qp, &from->path);
	psn_observe(qp, answer->sq_psn, answer->rq_psn, from->asked_ns);
}

/* From the process's own objects, for want of BTF. */
static void take_verbs(struct registry *registry, struct qp *qp, const struct verbs_qp *verbs,
		       uint64_t read_ns)
{
	if (!qp->evidence.unverified || !verbs->post_send)
		return;
	if (!devices_find_chardev(&registry->devices, verbs->chardev) && !qp->evidence.modifies) {
		devices_miss_one(&registry->devices);
		devices_refresh(&registry->devices);
	}
	string_copy(qp->evidence.chardev, verbs->chardev);
	qp->device = devices_find_chardev(&registry->devices, verbs->chardev);
	/* libibverbs fills these in only after the kernel has made the QP. */
	if (verbs->qpn) {
		qp->identity.local.qpn = verbs->qpn & QPN_MASK;
		set_type(qp, verbs->type);
		if (!qp_has_changed_since(qp, read_ns))
			set_state(qp, verbs->state, qp->created_ns);
	}
}

/* It describes the QP, and reports no change. */
static bool is_found(const struct kernel_update *kernel)
{
	return kernel->kind == UPDATE_FOUND || kernel->kind == UPDATE_QUERIED;
}

static void update_identity(struct registry *registry, struct qp *qp,
			    const struct kernel_update *kernel)
{
	qp->device = devices_get(&registry->devices, kernel->device, kernel->device_name,
				 kernel->driver);
	qp->evidence.untracked = kernel->has & HAS_UNTRACKED;
	qp->identity.local.qpn =
		kernel->qpn || !qp->evidence.untracked ? (int64_t)kernel->qpn : UNKNOWN;
	qp->identity.port = kernel->port ? (int64_t)kernel->port : UNKNOWN;
	qp->type = kernel->binding.type;

	/* ib_mad keeps these in RTS for as long as they exist, and they are never queried. */
	if (verbs_is_special(qp->type) && is_found(kernel) && qp->state == UNKNOWN)
		set_state(qp, QP_STATE_RTS, qp->created_ns);
	/* It gets a port on leaving RESET, and cannot be queried without one. */
	if (!kernel->port && qp->state == UNKNOWN)
		qp->state = QP_STATE_RESET;
	/* On iWARP only the connection manager knows the addresses. */
	if (!qp->device->info.iwarp)
		name_gid(qp->identity.local.gid, kernel->local_gid);
	else if (!is_found(kernel) || !qp->identity.peer.gid[0])
		registry->addresses_wanted = true;
}

/* Each command and each answer gives a part of it. An older QP's type takes a query. */
static void update_devx_identity(struct registry *registry, struct qp *qp,
				 const struct kernel_update *kernel)
{
	qp->device =
		qp->device ?: devices_find_key(&registry->devices, DEVICE_BY_NODE | kernel->device);
	qp->identity.is_devx = true;
	qp->identity.local.qpn = kernel->qpn;
	if (kernel->binding.type != QP_TYPE_DRIVER || kernel->kind == UPDATE_CREATE ||
	    kernel->kind == UPDATE_QUERIED)
		set_type(qp, kernel->binding.type);
}

/* A DEVX command has the index of its GID, which is valid where the peer has a GID too. */
static void update_devx_gid(struct qp *qp, const struct kernel_update *kernel)
{
	struct port_gid gid;

	if (!(kernel->has & HAS_PEER_ADDRESS) || !qp->identity.peer.gid[0] || !qp->device ||
	    qp->identity.port == UNKNOWN || (is_found(kernel) && qp->identity.local.gid[0]))
		return;
	gid = port_read_gid(qp->device->info.name, qp->identity.port, kernel->gid_index);
	string_copy(qp->identity.local.gid, gid.address);
}

static void update_attributes(struct registry *registry, struct qp *qp,
			      const struct kernel_update *kernel)
{
	if (kernel->has & HAS_SQ_PSN) {
		qp->psns.first = qp->ready_ns ? UNKNOWN : (int64_t)(kernel->sq_psn & PSN_MASK);
		psn_counter_begin(&qp->psns.sent, kernel->sq_psn, kernel->time_ns);
	}
	if (kernel->has & HAS_RQ_PSN)
		psn_counter_begin(&qp->psns.arrived, kernel->rq_psn, kernel->time_ns);
	if (kernel->has & HAS_OUTSTANDING)
		qp->outstanding = (struct outstanding){ kernel->time_ns, kernel->outstanding,
							kernel->completed, kernel->outstanding };
	if (kernel->has & HAS_STATE)
		set_state(qp, kernel->state,
			  kernel->kind == UPDATE_MODIFY && qp->state != UNKNOWN ? kernel->time_ns :
										  qp->created_ns);
	set_mtu(qp, kernel->mtu);
	if (kernel->has & HAS_PEER_QPN)
		set_peer_qpn(qp, kernel->peer_qpn);
	if (kernel->has & HAS_PEER_ADDRESS && is_connected(qp))
		set_peer_address(registry, qp, kernel->peer_gid, kernel->peer_lid,
				 !is_found(kernel));
	if (kernel->has & HAS_LIVE_PSNS)
		psn_observe(qp, kernel->sq_psn, kernel->rq_psn, kernel->time_ns);
}

/* A provider clears its queues after a reset, and is done by the QP's next change. */
static void update_epoch(struct qp *qp, const struct kernel_update *kernel)
{
	if (kernel->kind == UPDATE_DESTROY || kernel->has & HAS_RESET) {
		qp->epoch.ended_ns = qp->epoch.ended_ns ?: kernel->time_ns;
	} else if (kernel->kind == UPDATE_CREATE ||
		   (kernel->kind == UPDATE_MODIFY && qp->epoch.ended_ns)) {
		qp->epoch = (struct qp_epoch){
			.serial = qp->epoch.serial + (kernel->kind == UPDATE_MODIFY),
			.began_ns = kernel->time_ns,
		};
	}
	if (kernel->has & HAS_RESET)
		psn_forget(qp);
}

static struct qp *add_qp(struct registry *registry, struct qp_key key,
			 const struct kernel_update *kernel)
{
	struct owner *owner = kernel->binding.user ?
				      owners_get_process(&registry->owners, &kernel->owner) :
				      owners_get_kernel(&registry->owners, kernel->kernel_name);
	struct qp *qp = registry_add(registry, key, &kernel->binding, owner);

	if (kernel->kind == UPDATE_CREATE) {
		qp->created_ns = kernel->time_ns;
		qp->state = QP_STATE_RESET;
	}
	qp->evidence.unverified = !(kernel->has & HAS_IDENTITY);

	qp->evidence.stale = kernel->kind != UPDATE_CREATE;
	return qp;
}

/* The update says only what was asked for. A query has to find the result. */
static void update_nobtf(struct registry *registry, struct qp *qp,
			 const struct kernel_update *kernel)
{
	take_verbs(registry, qp, &kernel->verbs, kernel->time_ns);
	qp->evidence.stale = true;
	if (kernel->kind != UPDATE_MODIFY)
		return;

	if (kernel->has & HAS_PEER_QPN && kernel->peer_qpn && !verbs_is_dc(qp->binding.type))
		qp->identity.peer.qpn = kernel->peer_qpn & QPN_MASK;
	if (kernel->has & HAS_PEER_ADDRESS && can_have_peer(qp) && !verbs_is_dc(qp->binding.type))
		set_peer_address(registry, qp, kernel->peer_gid, kernel->peer_lid,
				 !is_found(kernel));
	/* If the modification fails, the next query finds the QP in an earlier state. */
	if (kernel->has & HAS_SQ_PSN)
		psn_counter_begin(&qp->psns.sent, kernel->sq_psn, kernel->time_ns);
	if (kernel->has & HAS_RQ_PSN)
		psn_counter_begin(&qp->psns.arrived, kernel->rq_psn, kernel->time_ns);
	qp->evidence.modifies++;
	registry->addresses_wanted = true;
	if (!qp->ready_ns &&
	    (qp->evidence.modifies == MODIFIES_TO_RTS || qp->created_ns == LONG_AGO))
		qp->ready_ns = kernel->time_ns;
}

/* It may be a QP that was in RESET when it was listed. A query can tell before a scan does. */
static void note_unknown_change(struct registry *registry, const struct owner *owner)
{
	struct qp *qp;

	if (!owner->selected)
		return;
	registry->rescan_wanted = true;
	LIST_FOREACH(qp, &registry->qps, link)
		qp->evidence.stale |= qp->evidence.unresolved && qp->owner == owner;
}

static void apply_to_qp(struct registry *registry, struct update *update)
{
	const struct kernel_update *kernel = update->kernel;
	struct qp *qp = registry_find_live(registry, update->key);
	bool has_identity = kernel->has & HAS_IDENTITY, changed = !qp || !is_found(kernel);

	/* A query adds none: it may have met a QP whose destruction has been reported already. */
	if (kernel->kind == UPDATE_CREATE ||
	    (!qp && has_identity &&
	     (kernel->kind == UPDATE_FOUND || kernel->kind == UPDATE_MODIFY)))
		qp = add_qp(registry, update->key, kernel);
	if (!qp) {
		if (kernel->kind == UPDATE_MODIFY)
			note_unknown_change(registry,
					    owners_get_process(&registry->owners, &kernel->owner));
		return;
	}
	update->qp = qp;
	update->former_state = qp->state;
	if (kernel->kind == UPDATE_MODIFY)
		qp->evidence.modified_ns = kernel->time_ns;
	update_epoch(qp, kernel);
	if (kernel->has & HAS_DEVX) {
		if (has_identity)
			update_devx_identity(registry, qp, kernel);
		qp->identity.port = kernel->port ?: qp->identity.port;
		update_attributes(registry, qp, kernel);
		update_devx_gid(qp, kernel);
	} else if (has_identity) {
		update_identity(registry, qp, kernel);
		update_attributes(registry, qp, kernel);
	} else if (kernel->kind != UPDATE_DESTROY) {
		update_nobtf(registry, qp, kernel);
	} else {
		take_verbs(registry, qp, &kernel->verbs, kernel->time_ns);
	}
	qp->evidence.stale &= kernel->kind != UPDATE_QUERIED;
	if (changed)
		registry_qp_updated(registry, qp);
	if (kernel->kind == UPDATE_DESTROY)
		registry_end(registry, qp);
}

static void apply_answer(struct registry *registry, struct qp *qp,
			 const struct netlink_answer *answer)
{
	struct qp_evidence *evidence = &qp->evidence;
	bool is_other = answer->address && answer->address != qp->key.address;
	int err = answer->error;

	evidence->duplicate = evidence->unresolved && !err && is_other &&
			      registry_find_live(registry, qp_key_of_address(answer->address));
	if (evidence->duplicate ||
	    (evidence->unresolved &&
	     (err == -ENOENT || (!err && (uint32_t)answer->resource.pd != evidence->pd)))) {
		registry_end(registry, qp);
		qp->device->rescan_wanted |= !evidence->duplicate;
	} else if (!err && !is_other) {
		take_resource(registry, qp, answer);
	} else if (err == -ENOENT && !evidence->unverified) {
		registry_end(registry, qp);
	}
}

/* An answer to a question about one QP. If that has ended since, it may be about another. */
static void apply_to_asked(struct registry *registry, struct update *update)
{
	struct qp *qp = registry_find_live(registry, update->key);
	bool had_number;

	if (!qp || qp->identity.serial != update->serial)
		return;
	update->qp = qp;
	had_number = qp->identity.local.qpn != UNKNOWN;
	if (update->kind == UPDATE_ANSWER) {
		apply_answer(registry, qp, &update->answer);
	} else if (update->kind == UPDATE_VERBS) {
		take_verbs(registry, qp, &update->verbs, update->read_ns);
	} else {
		string_copy(qp->identity.local.gid, update->answer.resource.local_address);
		string_copy(qp->identity.peer.gid, update->answer.resource.peer_address);
	}
	/* A DCT gets its number only after its last change. */
	if (!had_number && qp->identity.local.qpn != UNKNOWN)
		registry_qp_updated(registry, qp);
}

/* Whether a hook has reported this QP, which has no port yet and so no address to go by. */
static bool was_announced(const struct registry *registry, const struct netlink_answer *listed)
{
	const struct qp *qp;

	LIST_FOREACH(qp, &registry->qps, link)
		if (qp->evidence.unverified && !qp->ended && qp->owner == listed->owner &&
		    (qp->identity.local.qpn == UNKNOWN ||
		     (qp->identity.local.qpn == listed->resource.qpn &&
		      qp->device == listed->device)))
			return true;
	return false;
}

static void apply_listed(struct registry *registry, struct update *update)
{
	const struct netlink_answer *listed = &update->answer;
	const struct nldev_resource *resource = &listed->resource;
	struct owner *owner = listed->owner ?: owners_get_kernel(&registry->owners, "");
	struct qp_binding binding = { .id.address = listed->address,
				      .type = resource->type,
				      .user = !resource->kernel_name[0] };
	struct qp *qp = registry_find_live(registry, update->key), *earlier;

	if (listed->address ? listed->was_known && !qp :
			      listed->has_hooks && was_announced(registry, listed))
		return;
	/* What an earlier scan left unresolved gives way, unless this one says no more. */
	earlier = registry_find_live(registry,
				     qp_key_of_number(listed->device->info.index, resource->type,
						      resource->port, resource->qpn));
	if (earlier && earlier != qp && earlier->evidence.unresolved)
		registry_remove(registry, earlier);
	if (qp && qp->evidence.unresolved &&
	    (qp->owner != owner || qp->evidence.pd != (uint32_t)resource->pd)) {
		registry_remove(registry, qp);
		qp = NULL;
	}
	if (!qp) {
		if (listed->handle)
			binding.by_handle =
				(struct qp_alias){ owner->identity.pid, listed->handle };
		qp = registry_add(registry, update->key, &binding, owner);
	}
	qp->evidence.unresolved = !listed->address || listed->nameless;
	qp->evidence.untracked |= listed->is_untracked;
	qp->evidence.pd = resource->pd;
	qp->device = listed->device;
	if (qp->evidence.queried_ns < listed->asked_ns) {
		qp->evidence.queried_ns = listed->asked_ns;
		/* Nothing more can be learnt of one that has no address. */
		qp->evidence.stale &= listed->address != 0;
		take_resource(registry, qp, listed);
	}
	registry->addresses_wanted = true;
	registry_qp_updated(registry, qp);
	update->qp = qp;
}

/* Removes the QPs that are known only from netlink, and that a whole dump no longer had. */
static void apply_dump_done(struct registry *registry, const struct netlink_answer *dump)
{
	struct qp *qp = LIST_FIRST(&registry->qps), *next;

	for (; qp; qp = next) {
		next = LIST_NEXT(qp, link);
		if (qp->evidence.unresolved && qp->device == dump->device &&
		    qp->evidence.queried_ns < dump->asked_ns)
			registry_remove(registry, qp);
	}
}

/* An address comes with a kernel ULP's new QP. Any device whose address is not known may be it. */
static void want_rescan(struct registry *registry, uint64_t address)
{
	struct device *device;

	registry->scans_unprompted = 0;
	registry->rescan_wanted |= !address;
	if (!address || !filter_admits_ulps(registry->filter))
		return;
	LIST_FOREACH(device, &registry->devices.list, link)
		device->rescan_wanted |= !device->address || device->address == address;
}

void registry_apply(struct registry *registry, struct update *update)
{
	struct owners *owners = &registry->owners;

	switch (update->kind) {
	case UPDATE_CREATE ... UPDATE_QUERIED:
		apply_to_qp(registry, update);
		break;
	case UPDATE_VERBS ... UPDATE_ADDRESSES:
		apply_to_asked(registry, update);
		break;
	case UPDATE_LISTED:
		apply_listed(registry, update);
		break;
	case UPDATE_DUMP_DONE:
		apply_dump_done(registry, &update->answer);
		break;
	case UPDATE_RESCAN:
		want_rescan(registry, update->kernel->device_address);
		break;
	case UPDATE_FORK:
		owners_name(owners, owners_get_process(owners, &update->kernel->owner));
		break;
	case UPDATE_THREAD_EXIT:
		update->owner = owners_find(owners, &update->kernel->owner);
		if (update->owner && update->owner->thread == (pid_t)update->kernel->thread)
			registry_replace_thread(registry, update->owner);
		break;
	case UPDATE_RAW_EVENT:
		if (update->raw->kind == RAW_EVENT_PORT)
			devices_note_port_event(&registry->devices, update->raw->device);
		break;
	case UPDATE_CGROUP:
		owners_take_cgroup(owners, &update->cgroup->owner, &update->cgroup->path);
		break;
	case UPDATE_DEVX ... UPDATE_UCX_INHERITED:
		update->owner = owners_get_process(owners, &update->kernel->owner);
		break;
	}
	for (unsigned int slot = 0; slot < MAX_OBSERVERS; slot++)
		if (registry->observers[slot].updated)
			registry->observers[slot].updated(registry->observers[slot].context,
							  update);
}

bool update_from_record(struct update *update, const void *record, size_t size)
{
	const struct kernel_update *kernel = record;

	*update = (struct update){ .kind = kernel->kind, .kernel = kernel };
	if (update->kind == UPDATE_CGROUP)
		return size >= sizeof(*update->cgroup);
	if (size < (update->kind == UPDATE_RAW_EVENT ? sizeof(*update->raw) : sizeof(*kernel)))
		return false;
	update->time_ns = update->kind == UPDATE_RAW_EVENT ? update->raw->time_ns : kernel->time_ns;
	if (update->kind <= UPDATE_QUERIED)
		update->key = kernel->binding.id.address ?
				      qp_key_of_address(kernel->binding.id.address) :
				      qp_key_of_number(kernel->device, kernel->binding.type,
						       kernel->port, kernel->qpn);
	return true;
}
