// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Hints for the connection manager's failed commands. They follow the checks in the kernel's ucma.c
 * and cma.c. Each rule returns whether it gave a hint. No I/O.
 */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "collect/events/cm.h"

#define FIRST_UNPRIVILEGED_PORT 1024
#define ENOTSUPP 524

/* The room for private data in each of InfiniBand's CM messages. */
#define REQ_PRIVATE_DATA 92
#define REP_PRIVATE_DATA 196
#define REJ_PRIVATE_DATA 148
#define SIDR_REQ_PRIVATE_DATA 216
#define SIDR_REP_PRIVATE_DATA 136
/* A request to an IP address begins with this much of the connection manager's own. */
#define IP_HEADER_BYTES 36

#define HINT(...) (rdma_event_hint(event, __VA_ARGS__), true)
#define STATE(name) (1U << CM_STATE_##name)

/* Gives the hint if the ID is known to be in none of the `allowed` states. */
static bool hint_state(struct rdma_event *event, const struct cm_failure *failure,
		       unsigned int allowed, const char *rule)
{
	uint8_t state = failure->call->id.state;

	return failure->error == EINVAL && cm_name_of_state(state) && !(allowed >> state & 1) &&
	       HINT("the ID is in the state %s; %s", cm_name_of_state(state), rule);
}

static bool hint_family(struct rdma_event *event, const struct cm_address *address)
{
	return !address->is_ip && address->family != FAMILY_IB &&
	       HINT("the address family is %u, and not AF_INET, AF_INET6 or AF_IB",
		    address->family);
}

static bool hint_port_in_use(struct rdma_event *event, const struct cm_failure *failure,
			     const struct cm_address *source)
{
	const char *holder = failure->host.holder;

	if (!source->port)
		return HINT("no port is free in net.ipv4.ip_local_port_range");
	return HINT("port %u is in use by %s%s; `rdma resource show cm_id` lists the IDs",
		    source->port, holder[0] ? holder : "another ID",
		    failure->error == EADDRNOTAVAIL && !source->is_any ?
			    ", which is bound to all addresses" :
			    "");
}

static bool hint_unavailable(struct rdma_event *event, const struct cm_failure *failure,
			     const struct cm_address *source)
{
	const struct cm_host_facts *host = &failure->host;

	if (source->is_any || !source->is_ip || host->place == PLACE_HERE || host->holder[0])
		return hint_port_in_use(event, failure, source);
	if (host->place == PLACE_ELSEWHERE)
		return HINT("%s is on %s in another network namespace, net:[%" PRIu64
			    "]; bind to an address of the caller's own namespace",
			    source->host, host->netdev, (uint64_t)host->netns);
	if (host->place == PLACE_NOWHERE)
		return HINT("no interface has the address %s; see `ip address`", source->host);
	return HINT("no interface in the caller's network namespace has the address %s, or %s",
		    source->host,
		    source->port ? "an ID that is bound to all addresses has the port" :
				   "no port is free");
}

static bool hint_no_device(struct rdma_event *event, const struct cm_failure *failure,
			   const struct cm_address *source)
{
	if (!source->is_ip)
		return HINT("no InfiniBand port has the GID %s", source->host);
	rdma_event_hint(event, "no RDMA device that the caller can use has the address %s",
			source->host);
	if (failure->host.place == PLACE_HERE)
		rdma_event_hint(event, ", which is on %s", failure->host.netdev);
	return HINT(
		"; use an address of a netdev that `rdma link` shows, or of an IPoIB interface");
}

