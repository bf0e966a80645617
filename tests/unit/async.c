// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The causes that a completion's hint offers, events that repeat, and events that come late. */
#include <infiniband/verbs.h>

#include "collect/events/causes.h"
#include "collect/events/events.h"
#include "unit.h"
#include "util/text.h"

static const char *hint_of(struct completion_facts facts)
{
	struct rdma_event event = rdma_event_new("completion_error", "E");
	static char text[EVENT_HINT_SIZE];

	string_copy(event.qp.local.gid, "10.0.0.1");
	hint_completion(&event, &facts);
	string_copy(text, event.hint ?: "");
	rdma_event_free(&event);
	return text;
}

#define HINT(of, ...) hint_of((struct completion_facts){ .status = IBV_WC_##of, __VA_ARGS__ })

static void a_refused_request_has_the_causes_that_its_wrs_allow(void **state)
{
	assert_string_equal(
		HINT(REM_INV_REQ_ERR, .mtu = 1024, .posts_known = true, .longest[OP_WRITE] = 32767),
		"the peer refused a request: the peer's path MTU differs from this QP's 1024, or its qp_access_flags do not allow the operation");
	assert_null(strstr(HINT(REM_INV_REQ_ERR, .posts_known = true, .longest[OP_WRITE] = 255),
			   "MTU"));
	assert_contains(HINT(REM_INV_REQ_ERR, .posts_known = true, .longest[OP_ATOMIC] = 15),
			"in flight than it allows, or an atomic's address");
	assert_contains(HINT(REM_INV_REQ_ERR, .longest[OP_WRITE] = 255), "MTU differs");
	assert_contains(HINT(REM_INV_REQ_ERR, .longest[OP_WRITE] = 255), "a send is longer");
	assert_contains(HINT(REM_INV_REQ_ERR, .is_rxe = true, .posts_known = true),
			"this QP refused a send: the peer's path MTU");
}

static void a_wrong_length_blames_a_wr_only_if_one_was_long_enough(void **state)
{
	assert_null(strstr(HINT(LOC_LEN_ERR, .posts_known = true, .longest[OP_SEND] = 8191),
			   "the port"));
	assert_contains(HINT(LOC_LEN_ERR, .is_datagram = true, .posts_known = true,
			     .longest[OP_SEND] = 8191),
			"GRH, or a WR is longer than the port allows");
	assert_null(strstr(HINT(LOC_LEN_ERR, .is_datagram = true), "MTU"));
}

static void a_lost_gid_explains_only_what_it_can_cause(void **state)
{
	assert_contains(HINT(RETRY_EXC_ERR, .gid_lost = true), "GID 10.0.0.1 was removed");
	assert_contains(HINT(LOC_QP_OP_ERR, .is_rxe = true, .gid_lost = true), "was removed");
	assert_null(strstr(HINT(LOC_QP_OP_ERR, .gid_lost = true), "GID"));
	assert_null(strstr(HINT(REM_ACCESS_ERR, .gid_lost = true), "GID"));
	assert_string_equal(
		HINT(RETRY_EXC_ERR, .port_down = true),
		"the peer acknowledged nothing through all the retries: this port is down");
}

struct rig {
	struct filter filter;
	struct shared_state state;
	struct maps maps;
	struct registry registry;
	struct event_log log;
};

static int start(void **state)
{
	struct rig *rig = *state = must_alloc(sizeof(*rig));

	registry_init(&rig->registry, &rig->filter);
	rig->maps.state = &rig->state;
	rig->registry.maps = &rig->maps;
	event_log_init(&rig->log, &rig->registry, EVENTS_ALL, 500);
	rig->log.slot = registry_observe(
		&rig->registry, (struct observer){ &rig->log, .updated = describe_update });
	return 0;
}

static int finish(void **state)
{
	struct rig *rig = *state;

	event_log_clear(&rig->log);
	rig->registry.maps = NULL;
	registry_clear(&rig->registry);
	free(rig);
	return 0;
}

