// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The reader of mlx5's queues in cases that the lab cannot time: torn WQEs, laps and long gaps. */
#include <endian.h>

#include "../reader/queues.h"
#include "collect/registry/cells.h"
#include "collect/source/mlx5/cells.h"
#include "model/names.h"
#include "unit.h"

#define QPN 0x123456
#define ENTRIES 64
#define SEND(size) ((struct test_wr){ MLX5_OPCODE_SEND, size, false, false })

static struct test_cq cq;
static struct test_qp qp, other;

static int set_up(void **state)
{
	programs_clear();
	cq = (struct test_cq){};
	other = (struct test_qp){};
	test_cq_allocate(&cq, ENTRIES);
	test_qp_create(&qp, QPN, ENTRIES, &cq);
	programs_qp_enters(&qp.id, QP_STATE_RTR);
	return 0;
}

static int tear_down(void **state)
{
	free(qp.wqebbs);
	free(other.wqebbs);
	free(cq.cqes);
	programs_clear();
	return 0;
}

static struct cell total(uint32_t kind)
{
	return programs_total(&qp.id, kind, ANY_INDEX);
}

static uint64_t unread(enum queue_cell which)
{
	return programs_total(&qp.id, CELL_QUEUE, which).bytes;
}

static struct pass poll_after(uint64_t gap_ns, enum pass_kind kind)
{
	host.now_ns += gap_ns;
	return programs_pass(kind, THROTTLE_NONE);
}

static uint32_t report(void)
{
	programs_report(THROTTLE_NONE);
	return programs_faults(&qp.id);
}

static void complete(int count, uint8_t opcode, uint32_t qpn, uint8_t syndrome)
{
	for (; count; count--)
		((struct mlx5_err_cqe *)test_cq_write(&cq, opcode, qpn, 100, 0))->syndrome =
			syndrome;
}

static void a_new_body_under_an_old_control_segment_is_not_counted(void **state)
{
	test_qp_post(&qp, 40, SEND(100));
	/* A WR list overwrites the first six WQEs and part of the seventh, with no doorbell yet. */
	test_qp_build(&qp, 30, SEND(9000));
	test_qp_write_body(&qp, &SEND(9000));

	assert_int_equal(report(), 0);
	assert_int_equal(total(OP_SEND).count, 33);
	assert_int_equal(total(OP_SEND).bytes, 33 * 100);
	assert_int_equal(unread(QUEUE_WQEBBS), 7);
}

static void a_new_body_under_the_first_control_segment_is_not_counted(void **state)
{
	test_qp_post(&qp, 10, SEND(100));
	report();
	test_qp_post(&qp, 10, SEND(100));
	test_qp_build(&qp, ENTRIES - 10, SEND(9000));
	test_qp_write_body(&qp, &SEND(9000));

	report();
	assert_int_equal(total(OP_SEND).bytes, total(OP_SEND).count * 100);
	assert_int_equal(total(OP_SEND).count + unread(QUEUE_WQEBBS), 20);
}

static unsigned int reads_left;

static void overwrite_first_wqebb(void)
{
	if (!--reads_left)
		memset(qp.wqebbs[0], 0x11, WQEBB_SIZE);
}

static void a_wqe_overwritten_as_it_is_read_is_not_counted(void **state)
{
	bool was_cut = false;

	for (unsigned int reads = 1; reads < 20; reads++) {
		test_qp_post(&qp, 8, SEND(100));
		reads_left = reads;
		host.on_read = overwrite_first_wqebb;
		poll_after(0, PASS_ALL);
		assert_int_equal(total(OP_SEND).bytes, total(OP_SEND).count * 100);
		assert_int_equal(total(OP_SEND).count + unread(QUEUE_WQEBBS), 8);
		was_cut |= unread(QUEUE_WQEBBS);
		tear_down(state);
		set_up(state);
	}
	assert_true(was_cut);
}

static void a_lapped_queue_gives_what_it_holds_and_how_much_is_gone(void **state)
{
	test_qp_post(&qp, 6000, SEND(10));
	poll_after(0, PASS_ALL);
	test_qp_post(&qp, 60, SEND(1000));

	assert_int_equal(report(), 0);
	assert_int_equal(total(OP_SEND).count, ENTRIES - 1 + 60);
	assert_int_equal(total(OP_SEND).bytes, (ENTRIES - 1) * 10 + 60000);
	assert_int_equal(unread(QUEUE_WQEBBS), 6000 - (ENTRIES - 1));
}