/* The checks of a bind, which resolving an address and listening make too on an ID in IDLE. */
static bool hint_source(struct rdma_event *event, const struct cm_failure *failure)
{
	const struct cm_call_facts *call = failure->call;
	struct cm_address source = cm_address_of(cm_source_of(call));

	switch (failure->error) {
	case EADDRNOTAVAIL:
		return hint_unavailable(event, failure, &source);
	case EADDRINUSE:
		return source.port && hint_port_in_use(event, failure, &source);
	case ENODEV:
		return !source.is_any && hint_no_device(event, failure, &source);
	case EACCES:
		return source.port && source.port < FIRST_UNPRIVILEGED_PORT &&
		       HINT("port %u is below 1024, and needs CAP_NET_BIND_SERVICE on the host; net.ipv4.ip_unprivileged_port_start does not apply",
			    source.port);
	case EPROTONOSUPPORT:
		return source.family == FAMILY_IB &&
		       HINT("the address's service ID is not in the ID's port space");
	case EINVAL:
		return source.lacks_scope &&
		       HINT("the link-local address %s needs its interface in sin6_scope_id",
			    source.host);
	default:
		return false;
	}
}

static bool hint_bind(struct rdma_event *event, const struct cm_failure *failure)
{
	const struct cm_call_facts *call = failure->call;
	struct cm_address source = cm_address_of(call->source);

	if ((failure->error == EINVAL || failure->error == EAFNOSUPPORT) &&
	    hint_family(event, &source))
		return true;
	return hint_state(event, failure, STATE(IDLE),
			  "an ID is bound once, before anything else is done with it") ||
	       hint_source(event, failure) ||
	       (failure->error == EINVAL && call->id.port_space == RDMA_PS_IPOIB && source.is_ip &&
		!source.is_any &&
		HINT("RDMA_PS_IPOIB needs an IPoIB address, and %s is not one", source.host));
}

static bool hint_resolve_addr(struct rdma_event *event, const struct cm_failure *failure)
{
	const struct cm_call_facts *call = failure->call;
	struct cm_address source = cm_address_of(cm_source_of(call));
	struct cm_address peer = cm_address_of(call->destination);
	int error = failure->error;

	if (error == EINVAL &&
	    (hint_family(event, &peer) ||
	     hint_state(event, failure, STATE(IDLE) | STATE(ADDR_BOUND),
			"only a new or a bound ID can resolve an address, so use a new one")))
		return true;
	if (error == EINVAL && source.family && source.family != peer.family)
		return HINT("the source and the destination %s are of different address families",
			    peer.host);
	if (error == ENETUNREACH || error == EHOSTUNREACH)
		return HINT("there is no route to %s%s%s; see `ip route get %s`", peer.host,
			    source.is_any ? "" : " from ", source.is_any ? "" : source.host,
			    peer.host);
	/* An ID that is bound already has passed the checks of its source. */
	if (call->id.state == CM_STATE_ADDR_BOUND || (!source.family && peer.family == AF_INET6))
		return false;
	return hint_source(event, failure);
}

static bool hint_resolve_route(struct rdma_event *event, const struct cm_failure *failure)
{
	const struct cm_call_facts *call = failure->call;

	return hint_state(event, failure, STATE(ADDR_RESOLVED),
			  "a route is resolved once, after the event ADDR_RESOLVED") ||
	       (failure->error == EINVAL && call->has_arguments && !call->arguments.number &&
		HINT("timeout_ms must not be 0"));
}

static bool hint_listen(struct rdma_event *event, const struct cm_failure *failure)
{
	return hint_state(event, failure, STATE(IDLE) | STATE(ADDR_BOUND),
			  "only a new or a bound ID can listen") ||
	       ((failure->error == EADDRINUSE || failure->error == EADDRNOTAVAIL) &&
		failure->call->id.state == CM_STATE_ADDR_BOUND && !failure->iwarp &&
		HINT("another ID is bound to port %u too; RDMA_OPTION_ID_REUSEADDR does not let a listener share its port",
		     cm_address_of(failure->call->id.source).port));
}

/* If the ID's type of QP is not known, the length must be too much for any. */
static bool hint_private_data(struct rdma_event *event, const struct cm_failure *failure,
			      unsigned int length, unsigned int connected, unsigned int datagram)
{
	uint8_t type = failure->call->id.qp_type;
	unsigned int room = !type	       ? MAX(connected, datagram) :
			    type == QP_TYPE_UD ? datagram :
						 connected;

	return failure->error == EINVAL && !failure->iwarp && length > room &&
	       HINT("%u bytes of private data are more than the %u that fit", length, room);
}

