// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The events of uverbs commands. A QP's creation, modification and destruction come as updates from
 * ib_core, whoever caused them, and the command's raw event adds its duration. Other commands, and
 * all failures, are known only from their raw events.
 */
#include "collect/events/events.h"
#include "host/port.h"
#include "model/names.h"
#include "util/util.h"

struct event_meta meta_of_raw_event(struct event_log *event_log, const struct raw_event *raw)
{
	struct registry *registry = event_log->registry;

	return (struct event_meta){
		.owner = owners_get_described(&registry->owners, &raw->owner, raw->kernel_name),
		.device = devices_find_key(&registry->devices, raw->device),
		.port = raw->port,
		.thread = raw->thread,
		.time_ns = raw->time_ns,
	};
}

struct event_meta meta_of_qp(const struct qp *qp, uint64_t time_ns)
{
	uint32_t port = qp->identity.port == UNKNOWN ? 0 : qp->identity.port;

	return (struct event_meta){ qp->owner, qp->device, port, .time_ns = time_ns };
}

static void add_transition(struct rdma_event *event, int64_t from, int64_t to)
{
	rdma_event_add_text(event, "from", name_of_qp_state(from));
	rdma_event_add_text(event, "to", name_of_qp_state(to));
}

/* A query may have seen the result of a change before its update is applied. */
static void note_change(struct qp_history *history, const struct update *update)
{
	const struct kernel_update *kernel = update->kernel;
	bool has_result = kernel->has & (HAS_IDENTITY | HAS_DEVX);
	int64_t known = history->awaits_query ? UNKNOWN : update->former_state;
	bool overtaken = kernel->has & HAS_STATE && known == kernel->state;
	/*
	 * Without BTF a query may also have fallen between a change's update and its effect. The
	 * ibv_qp lacks only the error states, which a QP enters by itself.
	 */
	bool may_lag = !has_result && known < QP_STATE_SQE;

	if ((overtaken || may_lag || known == UNKNOWN) && kernel->verbs.post_send)
		history->former_state = kernel->verbs.state;
	else
		history->former_state = known;
	history->awaits_query = !has_result;
	if (kernel->has & HAS_STATE)
		history->drained_ns = kernel->state == QP_STATE_ERR ? kernel->time_ns : 0;
}

static bool is_current_answer(const struct update *update)
{
	return (update->kind == UPDATE_ANSWER || update->kind == UPDATE_LISTED) &&
	       !update->answer.error && !qp_has_changed_since(update->qp, update->answer.asked_ns);
}

static void note_handle(struct qp_history *history, const struct update *update)
{
	const struct kernel_update *kernel = update_from_hook(update);
	const struct verbs_qp *verbs = kernel ? &kernel->verbs : &update->verbs;

	/* An XRC target can be found by another way than its owner's handle. */
	if (kernel && kernel->file) {
		history->file = kernel->file;
		history->handle = kernel->handle;
		history->has_handle = true;
	} else if (update->qp->evidence.unverified && verbs->post_send && verbs->qpn) {
		history->handle = verbs->handle;
		history->has_handle = true;
	}
}

static void describe_step(struct event_log *event_log, struct qp *qp,
			  const struct kernel_update *update)
{
	struct event_meta meta = meta_of_qp(qp, update->time_ns);
	enum usage_kind kind = usage_of_update(update->kind);
	struct logged_event *item;

	/* Without BTF, the update comes before the change, and does not say what the change is. */
	if (kind == USAGE_MODIFY_QP && !(update->has & HAS_IDENTITY))
		return;
	meta.thread = update->thread;
	item = event_log_add(event_log, &meta, name_of_call(kind), NULL);
	if (!item)
		return;
	logged_event_set_qp(item, qp);
	if (kind == USAGE_MODIFY_QP)
		add_transition(&item->event, history_of(event_log, qp)->former_state, qp->state);
}

/* Without BTF the file is not known, and another context's QP may have the same handle. */
static struct qp *find_by_handle(const struct event_log *event_log, const struct event_meta *meta,
				 const struct call_facts *call)
{
	struct qp *qp, *found = NULL;

	if (call->handle == NO_HANDLE)
		return NULL;
	LIST_FOREACH(qp, &event_log->registry->qps, link) {
		const struct qp_history *history = qp->extensions.of[event_log->slot];

		if (qp->owner != meta->owner || !history || !history->has_handle ||
		    history->handle != call->handle || qp->device != meta->device ||
		    (history->file && history->file != call->file) ||
		    (qp->ended && call->usage != USAGE_DESTROY_QP))
			continue;
		if (history->file || qp->ended)
			return qp;
		if (found)
			return NULL;
		found = qp;
	}
	return found;
}

/* The addresses that a change asked for, which the QP does not have if that failed. */
static void add_path(struct logged_event *item, const struct call_modify *change,
		     struct port_gid *gid)
{
	const struct device *device = item->meta.device;
	struct rdma_event *event = &item->event;

	if (change->mask & IB_QP_DEST_QPN)
		event->qp.peer.qpn = change->peer_qpn;
	if (!(change->mask & IB_QP_AV))
		return;
	if (change->path.dlid && device && !device->info.addressed_by_ip)
		event->qp.peer.lid = change->path.dlid;
	if (!change->path.is_global)
		return;
	name_gid(event->qp.peer.gid, change->path.dgid);
	rdma_event_add(event, "gid_index", DETAIL_NUMBER, change->path.sgid_index);
	if (device)
		*gid = port_read_gid(device->info.name, change->path.port_num,
				     change->path.sgid_index);
	if (gid->address[0])
		string_copy(event->qp.local.gid, gid->address);
	rdma_event_add_text(event, "gid_type", gid->type);
}

