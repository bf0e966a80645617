// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What is outstanding on an mlx5 QP, from queues in our own memory, and whether that is a stall. */
#include "../reader/queues.h"
#include "collect/analysis/analysis.h"
#include "collect/source/mlx5/cells.h"
#include "unit.h"

#define QPN 0x123
#define OTHER_QPN 0x456
#define ENTRIES 16

static struct rig {
	struct test_cq cq;
	struct test_qp queues;
	struct qp qp;
	struct stall_state stall;
} rig;

static int set_up(void **state)
{
	rig = (struct rig){ .qp.created_ns = LONG_AGO };
	programs_clear();
	test_cq_allocate(&rig.cq, ENTRIES);
	test_qp_create(&rig.queues, QPN, ENTRIES, &rig.cq);
	return 0;
}

static int tear_down(void **state)
{
	programs_clear();
	free(rig.cq.cqes);
	free(rig.queues.wqebbs);
	free(rig.qp.cells);
	return 0;
}

static void post(int count, bool signaled)
{
	test_qp_post(&rig.queues, count, (struct test_wr){ MLX5_OPCODE_SEND, 1, false, signaled });
}

static void complete(int count, uint32_t qpn)
{
	for (; count; count--)
		test_cq_write(&rig.cq, MLX5_CQE_REQ, qpn, 0, rig.queues.built - 1);
	test_cq_poll(&rig.cq);
}

static void take_cell(void *context, const struct cell_key *key, struct cell cell)
{
	reader_cell_take(&rig.qp, key, cell, true, true);
}

/* The outstanding WRs as a tracer that starts now finds them, or UNKNOWN. */
static int64_t outstanding(bool cq_laps_later)
{
	programs_clear();
	programs_add_qp(&rig.queues.id, &rig.queues.places);
	programs_ask(READER_FOLLOW, &rig.queues.id, QPN);
	programs_report(THROTTLE_NONE);
	complete(cq_laps_later ? 2 * ENTRIES : 0, OTHER_QPN);
	programs_report(THROTTLE_NONE);
	reader_cells_begin(&rig.qp, host.now_ns);
	programs_each_cell(take_cell, NULL);
	return rig.qp.outstanding.seen_ns ? (int64_t)rig.qp.outstanding.wrs : UNKNOWN;
}

static void a_queue_that_never_completed_anything_is_all_outstanding(void **state)
{
	assert_int_equal(outstanding(0), 0);
	post(ENTRIES, true);
	complete(3, OTHER_QPN);
	assert_int_equal(outstanding(0), ENTRIES);
}

static void a_doorbell_that_has_wrapped_to_zero_is_not_an_unused_queue(void **state)
{
	post(65536 - 5, false);
	complete(ENTRIES + 3, QPN);
	post(5, true);
	assert_int_equal(outstanding(0), 5);
	assert_true(rig.qp.outstanding.signaled);
}

static void a_full_queue_has_overwritten_its_last_completed_wqe(void **state)
{
	post(7, true);
	complete(1, QPN);
	post(ENTRIES, false);
	assert_int_equal(outstanding(0), ENTRIES);
	assert_false(rig.qp.outstanding.signaled);
}

static void a_cqe_that_may_have_been_missed_is_no_stall(void **state)
{
	post(3, true);
	complete(1, QPN);
	assert_int_equal(outstanding(1), 0);
	complete(1, QPN);
	post(2, true);
	assert_int_equal(outstanding(0), 2);
	assert_int_equal(outstanding(1), UNKNOWN);
	complete(ENTRIES, OTHER_QPN);
	assert_int_equal(outstanding(0), UNKNOWN);
}

static struct progress judge(uint64_t second, uint32_t completed, uint64_t packets)
{
	struct row row = { .progress = { UNKNOWN, UNKNOWN, UNKNOWN, false } };
	uint64_t now_ns = second * NS_PER_SECOND;

	rig.qp.outstanding = (struct outstanding){ now_ns, 4, completed, true };
	rig.qp.psns.sent.moved = packets;
	stall_judge(&rig.qp, &rig.stall, &row, now_ns, now_ns);
	return row.progress;
}

static void a_stall_ends_with_a_cqe_or_a_packet(void **state)
{
	assert_int_equal(judge(1, 0, 0).stalled_seconds, 0);
	assert_int_equal(judge(4, 0, 0).stalled_seconds, 3);
	assert_true(judge(5, 0, 0).since_start);
	assert_int_equal(judge(6, 0, 100).stalled_seconds, 0);
	assert_int_equal(judge(8, 0, 0).idle_seconds, 2);
	assert_false(judge(9, 0, 0).since_start);
	assert_int_equal(judge(10, 1, 0).stalled_seconds, 0);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_queue_that_never_completed_anything_is_all_outstanding),
		TEST(a_doorbell_that_has_wrapped_to_zero_is_not_an_unused_queue),
		TEST(a_full_queue_has_overwritten_its_last_completed_wqe),
		TEST(a_cqe_that_may_have_been_missed_is_no_stall),
		TEST(a_stall_ends_with_a_cqe_or_a_packet),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