static void a_doorbell_without_wqes_counts_nothing(void **state)
{
	qp.dbrec = htobe32(5);
	assert_int_equal(report(), FAULT(SQ_INVALID));
	assert_int_equal(unread(QUEUE_WQEBBS), 0);
}

static void the_last_laps_wqes_are_not_counted_again(void **state)
{
	test_qp_post(&qp, 8, SEND(1));
	report();
	qp.dbrec = htobe32(ENTRIES + 8);
	assert_int_equal(report(), FAULT(WQES_MISSED));
	assert_int_equal(total(OP_SEND).count, 8);
	assert_int_equal(unread(QUEUE_WQEBBS), 0);
}

static void the_last_read_counts_all_that_is_left_and_frees_everything(void **state)
{
	test_qp_post(&qp, ENTRIES, SEND(7));
	complete(9, MLX5_CQE_RESP_SEND, QPN, 0);
	programs_remove_qp(&qp.id);
	programs_qp_ends(&qp.id, true);
	assert_int_equal(programs_entries(), 0);

	/* The memory has changed hands. */
	test_qp_post(&qp, 5, SEND(7));
	poll_after(0, PASS_ALL);
	assert_int_equal(report(), 0);
	assert_int_equal(total(OP_SEND).count, ENTRIES);
	assert_int_equal(total(OP_RECV).count, 9);
	assert_int_equal(unread(QUEUE_WQEBBS), 0);
}

static void a_last_read_that_the_kernel_skipped_is_marked(void **state)
{
	programs_qp_begins_to_end(&qp.id);
	programs_qp_enters(&qp.id, QP_STATE_INIT);
	assert_int_equal(programs_faults(&qp.id), FAULT(NO_FINAL_READ));

	programs_qp_enters(&qp.id, QP_STATE_RTR);
	programs_remove_qp(&qp.id);
	report();
	host.now_ns += 6 * NS_PER_SECOND;
	report();
	assert_int_equal(programs_entries(), 0);
}

static unsigned int uses_left;

static void begin_destruction(void)
{
	if (--uses_left)
		return;
	host.on_map = NULL;
	host.now_ns += 1000;
	programs_qp_begins_to_end(&qp.id);
	programs_remove_qp(&qp.id);
}

static void a_destruction_that_begins_anywhere_in_a_report_gets_its_last_read(void **state)
{
	unsigned int uses = 0;

	for (;; tear_down(state), set_up(state)) {
		uses_left = ++uses;
		host.on_map = begin_destruction;
		programs_report(THROTTLE_NONE);
		if (uses_left)
			break;
		complete(3, MLX5_CQE_RESP_SEND, QPN, 0);
		programs_qp_has_ended(&qp.id, host.now_ns, true);
		assert_int_equal(total(OP_RECV).count, 3);
		assert_int_equal(programs_entries(), 0);
		assert_int_equal(programs_faults(&qp.id), 0);
	}
	assert_true(uses > 10);
}

static void a_move_to_rtr_that_will_fail_counts_nothing_twice(void **state)
{
	test_qp_post(&qp, 8, SEND(1));
	report();
	programs_qp_enters(&qp.id, QP_STATE_RTR);
	test_qp_post(&qp, 1, SEND(1));
	assert_int_equal(report(), 0);
	assert_int_equal(total(OP_SEND).count, 9);
}

static void a_page_that_is_not_pinned_is_never_read(void **state)
{
	test_qp_create(&other, QPN + 1, 1024, NULL);
	host.unpinned = (uintptr_t)other.wqebbs[700];
	assert_int_equal(programs_ask(READER_FOLLOW, &other.id, other.qpn).faults,
			 FAULT(SQ_UNREADABLE));
	test_qp_post(&other, 3, SEND(1));
	report();
	assert_int_equal(programs_total(&other.id, OP_SEND, ANY_INDEX).count, 0);
}

