// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Polling queues in cases that the lab cannot time: torn WQEs, laps and long gaps. */
#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model/names.h"
#include "collect/source/mlx5/cq.h"
#include "collect/source/mlx5/cqe.h"
#include "collect/source/mlx5/sq.h"
#include "collect/source/mlx5/poller.h"
#include "unit.h"

#define QPN 0x123456
#define ENTRIES 64

/* The queues are in our own memory, and are read as any process's are. */
static struct rig {
	uint8_t ring[ENTRIES][WQEBB_SIZE];
	uint32_t dbrec;
	uint32_t produced;
	struct shared_state state;
	struct maps maps;
	struct generation generation;
	struct sq sq;
	struct cq cq;
	struct cq_member member;
} rig;

static int set_up(void **state)
{
	struct wqe_queue shape = { QPN, ENTRIES, WQE_CONNECTED };
	struct cq_buffer place = { (uintptr_t)rig.ring, ENTRIES, CQE_SIZE };

	rig = (struct rig){ .maps.state = &rig.state,
			    .generation.maps = &rig.maps,
			    .member = { .generation = &rig.generation, .qpn = QPN } };
	for (int i = 0; i < ENTRIES; i++)
		rig.ring[i][CQE_SIZE - 1] = MLX5_CQE_INVALID << 4;
	sq_init(&rig.sq, &shape, place.address, (uintptr_t)&rig.dbrec, &rig.generation, clock_ns());
	cq_init(&rig.cq, &place, (uintptr_t)&rig.dbrec, 0, clock_ns());
	cq_join(&rig.cq, &rig.member, 0);
	return 0;
}

static int tear_down(void **state)
{
	if (rig.member.cq)
		cq_leave(&rig.member, NULL, 0);
	cq_start_interval(&rig.member);
	sq_start_interval(&rig.sq);
	return 0;
}

/* Returns the page, which says when the next poll is due. */
static struct page poll_queue(struct queue *queue, bool for_report)
{
	struct page page = { .start = queue->dbrec, .end = queue->dbrec + sizeof(rig.dbrec) };
	struct poll_pass pass = { getpid(), .idle_ns = 10 * NS_PER_MS, .for_report = for_report,
				  .pages = { &page }, .count = 1 };
	struct poller *poller = must_alloc(sizeof(*poller));

	LIST_INSERT_HEAD(&page.queues, queue, link);
	poller_run(poller, &pass);
	free(poller);
	return page;
}

static struct page poll(struct queue *queue)
{
	return poll_queue(queue, true);
}

static struct cell total(const struct sample *sample, uint32_t kind)
{
	struct cell sum = {};

	for (size_t i = 0; i < sample->count; i++) {
		if (sample->cells[i].kind == kind) {
			sum.count += llround(sample->cells[i].scaled.count);
			sum.bytes += llround(sample->cells[i].scaled.bytes);
		}
	}
	return sum;
}

static void write_body(uint32_t size)
{
	mlx5dv_set_data_seg((void *)&rig.ring[rig.produced % ENTRIES][16], size, 1, 2);
}

static void build(int count, uint8_t opcode, uint32_t size)
{
	for (; count; count--, rig.produced++) {
		write_body(size);
		mlx5dv_set_ctrl_seg((void *)rig.ring[rig.produced % ENTRIES], rig.produced, opcode,
				    0, QPN, 0, 2, 0, 0);
	}
}

static void post(int count, uint32_t size)
{
	build(count, MLX5_OPCODE_SEND, size);
	rig.dbrec = htobe32(rig.produced & 0xffff);
}

static void a_new_body_under_an_old_control_segment_is_not_counted(void **state)
{
	post(40, 100);
	/* A WR list overwrites the first six WQEs and part of the seventh, with no doorbell yet. */
	build(30, MLX5_OPCODE_SEND, 9000);
	write_body(9000);
	poll(&rig.sq.queue);

	assert_true(sq_end_interval(&rig.sq) & REASON(queue_lapped));
	assert_int_equal(total(&rig.sq.sample, OP_SEND).count, 40);
	assert_int_equal(total(&rig.sq.sample, OP_SEND).bytes, 40 * 100);
	assert_float_equal(rig.sq.sample.unread, 7, 0.01);
}

static void expect_100_bytes(void *context, const struct wqe *wqe)
{
	assert_int_equal(wqe->bytes, 100);
}

static void a_wqe_overwritten_during_the_first_copy_is_not_counted(void **state)
{
	uint8_t copy[8][WQEBB_SIZE], again[WQE_MAX_WQEBBS + 8][WQEBB_SIZE] = {};
	struct wqe_window window = { copy[0], again[0], .wqebbs = 8 };

	post(8, 100);
	memcpy(copy, rig.ring, sizeof(copy));
	/*
	 * Just after the first control segment was copied, a long inline WQE overwrote its WQEBB.
	 */
	memset(rig.ring[0], 0x11, WQEBB_SIZE);
	memcpy(&copy[0][16], &rig.ring[0][16], WQEBB_SIZE - 16);
	memcpy(again[WQE_MAX_WQEBBS], rig.ring, sizeof(copy));
	assert_int_equal(wqe_scan(&rig.sq.shape, &window, expect_100_bytes, NULL).wqebbs, 7);
}

