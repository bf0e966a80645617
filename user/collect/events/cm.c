// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The events of the connection manager, with their addresses and their hints. */
#include "collect/events/cm.h"

#include <errno.h>
#include <string.h>

#include "collect/events/events.h"
#include "util/text.h"

#define REJECT_TIMEOUT 4
#define REJECT_NO_LISTENER 8
#define REJECT_STALE 10
#define REJECT_GID 12

/* The answers to a request for a UD QP, which come as UNREACHABLE. */
#define SIDR_NO_LISTENER 1
#define SIDR_REJECT 2

/* A sockaddr_ib has its GID where a sockaddr_in6 has its address, and ends with the port. */
struct cm_address cm_address_of(const uint8_t raw[SOCKET_ADDRESS_SIZE])
{
	struct cm_address address = {};
	struct sockaddr_in6 socket;
	const char *host;

	memcpy(&socket, raw, sizeof(socket));
	address.family = socket.sin6_family;
	address.is_ip = address.family == AF_INET || address.family == AF_INET6;
	if (address.is_ip) {
		name_socket(address.host, &address.port, raw);
	} else if (address.family == FAMILY_IB) {
		name_gid(address.host, socket.sin6_addr.s6_addr);
		address.port = raw[SOCKET_ADDRESS_SIZE - 2] << 8 | raw[SOCKET_ADDRESS_SIZE - 1];
	}
	address.is_any = !address.host[0] || !strcmp(address.host, "::1") ||
			 (address.family == AF_INET && !strncmp(address.host, "127.", 4));
	address.lacks_scope = address.family == AF_INET6 &&
			      IN6_IS_ADDR_LINKLOCAL(&socket.sin6_addr) && !socket.sin6_scope_id;
	if (!address.host[0] && !address.port)
		return address;
	host = address.host[0] ? address.host : address.family == AF_INET ? "0.0.0.0" : "::";
	text_append(address.text, sizeof(address.text), strchr(host, ':') ? "[%s]:%u" : "%s:%u",
		    host, (unsigned int)address.port);
	return address;
}

static const char *cm_name(uint32_t type)
{
	static const char *const names[] = {
		"ADDR_RESOLVED",     "ADDR_ERROR",	 "ROUTE_RESOLVED", "ROUTE_ERROR",
		"CONNECT_REQUEST",   "CONNECT_RESPONSE", "CONNECT_ERROR",  "UNREACHABLE",
		"REJECTED",	     "ESTABLISHED",	 "DISCONNECTED",   "DEVICE_REMOVAL",
		"MULTICAST_JOIN",    "MULTICAST_ERROR",	 "ADDR_CHANGE",	   "TIMEWAIT_EXIT",
		"ADDRINFO_RESOLVED", "ADDRINFO_ERROR",	 "USER",	   "INTERNAL",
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
		[REJECT_TIMEOUT] = "TIMEOUT",
		[5] = "UNSUPPORTED",
		[6] = "INVALID_COMM_ID",
		[REJECT_NO_LISTENER] = "INVALID_SERVICE_ID",
		[9] = "INVALID_TRANSPORT_TYPE",
		[REJECT_STALE] = "STALE_CONN",
		[REJECT_GID] = "INVALID_GID",
		[13] = "INVALID_LID",
		[14] = "INVALID_SL",
		[24] = "PORT_CM_REDIRECT",
		[25] = "PORT_REDIRECT",
		[26] = "INVALID_MTU",
		[27] = "INSUFFICIENT_RESP_RESOURCES",
		[REJECT_BY_PROGRAM] = "CONSUMER_DEFINED",
		[29] = "INVALID_RNR_RETRY",
		[REJECT_VENDOR_OPTION] = "VENDOR_OPTION_NOT_SUPPORTED",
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
	case CM_ADDRINFO_ERROR:
		return EHOSTUNREACH;
	default:
		return 0;
	}
}

