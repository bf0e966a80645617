// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connections, from mlx5's queues in the test's own memory, and from samples such as rxe gives. */
#include <endian.h>

#include "../reader/queues.h"
#include "collect/connections/tracker.h"
#include "unit.h"

#define ENTRIES 512
#define QPS 3
#define PERIOD 0.01
#define CLEAR_TO_SEND ((struct test_wr){ MLX5_OPCODE_RDMA_WRITE, 64, false, false })
#define DATA ((struct test_wr){ MLX5_OPCODE_RDMA_WRITE, 9000, false, false })
#define LAST ((struct test_wr){ MLX5_OPCODE_RDMA_WRITE_IMM, 9000, false, true })
#define assert_seconds(actual, expected) assert_float_equal(actual, expected, 1e-6)

static struct test_cq cq, other_cq;
static struct nccl_cq shared;
static struct end {
	struct test_qp qp;
	uint32_t posted, filled;
	struct tracker tracker;
	struct connection is;
} ends[QPS], *const first = ends;

static int set_up(void **state)
{
	programs_clear();
	cq = other_cq = (struct test_cq){};
	shared = (struct nccl_cq){};
	test_cq_allocate(&cq, ENTRIES);
	for (int i = 0; i < QPS; i++) {
		ends[i] = (struct end){ .tracker = { .may_be_nccl = true, .cq = &shared } };
		test_qp_create(&ends[i].qp, 100 + i, ENTRIES, &cq);
	}
	return 0;
}

static int tear_down(void **state)
{
	for (int i = 0; i < QPS; i++)
		free(ends[i].qp.wqebbs);
	free(cq.cqes);
	free(other_cq.cqes);
	programs_clear();
	return 0;
}

static void connect_all(void)
{
	for (int i = 0; i < QPS; i++)
		programs_qp_enters(&ends[i].qp.id, QP_STATE_RTR);
}

static void take_round(void)
{
	unsigned int waiters = 0;

	host.now_ns += (uint64_t)(PERIOD * NS_PER_SECOND);
	for (struct end *end = ends; end < ends + QPS; end++) {
		struct qp_sample sample =
			programs_sample(&end->qp.id, tracker_wants_profile(&end->tracker));

		tracker_learn(&end->tracker, &sample, host.now_ns);
	}
	for (struct end *end = ends; end < ends + QPS; end++) {
		tracker_advance(&end->tracker, host.now_ns, PERIOD);
		waiters += tracker_waits(&end->tracker);
	}
	for (struct end *end = ends; end < ends + QPS; end++) {
		tracker_share(&end->tracker, waiters, PERIOD);
		end->is = connection_blank;
		tracker_report(&end->tracker, &end->is);
	}
}

static void take_rounds(int count)
{
	while (count--)
		take_round();
}

static void attach(void)
{
	for (int i = 0; i < QPS; i++)
		programs_ask(READER_FOLLOW, &ends[i].qp.id, ends[i].qp.qpn);
	take_round();
}

static void post_receives(struct end *end, uint32_t count)
{
	end->posted += count;
	end->qp.rq_dbrec = htobe32(end->posted % RQ_SPAN);
}

static void give_credits(uint32_t count, struct test_wr wr)
{
	post_receives(first, count);
	test_qp_post(&first->qp, count, wr);
}

static void take_receives(struct end *end, uint32_t count, uint8_t opcode)
{
	for (; count; count--) {
		struct mlx5_cqe64 *cqe = test_cq_write(&cq, opcode, end->qp.qpn, 0, end->filled++);

		if (opcode == MLX5_CQE_RESP_ERR)
			((struct mlx5_err_cqe *)cqe)->syndrome = MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
	}
}

static void fill(struct end *end, uint32_t count)
{
	take_receives(end, count, MLX5_CQE_RESP_WR_IMM);
}

static void run_receiver(uint32_t messages, struct test_wr wr)
{
	for (; messages; messages--) {
		give_credits(1, wr);
		fill(first, 1);
		test_cq_poll(&cq);
	}
}

static void complete(uint32_t index)
{
	test_cq_write(&cq, MLX5_CQE_REQ, first->qp.qpn, 0, index);
}

