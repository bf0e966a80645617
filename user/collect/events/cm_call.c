// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The events of the connection manager's failed commands, with the arguments that they had. */
#include <errno.h>
#include <string.h>

#include "collect/events/cm.h"
#include "collect/events/events.h"
#include "host/memory.h"

#define LAST_PRIVILEGED_PORT 1023

/* By command, as librdmacm's functions are named. The last two are newer than some headers. */
static const char *const names[] = {
	"create_id",   "destroy_id",	 "bind_addr",	    "resolve_addr",	"resolve_route",
	"query_route", "connect",	 "listen",	    "accept",		"reject",
	"disconnect",  "init_qp_attr",	 "get_cm_event",    "get_option",	"set_option",
	"notify",      "join_multicast", "leave_multicast", "migrate_id",	"query",
	"bind_addr",   "resolve_addr",	 "join_multicast",  "resolve_addrinfo", "write_cm_event",
};

const char *cm_name_of_state(uint32_t state)
{
	static const char *const states[] = {
		NULL,	       "IDLE",		 "ADDR_BOUND", "ADDR_QUERY", "ADDR_RESOLVED",
		"ROUTE_QUERY", "ROUTE_RESOLVED", "REQUESTED",  "CONNECT",    "DISCONNECT",
		"LISTEN",
	};

	return state < ARRAY_SIZE(states) ? states[state] : NULL;
}

static bool is_bind(uint32_t command)
{
	return command == RDMA_USER_CM_CMD_BIND || command == RDMA_USER_CM_CMD_BIND_IP;
}

static bool is_resolution(uint32_t command)
{
	return command == RDMA_USER_CM_CMD_RESOLVE_ADDR || command == RDMA_USER_CM_CMD_RESOLVE_IP;
}

/* The kernel ignores the source that is given for resolving from a bound ID. */
const uint8_t *cm_source_of(const struct cm_call_facts *call)
{
	return is_bind(call->command) || (is_resolution(call->command) &&
					  call->id.state != CM_STATE_ADDR_BOUND) ?
		       call->source :
		       call->id.source;
}

/* These find out which interfaces have an RDMA device by binding to each of their addresses. */
static bool has_probing_library(const struct owner *owner)
{
	static const char *const libraries[] = { "libfabric.", "mca_btl_openib." };
	char path[256];

	for (size_t i = 0; i < ARRAY_SIZE(libraries) && !owner->ended; i++)
		if (!memory_find_file(owner->thread, libraries[i], path, sizeof(path)))
			return true;
	/* This one does little else, so it has gone before its libraries can be read. */
	return !strcmp(owner->identity.comm, "fi_info");
}

static bool is_probe(struct event_log *event_log, struct owner *owner, const struct raw_event *raw)
{
	const struct cm_call_facts *call = &raw->cm_call;
	uint16_t port = cm_address_of(call->source).port;
	struct owner_history *history;

	/* Lustre tries each privileged port in turn. */
	if (!owner_is_process(owner))
		return is_resolution(call->command) && raw->error == EADDRINUSE && port &&
		       port <= LAST_PRIVILEGED_PORT;
	if (!is_bind(call->command) || port || !owner->selected ||
	    (raw->error != ENODEV && raw->error != EADDRNOTAVAIL))
		return false;
	history = extension_get(&owner->extensions, event_log->slot, sizeof(*history));
	if (!history->probes && raw->time_ns >= history->next_read_ns) {
		history->probes = has_probing_library(owner);
		history->next_read_ns = clock_ns() + NS_PER_SECOND;
	}
	return history->probes;
}

static void add_port_space(struct rdma_event *event, uint16_t space)
{
	char number[8];

	snprintf(number, sizeof(number), "0x%x", space);
	rdma_event_add_text(event, "port_space",
			    space == RDMA_PS_TCP   ? "TCP" :
			    space == RDMA_PS_UDP   ? "UDP" :
			    space == RDMA_PS_IB	   ? "IB" :
			    space == RDMA_PS_IPOIB ? "IPOIB" :
			    space		   ? number :
						     NULL);
}

static void add_number(struct rdma_event *event, const char *name, uint64_t number)
{
	rdma_event_add(event, name, DETAIL_NUMBER, number);
}

/* Accepting without them only confirms a connection to the listener. */
static void add_connection(struct rdma_event *event, const union cm_arguments *arguments)
{
	if (!arguments->connect.valid)
		return;
	add_number(event, "private_data_len", arguments->connect.private_data_len);
	add_number(event, "responder_resources", arguments->connect.responder_resources);
	add_number(event, "initiator_depth", arguments->connect.initiator_depth);
	add_number(event, "retry_count", arguments->connect.retry_count);
	add_number(event, "rnr_retry_count", arguments->connect.rnr_retry_count);
	add_number(event, "flow_control", arguments->connect.flow_control);
	rdma_event_add(event, "srq", DETAIL_FLAG, arguments->connect.srq);
}