static void unusual_wqes_are_decoded_as_the_nic_would(void **state)
{
	test_qp_create(&other, QPN + 1, ENTRIES, &cq);
	other.places.type = QP_TYPE_DCI;
	programs_add_qp(&other.id, &other.places);
	programs_qp_enters(&other.id, QP_STATE_RTR);
	/* UCX's short address vector, then a byte count of zero, which means 2 GiB. */
	test_qp_post(&other, 1, SEND(0));
	other.wqebbs[0][7] = 3;
	test_qp_post(&qp, 1, (struct test_wr){ .opcode = 0x29 });

	assert_int_equal(report(), FAULT(UNKNOWN_OPCODE));
	assert_int_equal(total(OP_OTHER).count, 1);
	assert_int_equal(programs_total(&other.id, OP_SEND, ANY_INDEX).bytes, 1ULL << 31);
}

static void a_fast_queue_is_polled_sooner_until_it_slows_down(void **state)
{
	assert_int_equal(poll_after(IDLE_PERIOD_NS, PASS_ALL).due_ns, IDLE_PERIOD_NS);
	test_qp_post(&qp, 48, SEND(1));
	assert_int_equal(poll_after(IDLE_PERIOD_NS, PASS_ALL).due_ns, IDLE_PERIOD_NS / 2);
	test_qp_post(&qp, 10, SEND(1));
	poll_after(NS_PER_MS, PASS_FAST);
	assert_int_equal(total(OP_SEND).count, 58);
	assert_int_equal(poll_after(NS_PER_SECOND, PASS_ALL).due_ns, IDLE_PERIOD_NS);
}

static void a_trickle_is_read_once_it_stops(void **state)
{
	test_qp_post(&qp, 3, SEND(1));
	poll_after(IDLE_PERIOD_NS, PASS_ALL);
	assert_int_equal(total(OP_SEND).count, 0);
	poll_after(IDLE_PERIOD_NS, PASS_ALL);
	assert_int_equal(total(OP_SEND).count, 3);
}

/* Posts so many WRs with no poll in between. Every 32nd has a CQE, which the program polls. */
static void post_unseen(uint32_t count)
{
	for (uint32_t i = 1; i <= count; i++) {
		test_qp_post(&qp, 1, (struct test_wr){ MLX5_OPCODE_SEND, 1, false, i % 32 == 0 });
		if (i % 32 == 0)
			test_cq_write(&cq, MLX5_CQE_REQ, QPN, 0, qp.built - 1);
		test_cq_poll(&cq);
	}
}

static void a_wrap_of_the_doorbell_record_shows_in_a_cq_that_lapped(void **state)
{
	post_unseen(32);
	assert_int_equal(report(), 0);
	post_unseen(SQ_SPAN);
	assert_int_equal(report(), FAULT(MAY_HAVE_WRAPPED));
}

static void a_wrap_is_measured_by_a_cq_that_did_not_lap(void **state)
{
	programs_qp_ends(&qp.id, true);
	free(qp.wqebbs);
	free(cq.cqes);
	test_cq_allocate(&cq, 8192);
	test_qp_create(&qp, QPN, ENTRIES, &cq);
	programs_qp_enters(&qp.id, QP_STATE_RTR);
	post_unseen(2 * SQ_SPAN);
	assert_int_equal(report(), 0);
	assert_int_equal(unread(QUEUE_WQEBBS), 2 * SQ_SPAN);
	post_unseen(SQ_SPAN + 32);
	assert_int_equal(report(), 0);
	assert_in_range(total(OP_SEND).count, 1, ENTRIES);
	assert_int_equal(total(OP_SEND).count + unread(QUEUE_WQEBBS), 3 * SQ_SPAN + 32);
}

static void a_small_cq_that_laps_casts_no_doubt_on_the_sends(void **state)
{
	for (int round = 0; round < 100; round++) {
		for (int i = 0; i < 50; i++) {
			test_qp_post(&qp, 1, (struct test_wr){ MLX5_OPCODE_SEND, 1, false, true });
			test_cq_write(&cq, MLX5_CQE_REQ, QPN, 0, qp.built - 1);
		}
		test_cq_poll(&cq);
		programs_pass(PASS_REPORT_SQS, THROTTLE_NONE);
	}
	assert_int_equal(report(), 0);
	assert_int_equal(total(OP_SEND).count, 5000);
	assert_true(unread(QUEUE_CQES));
}

static void take_cell(void *taker, const struct cell_key *key, struct cell cell)
{
	reader_cell_take(taker, key, cell, true, true);
}

