// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Commands. A QP's steps come from ib_core, whoever caused them, and the notice of a command adds
 * the time that it took. The other commands, and all failures, are known from their notices alone.
 */
#include "event/describe.h"
#include "event/hint.h"
#include "event/words.h"
#include "host/port.h"
#include "model/names.h"
#include "util/util.h"

struct scene scene_of_notice(struct journal *journal, const struct notice *notice)
{
	struct registry *registry = journal->registry;

	return (struct scene){
		.owner = owners_get_described(&registry->owners, &notice->owner,
					      notice->kernel_name),
		.device = devices_find_key(&registry->devices, notice->device),
		.port = notice->port,
		.thread = notice->thread,
		.time_ns = notice->time_ns,
	};
}

struct scene scene_of_qp(const struct qp *qp, uint64_t time_ns)
{
	uint32_t port = qp->identity.port == UNKNOWN ? 0 : qp->identity.port;

	return (struct scene){ qp->owner, qp->device, port, .time_ns = time_ns };
}

static void add_transition(struct incident *incident, int64_t from, int64_t to)
{
	incident_add_text(incident, "from", name_of_qp_state(from));
	incident_add_text(incident, "to", name_of_qp_state(to));
}

void describe_step(struct journal *journal, const struct qp *qp, const struct event *event)
{
	struct scene scene = scene_of_qp(qp, event->time_ns);
	enum usage_kind kind = usage_of_step(event->kind);
	struct entry *entry;

	/* Without types, that event comes before the change, and does not say what it is. */
	if (kind == USAGE_MODIFY_QP && !(event->has & HAS_IDENTITY))
		return;
	scene.thread = event->thread;
	entry = journal_add(journal, &scene, name_of_call(kind), NULL);
	if (!entry)
		return;
	entry_set_qp(entry, qp);
	if (kind == USAGE_MODIFY_QP)
		add_transition(&entry->incident, qp->former_state, qp->state);
}

/* Without types the file is not known, and another context's QP may have the same handle. */
static const struct qp *find_by_handle(const struct registry *registry, const struct scene *scene,
				       const struct call_facts *call)
{
	const struct qp *qp, *found = NULL;

	if (call->handle == NO_HANDLE)
		return NULL;
	LIST_FOREACH(qp, &registry->qps, link) {
		if (qp->owner != scene->owner || qp->handle != call->handle ||
		    qp->device != scene->device || (qp->file && qp->file != call->file) ||
		    (qp->ended && call->usage != USAGE_DESTROY_QP))
			continue;
		if (qp->file || qp->ended)
			return qp;
		if (found)
			return NULL;
		found = qp;
	}
	return found;
}

/* The addresses that a change asked for, which the QP does not have if that failed. */
static void add_path(struct entry *entry, const struct call_change *change, struct port_gid *gid)
{
	const struct device *device = entry->scene.device;
	struct incident *incident = &entry->incident;

	if (change->mask & IB_QP_DEST_QPN)
		incident->qp.peer.qpn = change->peer_qpn;
	if (!(change->mask & IB_QP_AV))
		return;
	if (change->path.dlid && device && !device->info.addressed_by_ip)
		incident->qp.peer.lid = change->path.dlid;
	if (!change->path.is_global)
		return;
	name_gid(incident->qp.peer.gid, change->path.dgid);
	incident_add(incident, "gid_index", DETAIL_NUMBER, change->path.sgid_index);
	if (device)
		*gid = port_read_gid(device->info.name, change->path.port_num,
				     change->path.sgid_index);
	if (gid->address[0])
		string_copy(incident->qp.local.gid, gid->address);
	incident_add_text(incident, "gid_type", gid->type);
}

/*
 * Without types, a change's event has the state before it, and only a query the state after. A
 * command that uverbs refuses by itself causes no such event.
 */
static int64_t state_before(const struct qp *qp, const struct notice *notice)
{
	if (!qp)
		return UNKNOWN;
	if (qp->file)
		return qp->state;
	if (qp->changed_ns >= notice->time_ns - notice->call.duration_ns)
		return qp->former_state;
	return qp->stale ? UNKNOWN : qp->state;
}

static void add_change(struct entry *entry, const struct notice *notice, const struct qp *qp)
{
	const struct call_change *change = &notice->call.change;
	const struct device *device = entry->scene.device;
	struct change_facts facts = {
		.change = change,
		.error = notice->error,
		.from = state_before(qp, notice),
		.roce = device && device->info.addressed_by_ip && !device->info.iwarp,
	};
	int64_t to = change->mask & IB_QP_STATE ? change->state : facts.from;

	/* A step that was described has said that much. */
	if (!entry->incident.detail_count) {
		add_transition(&entry->incident, facts.from, to);
		if (!notice->error)
			entry->incident.qp.state = name_of_qp_state(to);
	}
	add_path(entry, change, &facts.gid);
	if (notice->error)
		hint_change(&entry->incident, &facts);
}

static void add_region(struct incident *incident, const struct call_region *region)
{
	if (region->has_address)
		incident_add(incident, "address", DETAIL_CODE, region->address);
	if (region->has_length)
		incident_add(incident, "length", DETAIL_BYTES, region->length);
	else
		incident_add_text(incident, "length", NULL);
	if (region->has_address) {
		incident_add(incident, "access", DETAIL_CODE, region->access);
		incident_add(incident, "dmabuf", DETAIL_FLAG, region->dmabuf);
	}
}

/* Whether describe_step() has had its turn at a command that succeeded. */
static bool was_a_step(const struct notice *notice, bool typed)
{
	uint32_t usage = notice->call.usage;

	return usage == USAGE_CREATE_QP || usage == USAGE_DESTROY_QP ||
	       (usage == USAGE_MODIFY_QP && typed);
}

void describe_call(struct journal *journal, const struct notice *notice)
{
	const struct call_facts *call = &notice->call;
	struct scene scene = scene_of_notice(journal, notice);
	char event[INCIDENT_NAME_SIZE], room[INCIDENT_NAME_SIZE];
	const char *error = words_errno(room, notice->error);
	bool step = was_a_step(notice, journal->registry->typed);
	struct entry *entry = NULL;
	const struct qp *qp = NULL;

	words_command(event, &call->name);
	scene.bytes = ~call->region.length ? call->region.length : 0;
	/* Destruction is told of as it begins. */
	if (step && (!error || call->usage == USAGE_DESTROY_QP))
		entry = journal_find(journal, notice->thread, event,
				     notice->time_ns - call->duration_ns);
	if (entry) {
		string_copy(entry->incident.error, error ?: "");
	} else if (error || !step) {
		entry = journal_add(journal, &scene, event, error);
		qp = entry ? find_by_handle(journal->registry, &scene, call) : NULL;
	}
	if (!entry)
		return;
	if (qp)
		entry_set_qp(entry, qp);
	if (call->duration_ns)
		entry->incident.duration_ns = (int64_t)call->duration_ns;
	if (call->usage == USAGE_MODIFY_QP)
		add_change(entry, notice, qp);
	if (call->usage == USAGE_REG_MR || call->usage == USAGE_DEREG_MR)
		add_region(&entry->incident, &call->region);
	if (error && call->duration_ns)
		hint_call(&entry->incident, notice, scene.owner->ended ? 0 : scene.owner->thread);
}
