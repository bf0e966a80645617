// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ports over several intervals: their accounts, their averages, and what is left alone. */
#include "model/reconcile.h"
#include "model/bounds.h"
#include "model/group.h"
#include "model/window.h"
#include "collect/ports/reader.h"
#include "unit.h"

#define PID 7
#define MINUTE_NS (60 * NS_PER_SECOND)

static struct carry carry;
static struct window window;
static struct snapshot interval;

static int stop(void **state)
{
	carry_clear(&carry);
	window_clear(&window);
	snapshot_clear(&interval);
	return 0;
}

/* Begins an interval of a second. `bytes` may be UNKNOWN. */
static void begin(int64_t bytes)
{
	struct port port = { .device = "mlx5_0", .number = 1 };

	for (int way = 0; bytes != UNKNOWN && way < DIRECTIONS; way++)
		port.sums[way] = (struct port_figure){ .value = bytes, .known = true };
	snapshot_clear(&interval);
	snapshot_add_port(&interval, &port);
	interval.seconds = 1;
}

static struct row *add_qp(int qpn, uint64_t written)
{
	struct row *row = snapshot_add_row(&interval);

	row->sends = row->receives = quality_judge(true, 0);
	row->owner.pid = PID;
	string_copy(row->qp.device, "mlx5_0");
	row->qp.port = 1;
	row->qp.local.qpn = qpn;
	row->kind = ROW_QP;
	row->qps = 1;
	if (written)
		row_count(row, OP_WRITE, bucket_of(written), 1, written);
	return row;
}

static int64_t answer(void *pid, const char *device)
{
	return *(int64_t *)pid;
}

static struct port_figure reconcile(int64_t exclusive_owner)
{
	reconcile_ports(&carry, &interval, answer, &exclusive_owner);
	return interval.ports[0].account.unaccounted[SUM_TX_BYTES];
}

static void what_was_posted_early_explains_the_next_interval_only(void **state)
{
	begin(300);
	add_qp(1, 1000);
	assert_int_equal(reconcile(UNKNOWN).value, 0);
	begin(750);
	assert_int_equal(reconcile(UNKNOWN).value, 50);

	/* WRs that fail never reach the wire, and must not hide later traffic. */
	begin(0);
	add_qp(1, 1000);
	reconcile(UNKNOWN);
	begin(0);
	reconcile(UNKNOWN);
	begin(400);
	assert_int_equal(reconcile(UNKNOWN).value, 400);
	assert_int_equal(interval.ports[0].account.unaccounted_so_far[SUM_TX_BYTES], 450);
}

static void a_sole_user_gets_what_its_seen_qps_leave(void **state)
{
	begin(1000);
	add_qp(1, 300);
	add_qp(2, 0)->sends =
		(struct quality){ REASON(devx), "its cause and cure", ACCURACY_UNSEEN };
	assert_int_equal(reconcile(PID).value, 0);
	assert_non_null(strstr(interval.rows[2].sends.note, "unseen: its cause and cure"));
	group_rows(&interval, &(struct grouping){ { BY_PROCESS }, 1 });

	assert_int_equal(interval.count, 1);
	assert_int_equal(row_tx_bytes(interval.rows), 1000);
	assert_int_equal(interval.rows->sends.accuracy, ACCURACY_ESTIMATED);
	assert_non_null(strstr(interval.rows->sends.note, "unseen: its cause and cure"));
	assert_int_equal(row_wr_accuracy(interval.rows), ACCURACY_PARTIAL);
}

