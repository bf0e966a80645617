// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When counts may be called exact. */
#include <rdma/ib_user_ioctl_verbs.h>

#include "collect/analysis/analysis.h"
#include "collect/registry/psn.h"
#include "collect/source/source.h"
#include "unit.h"

#define MS(count) ((count)*NS_PER_MS)

static const struct source uprobes;
static struct device mlx5 = { .driver = RDMA_DRIVER_MLX5 };

/* Made at 100 ms, and ready to send at 200 ms. */
static struct qp attached_at(uint64_t since_ns)
{
	return (struct qp){ .device = &mlx5,
			    .bound_ns = MS(100),
			    .created_ns = MS(100),
			    .ready_ns = MS(200),
			    .type = QP_TYPE_RC,
			    .state = QP_STATE_RTS,
			    .psns = { .first = 5, .previous = UNKNOWN },
			    .sends = { &uprobes, .since_ns = since_ns } };
}

static enum accuracy judged_from(const struct qp *qp, uint64_t start_ns)
{
	struct quality quality =
		accuracy_of_sends(qp, &(struct interval_facts){ .trace_start_ns = start_ns });

	assert_int_equal(quality.reasons != 0, quality.accuracy != ACCURACY_EXACT);
	return quality.accuracy;
}

static void late_uprobes_matter_if_they_come_after_the_start(void **state)
{
	struct qp early = attached_at(MS(150)), late = attached_at(MS(250)), never = attached_at(0);

	assert_int_equal(judged_from(&early, MS(1)), ACCURACY_EXACT);
	assert_int_equal(judged_from(&late, MS(1)), ACCURACY_PARTIAL);
	assert_int_equal(judged_from(&late, MS(300)), ACCURACY_EXACT);
	assert_int_equal(judged_from(&never, MS(300)), ACCURACY_PARTIAL);

	never.ready_ns = 0;
	never.state = QP_STATE_RTR;
	assert_int_equal(judged_from(&never, MS(300)), ACCURACY_EXACT);
	never.state = UNKNOWN;
	assert_int_equal(judged_from(&never, MS(300)), ACCURACY_PARTIAL);
	early.bound_ns = MS(250);
	assert_int_equal(judged_from(&early, MS(1)), ACCURACY_PARTIAL);
}

static void a_gap_is_reported_once_even_if_learnt_late(void **state)
{
	struct qp qp = attached_at(MS(250));

	/* At the report, the update that it reached RTS at 200 ms is still queued. */
	qp.ready_ns = 0;
	qp.state = QP_STATE_RTR;
	assert_int_equal(judged_from(&qp, MS(1)), ACCURACY_EXACT);
	accuracy_reported(&qp, MS(260));

	qp.ready_ns = MS(200);
	qp.state = QP_STATE_RTS;
	assert_int_equal(judged_from(&qp, MS(1)), ACCURACY_PARTIAL);
	accuracy_reported(&qp, MS(360));
	assert_int_equal(judged_from(&qp, MS(1)), ACCURACY_EXACT);
}

static void an_unmoved_psn_clears_late_uprobes(void **state)
{
	struct qp quiet = attached_at(MS(250)), moved = quiet, hasty = quiet, other = quiet;
	uint64_t due_ns = psn_query_due(&quiet);

	assert_true(due_ns > MS(250));
	psn_observe(&quiet, 5, UNKNOWN, due_ns);
	assert_int_equal(judged_from(&quiet, MS(1)), ACCURACY_EXACT);

	/* Not even if it wraps round to where it began. */
	psn_observe(&moved, 6, UNKNOWN, due_ns);
	psn_observe(&moved, 5, UNKNOWN, due_ns + MS(1000));
	assert_int_equal(judged_from(&moved, MS(1)), ACCURACY_PARTIAL);

	psn_observe(&hasty, 5, UNKNOWN, MS(251));
	assert_int_equal(judged_from(&hasty, MS(1)), ACCURACY_PARTIAL);

	other.device = &(struct device){ .driver = RDMA_DRIVER_IRDMA };
	psn_observe(&other, 5, UNKNOWN, due_ns);
	assert_int_equal(judged_from(&other, MS(1)), ACCURACY_PARTIAL);
}