/* The peer's name goes between the two parts. */
static const struct {
	uint32_t type;
	int32_t status;
	const char *before;
	const char *after;
} hints[] = {
	{ CM_ADDR_ERROR, -ETIMEDOUT, "nothing answered ARP or ND for ",
	  ", or for the gateway to it; check the address, and that the peer is up" },
	{ CM_ADDR_ERROR, -ENODEV, "the route to ",
	  " leaves by an interface that has no RDMA device; use the peer's address on the RDMA network, or give a source address" },
	{ CM_ROUTE_ERROR, -ETIMEDOUT, "the subnet manager did not answer the query for a path to ",
	  "; check that one is running" },
	{ CM_ROUTE_ERROR, -EINVAL, "the subnet manager has no path to ",
	  "; check that its port is active, and in the same partition" },
	{ CM_REJECTED, REJECT_NO_LISTENER, "nothing listens on ",
	  "; start the server first, and check its address and port" },
	{ CM_UNREACHABLE, SIDR_NO_LISTENER, "nothing listens on ",
	  " for UD; start the server first, and check its address and port" },
	{ CM_REJECTED, REJECT_BY_PROGRAM, "",
	  " got the request, and the program there refused it or closed, or its backlog is full, or it listens on another address; its log may say why" },
	{ CM_UNREACHABLE, SIDR_REJECT, "",
	  " got the request, and the program there refused it or closed" },
	{ CM_REJECTED, REJECT_TIMEOUT, "", " gave up or closed before it had an answer" },
	{ CM_REJECTED, REJECT_STALE, "",
	  " still has an earlier connection with this QP number; try again" },
	{ CM_REJECTED, REJECT_GID, "",
	  " could not find a path back; check its route to this host, and that both use one RoCE version" },
	{ CM_REJECT_SENT, 0, "this end refused the connection with ", "" },
	{ CM_UNREACHABLE, -ETIMEDOUT, "",
	  " did not answer; check that RDMA is up there, and that its packets get through" },
	{ CM_DISCONNECTED, -ETIMEDOUT, "",
	  " did not answer the request to disconnect; it has gone, or packets do not get through" },
};

void hint_cm_event(struct rdma_event *event, const struct cm_facts *facts, const char *netdev)
{
	struct cm_address peer = cm_address_of(facts->id.destination);

	if (facts->type == CM_DEVICE_REMOVAL)
		rdma_event_hint(event, "the device is being removed; destroy the ID");
	for (size_t i = 0; i < ARRAY_SIZE(hints); i++)
		if (hints[i].type == facts->type && hints[i].status == facts->status)
			rdma_event_hint(event, "%s%s%s", hints[i].before,
					peer.text[0] ? peer.text : "the peer", hints[i].after);
	if (netdev[0])
		rdma_event_hint(event, "; that interface is %s", netdev);
}

static void add_address(struct rdma_event *event, const char *name, struct endpoint *end,
			const uint8_t raw[SOCKET_ADDRESS_SIZE])
{
	struct cm_address address = cm_address_of(raw);

	string_copy(end->gid, address.host);
	rdma_event_add_text(event, name, address.text);
}

static void add_missed_return(struct event_log *event_log, const struct event_meta *meta)
{
	struct logged_event *item = event_log_add_repeat(
		event_log, meta, "lost", NULL, (struct event_subject){ .type = CM_RETURN_MISSED });

	if (item)
		rdma_event_hint(
			&item->event,
			"the results of these rdma_cm commands were not seen: without module BTF the kernel follows only so many at once, and each thread that waits for an event is in one");
}

static void describe_event(struct event_log *event_log, const struct raw_event *raw)
{
	struct event_meta meta = meta_of_raw_event(event_log, raw);
	const struct cm_facts *facts = &raw->cm;
	struct cm_host_facts host = {};
	int error = cm_error(facts);
	char buffer[EVENT_NAME_SIZE];
	struct rdma_event *event;
	struct logged_event *item;

	meta.any_device = !meta.device && (error || facts->type == CM_RETURN_MISSED);
	if (facts->type == CM_RETURN_MISSED)
		add_missed_return(event_log, &meta);
	if (facts->type == CM_TIMEWAIT_EXIT || facts->type == CM_RETURN_MISSED)
		return;
	item = event_log_add(event_log, &meta, "cm", errno_name(buffer, error));
	if (!item)
		return;
	event = &item->event;
	if (facts->id.qpn)
		event->qp.local.qpn = facts->id.qpn;
	rdma_event_add_text(event, "name", cm_name(facts->type));
	add_address(event, "src", &event->qp.local, facts->id.source);
	add_address(event, "dst", &event->qp.peer, facts->id.destination);
	if (facts->status > 0) {
		rdma_event_add(event, "status", DETAIL_NUMBER, facts->status);
		rdma_event_add_text(event, "reason",
				    facts->type == CM_REJECTED ? reject_reason(facts->status) :
								 NULL);
	}
	if (facts->type == CM_ADDR_ERROR && error == ENODEV)
		host = cm_look_up(event_log, &facts->id, facts->id.destination, error);
	hint_cm_event(event, facts, host.netdev);
}

void describe_cm(struct event_log *event_log, const struct raw_event *raw)
{
	if (raw->error)
		describe_cm_call(event_log, raw);
	else
		describe_event(event_log, raw);
}
