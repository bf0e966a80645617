// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Asynchronous events of QPs, CQs, SRQs, WQs, ports and devices. */
#include <infiniband/verbs.h>
#include <sys/param.h>

#include "collect/events/causes.h"
#include "collect/events/events.h"
#include "util/util.h"

/* By enum ibv_event_type. */
static const struct async_kind kinds[] = {
	{ "CQ_ERR", "the CQ overran, or could not be written; make it larger, or poll it sooner" },
	{ "QP_FATAL", "the QP failed in a way that no CQE can report" },
	{ "QP_REQ_ERR", "this QP refused a request, and the peer got REM_INV_REQ_ERR" },
	{ "QP_ACCESS_ERR",
	  "the peer used a wrong rkey, range or access right on this process's memory; it got REM_ACCESS_ERR" },
	{ "COMM_EST", NULL },
	{ "SQ_DRAINED", NULL },
	{ "PATH_MIG", NULL },
	{ "PATH_MIG_ERR", "the QP could not move to its alternate path" },
	{ "DEVICE_FATAL", "the device has failed, and every QP on it; the kernel's log says why" },
	{ "PORT_ACTIVE", NULL },
	{ "PORT_ERR",
	  "the port's link went down; WRs on it end in RETRY_EXC_ERR unless it returns before their retries run out" },
	{ "LID_CHANGE", NULL },
	{ "PKEY_CHANGE", NULL },
	{ "SM_CHANGE", NULL },
	{ "SRQ_ERR", "the SRQ has failed, and with it the QPs that use it" },
	{ "SRQ_LIMIT_REACHED", NULL },
	{ "QP_LAST_WQE_REACHED", NULL },
	{ "CLIENT_REREGISTER", NULL },
	{ "GID_CHANGE", NULL },
	{ "WQ_FATAL", "the WQ has failed" },
	{ "DEVICE_SPEED_CHANGE", NULL },
};

static struct async_kind kind_of(uint32_t type)
{
	return type < ARRAY_SIZE(kinds) ? kinds[type] : (struct async_kind){ "UNKNOWN", NULL };
}

/* NULL if it is not wanted, or has been counted with the one before. */
static struct logged_event *add(struct event_log *event_log, const struct event_meta *meta,
				const char *what, const struct async_facts *facts,
				struct async_kind kind)
{
	/* A CQ that overruns gives an event for each CQE that is lost. */
	struct event_subject subject = { facts->address, facts->type,
					 facts->type == IBV_EVENT_CQ_ERR };
	const char *error = facts->type == IBV_EVENT_PORT_ERR ? "ENETDOWN" : kind.name;
	struct logged_event *item =
		event_log_add_repeat(event_log, meta, what, kind.hint ? error : NULL, subject);

	if (!item)
		return NULL;
	rdma_event_add_text(&item->event, "name", kind.name);
	if (kind.hint)
		rdma_event_hint(&item->event, "%s", kind.hint);
	return item;
}

void describe_qp_event(struct event_log *event_log, const struct event_qp *about, uint32_t type,
		       const struct async_kind *own_kind, uint64_t time_ns)
{
	struct async_facts facts = { .address = (uint64_t)about->identity.serial, .type = type };
	struct event_meta meta = { about->owner, about->device, MAX(about->identity.port, 0),
				   .time_ns = time_ns };
	struct async_kind kind = own_kind ? *own_kind : kind_of(type);
	struct logged_event *item = add(event_log, &meta, "async", &facts, kind);
	struct qp *qp = registry_find_id(event_log->registry, &about->id);

	if (qp && kind.hint) {
		history_of(event_log, qp)->async_error = kind.name;
		history_of(event_log, qp)->async_error_ns = time_ns;
	}
	if (!item)
		return;
	item->qp = about->id;
	item->event.qp = about->identity;
	rdma_event_add_text(&item->event, "object", "qp");
	if (type == IBV_EVENT_QP_REQ_ERR)
		hint_refused_request(&item->event, about->mtu);
}

static void describe_object_event(struct event_log *event_log, const struct raw_event *raw)
{
	static const char *const objects[] = { "qp", "cq", "srq", "wq" };
	struct event_meta meta = meta_of_raw_event(event_log, raw);
	const struct async_facts *facts = &raw->async;
	struct logged_event *item = add(event_log, &meta, "async", facts, kind_of(facts->type));

	if (item && facts->object < ARRAY_SIZE(objects))
		rdma_event_add_text(&item->event, "object", objects[facts->object]);
	if (item && facts->type == IBV_EVENT_QP_REQ_ERR)
		hint_refused_request(&item->event, 0);
}

static void describe_port_event(struct event_log *event_log, const struct raw_event *raw)
{
	struct event_meta meta = meta_of_raw_event(event_log, raw);
	const struct async_facts *facts = &raw->async;
	struct async_kind kind = kind_of(facts->type);

	meta.owner = NULL;
	if (facts->type == IBV_EVENT_DEVICE_FATAL)
		meta.port = 0;
	if (facts->type == IBV_EVENT_DEVICE_FATAL && facts->change == CHANGE_REMOVED)
		kind.hint =
			"the device was removed while it was open, and every QP with it: its driver was unloaded, unbound or reloaded, or it was moved to another network namespace";
	if (facts->type == IBV_EVENT_GID_CHANGE && facts->change)
		describe_gid_change(event_log, &meta, facts);
	else
		add(event_log, &meta, "port", facts, kind);
}

static bool has_address(const struct event_qp *qp, const void *facts)
{
	return qp->id.address == ((const struct async_facts *)facts)->address;
}

static bool find_qp(const struct event_log *event_log, const struct raw_event *raw,
		    struct event_qp *found)
{
	const struct qp *live =
		registry_find_live(event_log->registry, qp_key_of_address(raw->async.address));

	if (!live)
		return destroyed_find(&event_log->destroyed, raw->time_ns, has_address, &raw->async,
				      found);
	*found = event_qp_of(live);
	return true;
}

void describe_async(struct event_log *event_log, const struct raw_event *raw)
{
	struct event_qp qp;

	if (raw->kind == RAW_EVENT_PORT)
		describe_port_event(event_log, raw);
	else if (raw->async.object == ASYNC_EQE)
		mlx5_describe_eqe(event_log, raw);
	else if (raw->async.object == ASYNC_QP && find_qp(event_log, raw, &qp))
		describe_qp_event(event_log, &qp, raw->async.type, NULL, raw->time_ns);
	else
		describe_object_event(event_log, raw);
}