static void a_reset_is_not_taken_for_movement(void **state)
{
	struct qp moved = attached_at(MS(150)), reset;

	psn_observe(&moved, 90, UNKNOWN, MS(300));
	reset = moved;
	psn_forget(&reset);
	psn_observe(&reset, 5, UNKNOWN, MS(400));
	psn_observe(&moved, 95, UNKNOWN, MS(400));
	psn_observe(&moved, 95, UNKNOWN, MS(401));
	assert_true(moved.psns.moved && !reset.psns.moved);
}

static void packets_with_no_post_are_no_exact_zero(void **state)
{
	struct qp qp = attached_at(MS(150));

	qp.psns.moved = true;
	assert_int_equal(judged_from(&qp, MS(1)), ACCURACY_UNSEEN);
	/* A call that is under way has until the next report to return. */
	qp.sends.in_post = true;
	assert_int_equal(judged_from(&qp, MS(1)), ACCURACY_EXACT);
	accuracy_reported(&qp, MS(300));
	qp.sends.in_post = true;
	assert_int_equal(judged_from(&qp, MS(1)), ACCURACY_UNSEEN);
}

static void every_loss_gives_a_reason(void **state)
{
	struct qp_cell missed = { CELL_MISSED, MISS_TOO_LONG, .total.count = 1 };
	struct qp qp = attached_at(MS(150));
	struct interval_facts facts = { .lost = REASON(tracking_map_full) };

	assert_int_equal(accuracy_of_sends(&qp, &facts).accuracy, ACCURACY_PARTIAL);
	facts = (struct interval_facts){ .skipped = { true, true } };
	assert_int_equal(accuracy_of_sends(&qp, &facts).accuracy, ACCURACY_PARTIAL);
	assert_int_equal(accuracy_of_receives(&qp, &facts).accuracy, ACCURACY_UNSEEN);

	qp.cells = &missed;
	qp.cell_count = 1;
	assert_int_equal(judged_from(&qp, MS(1)), ACCURACY_PARTIAL);
	missed.reported = missed.total;
	assert_int_equal(judged_from(&qp, MS(1)), ACCURACY_EXACT);
	qp.sends.standing = REASON(no_return_probes);
	assert_int_equal(judged_from(&qp, MS(1)), ACCURACY_ESTIMATED);
	qp.evidence.unresolved = true;
	assert_int_equal(judged_from(&qp, MS(1)), ACCURACY_UNSEEN);
	qp.evidence.unresolved = false;
	qp.bound_ns = 0;
	assert_int_equal(judged_from(&qp, MS(1)), ACCURACY_UNSEEN);
}

static void silence_on_efa_is_not_a_zero(void **state)
{
	struct qp qp = attached_at(MS(150));

	qp.device = &(struct device){ .driver = RDMA_DRIVER_EFA };
	assert_int_equal(judged_from(&qp, MS(1)), ACCURACY_UNSEEN);
	qp.cells = &(struct qp_cell){ .kind = OP_SEND, .total.count = 1 };
	qp.cell_count = 1;
	assert_int_equal(judged_from(&qp, MS(1)), ACCURACY_EXACT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(late_uprobes_matter_if_they_come_after_the_start),
		cmocka_unit_test(a_gap_is_reported_once_even_if_learnt_late),
		cmocka_unit_test(an_unmoved_psn_clears_late_uprobes),
		cmocka_unit_test(a_reset_is_not_taken_for_movement),
		cmocka_unit_test(packets_with_no_post_are_no_exact_zero),
		cmocka_unit_test(every_loss_gives_a_reason),
		cmocka_unit_test(silence_on_efa_is_not_a_zero),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
