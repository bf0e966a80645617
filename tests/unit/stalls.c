// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What is outstanding on an mlx5 QP, from queues in our own memory, and whether that is a stall. */
#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <unistd.h>

#include "collect/analysis/analysis.h"
#include "collect/source/mlx5/cqe.h"
#include "collect/source/mlx5/mlx5_qp.h"
#include "unit.h"

#define QPN 0x123
#define OTHER_QPN 0x456
#define ENTRIES 16

static struct rig {
	uint8_t sq[ENTRIES][WQEBB_SIZE];
	struct mlx5_cqe64 cqes[ENTRIES];
	uint32_t doorbell;
	uint32_t posted;
	uint32_t completed;
	struct shared_state state;
	struct maps maps;
	struct owner owner;
	struct qp qp;
	struct mlx5_qp mqp;
	struct cq cq;
	struct stall_state stall;
} rig;

static int set_up(void **state)
{
	rig = (struct rig){
		.maps.state = &rig.state,
		.owner.thread = getpid(),
		.qp = { .owner = &rig.owner, .identity.local.qpn = QPN, .created_ns = LONG_AGO },
		.mqp = { .qp = &rig.qp,
			 .dbrecs[DBREC_SQ] = (uintptr_t)&rig.doorbell,
			 .queues = { (uintptr_t)rig.sq, ENTRIES, .known = true },
			 .generation.maps = &rig.maps,
			 .members[0].qpn = QPN },
	};
	for (int i = 0; i < ENTRIES; i++)
		rig.cqes[i].op_own = MLX5_CQE_INVALID << 4;
	return 0;
}

static void post(int count, bool signalled)
{
	for (; count; count--, rig.posted++)
		mlx5dv_set_ctrl_seg((void *)rig.sq[rig.posted % ENTRIES], rig.posted,
				    MLX5_OPCODE_SEND, 0, QPN,
				    signalled ? MLX5_WQE_CTRL_CQ_UPDATE : 0, 2, 0, 0);
	rig.doorbell = htobe32(rig.posted & 0xffff);
}

static void complete(int count, uint32_t qpn)
{
	for (; count; count--, rig.completed++)
		rig.cqes[rig.completed % ENTRIES] = (struct mlx5_cqe64){
			.sop_drop_qpn = htobe32(qpn),
			.wqe_counter = htobe16(rig.posted - 1),
			.op_own = MLX5_CQE_REQ << 4 | (rig.completed / ENTRIES & 1),
		};
}

/* The outstanding WRs as a tracer that starts now finds them, or UNKNOWN. */
static int64_t outstanding(uint32_t gaps_later)
{
	struct cq_buffer place = { (uintptr_t)rig.cqes, ENTRIES, CQE_SIZE };

	cq_init(&rig.cq, &place, 0, rig.completed, LONG_AGO);
	cq_join(&rig.cq, rig.mqp.members, 0);
	rig.mqp.has_outstanding = false;
	outstanding_read(&rig.mqp);
	rig.cq.losses.lapped += gaps_later;
	rig.qp.outstanding.seen_ns = 0;
	outstanding_read(&rig.mqp);
	index_remove(&rig.cq.by_qpn, rig.mqp.members);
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

#define TEST(test) cmocka_unit_test_setup(test, set_up)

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
