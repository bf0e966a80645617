// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The folding, naming and formatting of events. */
#include <rdma/ib_user_ioctl_verbs.h>

#include "collect/events/events.h"
#include "unit.h"
#include "view/view.h"

static void add_folded(void *sum, const struct fold *fold)
{
	*(uint64_t *)sum += fold->folded;
}

static void a_flood_stays_folded_until_its_rate_falls(void **state)
{
	static const int offered[] = { 5, 9, 6, 2, 2 }, shown[] = { 5, 5, 0, 0, 2 };
	struct owner owner = {};
	struct fold like = { .owner = &owner };
	struct folds folds;

	folds_init(&folds, 5);
	for (size_t second = 0; second < ARRAY_SIZE(offered); second++) {
		uint64_t folded = 0;
		int admitted = 0;

		for (int i = 0; i < offered[second]; i++)
			admitted += folds_admit(&folds, &like, second * NS_PER_SECOND, 0);
		folds_close(&folds, (second + 1) * NS_PER_SECOND, false, add_folded, &folded);
		assert_int_equal(admitted, shown[second]);
		assert_int_equal(folded, offered[second] - admitted);
	}
	assert_true(LIST_EMPTY(&folds.list));
}

static void commands_are_named_or_numbered(void **state)
{
	static const struct {
		struct call_name call;
		const char *name;
	} cases[] = {
		{ { IB_USER_VERBS_CMD_OPEN_QP, 0, 0, 0 }, "open_qp" },
		{ { IB_USER_VERBS_EX_CMD_MODIFY_CQ, 0, 0, 0 }, "modify_cq" },
		{ { 45, 0, 0, 0 }, "command_45" },
		{ { NO_COMMAND, 0x1002, 0x1000, RDMA_DRIVER_MLX5 }, "devx_umem_reg" },
		{ { NO_COMMAND, 0x1002, 0x1000, RDMA_DRIVER_EFA }, "object_4098_method_4096" },
		{ { NO_COMMAND, 2, 7, 0 }, "object_2_method_7" },
	};
	char name[EVENT_NAME_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		command_name(name, &cases[i].call);
		assert_string_equal(name, cases[i].name);
	}
	assert_string_equal(errno_name(name, 4000), "ERRNO_4000");
}

static const char *print(enum format format)
{
	static char text[4096];
	struct view view = { .out = fmemopen(text, sizeof(text), "w"), format, .host = "node" };
	struct rdma_event event = rdma_event_new("reg_mr", "EFAULT");
	struct snapshot snapshot = {};

	event.owner.pid = 7;
	string_copy(event.owner.comm, "=a\n\"");
	event.owner.tags.of[TAG_CONTAINER_ID] = "web\x1b";
	rdma_event_add(&event, "address", DETAIL_CODE, 0xabc);
	rdma_event_add(&event, "length", DETAIL_BYTES, 2048);
	rdma_event_add_text(&event, "peer_memory", NULL);
	rdma_event_hint(&event, "on eth%c", '\a');
	snapshot_add_event(&snapshot, &event);
	view_events(&view, &snapshot);
	fclose(view.out);
	snapshot_clear(&snapshot);
	return text;
}

static void events_are_printed_in_three_formats(void **state)
{
	assert_contains(
		print(FORMAT_TEXT),
		" 7       =a\\x0a\"      -         -     reg_mr     EFAULT address=0xabc length=2KiB container=web\\x1b\n"
		"             hint: on eth\\x07\n");
	assert_contains(print(FORMAT_JSON),
			"\"address\":\"0xabc\",\"length\":2048,\"peer_memory\":null}\n");
	assert_contains(print(FORMAT_CSV), ",reg_mr,EFAULT,on eth\\x07,1,,7,\"'=a\\x0a\"\"\",");
	assert_contains(print(FORMAT_CSV), ",,,,0xabc,2048,,,,");
	assert_contains(print(FORMAT_CSV), ",EFAULT address=0xabc length=2KiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_flood_stays_folded_until_its_rate_falls),
		cmocka_unit_test(commands_are_named_or_numbered),
		cmocka_unit_test(events_are_printed_in_three_formats),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
