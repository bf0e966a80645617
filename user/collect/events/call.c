// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The events of uverbs commands. A QP's creation, modification and destruction come as updates from
 * ib_core, whoever caused them, and the command's raw event adds its duration. Other commands, and
 * all failures, are known only from their raw events.
 */
#include <string.h>

#include "collect/events/events.h"
#include "collect/events/verbs/failure.h"
#include "model/names.h"
#include "util/util.h"

/* How many QPs are read from a process for one failure. */
#define MAX_NEW_QPS 64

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
				 const struct call_facts *call, uint64_t handle)
{
	struct qp *qp, *found = NULL;

	if (handle == NO_HANDLE)
		return NULL;
	LIST_FOREACH(qp, &event_log->registry->qps, link) {
		const struct qp_history *history = qp->extensions.of[event_log->slot];

		if (qp->owner != meta->owner || !history || !history->has_handle ||
		    history->handle != handle || qp->device != meta->device ||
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

/* The addresses that a command asked for, which a QP does not have if that failed. */
static struct port_gid add_path(struct logged_event *item, const struct arguments *asked)
{
	const struct device *device = item->meta.device;
	struct rdma_event *event = &item->event;
	struct port_gid gid = {};

	if (asked->has[ARG_dest_qp_num])
		event->qp.peer.qpn = (int64_t)asked->of[ARG_dest_qp_num];
	if (asked->of[ARG_dlid] && device && !device->info.addressed_by_ip)
		event->qp.peer.lid = (int64_t)asked->of[ARG_dlid];
	if (!asked->has[ARG_dgid])
		return gid;
	name_gid(event->qp.peer.gid, asked->gid);
	if (device)
		gid = port_read_gid(device->info.name, asked->of[ARG_ah_port_num],
				    asked->of[ARG_gid_index]);
	if (gid.address[0])
		string_copy(event->qp.local.gid, gid.address);
	rdma_event_add_text(event, "gid_type", gid.type);
	return gid;
}

/*
 * Without BTF, a modification's update has the state before it, and only a query gives the state
 * after. A command that uverbs itself refuses causes no update.
 */
static int64_t state_before(const struct event_log *event_log, struct qp *qp,
			    const struct raw_event *raw)
{
	const struct qp_history *history = qp ? history_of(event_log, qp) : NULL;

	if (!qp)
		return UNKNOWN;
	if (history->file)
		return qp->state;
	if (qp->evidence.modified_ns >= raw->time_ns - raw->call.duration_ns)
		return history->former_state;
	return qp->evidence.stale ? UNKNOWN : qp->state;
}

/* If describe_step() logged this event, it has the transition already. */
static void add_change(struct rdma_event *event, const struct arguments *asked, int64_t from)
{
	int64_t to = asked->has[ARG_qp_state] ? (int64_t)asked->of[ARG_qp_state] : from;

	if (event->detail_count)
		return;
	add_transition(event, from, to);
	if (!event->error[0])
		event->qp.state = name_of_qp_state(to);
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

static struct qp *add_qp(const struct event_log *event_log, struct logged_event *item,
			 const struct call_facts *call, uint64_t handle)
{
	struct qp *qp = find_by_handle(event_log, &item->meta, call, handle);

	if (qp)
		logged_event_set_qp(item, qp);
	return qp;
}

static void add_attributes(const struct event_log *event_log, struct logged_event *item,
			   const struct raw_event *raw)
{
	struct call_input input = { .length = sizeof(raw->call.change) };
	bool is_new = !item->event.detail_count;
	struct qp *qp = is_new ? add_qp(event_log, item, &raw->call, raw->call.handle) : NULL;
	struct arguments asked;

	memcpy(input.body, raw->call.change, sizeof(raw->call.change));
	arguments_decode(&asked, &raw->call.name, &input);
	add_change(&item->event, &asked, state_before(event_log, qp, raw));
	/* After a success these say nothing that the others do not. */
	asked.has[ARG_qp] = asked.has[ARG_attr_mask] = asked.has[ARG_ah_port_num] = false;
	arguments_show(&item->event, &asked);
	add_path(item, &asked);
}

/* Without BTF, only its process can tell of a QP that has not been modified or reported yet. */
static bool read_new_qp(const struct qp *qp, struct verbs_qp *verbs)
{
	return qp->evidence.unverified && !qp->evidence.modifies && !qp->ended &&
	       !verbs_read(verbs, qp->owner, qp->binding.by_handle.name) && verbs->qpn;
}

static void read_new_handles(const struct event_log *event_log, const struct owner *owner)
{
	unsigned int reads = 0;
	struct verbs_qp verbs;
	struct qp *qp;

	if (event_log->registry->has_btf)
		return;
	LIST_FOREACH(qp, &event_log->registry->qps, link) {
		struct qp_history *history = qp->owner == owner ? history_of(event_log, qp) : NULL;

		if (history && !history->has_handle && reads++ < MAX_NEW_QPS &&
		    read_new_qp(qp, &verbs)) {
			history->handle = verbs.handle;
			history->has_handle = true;
		}
	}
}

static void add_failed_qp(const struct event_log *event_log, struct logged_event *item,
			  const struct raw_event *raw, struct failure *failure)
{
	struct verbs_qp verbs;
	struct qp *qp;

	read_new_handles(event_log, item->meta.owner);
	qp = add_qp(event_log, item, &raw->call, failure->asked.of[ARG_qp]);
	if (!qp)
		return;
	/* Its number says more than its handle. */
	failure->asked.has[ARG_qp] = false;
	failure->qp_type = qp->type;
	failure->qp_port = qp->identity.port;
	failure->qp_state = state_before(event_log, qp, raw);
	if (qp->type == UNKNOWN && read_new_qp(qp, &verbs)) {
		failure->qp_type = verbs.type;
		failure->qp_state = QP_STATE_RESET;
		item->event.qp.local.qpn = verbs.qpn;
		item->event.qp.type = name_of_qp_type(verbs.type);
	}
}

static void add_failure(const struct event_log *event_log, struct logged_event *item,
			const struct raw_event *raw)
{
	const struct call_failure *record = (const void *)(raw + 1);
	struct rdma_event *event = &item->event;
	struct failure failure = { .verb = event->name, .error = raw->error };
	struct arguments *asked = &failure.asked;

	if (!arguments_decode(asked, &raw->call.name, &record->input))
		arguments_show_raw(event, &record->input);
	failure.qp_type = failure.qp_state = failure.qp_port = UNKNOWN;
	if (asked->has[ARG_qp])
		add_failed_qp(event_log, item, raw, &failure);
	if (raw->call.usage == USAGE_MODIFY_QP)
		add_change(event, asked, failure.qp_state);
	if (asked->has[ARG_qp_type])
		event->qp.type = name_of_qp_type((uint32_t)asked->of[ARG_qp_type]);
	arguments_show(event, asked);
	failure.gid = add_path(item, asked);
	failure_gather(&failure, record, &item->meta, event_log->registry);
	hint_failure(event, &failure);
}

static void describe_call(struct event_log *event_log, const struct raw_event *raw)
{
	const struct call_facts *call = &raw->call;
	struct event_meta meta = meta_of_raw_event(event_log, raw);
	char name[EVENT_NAME_SIZE], buffer[EVENT_NAME_SIZE];
	const char *error = errno_name(buffer, raw->error);
	bool step = was_a_step(raw, event_log->registry->has_btf);
	struct logged_event *item = NULL;

	command_name(name, &call->name);
	meta.bytes = ~call->mr.length ? call->mr.length : 0;
	/* A destruction is logged as it begins, so even one that fails has an event. */
	if (step && (!error || call->usage == USAGE_DESTROY_QP))
		item = event_log_find(event_log, raw->thread, name,
				      raw->time_ns - call->duration_ns);
	if (item)
		string_copy(item->event.error, error ?: "");
	else if (error || !step)
		item = event_log_add(event_log, &meta, name, error);
	if (!item)
		return;
	if (call->usage == USAGE_REG_MR || call->usage == USAGE_DEREG_MR)
		add_mr(&item->event, &call->mr);
	if (!call->duration_ns)
		return;
	item->event.duration_ns = (int64_t)call->duration_ns;
	if (call->has_failure)
		add_failure(event_log, item, raw);
	else if (!error && call->usage == USAGE_MODIFY_QP)
		add_attributes(event_log, item, raw);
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
	if (update->kind == UPDATE_DESTROY)
		destroyed_add(&event_log->destroyed, update->qp, update->time_ns);
	if (update->kind <= UPDATE_DESTROY)
		describe_step(event_log, update->qp, update->kernel);
}
