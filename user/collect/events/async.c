// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Asynchronous events of QPs, CQs, SRQs, WQs and ports, and events of the connection manager. */
#include <errno.h>
#include <infiniband/verbs.h>

#include "collect/events/events.h"
#include "model/names.h"
#include "util/util.h"

/* By enum ibv_event_type. Those with a hint are failures. */
static const struct {
	const char *name;
	const char *hint;
} async_events[] = {
	{ "CQ_ERR", "the CQ overran, or could not be written; make it larger, or poll it sooner" },
	{ "QP_FATAL", "the QP failed in a way that no CQE can report" },
	{ "QP_REQ_ERR",
	  "the peer sent a request that this QP does not allow or has no room for; it got REM_INV_REQ_ERR" },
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
};

void describe_async(struct event_log *event_log, const struct raw_event *raw)
{
	static const char *const objects[] = { "qp", "cq", "srq", "wq" };
	const struct async_facts *facts = &raw->async;
	bool known = facts->type < ARRAY_SIZE(async_events), port = raw->kind == RAW_EVENT_PORT;
	const char *name = known ? async_events[facts->type].name : "UNKNOWN";
	const char *hint = known ? async_events[facts->type].hint : NULL;
	const struct qp *qp =
		registry_find_live(event_log->registry, qp_key_of_address(facts->address));
	struct event_meta meta =
		qp ? meta_of_qp(qp, raw->time_ns) : meta_of_raw_event(event_log, raw);
	struct logged_event *item;

	if (port)
		meta.owner = NULL;
	if (facts->type == IBV_EVENT_DEVICE_FATAL)
		meta.port = 0;
	item = event_log_add(event_log, &meta, port ? "port" : "async",
			     !hint			       ? NULL :
			     facts->type == IBV_EVENT_PORT_ERR ? "ENETDOWN" :
								 name);
	if (!item)
		return;
	if (qp)
		logged_event_set_qp(item, qp);
	rdma_event_add_text(&item->event, "name", name);
	if (!port && facts->object < ARRAY_SIZE(objects))
		rdma_event_add_text(&item->event, "object", objects[facts->object]);
	if (hint)
		rdma_event_hint(&item->event, "%s", hint);
}

enum {
	CM_ADDR_ERROR = 1,
	CM_ROUTE_ERROR = 3,
	CM_CONNECT_ERROR = 6,
	CM_UNREACHABLE,
	CM_REJECTED,
	CM_DEVICE_REMOVAL = 11,
	CM_MULTICAST_ERROR = 13,
	CM_TIMEWAIT_EXIT = 15,
};

#define REJECT_NO_LISTENER 8
#define REJECT_BY_PROGRAM 28

static const char *cm_name(uint32_t type)
{
	static const char *const names[] = {
		"ADDR_RESOLVED",   "ADDR_ERROR",       "ROUTE_RESOLVED", "ROUTE_ERROR",
		"CONNECT_REQUEST", "CONNECT_RESPONSE", "CONNECT_ERROR",	 "UNREACHABLE",
		"REJECTED",	   "ESTABLISHED",      "DISCONNECTED",	 "DEVICE_REMOVAL",
		"MULTICAST_JOIN",  "MULTICAST_ERROR",  "ADDR_CHANGE",
	};

	if (type == CM_REJECT_SENT)
		return "REJECT_SENT";
	return type < ARRAY_SIZE(names) ? names[type] : "UNKNOWN";
}

/* InfiniBand's and RoCE's. iWARP gives an errno. */
static const char *reject_reason(int32_t status)
{
	static const char *const names[] = {
		[1] = "NO_QP",
		[3] = "NO_RESOURCES",
		[4] = "TIMEOUT",
		[5] = "UNSUPPORTED",
		[6] = "INVALID_COMM_ID",
		[REJECT_NO_LISTENER] = "INVALID_SERVICE_ID",
		[9] = "INVALID_TRANSPORT_TYPE",
		[10] = "STALE_CONN",
		[12] = "INVALID_GID",
		[13] = "INVALID_LID",
		[14] = "INVALID_SL",
		[24] = "PORT_CM_REDIRECT",
		[25] = "PORT_REDIRECT",
		[26] = "INVALID_MTU",
		[27] = "INSUFFICIENT_RESP_RESOURCES",
		[REJECT_BY_PROGRAM] = "CONSUMER_DEFINED",
		[29] = "INVALID_RNR_RETRY",
	};

	return (uint32_t)status < ARRAY_SIZE(names) ? names[status] : NULL;
}