static void add_option(struct rdma_event *event, const union cm_arguments *arguments)
{
	static const char *const options[] = { "TOS", "REUSEADDR", "AFONLY", "ACK_TIMEOUT" };
	uint32_t level = arguments->option.level, name = arguments->option.name;
	uint32_t length = arguments->option.length;
	char text[32];

	snprintf(text, sizeof(text), "%u/%u", level, name);
	if (level == RDMA_OPTION_ID && name < ARRAY_SIZE(options))
		string_copy(text, options[name]);
	else if (level == RDMA_OPTION_IB && name == RDMA_OPTION_IB_PATH)
		string_copy(text, "IB_PATH");
	rdma_event_add_text(event, "option", text);
	add_number(event, "optlen", length);
	if (level == RDMA_OPTION_ID && (length == sizeof(uint8_t) || length == sizeof(int)))
		add_number(event, "optval", arguments->option.value);
}

static void add_arguments(struct rdma_event *event, const struct cm_call_facts *call)
{
	static const char *const numbers[] = {
		[RDMA_USER_CM_CMD_RESOLVE_IP] = "timeout_ms",
		[RDMA_USER_CM_CMD_RESOLVE_ADDR] = "timeout_ms",
		[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = "timeout_ms",
		[RDMA_USER_CM_CMD_LISTEN] = "backlog",
		[RDMA_USER_CM_CMD_NOTIFY] = "event_type",
		[RDMA_USER_CM_CMD_MIGRATE_ID] = "fd",
		[RDMA_USER_CM_CMD_QUERY] = "query",
		[RDMA_USER_CM_CMD_JOIN_MCAST] = "join_flags",
	};
	const union cm_arguments *arguments = &call->arguments;
	uint32_t command = call->command;

	if (command == RDMA_USER_CM_CMD_CONNECT || command == RDMA_USER_CM_CMD_ACCEPT)
		add_connection(event, arguments);
	else if (command == RDMA_USER_CM_CMD_REJECT)
		add_number(event, "private_data_len", arguments->reject.private_data_len);
	else if (command == RDMA_USER_CM_CMD_SET_OPTION)
		add_option(event, arguments);
	else if (command == RDMA_USER_CM_CMD_INIT_QP_ATTR)
		rdma_event_add_text(event, "qp_state", name_of_qp_state(arguments->number));
	else if (command < ARRAY_SIZE(numbers) && numbers[command])
		add_number(event, numbers[command], arguments->number);
}

static void add_details(struct rdma_event *event, const struct cm_call_facts *call)
{
	struct cm_address peer = cm_address_of(call->destination);
	bool creates = call->command == RDMA_USER_CM_CMD_CREATE_ID;

	if (call->id.qpn)
		event->qp.local.qpn = call->id.qpn & QPN_MASK;
	if (!peer.family)
		peer = cm_address_of(call->id.destination);
	rdma_event_add_text(event, "src", cm_address_of(cm_source_of(call)).text);
	rdma_event_add_text(event, "dst", peer.text);
	add_port_space(event, creates ? call->arguments.create.port_space : call->id.port_space);
	rdma_event_add_text(event, "cm_state", cm_name_of_state(call->id.state));
	if (call->has_arguments)
		add_arguments(event, call);
}

void describe_cm_call(struct event_log *event_log, const struct raw_event *raw)
{
	const struct cm_call_facts *call = &raw->cm_call;
	struct event_meta meta = meta_of_raw_event(event_log, raw);
	struct cm_failure failure = { call, raw->error,
				      .iwarp = meta.device && meta.device->info.iwarp };
	char name[EVENT_NAME_SIZE], buffer[EVENT_NAME_SIZE];
	struct logged_event *item;

	if (is_probe(event_log, meta.owner, raw))
		return;
	if (call->command < ARRAY_SIZE(names))
		snprintf(name, sizeof(name), "rdma_%s", names[call->command]);
	else
		string_copy(name, "rdma_cm_command");
	meta.any_device = !meta.device;
	item = event_log_add(event_log, &meta, name, errno_name(buffer, raw->error));
	if (!item)
		return;
	item->event.duration_ns = (int64_t)call->duration_ns;
	add_details(&item->event, call);
	if (is_bind(call->command) || is_resolution(call->command))
		failure.host = cm_look_up(event_log, &call->id, cm_source_of(call), raw->error);
	hint_cm_call(&item->event, &failure);
}
