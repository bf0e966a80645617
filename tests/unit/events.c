// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Hints that the lab cannot provoke, or must not get; folding; and the formatting of events. */
#include <rdma/ib_user_ioctl_verbs.h>
#include <sys/resource.h>

#include "collect/events/events.h"
#include "unit.h"
#include "view/view.h"

#define PAGE 4096ULL
#define MIB (1ULL << 20)

/* The text lasts until the next call, and is empty if there is no hint. */
static const char *hint_for(struct call_facts call, int error, struct memory_range range,
			    const char *peer_memory)
{
	struct rdma_event event = rdma_event_new("reg_mr", "E");
	static char text[EVENT_HINT_SIZE];

	hint_memory(&event, &(struct memory_facts){ &call, error, PAGE, range, peer_memory });
	string_copy(text, event.hint ?: "");
	rdma_event_free(&event);
	return text;
}

static struct call_facts registering(uint64_t address, uint64_t length)
{
	return (struct call_facts){
		.mr = { address, length, IB_UVERBS_ACCESS_LOCAL_WRITE, true, true, false },
		.pinning = { .limit = MIB, .pinned_pages = MIB / PAGE / 2 },
	};
}

static bool names_limit(struct call_facts call, int error)
{
	return strstr(hint_for(call, error, (struct memory_range){}, NULL), "memlock");
}

static void the_memlock_limit_is_named_only_when_it_was_exceeded(void **state)
{
	struct call_facts call = registering(PAGE + 1, MIB / 2);

	assert_false(names_limit(registering(PAGE, MIB / 2), ENOMEM));
	assert_true(names_limit(call, ENOMEM));
	assert_true(names_limit(registering(PAGE + 1, UINT64_MAX), ENOMEM));
	assert_false(names_limit(call, EFAULT));
	assert_false(names_limit(call, EPERM));
	call.pinning.limit = 0;
	assert_true(names_limit(call, EPERM));
	call.pinning.exempt = true;
	assert_false(names_limit(call, ENOMEM));

	call = registering(PAGE, 2 * MIB);
	call.pinning.limit = RLIM_INFINITY;
	assert_false(names_limit(call, ENOMEM));
	call = registering(PAGE, 2 * MIB);
	call.mr.dmabuf = true;
	assert_false(names_limit(call, ENOMEM));
	call = registering(PAGE, 2 * MIB);
	call.mr.access |= IB_UVERBS_ACCESS_ON_DEMAND;
	assert_false(names_limit(call, ENOMEM));
}

static const char *hint_at(const char *maps, uint64_t address, const char *peer_memory)
{
	FILE *file = fmemopen((void *)maps, strlen(maps), "r");
	struct memory_range range = memory_parse_range(file, address, 0x2000);

	return hint_for(registering(address, 0x2000), EFAULT, range, peer_memory);
}

#define PLAIN                                      \
	"1000-2000 rw-p 00000000 00:00 0\n"        \
	"2000-4000 rw-p 00000000 00:00 0 [heap]\n" \
	"8000-a000 ---p 00000000 00:00 0\n"
#define WITH_GPU PLAIN "c000-e000 rw-s 00000000 00:05 7    /dev/nvidia-uvm\n"

static void a_fault_is_explained_by_what_is_mapped(void **state)
{
	assert_string_equal(hint_at(WITH_GPU, 0x1800, NULL), "");
	assert_contains(hint_at(WITH_GPU, 0x3000, NULL), "has nothing at 0x4000;");
	assert_contains(hint_at(PLAIN, 0x8000, NULL), "PROT_NONE");
	assert_contains(hint_at(WITH_GPU, 0x8000, NULL),
			"may be a GPU's memory, and no peer-memory module is loaded");
	assert_contains(hint_at(WITH_GPU, 0xc000, "nvidia_peermem"),
			"is a GPU's memory, which nvidia_peermem did not pin");
	assert_contains(hint_for(registering(PAGE, PAGE), EFAULT, (struct memory_range){}, NULL),
			"the process ended");
}

static void infiniband_needs_no_grh(void **state)
{
	struct call_modify change = { .path.port_num = 1,
				      .mask = IB_QP_STATE | IB_QP_AV,
				      .state = QP_STATE_RTR };
	struct change_facts facts = { &change, EINVAL, .from = QP_STATE_INIT };
	struct rdma_event event = rdma_event_new("modify_qp", "EINVAL");

	hint_change(&event, &facts);
	assert_null(event.hint);
	facts.roce = true;
	hint_change(&event, &facts);
	assert_contains(event.hint, "GRH");
	rdma_event_free(&event);
}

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
		" 7       =a\\x0a\"      -          -     reg_mr     EFAULT address=0xabc length=2KiB container=web\\x1b\n"
		"             hint: on eth\\x07\n");
	assert_contains(print(FORMAT_JSON),
			"\"address\":\"0xabc\",\"length\":2048,\"peer_memory\":null}\n");
	assert_contains(print(FORMAT_CSV), ",reg_mr,EFAULT,on eth\\x07,1,,7,\"'=a\\x0a\"\"\",");
	assert_contains(print(FORMAT_CSV), ",,,,0xabc,2048,,,,");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_memlock_limit_is_named_only_when_it_was_exceeded),
		cmocka_unit_test(a_fault_is_explained_by_what_is_mapped),
		cmocka_unit_test(infiniband_needs_no_grh),
		cmocka_unit_test(a_flood_stays_folded_until_its_rate_falls),
		cmocka_unit_test(commands_are_named_or_numbered),
		cmocka_unit_test(events_are_printed_in_three_formats),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
