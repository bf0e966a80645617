// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/events/attributes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collect/registry/cells.h"
#include "util/address.h"

#define MAX_FORMER 4096
#define GID_ENTRY_AGE_NS (100 * NS_PER_MS)
#define MAX_POSTED (1 << 30)

/* What a change gave a QP, or a query found. */
struct rights {
	uint8_t access;
	uint8_t access_given;
	int32_t max_rd_atomic;
	int32_t max_dest_rd_atomic;
};

/* iWARP negotiates all of it over TCP. Without BTF, the type may be learnt late. */
static bool is_comparable(const struct qp *qp)
{
	return (qp->type == UNKNOWN || qp->type == QP_TYPE_RC || qp->type == QP_TYPE_UC ||
		qp->type == QP_TYPE_XRC_INI || qp->type == QP_TYPE_XRC_TGT) &&
	       !(qp->device && qp->device->info.iwarp) && !qp->evidence.duplicate;
}

struct kept_end *attributes_of(const struct attributes *attributes, const struct qp *qp)
{
	return is_comparable(qp) ? qp->extensions.of[attributes->slot] : NULL;
}

static void retire(struct attributes *attributes, struct kept_end *kept, uint64_t time_ns)
{
	free(kept->stranger);
	kept->stranger = NULL;
	if (kept->seen.end.peer.qpn == UNKNOWN)
		return;
	kept->seen.until_ns = kept->seen.until_ns ?: time_ns;
	kept->seen.end.stage = STAGE_GONE;
	if (attributes->former_count < MAX_FORMER)
		attributes->former =
			must_grow(attributes->former, attributes->former_count, sizeof(*kept));
	attributes->former[attributes->former_count++ % MAX_FORMER] = *kept;
}

static void release_qp(void *context, struct qp *qp)
{
	struct attributes *attributes = context;
	struct kept_end *kept = qp->extensions.of[attributes->slot];

	/* One that gave way to another entry for the same QP has not gone. */
	if (!is_comparable(qp) || qp->evidence.unresolved)
		kept->seen.end = qp_end_unknown;
	retire(attributes, kept, clock_ns());
}

static void take_gid_type(struct qp_attributes *all, uint32_t type)
{
	if (type == GID_ROCE_V1 || type == GID_ROCE_V2)
		all->gid_type = (int32_t)type;
}

static void take_gid_index(struct attributes *attributes, struct kept_end *kept, uint32_t port,
			   uint32_t index)
{
	typeof(attributes->entry) *entry = &attributes->entry;
	const struct device *device = kept->device;

	if (!device || !device->info.addressed_by_ip)
		return;
	if (entry->device != device || entry->port != port || entry->index != index ||
	    entry->read_ns + GID_ENTRY_AGE_NS < clock_ns())
		*entry = (typeof(*entry)){ device, port, index, clock_ns(),
					   port_read_gid(device->info.name, port, index) };
	if (!entry->gid.address[0])
		return;
	string_copy(kept->seen.end.local.gid, entry->gid.address);
	for (enum gid_type type = GID_ROCE_V1; type <= GID_ROCE_V2; type++)
		if (strstr(entry->gid.type, name_of_gid_type(type)))
			take_gid_type(&kept->seen.end.attributes, type);
}

static void take_rights(struct qp_attributes *all, struct rights rights)
{
	if (all->access != UNKNOWN || rights.access_given == ACCESS_REMOTE_ALL)
		all->access = (all->access & ACCESS_REMOTE_ALL & ~rights.access_given) |
			      (rights.access & rights.access_given & ACCESS_REMOTE_ALL);
	if (rights.max_rd_atomic != UNKNOWN)
		all->max_rd_atomic = rights.max_rd_atomic;
	if (rights.max_dest_rd_atomic != UNKNOWN)
		all->max_dest_rd_atomic = rights.max_dest_rd_atomic;
}

/*
 * A query gives what the device goes by, so it corrects a change that failed or was not seen. But
 * what a QP has not been given yet is a stale value, and mlx5 answers 1 for a depth of 0.
 */
static void take_found_rights(struct qp_attributes *all, const struct device *device, int64_t state,
			      struct rights found)
{
	bool has_failed = state > QP_STATE_SQD;

	if (!device_has(device, DRIVER_TELLS_ATTRIBUTES) || state < QP_STATE_RTR ||
	    (has_failed && all->access != UNKNOWN))
		return;
	if (state == QP_STATE_RTR)
		found.max_rd_atomic = UNKNOWN;
	if (!all->max_dest_rd_atomic && found.max_dest_rd_atomic == 1 &&
	    !(found.access & ~ACCESS_REMOTE_WRITE & ACCESS_REMOTE_ALL))
		found.max_dest_rd_atomic = 0;
	take_rights(all, found);
}

