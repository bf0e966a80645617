// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* PSNs, and what is inferred from them. */
#include <math.h>

#include "collect/analysis/analysis.h"
#include "collect/registry/cells.h"
#include "unit.h"

#define MS(count) ((count)*NS_PER_MS)
#define WHOLE(count) ((struct psn_total){ count, true })

/* Reads it for a report, and returns the interval's figure. */
static int64_t report(struct psn_counter *counter, uint32_t psn, uint64_t time_ms)
{
	struct psn_total total;

	psn_counter_observe(counter, psn, MS(time_ms));
	total = psn_counter_total(counter, MS(time_ms));
	psn_counter_reported(counter, MS(time_ms));
	return total.whole ? (int64_t)total.count : UNKNOWN;
}

static void wraps_are_followed_and_retransmissions_count_once(void **state)
{
	struct psn_counter counter = {};

	psn_counter_begin(&counter, PSN_MASK - 9, MS(1));
	assert_int_equal(report(&counter, 90, 1000), 100);
	assert_int_equal(report(&counter, 40, 2000), UNKNOWN);
	assert_int_equal(report(&counter, 40, 3000), 0);
	assert_int_equal(report(&counter, 95, 4000), 5);
}

static void a_gap_in_which_it_could_wrap_gives_no_figure(void **state)
{
	struct psn_counter counter = {};

	assert_int_equal(report(&counter, 0, 1000), UNKNOWN);
	assert_int_equal(report(&counter, 0, 60000), 0);
	assert_int_equal(report(&counter, 7, 62000), UNKNOWN);

	/* It seems to have moved by 200,000, but the second query finds 17 million a second. */
	counter = (struct psn_counter){};
	psn_counter_begin(&counter, 0, MS(1000));
	psn_counter_observe(&counter, 200000, MS(2000));
	assert_true(counter.suspect_ns);
	assert_int_equal(report(&counter, 234000, 2002), UNKNOWN);
	assert_in_range(psn_counter_due(&counter), MS(2100), MS(2300));
}

static void movement_is_not_given_to_the_wrong_interval(void **state)
{
	struct psn_counter counter = {};

	psn_counter_begin(&counter, 0, MS(1));
	assert_false(psn_counter_total(&counter, MS(300)).whole);
	psn_counter_reported(&counter, MS(300));
	assert_int_equal(report(&counter, 50, 600), UNKNOWN);
	assert_int_equal(report(&counter, 60, 900), 10);
}

static void add(struct qp *qp, uint32_t kind, uint64_t count, uint64_t size)
{
	struct qp_cell *cell = cells_get(qp, kind, bucket_of(size));

	cell->total.count += count;
	cell->total.bytes += count * size;
	/* As the ring source would, if a long WR takes two WQEBBs. */
	cell->wqebbs += (double)count * (size > 1024 ? 2 : 1);
	cell->packets += (double)count * ceil((double)size / 1024);
}

static void sample_is_scaled_by_packets_and_nothing_counts_twice(void **state)
{
	struct qp qp = { .type = QP_TYPE_RC, .mtu = 1024, .sends.sampled = true };
	double unsent = 0;

	/* 50 packets were posted, of which 20 have gone. */
	add(&qp, OP_WRITE, 10, 4096);
	add(&qp, OP_SEND, 10, 8);
	estimate_sends(&qp, &unsent, WHOLE(20));
	assert_int_equal(qp.sends.unread, 0);
	accuracy_reported(&qp, MS(1));

	qp.sends.sampled = true;
	estimate_sends(&qp, &unsent, WHOLE(30 + 500));
	assert_int_equal(cell_fresh(&qp.cells[0]).bytes, 100 * 4096);
	assert_int_equal(cell_fresh(&qp.cells[1]).count, 100);
	assert_int_equal(qp.sends.unread, 200);
	assert_reasons(qp.sends.reasons, REASON(uprobes_sampled));
	accuracy_reported(&qp, MS(2));

	qp.sends.sampled = true;
	estimate_sends(&qp, &unsent, (struct psn_total){});
	assert_reasons(qp.sends.reasons, REASON(over_budget));
	assert_int_equal(cell_fresh(&qp.cells[0]).count, 0);
	free(qp.cells);
}

static void packets_correct_a_sample_with_too_few_long_wrs(void **state)
{
	struct qp qp = { .mtu = 1024, .type = QP_TYPE_RC };

	/* In truth the 1100 WQEBBs were 200 long WRs and 700 short. */
	add(&qp, OP_WRITE, 100, 8192);
	add(&qp, OP_WRITE, 900, 64);
	qp.sends = (struct coverage){ .reasons = REASON(queue_lapped),
				      .unread = 950,
				      .queue_wqebbs = 64 };
	estimate_sends(&qp, &(double){ 0 }, WHOLE(2300));
	assert_int_equal(cell_fresh(&qp.cells[0]).bytes, 200 * 8192);
	assert_int_equal(cell_fresh(&qp.cells[1]).count, 700);
	/* The 50 that were read still were. */
	assert_int_equal(qp.sends.unread, 900 - 50);
	accuracy_reported(&qp, MS(1));

	/* Here the odd packets are likelier to be short WRs that were in flight. */
	add(&qp, OP_WRITE, 1, 8192);
	add(&qp, OP_WRITE, 999, 64);
	qp.sends = (struct coverage){ .reasons = REASON(queue_lapped),
				      .unread = 950,
				      .queue_wqebbs = 64 };
	estimate_sends(&qp, &(double){ 0 }, WHOLE(1030));
	assert_int_equal(cell_fresh(&qp.cells[0]).count, 1);
	free(qp.cells);
}