static void each_poll_is_weighted_by_the_wqebbs_it_covers(void **state)
{
	post(6000, 10);
	poll(&rig.sq.queue);
	post(60, 1000);
	poll(&rig.sq.queue);

	assert_reasons(sq_end_interval(&rig.sq), REASON(queue_lapped));
	assert_int_equal(total(&rig.sq.sample, OP_SEND).count, 6060);
	assert_int_equal(total(&rig.sq.sample, OP_SEND).bytes, 120000);
}

static void a_doorbell_without_wqes_counts_nothing(void **state)
{
	rig.dbrec = htobe32(5);
	poll(&rig.sq.queue);
	assert_true(sq_is_invalid(&rig.sq));

	post(8, 1);
	poll(&rig.sq.queue);
	/* The previous lap's WQEs, after the queue has been validated. */
	rig.dbrec = htobe32(ENTRIES + 8);
	poll(&rig.sq.queue);
	assert_false(sq_is_invalid(&rig.sq));
	assert_true(reasons_have_effect(sq_end_interval(&rig.sq), EFFECT_TOO_LOW));
	assert_int_equal(total(&rig.sq.sample, OP_SEND).count, 8);
}

static void memory_that_has_changed_hands_is_not_counted(void **state)
{
	post(8, 1);
	rig.generation.over = true;
	poll(&rig.sq.queue);
	assert_true(rig.sq.queue.ended);
	assert_int_equal(rig.sq.sample.count, 0);
}

static void unusual_wqes_are_decoded_as_the_nic_would(void **state)
{
	/* UCX's short address vector, then a byte count of zero, which means 2 GiB. */
	rig.sq.shape.transport = WQE_ADDRESSED;
	post(1, 0);
	rig.ring[0][7] = 3;
	poll(&rig.sq.queue);
	assert_int_equal(total(&rig.sq.sample, OP_SEND).bytes, 1ULL << 31);
	assert_reasons(sq_end_interval(&rig.sq), 0);

	build(1, 0x29, 100);
	post(0, 0);
	poll(&rig.sq.queue);
	assert_int_equal(total(&rig.sq.sample, OP_OTHER).count, 1);
	assert_true(sq_end_interval(&rig.sq) & REASON(unknown_opcode));
}

static void a_fast_queue_is_polled_sooner_and_a_late_poll_may_have_wrapped(void **state)
{
	struct page page;

	rig.sq.queue.rate = (struct rate_estimator){ .read_ns = clock_ns(), .per_second = 1e12 };
	page = poll(&rig.sq.queue);
	assert_true(page.urgent_ns <= clock_ns() + NS_PER_MS);
	assert_false(rig.sq.may_have_wrapped);

	rig.sq.queue.rate = (struct rate_estimator){ .read_ns = clock_ns() - 40 * NS_PER_MS };
	post(1, 1);
	poll(&rig.sq.queue);
	assert_true(rig.sq.may_have_wrapped);
}

static void an_unreadable_piece_spoils_no_other(void **state)
{
	void *hole = mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct gather *gather = must_alloc(sizeof(*gather));
	const uint8_t *last;

	gather_add(gather, (uintptr_t)hole, 4);
	gather_add(gather, (uintptr_t) "one", 4);
	gather_add(gather, (uintptr_t)hole, 8);
	last = gather_add(gather, (uintptr_t) "two", 4);
	gather_run(gather, getpid());
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(gather_error(gather, i, i + 1), i % 2 ? 0 : -EFAULT);
	assert_string_equal((const char *)last, "two");
	gather_reset(gather);
	assert_string_equal((const char *)last, "");
	free(gather);
}

static void complete(int count, uint8_t type, uint32_t qpn, uint8_t syndrome)
{
	for (; count; count--, rig.produced++) {
		struct mlx5_cqe64 *cqe = (void *)rig.ring[rig.produced % ENTRIES];

		*cqe = (struct mlx5_cqe64){ .byte_cnt = htobe32(100),
					    .sop_drop_qpn = htobe32(qpn),
					    .op_own = type << 4 | !!(rig.produced & ENTRIES) };
		((struct mlx5_err_cqe *)cqe)->syndrome = syndrome;
	}
}