static void take_answer(struct qp_attributes *all, const struct device *device,
			const struct netlink_answer *answer)
{
	const struct qp_path *path = &answer->path;

	if (answer->mtu && answer->resource.state >= QP_STATE_RTR)
		all->path_mtu = (int32_t)answer->mtu;
	take_gid_type(all, path->gid_type);
	if (path->has_rights)
		take_found_rights(all, device, answer->resource.state,
				  (struct rights){ path->access, ACCESS_REMOTE_ALL,
						   path->max_rd_atomic, path->max_dest_rd_atomic });
}

static enum end_stage stage_of(int64_t state)
{
	if (state == UNKNOWN)
		return STAGE_UNKNOWN;
	return state < QP_STATE_RTR ? STAGE_UNCONNECTED : STAGE_CONNECTED;
}

struct qp_end attributes_of_answer(const struct device *device, const struct netlink_answer *answer)
{
	struct qp_end end = qp_end_unknown;

	end.local.qpn = answer->resource.qpn;
	end.peer.qpn = answer->path.peer_qpn;
	name_gid(end.local.gid, answer->path.local_gid);
	name_gid(end.peer.gid, answer->path.peer_gid);
	end.peer.lid = answer->path.peer_lid ?: UNKNOWN;
	take_answer(&end.attributes, device, answer);
	return end;
}

/*
 * Without BTF, a change is reported before it is made. One that the QP's state rules out, such as a
 * second move to RTR, is left out. After any other that fails, the program has to try again.
 */
static bool is_doomed(const struct kernel_update *kernel)
{
	if (kernel->has & (HAS_IDENTITY | HAS_DEVX) || !kernel->verbs.post_send)
		return false;
	return (kernel->has & HAS_RQ_PSN && kernel->verbs.state > QP_STATE_INIT) ||
	       (kernel->has & HAS_SQ_PSN && kernel->verbs.state > QP_STATE_RTR);
}

static void take_change(struct kept_end *kept, const struct kernel_update *kernel,
			struct rights rights)
{
	struct qp_end *end = &kept->seen.end;

	if (kernel->has & HAS_SQ_PSN)
		end->attributes.first_sq_psn = (int32_t)(kernel->sq_psn & PSN_MASK);
	if (kernel->has & HAS_RQ_PSN) {
		end->attributes.first_rq_psn = (int32_t)(kernel->rq_psn & PSN_MASK);
		kept->seen.since_ns = kernel->time_ns;
	}
	take_rights(&end->attributes, rights);
}

static void take_hook(struct attributes *attributes, struct kept_end *kept, const struct qp *qp,
		      const struct kernel_update *kernel)
{
	struct qp_end *end = &kept->seen.end;
	bool has_btf = (kernel->has & (HAS_IDENTITY | HAS_DEVX)) == HAS_IDENTITY;
	bool is_query = kernel->kind == UPDATE_QUERIED;
	struct rights rights = {
		kernel->access,
		kernel->access_given,
		kernel->has & HAS_RD_ATOMIC ? kernel->max_rd_atomic : UNKNOWN,
		kernel->has & HAS_DEST_RD_ATOMIC ? kernel->max_dest_rd_atomic : UNKNOWN,
	};

	if (kernel->has & HAS_STATE)
		end->stage = stage_of(kernel->state);
	if (is_query && end->stage != STAGE_CONNECTED)
		return;
	if (is_query)
		take_found_rights(&end->attributes, qp->device, kernel->state, rights);
	else
		take_change(kept, kernel, rights);
	if (kernel->mtu)
		end->attributes.path_mtu = (int32_t)kernel->mtu;
	if (has_btf)
		take_gid_type(&end->attributes, kernel->gid_type);
	else if (kernel->has & HAS_PEER_ADDRESS &&
		 (!is_query || end->attributes.gid_type == UNKNOWN))
		take_gid_index(attributes, kept, kernel->port ?: qp->identity.port,
			       kernel->gid_index);
}

/* Without BTF the registry learns a QP's own GID only from a query, which not every QP gets. */
static void take_identity(struct kept_end *kept, const struct qp *qp)
{
	const struct endpoint *local = &qp->identity.local;
	struct qp_end *end = &kept->seen.end;

	end->pid = qp->owner->identity.pid;
	end->local.qpn = local->qpn;
	end->local.lid = local->lid;
	if (local->gid[0] && !end->local.gid[0])
		string_copy(end->local.gid, local->gid);
	if (end->stage == STAGE_CONNECTED)
		end->peer = qp->identity.peer;
	if (qp->psns.arrived.moved)
		end->attributes.has_received = true;
}

static void begin(struct kept_end *kept, const struct qp *qp, bool was_reset)
{
	*kept = (struct kept_end){ .seen.end = qp_end_unknown,
				   .serial = qp->identity.serial,
				   .was_reset = was_reset };
	kept->seen.since_ns = qp->epoch.ended_ns ?: qp->epoch.began_ns;
	kept->seen.end.stage = kept->seen.since_ns ? STAGE_UNCONNECTED : STAGE_UNKNOWN;
}