static void nobody_else_gets_a_ports_bytes(void **state)
{
	static const struct {
		int64_t bytes;
		int64_t exclusive_owner;
		enum accuracy accuracy;
	} cases[] = {
		{ 1000, UNKNOWN, ACCURACY_UNSEEN },
		{ 1000, PID + 1, ACCURACY_UNSEEN },
		{ 1000, PID, ACCURACY_EXACT },
		{ UNKNOWN, PID, ACCURACY_UNSEEN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct port_figure rest;

		begin(cases[i].bytes);
		add_qp(1, 0)->sends.accuracy = cases[i].accuracy;
		rest = reconcile(cases[i].exclusive_owner);
		assert_int_equal(rest.known ? (int64_t)rest.value : UNKNOWN, cases[i].bytes);
		assert_int_equal(interval.count, 1);
		assert_int_equal(interval.rows->sends.accuracy, cases[i].accuracy);
	}
}

static void a_user_that_has_just_left_gets_its_last_bytes(void **state)
{
	static const int64_t owners[] = { PID, 0, UNKNOWN, 0 }, left[] = { 0, 0, 1000, 1000 };

	for (size_t i = 0; i < ARRAY_SIZE(owners); i++) {
		begin(1000);
		add_qp(1, 0)->sends = quality_judge(false, REASON(devx));
		assert_int_equal(reconcile(owners[i]).value, left[i]);
	}
}

/* Ten writes of 64 bytes were read, and scaled up to 32,000 packets. */
static struct row *add_sample(void)
{
	struct row *row = add_qp(1, 0);

	row->sends = quality_judge(true, REASON(uprobes_sampled));
	row->sq_psns = (struct psn_total){ 32000, true };
	row_count(row, OP_WRITE, bucket_of(64), 10, 640);
	row_infer(row, OP_WRITE, bucket_of(64), 31990, 31990ULL * 64);
	return row;
}

static void a_sample_stands_only_while_the_port_confirms_it(void **state)
{
	static const struct {
		int64_t sent;
		int64_t received;
		uint64_t wrs;
	} cases[] = {
		{ 32000L * (64 + 74), 2000L * 62, 32000 },
		/* These were 2,000 reads of 16 KiB, from another host and from this one. */
		{ 2000L * 74, 32000L * (1024 + 58), 10 },
		{ 32000L * (1024 + 58), 32000L * (1024 + 58), 10 },
		{ UNKNOWN, 0, 10 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		begin(cases[i].sent);
		interval.ports->sums[SUM_RX_BYTES].value = cases[i].received;
		add_sample();
		reconcile_samples(&carry, &interval);
		assert_int_equal(row_posted_wrs(interval.rows), cases[i].wrs);
		assert_reasons(interval.rows->sends.reasons,
			       i ? REASON(over_budget) : REASON(uprobes_sampled));
	}
	snapshot_clear(&interval);
	add_sample();
	reconcile_samples(&carry, &interval);
	assert_int_equal(row_posted_wrs(interval.rows), 10);
}

static void the_port_bounds_a_sample_that_has_no_psns(void **state)
{
	struct bounds bounds;

	begin(120000);
	add_qp(1, 300)->sends = quality_judge(true, REASON(over_budget));
	assert_int_equal(reconcile(PID).value, 0);
	group_rows(&interval, &(struct grouping){ { BY_PROCESS }, 1 });

	assert_int_equal(row_tx_bytes(interval.rows), 120000);
	assert_int_equal(row_posted_bytes(interval.rows), 300);
	assert_true(row_bounds(interval.rows, SIDE_SENDS, &bounds));
	assert_true(bounds.low.wrs == 1 && bounds.low.bytes == 300);
	assert_true(bounds.high.wrs == 1 + 10000 && bounds.high.bytes == 300 + 240000);
}

static void an_estimate_is_never_marked_as_a_lower_bound(void **state)
{
	struct row *row;

	begin(0);
	row = add_sample();
	row->passive = PASSIVE_YES;
	assert_int_equal(field_accuracy(row, FIELD_TX_BYTES), ACCURACY_ESTIMATED);
	assert_int_equal(field_accuracy(row, FIELD_RX_BYTES), ACCURACY_PARTIAL);
	assert_int_equal(field_accuracy(row, FIELD_DATA_BYTES), ACCURACY_ESTIMATED);
	row->receives = quality_judge(false, REASON(receives_bypass_kernel));
	row_infer(row, OP_READ, bucket_of(64), 1, 64);
	assert_int_equal(field_accuracy(row, FIELD_RX_BYTES), ACCURACY_ESTIMATED);
}

static void sum_up(double seconds)
{
	snapshot_clear(&interval);
	window_sum(&window, seconds, &interval);
}

static void an_average_covers_its_span_and_owns_up_to_gaps(void **state)
{
	static const int64_t carried[] = { 1, UNKNOWN, 100, 1000 };
	const struct port_figure *sums;

	for (size_t i = 0; i < ARRAY_SIZE(carried); i++) {
		begin(carried[i]);
		add_qp(1, 10 << i);
		window_push(&window, &interval, 3);
	}
	sum_up(2);
	sums = interval.ports[0].sums;
	assert_int_equal(row_tx_bytes(interval.rows), 40 + 80);
	assert_true(sums[SUM_TX_BYTES].value == 1100 && !sums[SUM_TX_BYTES].partial);
	/* What the port never had is not missing. */
	assert_false(sums[SUM_DROPS].known || sums[SUM_DROPS].partial);

	sum_up(60);
	sums = interval.ports[0].sums;
	assert_true(interval.seconds == 3 && interval.count == 1);
	assert_true(sums[SUM_TX_BYTES].value == 1100 && sums[SUM_TX_BYTES].partial);
}

static void an_average_has_every_intervals_calls_and_only_certain_wrs(void **state)
{
	for (int i = 0; i < 5; i++) {
		struct row *calls;

		begin(0);
		if (i)
			add_sample();
		else
			add_qp(1, 64)->sends = quality_judge(true, REASON(late_start));
		calls = add_qp(0, 0);
		calls->kind = ROW_CALLS;
		calls->control.calls[USAGE_REG_MR] = 100;
		calls->control.mrs = 1 + i;
		window_push(&window, &interval, 5);
	}
	sum_up(5);
	group_rows(&interval, &(struct grouping){ { BY_PROCESS }, 1 });
	assert_true(interval.seconds == 5 && interval.count == 1);
	assert_int_equal(interval.rows->control.calls[USAGE_REG_MR], 500);
	assert_int_equal(interval.rows->control.mrs, 5);
	assert_int_equal(interval.rows->sends.accuracy, ACCURACY_PARTIAL);
	assert_int_equal(row_posted_wrs(interval.rows), 1 + 4 * 10);
}

static void a_counter_that_was_held_loses_nothing(void **state)
{
	struct counter counter = counter_new("out_of_buffer", ORIGIN_DRIVER);

	counter_advance(&counter, &(uint64_t){ 10 });
	counter_hold(&counter);
	assert_true(counter_is_usable(&counter) && counter.value == 10);
	counter_advance(&counter, &(uint64_t){ 500 });
	assert_true(counter.state == COUNTER_GOOD && counter.change == 490);
	counter_advance(&counter, &(uint64_t){ 503 });
	assert_true(counter.state == COUNTER_GOOD && counter.change == 3);
}

static void what_fails_is_tried_ever_more_rarely(void **state)
{
	struct backoff backoff = {};
	int tries = 0;

	backoff_note(&backoff, 0, true);
	for (uint64_t now_ns = 0; now_ns < 60 * MINUTE_NS; now_ns += NS_PER_SECOND)
		if (backoff_allows(&backoff, now_ns))
			tries += !backoff_note(&backoff, now_ns, false);
	/* Twice at first, then after 1, 3, 7, 15 and 31 minutes. */
	assert_int_equal(tries, 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(what_was_posted_early_explains_the_next_interval_only,
					  stop),
		cmocka_unit_test_teardown(a_sole_user_gets_what_its_seen_qps_leave, stop),
		cmocka_unit_test_teardown(nobody_else_gets_a_ports_bytes, stop),
		cmocka_unit_test_teardown(an_average_covers_its_span_and_owns_up_to_gaps, stop),
		cmocka_unit_test_teardown(a_user_that_has_just_left_gets_its_last_bytes, stop),
		cmocka_unit_test_teardown(a_sample_stands_only_while_the_port_confirms_it, stop),
		cmocka_unit_test_teardown(the_port_bounds_a_sample_that_has_no_psns, stop),
		cmocka_unit_test_teardown(an_estimate_is_never_marked_as_a_lower_bound, stop),
		cmocka_unit_test_teardown(an_average_has_every_intervals_calls_and_only_certain_wrs,
					  stop),
		cmocka_unit_test(a_counter_that_was_held_loses_nothing),
		cmocka_unit_test(what_fails_is_tried_ever_more_rarely),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