/*
 * Without BTF, a modification's update has the state before it, and only a query gives the state
 * after. A command that uverbs itself refuses causes no update.
 */
static int64_t state_before(const struct qp *qp, const struct qp_history *history,
			    const struct raw_event *raw)
{
	if (!qp)
		return UNKNOWN;
	if (history->file)
		return qp->state;
	if (qp->evidence.modified_ns >= raw->time_ns - raw->call.duration_ns)
		return history->former_state;
	return qp->evidence.stale ? UNKNOWN : qp->state;
}

static void add_change(const struct event_log *event_log, struct logged_event *item,
		       const struct raw_event *raw, struct qp *qp)
{
	const struct call_modify *change = &raw->call.change;
	const struct device *device = item->meta.device;
	struct change_facts facts = {
		.change = change,
		.error = raw->error,
		.from = state_before(qp, qp ? history_of(event_log, qp) : NULL, raw),
		.roce = device && device->info.addressed_by_ip && !device->info.iwarp,
	};
	int64_t to = change->mask & IB_QP_STATE ? change->state : facts.from;

	/* If describe_step() logged this event, it has the transition already. */
	if (!item->event.detail_count) {
		add_transition(&item->event, facts.from, to);
		if (!raw->error)
			item->event.qp.state = name_of_qp_state(to);
	}
	add_path(item, change, &facts.gid);
	if (raw->error)
		hint_change(&item->event, &facts);
}

static void add_mr(struct rdma_event *event, const struct call_mr *mr)
{
	if (mr->has_address)
		rdma_event_add(event, "address", DETAIL_CODE, mr->address);
	if (mr->has_length)
		rdma_event_add(event, "length", DETAIL_BYTES, mr->length);
	else
		rdma_event_add_text(event, "length", NULL);
	if (mr->has_address) {
		rdma_event_add(event, "access", DETAIL_CODE, mr->access);
		rdma_event_add(event, "dmabuf", DETAIL_FLAG, mr->dmabuf);
	}
}

/* Whether describe_step() has already logged a command that succeeded. */
static bool was_a_step(const struct raw_event *raw, bool has_btf)
{
	uint32_t usage = raw->call.usage;

	return usage == USAGE_CREATE_QP || usage == USAGE_DESTROY_QP ||
	       (usage == USAGE_MODIFY_QP && has_btf);
}

static void describe_call(struct event_log *event_log, const struct raw_event *raw)
{
	const struct call_facts *call = &raw->call;
	struct event_meta meta = meta_of_raw_event(event_log, raw);
	char name[EVENT_NAME_SIZE], buffer[EVENT_NAME_SIZE];
	const char *error = errno_name(buffer, raw->error);
	bool step = was_a_step(raw, event_log->registry->has_btf);
	struct logged_event *item = NULL;
	struct qp *qp = NULL;

	command_name(name, &call->name);
	meta.bytes = ~call->mr.length ? call->mr.length : 0;
	/* A destruction is logged as it begins, so even one that fails has an event. */
	if (step && (!error || call->usage == USAGE_DESTROY_QP))
		item = event_log_find(event_log, raw->thread, name,
				      raw->time_ns - call->duration_ns);
	if (item) {
		string_copy(item->event.error, error ?: "");
	} else if (error || !step) {
		item = event_log_add(event_log, &meta, name, error);
		qp = item ? find_by_handle(event_log, &meta, call) : NULL;
	}
	if (!item)
		return;
	if (qp)
		logged_event_set_qp(item, qp);
	if (call->duration_ns)
		item->event.duration_ns = (int64_t)call->duration_ns;
	if (call->usage == USAGE_MODIFY_QP)
		add_change(event_log, item, raw, qp);
	if (call->usage == USAGE_REG_MR || call->usage == USAGE_DEREG_MR)
		add_mr(&item->event, &call->mr);
	if (error && call->duration_ns)
		hint_call(&item->event, raw, meta.owner->ended ? 0 : meta.owner->thread);
}

void describe_update(void *context, const struct update *update)
{
	static void (*const describers[])(struct event_log *, const struct raw_event *) = {
		[RAW_EVENT_CALL] = describe_call,
		[RAW_EVENT_ASYNC] = describe_async,
		[RAW_EVENT_PORT] = describe_async,
		[RAW_EVENT_CM] = describe_cm,
		[RAW_EVENT_FIRMWARE] = mlx5_describe_firmware,
	};
	struct event_log *event_log = context;

	if (update->kind == UPDATE_RAW_EVENT && update->raw->kind < ARRAY_SIZE(describers) &&
	    describers[update->raw->kind])
		describers[update->raw->kind](event_log, update->raw);
	if (update->qp && is_current_answer(update))
		history_of(event_log, update->qp)->awaits_query = false;
	if (!update->qp || (!update_from_hook(update) && update->kind != UPDATE_VERBS))
		return;
	note_handle(history_of(event_log, update->qp), update);
	if (update->kind == UPDATE_MODIFY)
		note_change(history_of(event_log, update->qp), update);
	if (update->kind <= UPDATE_DESTROY)
		describe_step(event_log, update->qp, update->kernel);
}