static bool hint_connect(struct rdma_event *event, const struct cm_failure *failure)
{
	const struct cm_call_facts *call = failure->call;
	unsigned int header = cm_address_of(call->id.source).is_ip ? IP_HEADER_BYTES : 0;

	/* The route may have been resolved although the process has not collected that event. */
	return hint_state(event, failure, STATE(ROUTE_QUERY) | STATE(ROUTE_RESOLVED),
			  "an ID connects once, after the event ROUTE_RESOLVED") ||
	       hint_private_data(event, failure, call->arguments.connect.private_data_len,
				 REQ_PRIVATE_DATA - header, SIDR_REQ_PRIVATE_DATA - header) ||
	       hint_state(event, failure, STATE(ROUTE_RESOLVED),
			  "wait for the event ROUTE_RESOLVED");
}

/* An ID that has been asked to connect refuses an answer only if the request has been withdrawn. */
static bool hint_answer(struct rdma_event *event, const struct cm_failure *failure,
			unsigned int length, unsigned int room)
{
	const struct cm_id_facts *id = &failure->call->id;

	return hint_state(
		       event, failure, STATE(REQUESTED) | STATE(CONNECT),
		       "only the new ID in a CONNECT_REQUEST event can be answered, and only once") ||
	       hint_private_data(event, failure, length, room, SIDR_REP_PRIVATE_DATA) ||
	       (failure->error == EINVAL && id->state == CM_STATE_REQUESTED && !failure->iwarp &&
		length <= SIDR_REP_PRIVATE_DATA &&
		HINT("the request is no longer pending: the peer gave up or closed, or it has been answered"));
}

static bool hint_accept(struct rdma_event *event, const struct cm_failure *failure)
{
	return hint_answer(event, failure, failure->call->arguments.connect.private_data_len,
			   REP_PRIVATE_DATA);
}

static bool hint_reject(struct rdma_event *event, const struct cm_failure *failure)
{
	const union cm_arguments *arguments = &failure->call->arguments;
	uint8_t reason = arguments->reject.reason;

	if (failure->error == EINVAL && reason && reason != REJECT_BY_PROGRAM &&
	    reason != REJECT_VENDOR_OPTION)
		return HINT("a program may reject only with the reason %u or %u", REJECT_BY_PROGRAM,
			    REJECT_VENDOR_OPTION);
	return hint_answer(event, failure, arguments->reject.private_data_len, REJ_PRIVATE_DATA);
}

static bool hint_unconnected(struct rdma_event *event, const struct cm_failure *failure)
{
	return hint_state(event, failure,
			  STATE(REQUESTED) | STATE(CONNECT) | STATE(DISCONNECT) | STATE(LISTEN),
			  "it has no connection");
}

static bool hint_id_option(struct rdma_event *event, const struct cm_failure *failure)
{
	const struct cm_call_facts *call = failure->call;
	uint32_t name = call->arguments.option.name, length = call->arguments.option.length;
	bool is_byte = name == RDMA_OPTION_ID_TOS || name == RDMA_OPTION_ID_ACK_TIMEOUT;
	unsigned int size = is_byte ? sizeof(uint8_t) : sizeof(int);

	if (name > RDMA_OPTION_ID_ACK_TIMEOUT)
		return false;
	if (length != size)
		return HINT("this option's value is %s, so optlen must be %u",
			    is_byte ? "a uint8_t" : "an int", size);
	if (name == RDMA_OPTION_ID_ACK_TIMEOUT)
		return call->id.qp_type && call->id.qp_type != QP_TYPE_RC &&
		       HINT("an ACK timeout needs an ID for RC QPs, as in RDMA_PS_TCP");
	if (name == RDMA_OPTION_ID_AFONLY)
		return hint_state(event, failure, STATE(IDLE) | STATE(ADDR_BOUND),
				  "set this option before listening or resolving");
	return name == RDMA_OPTION_ID_REUSEADDR &&
	       hint_state(event, failure, STATE(IDLE), "set this option before binding");
}