static void packets_decide_whether_a_doorbell_record_wrapped(void **state)
{
	const struct psn_total sent[] = { WHOLE(400), WHOLE(400 + 65536), {} };

	for (size_t i = 0; i < ARRAY_SIZE(sent); i++) {
		struct qp qp = { .type = QP_TYPE_RC, .mtu = 1024, .sends.wrap_wqebbs = 100 };

		add(&qp, OP_WRITE, 100, 4096);
		estimate_sends(&qp, &(double){ 0 }, sent[i]);
		assert_reasons(qp.sends.reasons, i ? REASON(sq_wrapped) : 0);
		free(qp.cells);
	}
}

static void a_scaled_sample_that_may_have_wrapped_is_no_lower_bound(void **state)
{
	struct qp qp = { .type = QP_TYPE_RC, .mtu = 1024 };

	add(&qp, OP_WRITE, 1000, 4096);
	qp.sends = (struct coverage){ .reasons = REASON(queue_lapped),
				      .unread = 900,
				      .wrap_wqebbs = 2000 };
	estimate_sends(&qp, &(double){ 0 }, (struct psn_total){});
	assert_reasons(qp.sends.reasons, REASON(queue_lapped) | REASON(sample_may_have_wrapped));
	free(qp.cells);
}

static void withdrawing_an_estimate_leaves_what_was_read(void **state)
{
	struct qp qp = { .mtu = 1024, .type = QP_TYPE_RC };

	/* The packets raise the first kind, and lower the second. */
	add(&qp, OP_WRITE, 100, 8192);
	add(&qp, OP_WRITE, 900, 64);
	cells_get(&qp, OP_RECV, bucket_of(64))->total = (struct cell){ 5, 320 };
	cell_infer(&qp.cells[2], 10, 640);
	qp.sends = (struct coverage){ .reasons = REASON(queue_lapped),
				      .unread = 100,
				      .queue_wqebbs = 4 };
	estimate_sends(&qp, &(double){ 0 }, WHOLE(2300));
	assert_int_equal(cell_fresh(&qp.cells[1]).count, 700);

	estimate_withdraw(&qp, false);
	assert_int_equal(cell_fresh(&qp.cells[0]).bytes, 100 * 8192);
	assert_int_equal(cell_fresh(&qp.cells[1]).count, 900);
	assert_int_equal(cell_fresh(&qp.cells[2]).count, 15);
	estimate_withdraw(&qp, true);
	assert_int_equal(cell_fresh(&qp.cells[2]).bytes, 5 * 64);
	free(qp.cells);
}

static enum passive judged(uint64_t receives, struct psn_total arrived, enum accuracy accuracy)
{
	struct qp qp = { .type = QP_TYPE_RC, .mtu = 1024 };
	enum passive passive;

	if (receives)
		add(&qp, OP_RECV, receives, 4096);
	passive = passive_judge(&qp, &(double){ 0 }, arrived, accuracy);
	free(qp.cells);
	return passive;
}

static void passive_takes_packets_that_no_receive_explains(void **state)
{
	assert_int_equal(judged(0, WHOLE(0), ACCURACY_UNSEEN), PASSIVE_NO);
	assert_int_equal(judged(0, WHOLE(1), ACCURACY_UNSEEN), PASSIVE_UNKNOWN);
	assert_int_equal(judged(0, WHOLE(1), ACCURACY_EXACT), PASSIVE_YES);
	assert_int_equal(judged(0, (struct psn_total){}, ACCURACY_EXACT), PASSIVE_UNKNOWN);
	assert_int_equal(judged(10, WHOLE(40), ACCURACY_EXACT), PASSIVE_NO);
	/* Part of the next message. */
	assert_int_equal(judged(10, WHOLE(43), ACCURACY_EXACT), PASSIVE_UNKNOWN);
	assert_int_equal(judged(10, WHOLE(80), ACCURACY_EXACT), PASSIVE_YES);
	assert_int_equal(judged(10, WHOLE(80), ACCURACY_ESTIMATED), PASSIVE_UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(wraps_are_followed_and_retransmissions_count_once),
		cmocka_unit_test(a_gap_in_which_it_could_wrap_gives_no_figure),
		cmocka_unit_test(movement_is_not_given_to_the_wrong_interval),
		cmocka_unit_test(sample_is_scaled_by_packets_and_nothing_counts_twice),
		cmocka_unit_test(packets_correct_a_sample_with_too_few_long_wrs),
		cmocka_unit_test(packets_decide_whether_a_doorbell_record_wrapped),
		cmocka_unit_test(a_scaled_sample_that_may_have_wrapped_is_no_lower_bound),
		cmocka_unit_test(withdrawing_an_estimate_leaves_what_was_read),
		cmocka_unit_test(passive_takes_packets_that_no_receive_explains),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