static bool is_current_answer(const struct update *update)
{
	return (update->kind == UPDATE_ANSWER || update->kind == UPDATE_LISTED) &&
	       !update->answer.error &&
	       !qp_has_changed_since(update->qp, update->answer.asked_ns) && !update->qp->ended &&
	       (!update->answer.address || update->answer.address == update->qp->key.address);
}

static void updated(void *context, const struct update *update)
{
	const struct kernel_update *kernel = update_from_hook(update);
	struct attributes *attributes = context;
	struct qp *qp = update->qp;
	struct kept_end *kept;

	if (!qp || !is_comparable(qp) || (kernel && is_doomed(kernel)))
		return;
	kept = qp->extensions.of[attributes->slot];
	if (!kept) {
		kept = extension_get(&qp->extensions, attributes->slot, sizeof(*kept));
		begin(kept, qp, false);
	} else if (kernel && kernel->has & HAS_RESET) {
		bool was_connected = kept->was_reset || kept->seen.end.peer.qpn != UNKNOWN;

		retire(attributes, kept, kernel->time_ns);
		begin(kept, qp, was_connected);
	}
	kept->device = qp->device;
	if (kernel && (kernel->kind == UPDATE_MODIFY || kernel->kind == UPDATE_QUERIED))
		take_hook(attributes, kept, qp, kernel);
	if (is_current_answer(update)) {
		kept->seen.end.stage = stage_of(update->answer.resource.state);
		take_answer(&kept->seen.end.attributes, qp->device, &update->answer);
	}
	take_identity(kept, qp);
	if (qp->ended) {
		kept->seen.until_ns = update->time_ns;
		kept->seen.end.stage = STAGE_GONE;
	}
}

void attributes_start(struct attributes *attributes, struct registry *registry)
{
	*attributes = (struct attributes){ .registry = registry };
	attributes->slot = registry_observe(
		registry, (struct observer){ attributes, updated, .release_qp = release_qp });
}

void attributes_stop(struct attributes *attributes)
{
	registry_stop_observing(attributes->registry, attributes->slot);
	free(attributes->former);
}

const struct kept_end *attributes_at(const struct attributes *attributes, const struct qp *qp,
				     uint64_t time_ns)
{
	const struct kept_end *kept = attributes_of(attributes, qp);
	size_t count = attributes->former_count;

	if (!kept || (kept->seen.end.peer.qpn != UNKNOWN && kept->seen.since_ns <= time_ns))
		return kept;
	for (size_t back = 1; kept->was_reset && back <= MIN(count, MAX_FORMER); back++) {
		const struct kept_end *former = &attributes->former[(count - back) % MAX_FORMER];

		if (former->serial == kept->serial && former->seen.since_ns <= time_ns)
			return former;
	}
	return NULL;
}

/* A bucket begins at a power of two, so its mean tells whether any WR is longer than that. */
static int32_t longest_in(const struct qp_cell *cell)
{
	struct cell fresh = cell_fresh(cell);
	uint64_t least = cell->index ? 1ULL << (MIN(cell->index, 32) - 1) : 1;

	return (int32_t)MIN(fresh.bytes > fresh.count * least ? 2 * least : least, MAX_POSTED);
}

void attributes_take_posts(const struct attributes *attributes, const struct qp *qp, bool are_exact)
{
	struct kept_end *kept = attributes_of(attributes, qp);
	struct qp_attributes *all = kept ? &kept->seen.end.attributes : NULL;
	bool misses;

	if (!kept)
		return;
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if (cell->kind < OP_RECV && cell_fresh(cell).count && !kept->was_reset)
			all->posted[cell->kind] = MAX(all->posted[cell->kind], longest_in(cell));
	misses = kept->was_reset || (!are_exact && qp->ready_ns);
	/* With nothing posted it is left unknown, so that an idle QP's attributes never change. */
	all->has_all_posts =
		!misses && !kept->missed_posts && qp_attributes_have_posts(all) ? true : UNKNOWN;
	kept->missed_posts = misses;
}

static void list_end(struct qp_ends *ends, const struct device *device, const struct seen_end *seen)
{
	if (device && seen && seen->end.local.qpn != UNKNOWN)
		qp_ends_add(ends, (struct site){ THIS_HOST, device->info.name }, seen);
}

void attributes_list(const struct attributes *attributes, struct qp_ends *ends)
{
	const struct qp *qp;

	for (size_t i = 0; i < MIN(attributes->former_count, MAX_FORMER); i++)
		list_end(ends, attributes->former[i].device, &attributes->former[i].seen);
	LIST_FOREACH(qp, &attributes->registry->qps, link) {
		const struct kept_end *kept = attributes_of(attributes, qp);

		if (!kept)
			continue;
		list_end(ends, qp->device, &kept->seen);
		list_end(ends, kept->strangers_device, kept->stranger);
	}
}