static bool hint_option(struct rdma_event *event, const struct cm_failure *failure)
{
	if (failure->error == ENOSYS)
		return HINT("this kernel has no such option");
	return failure->error == EINVAL && failure->call->has_arguments &&
	       failure->call->arguments.option.level == RDMA_OPTION_ID &&
	       hint_id_option(event, failure);
}

static bool hint_join(struct rdma_event *event, const struct cm_failure *failure)
{
	const struct cm_call_facts *call = failure->call;
	struct cm_address group = cm_address_of(call->destination);

	if (failure->error == ENOTSUPP && group.family == AF_INET6)
		return HINT("on RoCE v2 the kernel joins only IPv4 groups");
	if (failure->error != EINVAL)
		return false;
	if (call->arguments.join_flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return HINT(
			"join_flags must be RDMA_MC_JOIN_FLAG_FULLMEMBER or _SENDONLY_FULLMEMBER");
	if (call->id.qp_type && call->id.qp_type != QP_TYPE_UD)
		return HINT("multicast needs an ID for UD QPs, as in RDMA_PS_UDP");
	return hint_state(
		       event, failure, STATE(ADDR_BOUND) | STATE(ADDR_RESOLVED),
		       "bind it to a device's address, or wait for ADDR_RESOLVED, and then join") ||
	       (call->id.state == CM_STATE_ADDR_BOUND && cm_address_of(call->id.source).is_any &&
		HINT("the ID is bound to no device; bind it to a device's address"));
}

static bool hint_create(struct rdma_event *event, const struct cm_failure *failure)
{
	uint16_t space = failure->call->arguments.create.port_space;

	return failure->error == EINVAL && failure->call->has_arguments && space != RDMA_PS_TCP &&
	       space != RDMA_PS_UDP && space != RDMA_PS_IB && space != RDMA_PS_IPOIB &&
	       HINT("the port space must be RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IB or RDMA_PS_IPOIB");
}

/* What any command can fail by. A migration names a file too, and leaving a group no ID. */
static bool hint_common(struct rdma_event *event, const struct cm_failure *failure)
{
	uint32_t command = failure->call->command;

	if (failure->error == EACCES && failure->call->other_credentials)
		return HINT(
			"the event channel was opened under other credentials, as before a fork or a setuid; open a new one");
	if (failure->error == ENXIO)
		return HINT("the ID's device has been removed; destroy the ID");
	return failure->error == ENOENT && command != RDMA_USER_CM_CMD_MIGRATE_ID &&
	       command != RDMA_USER_CM_CMD_LEAVE_MCAST &&
	       HINT("there is no such ID; it may have been destroyed");
}

void hint_cm_call(struct rdma_event *event, const struct cm_failure *failure)
{
	static bool (*const rules[])(struct rdma_event *, const struct cm_failure *) = {
		[RDMA_USER_CM_CMD_CREATE_ID] = hint_create,
		[RDMA_USER_CM_CMD_BIND_IP] = hint_bind,
		[RDMA_USER_CM_CMD_BIND] = hint_bind,
		[RDMA_USER_CM_CMD_RESOLVE_IP] = hint_resolve_addr,
		[RDMA_USER_CM_CMD_RESOLVE_ADDR] = hint_resolve_addr,
		[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = hint_resolve_route,
		[RDMA_USER_CM_CMD_LISTEN] = hint_listen,
		[RDMA_USER_CM_CMD_CONNECT] = hint_connect,
		[RDMA_USER_CM_CMD_ACCEPT] = hint_accept,
		[RDMA_USER_CM_CMD_REJECT] = hint_reject,
		[RDMA_USER_CM_CMD_DISCONNECT] = hint_unconnected,
		[RDMA_USER_CM_CMD_NOTIFY] = hint_unconnected,
		[RDMA_USER_CM_CMD_SET_OPTION] = hint_option,
		[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = hint_join,
		[RDMA_USER_CM_CMD_JOIN_MCAST] = hint_join,
	};
	uint32_t command = failure->call->command;

	if (!hint_common(event, failure) && command < ARRAY_SIZE(rules) && rules[command])
		rules[command](event, failure);
}
