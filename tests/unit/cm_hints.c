// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The connection manager's hints that the lab cannot provoke, and those that must not be given. */
#include <arpa/inet.h>
#include <errno.h>

#include "collect/events/cm.h"
#include "unit.h"

static void set_address(uint8_t raw[SOCKET_ADDRESS_SIZE], const char *host, uint16_t port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { inet_addr(host) }, {} };

	memcpy(raw, &address, sizeof(address));
}

/* The text lasts until the next call, and is empty if there is no hint. */
static const char *take_hint(struct rdma_event *event)
{
	static char text[EVENT_HINT_SIZE];

	string_copy(text, event->hint ?: "");
	rdma_event_free(event);
	return text;
}

static const char *hint_of(struct cm_failure failure)
{
	struct rdma_event event = rdma_event_new("rdma", "E");

	hint_cm_call(&event, &failure);
	return take_hint(&event);
}

#define HINT(facts, ...) hint_of((struct cm_failure){ .call = &(facts), __VA_ARGS__ })

static struct cm_call_facts binding(const char *host, uint16_t port)
{
	struct cm_call_facts call = { .command = RDMA_USER_CM_CMD_BIND, .id.state = CM_STATE_IDLE };

	set_address(call.source, host, port);
	return call;
}

static void an_unavailable_address_is_told_from_a_port_in_use(void **state)
{
	struct cm_call_facts call = binding("10.0.0.1", 4420);

	assert_contains(HINT(call, EADDRNOTAVAIL), "has the address 10.0.0.1, or an ID that is");
	assert_contains(HINT(call, EADDRNOTAVAIL, .host.place = PLACE_HERE),
			"port 4420 is in use by another ID, which is bound to all");
	call = binding("0.0.0.0", 4420);
	assert_contains(HINT(call, EADDRNOTAVAIL), "port 4420 is in use by another ID;");
	call = binding("127.0.0.1", 0);
	assert_contains(HINT(call, EADDRNOTAVAIL), "no port is free in");
	assert_string_equal(HINT(call, ENODEV), "");
}

static void a_refusal_names_privilege_only_for_a_privileged_port(void **state)
{
	struct cm_call_facts call = binding("10.0.0.1", 1023);

	assert_contains(HINT(call, EACCES), "CAP_NET_BIND_SERVICE");
	call.other_credentials = true;
	assert_contains(HINT(call, EACCES), "other credentials");
	call = binding("10.0.0.1", 1024);
	assert_string_equal(HINT(call, EACCES), "");
	assert_string_equal(HINT(call, EINVAL), "");
	assert_contains(HINT(call, ENXIO), "device has been removed");
	assert_contains(HINT(call, ENOENT), "no such ID");
}

static void a_bound_ids_source_is_not_blamed(void **state)
{
	struct cm_call_facts call = binding("10.0.0.1", 0);

	call.command = RDMA_USER_CM_CMD_RESOLVE_ADDR;
	set_address(call.destination, "10.0.0.9", 1);
	assert_contains(HINT(call, ENODEV), "has the address 10.0.0.1");
	call.id.state = CM_STATE_ADDR_BOUND;
	set_address(call.id.source, "10.0.0.2", 5);
	assert_string_equal(HINT(call, ENODEV), "");
	assert_contains(HINT(call, ENETUNREACH), "no route to 10.0.0.9 from 10.0.0.2;");
}

static void private_data_is_named_only_when_it_cannot_fit(void **state)
{
	struct cm_call_facts call = { .command = RDMA_USER_CM_CMD_CONNECT,
				      .id = { .qp_type = QP_TYPE_RC,
					      .state = CM_STATE_ROUTE_RESOLVED },
				      .arguments.connect.private_data_len = 92 };

	call.id.source[0] = FAMILY_IB;
	assert_string_equal(HINT(call, EINVAL), "");
	set_address(call.id.source, "10.0.0.1", 5);
	assert_contains(HINT(call, EINVAL), "than the 56");
	assert_string_equal(HINT(call, EINVAL, .iwarp = true), "");
	assert_string_equal(HINT(call, ENOMEM), "");
	call.id.qp_type = 0;
	assert_string_equal(HINT(call, EINVAL), "");
	call.id.state = CM_STATE_ROUTE_QUERY;
	assert_contains(HINT(call, EINVAL), "wait for the event ROUTE_RESOLVED");
	call.command = RDMA_USER_CM_CMD_ACCEPT;
	call.id.state = CM_STATE_REQUESTED;
	assert_contains(HINT(call, EINVAL), "no longer pending");
	call.arguments.connect.private_data_len = 150;
	assert_string_equal(HINT(call, EINVAL), "");
}

static void an_unknown_state_is_never_blamed(void **state)
{
	struct cm_call_facts call = binding("10.0.0.1", 5000);

	set_address(call.destination, "10.0.0.9", 1);
	call.id.state = CM_STATE_UNKNOWN;
	for (call.command = 0; call.command < 32; call.command++)
		assert_string_equal(HINT(call, EINVAL), "");
}

static const char *hint_of_event(uint32_t type, int32_t status)
{
	struct rdma_event event = rdma_event_new("cm", "E");
	struct cm_facts facts = { .type = type, .status = status };

	set_address(facts.id.destination, "10.0.0.9", 7);
	hint_cm_event(&event, &facts, "");
	return take_hint(&event);
}

static void an_events_hint_follows_its_status(void **state)
{
	assert_contains(hint_of_event(CM_ROUTE_ERROR, -ETIMEDOUT), "subnet manager did not answer");
	assert_contains(hint_of_event(CM_DISCONNECTED, -ETIMEDOUT), "10.0.0.9:7 did not answer");
	assert_string_equal(hint_of_event(CM_DISCONNECTED, 0), "");
	assert_string_equal(hint_of_event(CM_ADDR_ERROR, -EINVAL), "");
	assert_string_equal(hint_of_event(CM_REJECTED, -ECONNREFUSED), "");
}

static void an_infiniband_address_has_its_gid_and_port(void **state)
{
	uint8_t raw[SOCKET_ADDRESS_SIZE] = { FAMILY_IB, [8] = 0xfe, 0x80, [23] = 1, [30] = 1, 2 };

	assert_string_equal(cm_address_of(raw).text, "[fe80::1]:258");
	assert_false(cm_address_of(raw).lacks_scope);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_unavailable_address_is_told_from_a_port_in_use),
		cmocka_unit_test(a_refusal_names_privilege_only_for_a_privileged_port),
		cmocka_unit_test(a_bound_ids_source_is_not_blamed),
		cmocka_unit_test(private_data_is_named_only_when_it_cannot_fit),
		cmocka_unit_test(an_unknown_state_is_never_blamed),
		cmocka_unit_test(an_events_hint_follows_its_status),
		cmocka_unit_test(an_infiniband_address_has_its_gid_and_port),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