static void completions_count_once_whether_polled_or_not(void **state)
{
	struct qp taker = {};

	for (int lap = 0; lap < 5; lap++) {
		complete(30, MLX5_CQE_RESP_SEND, QPN, 0);
		complete(9, MLX5_CQE_RESP_SEND, QPN + 1, 0);
		complete(9, MLX5_CQE_REQ, QPN, 0);
		report();
		test_cq_poll(&cq);
		report();
	}
	complete(1, MLX5_CQE_REQ_ERR, QPN, MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR);

	assert_int_equal(report(), 0);
	assert_int_equal(total(OP_RECV).bytes, 150 * 100);
	assert_int_equal(total(CELL_ERROR).count, 1);
	programs_each_cell(take_cell, &taker);
	assert_string_equal(name_of_status(cells_latest_failure(&taker, true).status),
			    "RETRY_EXC_ERR");
	free(taker.cells);
}

static void receive(int count)
{
	for (; count; count--)
		test_cq_write(&cq, MLX5_CQE_RESP_SEND, QPN, 100, 0);
}

/* Here and below, the doorbell record stays at zero, as UCX leaves it. */
static void a_cq_is_exact_without_its_doorbell_record(void **state)
{
	for (int round = 0; round < 20; round++) {
		poll_after(NS_PER_SECOND, PASS_ALL);
		poll_after(NS_PER_SECOND, PASS_ALL);
		receive(round % 2 ? ENTRIES - 1 : 1);
		poll_after(0, PASS_ALL);
		assert_int_equal(total(OP_RECV).count, cq.written);
	}
	assert_int_equal(report(), 0);
}

static void laps_of_completions_are_not_taken_for_none(void **state)
{
	receive(3);
	report();
	for (uint32_t more = ENTRIES + 1; more <= 9 * ENTRIES; more += more % ENTRIES ? 63 : 1) {
		uint64_t read = total(OP_RECV).count, lost = unread(QUEUE_CQES);

		receive((int)more);
		assert_int_equal(report(), FAULT(CQ_LAPS_UNKNOWN));
		assert_int_equal(total(OP_RECV).count - read, ENTRIES);
		/* The timestamps give the laps that the owner bits hide. */
		assert_in_range(unread(QUEUE_CQES) - lost, more - ENTRIES, more - ENTRIES + 2);
	}
}

static unsigned int reads_before_laps;

static void lap_twice(void)
{
	if (!--reads_before_laps)
		receive(2 * ENTRIES);
}

static void laps_during_a_poll_are_noticed(void **state)
{
	for (unsigned int reads = 1; reads < 60; reads++) {
		uint64_t lost = unread(QUEUE_CQES), read = total(OP_RECV).count;
		uint32_t written = cq.written;

		receive(5);
		reads_before_laps = reads;
		host.on_read = lap_twice;
		report();
		host.on_read = NULL;
		report();
		assert_true(total(OP_RECV).count - read <= cq.written - written);
		assert_true(total(OP_RECV).count - read == cq.written - written ||
			    unread(QUEUE_CQES) > lost);
	}
}

static void without_timestamps_a_cq_that_has_wrapped_is_marked(void **state)
{
	cq.lacks_timestamps = true;
	receive(ENTRIES - 1);
	assert_int_equal(report(), 0);
	receive(2);
	assert_int_equal(report(), FAULT(CQ_DBREC_UNUSED));
}

static void make_devx(void)
{
	programs_qp_ends(&qp.id, true);
	qp.places.is_devx = true;
	qp.places.cqs[0].dbrec = qp.places.cqs[1].dbrec = NO_DBREC;
	programs_add_qp(&qp.id, &qp.places);
	programs_qp_enters(&qp.id, QP_STATE_RTR);
}

static void a_devx_queue_starts_again_though_its_record_is_not_cleared(void **state)
{
	uint32_t posted = 5;

	make_devx();
	test_qp_post(&qp, 5, SEND(100));
	/* The last time, the record comes back to the value that it had. */
	for (int round = 0; round < 2; round++) {
		make_devx();
		assert_int_equal(report(), 0);
		assert_int_equal(total(OP_SEND).count, posted);
		qp.built = 0;
		test_qp_post(&qp, 3, SEND(100));
		test_cq_write(&cq, MLX5_CQE_REQ, QPN, 0, 2);
		posted += 3;
	}
	assert_int_equal(report(), 0);
	assert_int_equal(total(OP_SEND).count, posted);
}

