// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which QPs' first traffic waits for the next report. */
#include "collect/analysis/hold_over.h"

#include "collect/registry/cells.h"
#include "unit.h"

#define TARGET_QPN 281

static struct device devices[2];
static struct qp writer, target, bystander;

static void post(struct qp *qp, uint64_t wrs)
{
	cells_get(qp, OP_WRITE, 0)->total.count += wrs;
}

static int connect_one_end(void **state)
{
	target = (struct qp){ .state = QP_STATE_INIT,
			      .device = devices,
			      .identity = QP_IDENTITY_UNKNOWN,
			      .created_ns = 5,
			      .epoch.serial = 1 };
	writer = bystander = target;
	target.identity.local.qpn = writer.identity.peer.qpn = TARGET_QPN;
	bystander.identity.local.qpn = TARGET_QPN + 1;
	writer.state = QP_STATE_RTR;
	string_copy(writer.identity.peer.gid, "192.0.2.1");
	post(&writer, 12);
	return 0;
}

static int free_cells(void **state)
{
	free(writer.cells);
	free(target.cells);
	return 0;
}

static bool is_due(const struct qp *qp)
{
	struct unconnected list = {};
	bool result;

	unconnected_offer(&list, &bystander);
	unconnected_offer(&list, &writer);
	unconnected_offer(&list, &target);
	result = hold_over_is_due(&list, qp);
	unconnected_clear(&list);
	return result;
}

/* Otherwise the target would never be credited with those writes, and would yet be exact. */
static void both_ends_wait_if_one_is_not_known_to_be_connected(void **state)
{
	assert_true(is_due(&writer));
	assert_false(is_due(&target));
	post(&target, 1);
	assert_true(is_due(&target));
	assert_false(is_due(&bystander));

	target.state = QP_STATE_RTR;
	assert_false(is_due(&writer));
	assert_false(is_due(&target));
}

static void a_number_alone_is_no_peer(void **state)
{
	string_copy(writer.identity.local.gid, "192.0.2.9");
	target.device = &devices[1];
	assert_false(is_due(&writer));
	post(&target, 1);
	assert_true(is_due(&writer));
}

static void only_first_traffic_waits(void **state)
{
	writer.cells->reported.count = 1;
	assert_false(is_due(&writer));
	writer.cells->reported.count = 0;
	writer.state = QP_STATE_ERR;
	assert_false(is_due(&writer));
	writer.state = QP_STATE_RTS;
	writer.ended = true;
	assert_false(is_due(&writer));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, connect_one_end, free_cells)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(both_ends_wait_if_one_is_not_known_to_be_connected),
		TEST(a_number_alone_is_no_peer),
		TEST(only_first_traffic_waits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