static void happen(struct rig *rig, uint64_t ms, enum raw_event_kind kind, uint64_t object,
		   enum ibv_event_type type)
{
	struct raw_event raw = { .kind = kind,
				 .time_ns = ms * NS_PER_MS,
				 .device = NO_DEVICE,
				 .kernel_name = "ulp",
				 .async = { object, ASYNC_CQ, .type = type } };

	describe_async(&rig->log, &raw);
}

/* The count of each event that is printed. */
static const char *counts_at(struct rig *rig, uint64_t ms, bool last)
{
	struct snapshot snapshot = { .time.tv_sec = 100 };
	static char text[64];

	text[0] = '\0';
	event_log_close(&rig->log, &snapshot, ms * NS_PER_MS, last);
	for (size_t i = 0; i < snapshot.event_count; i++)
		text_append(text, sizeof(text), "x%d", (int)snapshot.events[i].count);
	snapshot_clear(&snapshot);
	return text;
}

static void an_overrun_is_one_line_across_reports(void **state)
{
	for (uint64_t ms = 240; ms < 640; ms++) {
		happen(*state, ms, RAW_EVENT_ASYNC, 1, IBV_EVENT_CQ_ERR);
		if (ms % 250 == 240)
			assert_string_equal(counts_at(*state, ms, false), "");
	}
	happen(*state, 650, RAW_EVENT_ASYNC, 2, IBV_EVENT_CQ_ERR);
	assert_string_equal(counts_at(*state, 1000, false), "x400x1");
	happen(*state, 1001, RAW_EVENT_ASYNC, 1, IBV_EVENT_CQ_ERR);
	assert_string_equal(counts_at(*state, 1002, true), "x1");
}

static void an_endless_overrun_is_printed_in_the_end(void **state)
{
	for (uint64_t ms = 100; ms <= 2100; ms += 100) {
		happen(*state, ms, RAW_EVENT_ASYNC, 1, IBV_EVENT_CQ_ERR);
		assert_string_equal(counts_at(*state, ms, false), ms < 2100 ? "" : "x21");
	}
}

static void a_flapping_link_keeps_its_order(void **state)
{
	happen(*state, 1, RAW_EVENT_PORT, 0, IBV_EVENT_PORT_ERR);
	happen(*state, 2, RAW_EVENT_PORT, 0, IBV_EVENT_PORT_ERR);
	happen(*state, 3, RAW_EVENT_PORT, 0, IBV_EVENT_PORT_ACTIVE);
	happen(*state, 4, RAW_EVENT_PORT, 0, IBV_EVENT_PORT_ERR);
	assert_string_equal(counts_at(*state, 5, false), "x2x1x1");
}

#define QP_ADDRESS 0x1000
#define DEVICE_INDEX 1

static void change_qp(struct rig *rig, uint64_t ms, enum update_kind kind, uint32_t qpn)
{
	struct kernel_update record = {
		.kind = kind,
		.has = HAS_IDENTITY,
		.time_ns = ms * NS_PER_MS,
		.binding = { .id.address = QP_ADDRESS, .type = QP_TYPE_RC },
		.device = DEVICE_INDEX,
		.kernel_name = "ulp",
		.qpn = qpn,
	};
	struct update update;

	assert_true(update_from_record(&update, &record, sizeof(record)));
	registry_apply(&rig->registry, &update);
}

static void create_and_destroy(struct rig *rig, uint64_t ms, uint32_t qpn, bool is_devx)
{
	struct device *device = LIST_FIRST(&rig->registry.devices.list);

	if (!device) {
		device = must_alloc(sizeof(*device));
		*device = (struct device){ .info.index = DEVICE_INDEX,
					   .listed = true,
					   .wanted = true };
		LIST_INSERT_HEAD(&rig->registry.devices.list, device, link);
	}
	/* So that the registry has no maps to bind the QP to. */
	rig->registry.maps = NULL;
	change_qp(rig, ms, UPDATE_CREATE, qpn);
	LIST_FIRST(&rig->registry.qps)->identity.is_devx = is_devx;
	change_qp(rig, ms, UPDATE_DESTROY, qpn);
	rig->registry.maps = &rig->maps;
}