static void a_receiver_that_hung_earlier_shows_its_credits(void **state)
{
	run_receiver(70000, CLEAR_TO_SEND);
	give_credits(8, CLEAR_TO_SEND);
	fill(first, 3);
	attach();
	take_rounds(10);

	assert_int_equal(first->is.role, NCCL_RECEIVER);
	assert_int_equal(first->is.credits.count, 5);
	assert_int_equal(first->is.delivered, 70003 % MESSAGE_SPAN);
	assert_int_equal(first->is.unpolled.count, 3);
	assert_true(first->is.has_unpolled_receives);
	assert_false(first->is.has_moved);
	assert_seconds(first->is.credits.stuck_seconds, 10 * PERIOD);
	assert_int_equal(ends[1].is.role, NCCL_NONE);
	assert_int_equal(ends[1].is.delivered, 0);
}

static void a_receiver_that_has_had_nothing_shows_its_credits(void **state)
{
	give_credits(8, CLEAR_TO_SEND);
	attach();
	assert_int_equal(first->is.credits.count, 8);
	assert_int_equal(first->is.delivered, 0);
	assert_int_equal(first->is.in_flight.count, 0);
	assert_int_equal(first->is.unpolled.count, 0);
}

static void a_wait_starts_again_only_when_one_leaves(void **state)
{
	connect_all();
	give_credits(2, CLEAR_TO_SEND);
	take_rounds(4);
	give_credits(2, CLEAR_TO_SEND);
	take_round();
	assert_seconds(first->is.credits.stuck_seconds, 4 * PERIOD);

	fill(first, 1);
	take_rounds(2);
	assert_seconds(first->is.credits.stuck_seconds, PERIOD);
	assert_seconds(first->is.credits.longest_seconds, 4 * PERIOD);
	assert_seconds(first->is.credits.seconds, 6 * PERIOD);

	tracker_begin_interval(&first->tracker);
	take_round();
	assert_seconds(first->is.credits.longest_seconds, 2 * PERIOD);
	assert_seconds(first->is.credits.seconds, PERIOD);
	assert_false(first->is.has_moved);
}

static void receives_posted_in_advance_are_no_credits(void **state)
{
	static const struct test_wr inlined = { MLX5_OPCODE_RDMA_WRITE, 64, true, false };

	post_receives(first, *state ? 256 : 8);
	run_receiver(40000, *state ? inlined : CLEAR_TO_SEND);
	attach();
	assert_int_equal(first->is.receives, *state ? 256 : 8);
	assert_int_equal(first->is.credits.count, 0);

	test_qp_post(&first->qp, 3, *state ? inlined : CLEAR_TO_SEND);
	take_round();
	assert_int_equal(first->is.credits.count, 3);
}

static void small_writes_that_announce_no_receives_give_no_credits(void **state)
{
	post_receives(first, 1008);
	fill(first, 1000);
	test_qp_post(&first->qp, 10, CLEAR_TO_SEND);
	attach();
	assert_int_equal(first->is.credits.count, UNKNOWN);
}

static void a_merged_nic_announces_every_other_receive(void **state)
{
	post_receives(first, 1008);
	fill(first, 1000);
	test_qp_post(&first->qp, 504, CLEAR_TO_SEND);
	attach();
	assert_int_equal(first->is.credits.count, 8);
}

static void qps_of_one_cq_share_a_role_and_the_waiting_time(void **state)
{
	connect_all();
	test_qp_post(&first->qp, 5, CLEAR_TO_SEND);
	post_receives(&ends[0], 3);
	post_receives(&ends[1], 2);
	test_qp_post(&ends[2].qp, 1, (struct test_wr){ MLX5_OPCODE_RDMA_READ, 1, false, false });
	take_rounds(2);
	assert_int_equal(ends[0].is.credits.count, 3);
	assert_int_equal(ends[1].is.credits.count, 2);
	assert_int_equal(ends[2].is.role, NCCL_NONE);

	fill(&ends[1], 2);
	take_round();
	assert_seconds(ends[0].is.waiting_seconds, 2 * PERIOD);
	assert_seconds(ends[1].is.waiting_seconds, PERIOD);
}

static void prepost_on_two_qps(uint32_t filled, uint32_t announced)
{
	for (int i = 0; i < 2; i++) {
		post_receives(&ends[i], 256 + filled);
		fill(&ends[i], filled);
	}
	test_qp_post(&first->qp, announced, CLEAR_TO_SEND);
	attach();
	take_round();
	assert_int_equal(ends[1].is.credits.count, 0);
}

