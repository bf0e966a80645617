// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The causes that a completion's hint offers, and the counting of events that repeat. */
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
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