static int cm_error(const struct cm_facts *facts)
{
	if (facts->status < 0)
		return -facts->status;
	switch (facts->type) {
	case CM_REJECTED:
	case CM_REJECT_SENT:
		return ECONNREFUSED;
	case CM_DEVICE_REMOVAL:
		return ENODEV;
	case CM_ADDR_ERROR:
	case CM_ROUTE_ERROR:
	case CM_CONNECT_ERROR:
	case CM_UNREACHABLE:
	case CM_MULTICAST_ERROR:
		return EHOSTUNREACH;
	default:
		return 0;
	}
}

/* Sets `end`'s address, and formats it with its port into `text`. */
static void add_address(struct rdma_event *event, const char *name, struct endpoint *end,
			const void *address, char text[ENDPOINT_NAME_SIZE])
{
	struct endpoint socket = ENDPOINT_UNKNOWN;
	uint16_t port;

	name_socket(socket.gid, &port, address);
	if (socket.gid[0]) {
		socket.qpn = port;
		string_copy(end->gid, socket.gid);
	}
	rdma_event_add_text(event, name, name_endpoint(text, &socket));
}

static void hint_cm(struct rdma_event *event, const struct cm_facts *facts, const char *peer)
{
	if (!peer[0])
		peer = "the peer";
	if (facts->type == CM_REJECTED && facts->status == REJECT_NO_LISTENER)
		rdma_event_hint(
			event,
			"nothing listens on %s; start the server first, and check its address and port",
			peer);
	else if (facts->type == CM_REJECTED && facts->status == REJECT_BY_PROGRAM)
		rdma_event_hint(
			event,
			"%s got the request, and the program there refused it or closed; its log may say why",
			peer);
	else if (facts->type == CM_REJECT_SENT)
		rdma_event_hint(event, "this end refused the connection with %s", peer);
	else if (facts->type == CM_UNREACHABLE && facts->status == -ETIMEDOUT)
		rdma_event_hint(
			event,
			"%s did not answer the request; check that RDMA is up there, and that its packets get through",
			peer);
	else if (facts->type == CM_ADDR_ERROR)
		rdma_event_hint(
			event,
			"%s could not be resolved through an RDMA device; check the route to it with `ip route get`",
			peer);
}

void describe_cm(struct event_log *event_log, const struct raw_event *raw)
{
	char buffer[EVENT_NAME_SIZE], own[ENDPOINT_NAME_SIZE], peer[ENDPOINT_NAME_SIZE];
	struct event_meta meta = meta_of_raw_event(event_log, raw);
	const struct cm_facts *facts = &raw->cm;
	struct rdma_event *event;
	struct logged_event *item;

	if (facts->type == CM_TIMEWAIT_EXIT)
		return;
	item = event_log_add(event_log, &meta, "cm", errno_name(buffer, cm_error(facts)));
	if (!item)
		return;
	event = &item->event;
	if (facts->qpn)
		event->qp.local.qpn = facts->qpn;
	rdma_event_add_text(event, "name", cm_name(facts->type));
	add_address(event, "src", &event->qp.local, facts->source, own);
	add_address(event, "dst", &event->qp.peer, facts->destination, peer);
	if (facts->status > 0) {
		rdma_event_add(event, "status", DETAIL_NUMBER, facts->status);
		rdma_event_add_text(event, "reason",
				    facts->type == CM_REJECTED ? reject_reason(facts->status) :
								 NULL);
	}
	hint_cm(event, facts, peer);
}