static void the_first_qp_has_the_credits_for_preposted_receives_that_take_turns(void **state)
{
	prepost_on_two_qps(100, 205);
	assert_int_equal(first->is.credits.count, 5);
}

static void the_first_qp_has_the_credits_for_preposted_receives_that_split_data(void **state)
{
	prepost_on_two_qps(100, 107);
	assert_int_equal(first->is.credits.count, 7);
}

static void few_messages_that_took_turns_are_not_taken_for_split_ones(void **state)
{
	prepost_on_two_qps(6, 12);
	assert_int_equal(first->is.credits.count, 0);
}

static void credits_are_unknown_if_preposted_receives_do_neither(void **state)
{
	prepost_on_two_qps(100, 150);
	assert_int_equal(first->is.credits.count, UNKNOWN);
}

static void a_role_lasts_until_it_is_contradicted(void **state)
{
	connect_all();
	give_credits(4, CLEAR_TO_SEND);
	take_round();
	assert_int_equal(first->is.role, NCCL_RECEIVER);

	take_receives(first, 1, MLX5_CQE_RESP_SEND);
	take_round();
	assert_int_equal(first->is.role, NCCL_NONE);
	assert_int_equal(first->is.credits.count, 0);
	assert_int_equal(first->is.receives, 3);
}

static void flushed_receives_were_not_delivered(void **state)
{
	give_credits(8, CLEAR_TO_SEND);
	fill(first, 3);
	take_receives(first, 5, MLX5_CQE_RESP_ERR);
	attach();
	assert_int_equal(first->is.delivered, 3);
	assert_int_equal(first->is.credits.count, 0);
}

static void a_receive_that_may_have_been_overwritten_is_unknown(void **state)
{
	connect_all();
	post_receives(first, 4);
	fill(first, 1);
	post_receives(&ends[1], 2 * ENTRIES);
	for (int i = 0; i < 2; i++) {
		test_cq_poll(&cq);
		fill(&ends[1], ENTRIES);
	}
	take_round();
	assert_int_equal(first->is.receives, UNKNOWN);
	assert_int_equal(first->is.delivered, UNKNOWN);
	assert_int_equal(ends[1].is.delivered, 2 * ENTRIES);
}

static void wrs_are_in_flight_once_one_asks_for_a_cqe(void **state)
{
	connect_all();
	test_qp_post(&first->qp, 1, DATA);
	take_round();
	assert_int_equal(first->is.in_flight.count, 0);

	test_qp_post(&first->qp, 2, LAST);
	take_round();
	assert_int_equal(first->is.role, NCCL_SENDER);
	assert_int_equal(first->is.in_flight.count, 3);
	assert_true(first->is.needs_receive);

	complete(1);
	take_round();
	assert_int_equal(first->is.in_flight.count, 1);
	/* Nothing shows yet that the program publishes how far it has polled. */
	assert_int_equal(first->is.unpolled.count, UNKNOWN);

	test_cq_poll(&cq);
	complete(2);
	take_round();
	assert_int_equal(first->is.in_flight.count, 0);
	assert_int_equal(first->is.unpolled.count, 1);
	assert_false(first->is.has_unpolled_receives || first->is.needs_receive);

	programs_report(THROTTLE_NONE);
	assert_int_equal(programs_total(&first->qp.id, OP_WRITE, ANY_INDEX).count, 3);
}

static void other_writers_with_immediate_are_no_senders(void **state)
{
	struct cq_place *receives = &first->qp.places.cqs[1];

	/* perftest has a second CQ for receives, and Gloo posts receives at both ends. */
	test_cq_allocate(&other_cq, ENTRIES);
	receives->object = (uintptr_t)&other_cq;
	receives->address = (uintptr_t)other_cq.cqes;
	receives->dbrec = (uintptr_t)&other_cq.dbrec;
	programs_add_qp(&first->qp.id, &first->qp.places);
	post_receives(&ends[1], 8);
	test_qp_post(&ends[2].qp, 9, (struct test_wr){ .opcode = MLX5_OPCODE_RDMA_WRITE_IMM });
	for (int i = 0; i < QPS; i++)
		test_qp_post(&ends[i].qp, 1, LAST);
	attach();
	for (int i = 0; i < QPS; i++) {
		assert_int_equal(ends[i].is.role, NCCL_NONE);
		assert_int_equal(ends[i].is.credits.count, 0);
	}
}

