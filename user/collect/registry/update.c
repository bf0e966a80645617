// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/update.h"

#include <rdma/ib_user_ioctl_verbs.h>
#include <string.h>

#include "collect/registry/psn.h"
#include "model/names.h"
#include "util/util.h"

/* INIT, RTR and RTS: no QP can post before its third change. */
#define MODIFIES_TO_RTS 3
#define QPN_MASK 0xffffff
#define MTU_CODE_256 1
#define MTU_CODE_4096 5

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

/* Without types, the binding's is read from a command that may have been another driver's. */
static void set_type(struct qp *qp, int64_t type)
{
	if (type == QP_TYPE_DRIVER && verbs_is_dc(qp->binding.type) && qp->device &&
	    qp->device->driver == RDMA_DRIVER_MLX5)
		type = qp->binding.type;
	qp->type = type;
	qp->untracked |= type == QP_TYPE_DCT;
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

static bool agrees(int64_t answered, uint32_t peeked)
{
	return answered == UNKNOWN || answered == peeked;
}

uint32_t update_mtu_of_peek(const struct qp_peek *peek, const struct nldev_resource *answer)
{
	const struct peeked_attributes *peeked = &peek->attributes;

	if (peeked->state != answer->state || peeked->peer_qpn != answer->peer_qpn ||
	    !agrees(answer->sq_psn, peeked->sq_psn) || !agrees(answer->rq_psn, peeked->rq_psn) ||
	    peeked->mtu < MTU_CODE_256 || peeked->mtu > MTU_CODE_4096)
		return 0;
	return 256U << (peeked->mtu - MTU_CODE_256);
}

void update_from_query(struct qp *qp, const struct nldev_resource *answer, uint32_t mtu,
		       uint64_t asked_ns)
{
	qp->identity.local.qpn = answer->qpn;
	qp->identity.port = answer->port;
	set_type(qp, answer->type);
	qp->unverified = false;
	/* Nothing says when it got there, if no event did. */
	set_state(qp, answer->state, qp->created_ns);
	set_peer_qpn(qp, answer->peer_qpn);
	set_mtu(qp, mtu);
	psn_observe(qp, answer->sq_psn, answer->rq_psn, asked_ns);
}

void update_from_claims(struct registry *registry, struct qp *qp, const struct verbs_qp *verbs)
{
	if (!qp->unverified || !verbs->post_send)
		return;
	if (!devices_find_chardev(&registry->devices, verbs->chardev) && !qp->modifies) {
		devices_miss_one(&registry->devices);
		devices_refresh(&registry->devices);
	}
	qp->device = devices_find_chardev(&registry->devices, verbs->chardev);
	/* libibverbs fills these in only after the kernel has made the QP. */
	if (verbs->qpn) {
		qp->handle = verbs->handle;
		qp->identity.local.qpn = verbs->qpn & QPN_MASK;
		set_type(qp, verbs->type);
		set_state(qp, verbs->state, qp->created_ns);
	}
}

static void update_identity(struct registry *registry, struct qp *qp,
			    const struct kernel_update *update)
{
	qp->device = devices_get(&registry->devices, update->device, update->device_name,
				 update->driver);
	qp->untracked = update->has & HAS_UNTRACKED;
	qp->identity.local.qpn = update->qpn || !qp->untracked ? (int64_t)update->qpn : UNKNOWN;
	qp->identity.port = update->port ? (int64_t)update->port : UNKNOWN;
	qp->type = update->binding.type;
	/* An XRC target can be found by another way than its owner's handle. */
	if (update->file) {
		qp->handle = update->handle;
		qp->file = update->file;
	}
	/* ib_mad keeps these in RTS for as long as they exist, and they are never queried. */
	if (verbs_is_special(qp->type) && update->kind == UPDATE_FOUND && qp->state == UNKNOWN)
		set_state(qp, QP_STATE_RTS, qp->created_ns);
	/* It gets a port on leaving RESET, and cannot be queried without one. */
	if (!update->port && qp->state == UNKNOWN)
		qp->state = QP_STATE_RESET;
	/* On iWARP only the connection manager knows the addresses. */
	if (!qp->device->info.iwarp)
		name_gid(qp->identity.local.gid, update->local_gid);
	else if (update->kind != UPDATE_FOUND || !qp->identity.peer.gid[0])
		registry->addresses_wanted = true;
}

static void set_peer_address(struct registry *registry, struct qp *qp,
			     const struct kernel_update *update)
{
	bool has_lid = update->peer_lid && qp->device && !qp->device->info.addressed_by_ip;
	struct endpoint *peer = &qp->identity.peer;
	int64_t lid = 0;

	/* Some drivers, such as irdma, answer a query with no address. */
	if (update->kind != UPDATE_FOUND || (!peer->gid[0] && peer->lid == UNKNOWN)) {
		name_gid(peer->gid, update->peer_gid);
		peer->lid = has_lid ? (int64_t)update->peer_lid : UNKNOWN;
	}
	if (peer->lid != UNKNOWN && qp->device)
		lid = devices_port(&registry->devices, qp->device, qp->identity.port,
				   LINK_PERIOD_NS)
			      .lid;
	if (lid > 0)
		qp->identity.local.lid = lid;
}

static void update_attributes(struct registry *registry, struct qp *qp,
			      const struct kernel_update *update)
{
	if (update->has & HAS_SQ_PSN) {
		qp->first_psn = qp->ready_ns ? UNKNOWN : (int64_t)(update->sq_psn & PSN_MASK);
		psn_counter_begin(&qp->sent, update->sq_psn, update->time_ns);
	}
	if (update->has & HAS_RQ_PSN)
		psn_counter_begin(&qp->arrived, update->rq_psn, update->time_ns);
	if (update->has & HAS_OUTSTANDING)
		qp->outstanding = (struct outstanding){ update->time_ns, update->outstanding,
							update->completed, update->outstanding };
	if (update->has & HAS_STATE)
		set_state(qp, update->state,
			  update->kind == UPDATE_MODIFY && qp->state != UNKNOWN ? update->time_ns :
										  qp->created_ns);
	set_mtu(qp, update->mtu);
	if (update->has & HAS_PEER_QPN)
		set_peer_qpn(qp, update->peer_qpn);
	if (update->has & HAS_PEER_ADDRESS && is_connected(qp))
		set_peer_address(registry, qp, update);
}

/* Before the change is applied. A query may have seen its result already. */
static void note_change(struct qp *qp, const struct kernel_update *update)
{
	bool overtaken = update->has & HAS_STATE && qp->state == update->state;

	if ((overtaken || qp->state == UNKNOWN) && update->verbs.post_send)
		qp->former_state = update->verbs.state;
	else
		qp->former_state = qp->state;
	qp->changed_ns = update->time_ns;
	if (update->has & HAS_STATE)
		qp->drained_ns = update->state == QP_STATE_ERR ? update->time_ns : 0;
}

static void update_queues(struct qp *qp, const struct kernel_update *update)
{
	if (!update->queues.known && !(update->has & HAS_CQS))
		return;
	/* A send queue never moves, and the command that made it is the better witness. */
	if (!qp->queues.known)
		qp->queues = update->queues;
	/* It has not left RESET yet, so its life may as well begin with these marks. */
	if (update->has & HAS_CQS && qp->awaits_cqs) {
		memcpy(qp->binding.dbrecs, update->binding.dbrecs, sizeof(qp->binding.dbrecs));
		qp->epoch.first = update->marks;
	}
	qp->queues.send_cq = update->queues.send_cq;
	qp->queues.recv_cq = update->queues.recv_cq;
	qp->queues_ns = update->time_ns;
}

/* libmlx5 clears the queues' records after a reset, and is done by the QP's next change. */
static void update_epoch(struct qp *qp, const struct kernel_update *update)
{
	if (update->kind == UPDATE_DESTROY || update->has & HAS_RESET) {
		if (!qp->epoch.ended_ns) {
			qp->epoch.ended_ns = update->time_ns;
			qp->epoch.last = update->marks;
		}
	} else if (update->kind == UPDATE_CREATE ||
		   (update->kind == UPDATE_MODIFY && qp->epoch.ended_ns)) {
		qp->past_epoch = qp->epoch;
		qp->epoch = (struct qp_epoch){
			.serial = qp->epoch.serial + (update->kind == UPDATE_MODIFY),
			.resets = update->binding.resets,
			.began_ns = update->time_ns,
			.first = update->marks,
		};
	}
	if (update->has & HAS_RESET)
		psn_forget(qp);
}

static struct qp *add_qp(struct registry *registry, const struct kernel_update *update)
{
	struct owner *owner = update->binding.user ?
				      owners_get_process(&registry->owners, &update->owner) :
				      owners_get_kernel(&registry->owners, update->kernel_name);
	struct qp *qp = registry_add(registry, &update->binding, owner);

	if (update->kind == UPDATE_CREATE) {
		qp->created_ns = update->time_ns;
		qp->state = QP_STATE_RESET;
	}
	qp->unverified = !(update->has & HAS_IDENTITY);
	qp->awaits_cqs = qp->unverified && update->kind == UPDATE_CREATE;
	qp->stale = update->kind != UPDATE_CREATE;
	return qp;
}

/* The event says only what was asked for. A query has to say what came of it. */
static void update_nobtf(struct registry *registry, struct qp *qp,
			 const struct kernel_update *update)
{
	update_from_claims(registry, qp, &update->verbs);
	qp->stale = true;
	if (update->kind != UPDATE_MODIFY)
		return;
	if (!(update->has & HAS_RESET))
		qp->awaits_cqs = false;
	qp->former_state = qp->state;
	if (update->has & HAS_PEER_QPN && update->peer_qpn && !verbs_is_dc(qp->binding.type))
		qp->identity.peer.qpn = update->peer_qpn & QPN_MASK;
	if (update->has & HAS_PEER_ADDRESS && can_have_peer(qp) && !verbs_is_dc(qp->binding.type))
		set_peer_address(registry, qp, update);
	qp->modifies++;
	registry->addresses_wanted = true;
	if (!qp->ready_ns && (qp->modifies == MODIFIES_TO_RTS || qp->created_ns == LONG_AGO))
		qp->ready_ns = update->time_ns;
}

/* It may be a QP that was in RESET when it was listed. A query can tell before a scan does. */
static void note_unknown_change(struct registry *registry, const struct owner *owner)
{
	struct qp *qp;

	if (!owner->selected)
		return;
	registry->rescan_wanted = true;
	LIST_FOREACH(qp, &registry->qps, link)
		qp->stale |= qp->unresolved && qp->owner == owner;
}

static struct qp *update_qp(struct registry *registry, const struct kernel_update *update,
			    bool scanning)
{
	struct qp *qp = registry_find_live(registry, update->binding.id.address);
	bool has_btf = update->has & HAS_IDENTITY;
	bool changed = !qp || update->kind != UPDATE_FOUND;

	registry->destroyed += update->kind == UPDATE_DESTROY;
	if (update->kind == UPDATE_CREATE ||
	    (!qp && has_btf && (scanning || update->kind == UPDATE_MODIFY)))
		qp = add_qp(registry, update);
	if (!qp) {
		if (update->kind == UPDATE_MODIFY)
			note_unknown_change(registry,
					    owners_get_process(&registry->owners, &update->owner));
		return NULL;
	}
	if (update->kind == UPDATE_MODIFY)
		note_change(qp, update);
	if (update->verbs.post_send)
		qp->verbs = update->verbs;
	update_queues(qp, update);
	update_epoch(qp, update);
	if (has_btf) {
		update_identity(registry, qp, update);
		update_attributes(registry, qp, update);
		/* A query's event has the state and the peer. */
		if (update->kind == UPDATE_FOUND && update->has & HAS_STATE)
			qp->stale = false;
	} else if (update->kind != UPDATE_DESTROY) {
		update_nobtf(registry, qp, update);
	} else {
		update_from_claims(registry, qp, &update->verbs);
	}
	if (changed)
		registry_changed(registry, qp);
	if (update->kind == UPDATE_DESTROY)
		registry_end(registry, qp);
	return qp;
}

static void update_thread(struct registry *registry, const struct kernel_update *update)
{
	struct owner *owner = owners_find(&registry->owners, &update->owner);

	if (owner && owner->thread == (pid_t)update->thread)
		registry_replace_thread(registry, owner);
}

static void update_devx(struct registry *registry, const struct kernel_update *update)
{
	struct devices *devices = &registry->devices;
	struct device *device = update->has & HAS_DEVICE_NODE ?
					devices_find_key(devices, DEVICE_BY_NODE | update->device) :
					devices_get(devices, update->device, "", RDMA_DRIVER_MLX5);

	if (device && device->wanted)
		owner_add_devx(owners_get_process(&registry->owners, &update->owner), device);
}

/* An address comes with a kernel ULP's new QP. A device whose own is not known yet may be the one.
 */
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

struct qp *update_from_event(struct registry *registry, const struct kernel_update *update,
			     bool scanning)
{
	switch (update->kind) {
	case UPDATE_RESCAN:
		want_rescan(registry, update->device_address);
		break;
	case UPDATE_FORK:
		owners_name(&registry->owners,
			    owners_get_process(&registry->owners, &update->owner));
		break;
	case UPDATE_THREAD_EXIT:
		update_thread(registry, update);
		break;
	case UPDATE_DEVX:
		update_devx(registry, update);
		break;
	case UPDATE_UCX_LOADED:
		owners_get_process(&registry->owners, &update->owner)->ucx_news = UCX_NEWS_LOADED;
		break;
	case UPDATE_UCX_INHERITED:
		/* A new owner's mappings are looked at. */
		owners_get_process(&registry->owners, &update->owner);
		break;
	default:
		return update_qp(registry, update, scanning);
	}
	return NULL;
}