static void a_devx_queue_is_left_once_its_pages_are_unpinned_or_it_is_resized(void **state)
{
	make_devx();
	programs_verbs_cq_of_devx_resized(TEST_MM, (uintptr_t)&cq);
	host.unpinned = (uintptr_t)qp.wqebbs;
	test_qp_post(&qp, 5, SEND(100));
	receive(5);
	assert_int_equal(report(), FAULT(SQ_UNREADABLE) | FAULT(CQ_RESIZED));
	assert_int_equal(total(OP_SEND).count + total(OP_RECV).count, 0);
}

static void a_cq_ahead_of_its_doorbell_record_is_read_at_every_poll(void **state)
{
	complete(1, MLX5_CQE_RESP_SEND, QPN, 0);
	report();
	poll_after(0, PASS_ALL);
	complete(20, MLX5_CQE_RESP_SEND, QPN, 0);
	poll_after(0, PASS_ALL);
	assert_int_equal(total(OP_RECV).count, 21);
}

static void a_page_fault_that_libmlx5_hides_is_no_failure(void **state)
{
	complete(2, MLX5_CQE_RESP_ERR, QPN, MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR);
	((struct mlx5_err_cqe *)cq.cqes)->vendor_err_synd = MLX5_CQE_VENDOR_SYNDROME_ODP_PFAULT;
	report();
	assert_int_equal(total(CELL_ERROR).count, 1);
}

static void cqes_that_libmlx5_moves_over_a_neighbours_count_once(void **state)
{
	test_qp_create(&other, QPN + 1, ENTRIES, &cq);
	programs_qp_enters(&other.id, QP_STATE_RTR);
	complete(1, MLX5_CQE_RESP_SEND, QPN, 0);
	complete(1, MLX5_CQE_RESP_SEND, other.qpn, 0);
	programs_qp_ends(&other.id, true);
	complete(1, MLX5_CQE_RESP_SEND, QPN, 0);
	cq.cqes[1] = cq.cqes[0];
	cq.dbrec = htobe32(1);

	assert_int_equal(report(), 0);
	assert_int_equal(total(OP_RECV).count, 2);
	assert_int_equal(programs_total(&other.id, OP_RECV, ANY_INDEX).count, 1);
}

static void a_cq_is_followed_into_the_buffer_that_it_is_resized_to(void **state)
{
	struct mlx5_cqe64 *old = cq.cqes;

	complete(40, MLX5_CQE_RESP_SEND, QPN, 0);
	complete(1, MLX5_CQE_RESIZE_CQ, 0, 0);
	test_cq_allocate(&cq, 4 * ENTRIES);
	complete(100, MLX5_CQE_RESP_SEND, QPN, 0);
	poll_after(0, PASS_ALL);
	host.now_ns++;
	programs_cq_resized(TEST_MM, (uintptr_t)&cq, (uintptr_t)cq.cqes, cq.entries);
	free(old);
	assert_int_equal(report(), 0);
	assert_int_equal(total(OP_RECV).count, 140);

	/* The next resize finds no QP connected, and what discovery knows is out of date. */
	programs_qp_ends(&qp.id, true);
	test_cq_poll(&cq);
	old = cq.cqes;
	complete(1, MLX5_CQE_RESIZE_CQ, 0, 0);
	test_cq_allocate(&cq, 2 * ENTRIES);
	programs_cq_resized(TEST_MM, (uintptr_t)&cq, (uintptr_t)cq.cqes, cq.entries);
	free(old);
	programs_qp_enters(&qp.id, QP_STATE_RTR);
	complete(3, MLX5_CQE_RESP_SEND, QPN, 0);
	assert_int_equal(report(), 0);
	assert_int_equal(total(OP_RECV).count, 143);
	assert_int_equal(unread(QUEUE_CQES), 0);
}

static void a_new_cq_is_not_taken_for_one_whose_end_was_missed(void **state)
{
	complete(9, MLX5_CQE_RESP_SEND, QPN, 0);
	report();
	programs_remove_qp(&qp.id);
	free(cq.cqes);
	cq = (struct test_cq){ .serial = 1 };
	test_cq_allocate(&cq, ENTRIES);
	test_qp_create(&other, QPN + 1, ENTRIES, &cq);
	programs_qp_enters(&other.id, QP_STATE_RTR);
	complete(4, MLX5_CQE_RESP_SEND, other.qpn, 0);
	report();
	assert_int_equal(programs_total(&other.id, OP_RECV, ANY_INDEX).count, 4);
}

