// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* PSNs, and what they show of a peer that reads or writes. */
#include <rdma/ib_user_ioctl_verbs.h>

#include "collect/analysis/analysis.h"
#include "collect/registry/cells.h"
#include "unit.h"

#define GBPS 1000000000LL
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

/* 20 million packets in a second look like 3.2 million. */
static void a_prompt_second_query_shows_a_wrap(void **state)
{
	const uint64_t ns_per_packet = 50;
	struct psn_counter counter = {};
	uint64_t now_ns = MS(1000);

	psn_counter_begin(&counter, now_ns / ns_per_packet, now_ns);
	for (int interval = 0; interval < 4; interval++) {
		uint64_t start_ns = now_ns, closing_ns = now_ns + MS(1000);
		struct psn_total total;

		while ((now_ns = psn_counter_due(&counter)) < closing_ns)
			psn_counter_observe(&counter, now_ns / ns_per_packet, now_ns);
		now_ns = closing_ns;
		psn_counter_observe(&counter, now_ns / ns_per_packet, now_ns);
		if (counter.suspect_ns) {
			now_ns += MS(1) / 5;
			psn_counter_observe(&counter, now_ns / ns_per_packet, now_ns);
		}
		total = psn_counter_total(&counter, closing_ns);
		psn_counter_reported(&counter, closing_ns);
		assert_int_equal(total.whole, interval > 0);
		if (total.whole)
			assert_int_equal(total.count, (now_ns - start_ns) / ns_per_packet);
	}
}

static void the_link_says_how_soon_a_psn_can_wrap(void **state)
{
	static const struct {
		int64_t rate_bps;
		uint32_t mtu;
		bool whole;
	} cases[] = { { 100 * GBPS, 1024, true },
		      { 400 * GBPS, 4096, true },
		      { 400 * GBPS, 1024, false },
		      { 0, 1024, false } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct device device = { .driver = RDMA_DRIVER_MLX5,
					 .rate_bps = cases[i].rate_bps };
		struct qp qp = { .device = &device,
				 .type = QP_TYPE_RC,
				 .state = QP_STATE_RTS,
				 .mtu = cases[i].mtu };

		psn_observe(&qp, 0, 0, MS(1000));
		psn_counter_reported(&qp.psns.sent, MS(1000));
		/* The slower links need no query before the next report. */
		assert_in_range(psn_counter_due(&qp.psns.sent), MS(cases[i].whole ? 2001 : 1200),
				MS(cases[i].whole ? 2100 : 1350));
		psn_observe(&qp, 1000, 0, MS(2000));
		assert_int_equal(psn_sent(&qp, MS(2000)).whole, cases[i].whole);
	}
}

static void add(struct qp *qp, struct row *row, uint32_t kind, uint64_t count, uint64_t size)
{
	cells_get(qp, kind, bucket_of(size))->total = (struct cell){ count, count * size };
	if (kind == OP_RECV)
		row_count(row, OP_RECV, bucket_of(size), count, count * size);
}

static enum passive judged(uint64_t receives, struct psn_total arrived, enum accuracy accuracy)
{
	struct row row = { .rq_psns = arrived, .receives.accuracy = accuracy };
	struct qp qp = { .type = QP_TYPE_RC, .mtu = 1024 };

	if (receives)
		add(&qp, &row, OP_RECV, receives, 4096);
	passive_judge(&qp, &(double){ 0 }, &row);
	free(qp.cells);
	row_free(&row);
	return row.passive;
}

static void empty_immediates_after_writes_are_no_exact_receives(void **state)
{
	for (uint64_t written = 0; written <= 5120; written += 5120) {
		struct row row = { .rq_psns = WHOLE(10 + written) };
		struct qp qp = { .type = QP_TYPE_RC, .mtu = 1024 };

		add(&qp, &row, OP_RECV, 10, 0);
		add(&qp, &row, CELL_WRITTEN, 10, 0);
		assert_reasons(passive_judge(&qp, &(double){ 0 }, &row),
			       written ? REASON(empty_immediates) : 0);
		free(qp.cells);
		row_free(&row);
	}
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
		cmocka_unit_test(a_prompt_second_query_shows_a_wrap),
		cmocka_unit_test(the_link_says_how_soon_a_psn_can_wrap),
		cmocka_unit_test(empty_immediates_after_writes_are_no_exact_receives),
		cmocka_unit_test(passive_takes_packets_that_no_receive_explains),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