static void completions_count_once_whether_polled_or_not(void **state)
{
	for (int lap = 0; lap < 5; lap++) {
		complete(30, MLX5_CQE_RESP_SEND, QPN, 0);
		complete(9, MLX5_CQE_RESP_SEND, QPN + 1, 0);
		complete(9, MLX5_CQE_REQ, QPN, 0);
		poll(&rig.cq.queue);
		rig.dbrec = htobe32(rig.produced);
		poll(&rig.cq.queue);
	}
	complete(1, MLX5_CQE_REQ_ERR, QPN, MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR);
	poll(&rig.cq.queue);

	assert_int_equal(total(&rig.member.sample, OP_RECV).bytes, 150 * 100);
	assert_int_equal(total(&rig.member.sample, CELL_ERROR).count, 1);
	assert_string_equal(name_of_status(rig.member.sample.cells[1].index), "RETRY_EXC_ERR");
	assert_reasons(cq_end_interval(&rig.member), 0);
	assert_reasons(cq_end_interval(&rig.member), 0);
}

static void two_laps_of_completions_are_not_taken_for_none(void **state)
{
	complete(2 * ENTRIES + 5, MLX5_CQE_RESP_SEND, QPN, 0);
	/* As UCX leaves it. */
	poll(&rig.cq.queue);
	assert_true(cq_end_interval(&rig.member) & REASON(cq_doorbell_unused));
	assert_int_equal(total(&rig.member.sample, OP_RECV).count, 5);

	cq_start_interval(&rig.member);
	rig.dbrec = htobe32(rig.produced);
	poll(&rig.cq.queue);
	assert_true(cq_end_interval(&rig.member) & REASON(cq_lapped));
	assert_int_equal(total(&rig.member.sample, OP_RECV).count, 2 * ENTRIES);
}

static void a_cq_ahead_of_its_doorbell_record_is_read_at_every_poll(void **state)
{
	complete(1, MLX5_CQE_RESP_SEND, QPN, 0);
	poll(&rig.cq.queue);
	complete(20, MLX5_CQE_RESP_SEND, QPN, 0);
	poll_queue(&rig.cq.queue, false);
	assert_int_equal(total(&rig.member.sample, OP_RECV).count, 21);

	complete(1, MLX5_CQE_RESP_SEND, QPN, 0);
	cq_leave(&rig.member, &rig.produced, clock_ns());
	assert_true(cq_end_interval(&rig.member) & REASON(cqes_missed));
}

static void a_page_fault_that_libmlx5_hides_is_no_failure(void **state)
{
	complete(2, MLX5_CQE_RESP_ERR, QPN, MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR);
	((struct mlx5_err_cqe *)rig.ring[0])->vendor_err_synd = MLX5_CQE_VENDOR_SYNDROME_ODP_PFAULT;
	poll(&rig.cq.queue);
	assert_int_equal(total(&rig.member.sample, CELL_ERROR).count, 1);
}

static void cqes_that_may_have_moved_are_marked(void **state)
{
	struct cq_member other = { .generation = &rig.generation, .qpn = QPN + 1 };
	struct cq_buffer resized = { (uintptr_t)rig.ring, ENTRIES / 2, CQE_SIZE };
	uint32_t polled = 0;

	cq_join(&rig.cq, &other, 0);
	cq_leave(&other, &polled, clock_ns() + 3600 * NS_PER_SECOND);
	assert_reasons(cq_end_interval(&rig.member), 0);
	complete(1, MLX5_CQE_RESP_SEND, QPN, 0);
	poll(&rig.cq.queue);
	assert_true(cq_end_interval(&rig.member) & REASON(cqes_moved));

	cq_start_interval(&rig.member);
	cq_locate(&rig.cq, &resized, clock_ns());
	assert_true(cq_end_interval(&rig.member) & REASON(cqes_moved));
}

static void compressed_completions_are_unseen(void **state)
{
	complete(1, MLX5_CQE_RESP_SEND, QPN, 0);
	rig.ring[0][CQE_SIZE - 1] |= 0x0c;
	poll(&rig.cq.queue);
	assert_true(cq_end_interval(&rig.member) & REASON(cqe_compression));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_new_body_under_an_old_control_segment_is_not_counted),
		TEST(a_wqe_overwritten_during_the_first_copy_is_not_counted),
		TEST(each_poll_is_weighted_by_the_wqebbs_it_covers),
		TEST(a_doorbell_without_wqes_counts_nothing),
		TEST(memory_that_has_changed_hands_is_not_counted),
		TEST(unusual_wqes_are_decoded_as_the_nic_would),
		TEST(a_fast_queue_is_polled_sooner_and_a_late_poll_may_have_wrapped),
		TEST(an_unreadable_piece_spoils_no_other),
		TEST(completions_count_once_whether_polled_or_not),
		TEST(two_laps_of_completions_are_not_taken_for_none),
		TEST(a_cq_ahead_of_its_doorbell_record_is_read_at_every_poll),
		TEST(a_page_fault_that_libmlx5_hides_is_no_failure),
		TEST(cqes_that_may_have_moved_are_marked),
		TEST(compressed_completions_are_unseen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