static void a_dct_that_ends_before_its_number_is_known_is_marked(void **state)
{
	test_qp_create(&other, 0, ENTRIES, &cq);
	programs_qp_enters(&other.id, QP_STATE_RTR);
	complete(1, MLX5_CQE_RESP_SEND, QPN + 1, 0);
	programs_qp_ends(&other.id, true);
	assert_int_equal(programs_faults(&other.id), FAULT(CQES_MISSED));
}

static void a_qp_that_the_hooks_missed_is_started_only_if_it_is_connected(void **state)
{
	test_qp_create(&other, QPN + 1, ENTRIES, &cq);
	assert_int_equal(programs_ask(READER_CHECK, &other.id, other.qpn).since_ns, 0);
	other.places.is_connected = true;
	programs_add_qp(&other.id, &other.places);
	assert_int_equal(programs_ask(READER_CHECK, &other.id, other.qpn).since_ns, host.now_ns);

	/* Its destruction fails, and a scan finds it again. */
	other.id.born_ns = ++host.now_ns;
	programs_add_qp(&other.id, &other.places);
	assert_int_equal(programs_ask(READER_FOLLOW, &other.id, other.qpn).since_ns, host.now_ns);
}

static void compressed_completions_are_unseen(void **state)
{
	test_cq_write(&cq, MLX5_CQE_RESP_SEND, QPN, 0, 0)->op_own |= 0x0c;
	assert_int_equal(report(), FAULT(CQE_COMPRESSION));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_new_body_under_an_old_control_segment_is_not_counted),
		TEST(a_new_body_under_the_first_control_segment_is_not_counted),
		TEST(a_wqe_overwritten_as_it_is_read_is_not_counted),
		TEST(a_lapped_queue_gives_what_it_holds_and_how_much_is_gone),
		TEST(a_doorbell_without_wqes_counts_nothing),
		TEST(the_last_laps_wqes_are_not_counted_again),
		TEST(the_last_read_counts_all_that_is_left_and_frees_everything),
		TEST(a_last_read_that_the_kernel_skipped_is_marked),
		TEST(a_destruction_that_begins_anywhere_in_a_report_gets_its_last_read),
		TEST(a_move_to_rtr_that_will_fail_counts_nothing_twice),
		TEST(a_page_that_is_not_pinned_is_never_read),
		TEST(unusual_wqes_are_decoded_as_the_nic_would),
		TEST(a_fast_queue_is_polled_sooner_until_it_slows_down),
		TEST(a_trickle_is_read_once_it_stops),
		TEST(a_wrap_of_the_doorbell_record_shows_in_a_cq_that_lapped),
		TEST(a_wrap_is_measured_by_a_cq_that_did_not_lap),
		TEST(a_small_cq_that_laps_casts_no_doubt_on_the_sends),
		TEST(completions_count_once_whether_polled_or_not),
		TEST(a_cq_is_exact_without_its_doorbell_record),
		TEST(laps_of_completions_are_not_taken_for_none),
		TEST(laps_during_a_poll_are_noticed),
		TEST(without_timestamps_a_cq_that_has_wrapped_is_marked),
		TEST(a_devx_queue_starts_again_though_its_record_is_not_cleared),
		TEST(a_devx_queue_is_left_once_its_pages_are_unpinned_or_it_is_resized),
		TEST(a_cq_ahead_of_its_doorbell_record_is_read_at_every_poll),
		TEST(a_page_fault_that_libmlx5_hides_is_no_failure),
		TEST(cqes_that_libmlx5_moves_over_a_neighbours_count_once),
		TEST(a_cq_is_followed_into_the_buffer_that_it_is_resized_to),
		TEST(a_new_cq_is_not_taken_for_one_whose_end_was_missed),
		TEST(a_dct_that_ends_before_its_number_is_known_is_marked),
		TEST(a_qp_that_the_hooks_missed_is_started_only_if_it_is_connected),
		TEST(compressed_completions_are_unseen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