static void receives_of_an_srq_are_unknown(void **state)
{
	first->qp.places.has_rq = false;
	programs_add_qp(&first->qp.id, &first->qp.places);
	connect_all();
	test_qp_post(&first->qp, 4, CLEAR_TO_SEND);
	take_round();
	assert_int_equal(first->is.receives, UNKNOWN);
	fill(first, 2);
	take_round();
	assert_int_equal(first->is.receives, UNKNOWN);
	assert_int_equal(first->is.role, NCCL_NONE);
}

static void a_qp_that_is_not_read_is_unknown(void **state)
{
	take_round();
	assert_int_equal(first->is.credits.count, UNKNOWN);
	assert_int_equal(first->is.in_flight.count, UNKNOWN);
	assert_int_equal(first->is.delivered, UNKNOWN);
	assert_false(tracker_is_busy(&first->tracker, host.now_ns));
}

/* Its queues have 512 entries, and it has posted receives and small writes for 8 more. */
static struct qp_sample on_rxe(uint32_t seen, uint32_t filled, uint32_t messages)
{
	return (struct qp_sample){
		.has = SAMPLE_SQ | SAMPLE_RQ | SAMPLE_TAKEN | SAMPLE_FILLED | SAMPLE_PSNS,
		.seen = seen,
		.wqe_lengths = 1 << 1,
		.sq_index = (filled + 8) % ENTRIES,
		.sq_mask = ENTRIES - 1,
		.rq_index = (filled + 8) % ENTRIES,
		.rq_mask = ENTRIES - 1,
		.taken = filled % ENTRIES,
		.filled = filled % ENTRIES,
		.packets = filled + 8,
		.messages = messages,
	};
}

static struct connection after(struct qp_sample sample)
{
	struct connection connection = connection_blank;

	tracker_learn(&first->tracker, &sample, ++host.now_ns);
	tracker_advance(&first->tracker, host.now_ns, PERIOD);
	tracker_report(&first->tracker, &connection);
	return connection;
}

static void rxe_counts_laps_by_messages_or_by_packets(void **state)
{
	assert_int_equal(after(on_rxe(0, 70000, 70000)).delivered, 70000 % MESSAGE_SPAN);
	assert_int_equal(after(on_rxe(0, 70001, 70002)).delivered, UNKNOWN);
	assert_int_equal(after(on_rxe(SEEN_SMALL_WRITE, 70141, 140000)).delivered,
			 70141 % MESSAGE_SPAN);
}

static void a_retransmission_does_not_rewind_the_psn(void **state)
{
	struct qp_sample sample = { .has = SAMPLE_PSNS, .in_flight = 1, .sq_psn = 3 };

	after(sample);
	sample.sq_psn = 0xfffffe;
	assert_int_equal(after(sample).sq_psn, 3);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_receiver_that_hung_earlier_shows_its_credits),
		TEST(a_receiver_that_has_had_nothing_shows_its_credits),
		TEST(a_wait_starts_again_only_when_one_leaves),
		TEST(receives_posted_in_advance_are_no_credits),
		cmocka_unit_test_prestate_setup_teardown(receives_posted_in_advance_are_no_credits,
							 set_up, tear_down, "many, and inline"),
		TEST(small_writes_that_announce_no_receives_give_no_credits),
		TEST(a_merged_nic_announces_every_other_receive),
		TEST(qps_of_one_cq_share_a_role_and_the_waiting_time),
		TEST(the_first_qp_has_the_credits_for_preposted_receives_that_take_turns),
		TEST(the_first_qp_has_the_credits_for_preposted_receives_that_split_data),
		TEST(few_messages_that_took_turns_are_not_taken_for_split_ones),
		TEST(credits_are_unknown_if_preposted_receives_do_neither),
		TEST(a_role_lasts_until_it_is_contradicted),
		TEST(flushed_receives_were_not_delivered),
		TEST(a_receive_that_may_have_been_overwritten_is_unknown),
		TEST(wrs_are_in_flight_once_one_asks_for_a_cqe),
		TEST(other_writers_with_immediate_are_no_senders),
		TEST(receives_of_an_srq_are_unknown),
		TEST(a_qp_that_is_not_read_is_unknown),
		TEST(rxe_counts_laps_by_messages_or_by_packets),
		TEST(a_retransmission_does_not_rewind_the_psn),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