/* Returns the QPN of the event that is printed for it, or zero if none is. */
static int64_t qpn_of_event(struct rig *rig, uint64_t ms, struct async_facts facts)
{
	struct snapshot snapshot = { .time.tv_sec = 100 };
	int64_t qpn = 0;

	describe_async(&rig->log, &(struct raw_event){ .kind = RAW_EVENT_ASYNC,
						       .time_ns = ms * NS_PER_MS,
						       .device = DEVICE_INDEX,
						       .kernel_name = "ulp",
						       .async = facts });
	event_log_close(&rig->log, &snapshot, ms * NS_PER_MS, false);
	for (size_t i = 0; i < snapshot.event_count; i++)
		if (!strcmp(snapshot.events[i].name, "async"))
			qpn = snapshot.events[i].qp.local.qpn;
	snapshot_clear(&snapshot);
	registry_remove_ended(&rig->registry);
	return qpn;
}

static void an_event_during_its_qps_destruction_names_that_qp(void **state)
{
	const struct async_facts refusal = { QP_ADDRESS, ASYNC_QP, .type = IBV_EVENT_QP_REQ_ERR };
	struct rig *rig = *state;

	create_and_destroy(rig, 10, 7, false);
	assert_int_equal(qpn_of_event(rig, 11, refusal), 7);
	/* A report has come between. */
	assert_int_equal(rig->registry.count, 0);
	assert_int_equal(qpn_of_event(rig, 12, refusal), 7);
	create_and_destroy(rig, 20, 8, false);
	assert_int_equal(qpn_of_event(rig, 21, refusal), 8);
	assert_int_equal(qpn_of_event(rig, 5000, refusal), UNKNOWN);
}

static void an_eqe_during_a_devx_qps_destruction_is_not_dropped(void **state)
{
	struct async_facts eqe = { 7, ASYNC_EQE, .type = EQE_ACCESS_ERROR };
	struct rig *rig = *state;

	create_and_destroy(rig, 10, 7, true);
	create_and_destroy(rig, 10, 8, false);
	assert_int_equal(qpn_of_event(rig, 11, eqe), 7);
	assert_int_equal(qpn_of_event(rig, 12, eqe), 7);
	/* The core reports this one's. */
	eqe.address = 8;
	assert_int_equal(qpn_of_event(rig, 13, eqe), 0);
}

static void a_destroyed_qp_is_forgotten_with_its_owner(void **state)
{
	const struct async_facts eqe = { 7, ASYNC_EQE, .type = EQE_ACCESS_ERROR };
	struct rig *rig = *state;

	create_and_destroy(rig, 10, 7, true);
	LIST_FIRST(&rig->registry.qps)->owner->ended = true;
	assert_int_equal(qpn_of_event(rig, 11, eqe), 7);
	assert_int_equal(qpn_of_event(rig, 12, eqe), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_refused_request_has_the_causes_that_its_wrs_allow),
		cmocka_unit_test(a_wrong_length_blames_a_wr_only_if_one_was_long_enough),
		cmocka_unit_test(a_lost_gid_explains_only_what_it_can_cause),
		cmocka_unit_test_setup_teardown(an_overrun_is_one_line_across_reports, start,
						finish),
		cmocka_unit_test_setup_teardown(an_endless_overrun_is_printed_in_the_end, start,
						finish),
		cmocka_unit_test_setup_teardown(a_flapping_link_keeps_its_order, start, finish),
		cmocka_unit_test_setup_teardown(an_event_during_its_qps_destruction_names_that_qp,
						start, finish),
		cmocka_unit_test_setup_teardown(an_eqe_during_a_devx_qps_destruction_is_not_dropped,
						start, finish),
		cmocka_unit_test_setup_teardown(a_destroyed_qp_is_forgotten_with_its_owner, start,
						finish),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
