// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The programs that user space runs, while another CPU holds a lock that they need. */
#include "../reader/queues.h"
#include "unit.h"
#include "util/util.h"

#define WRS 5
#define PAUSES 3

/* The second QP's lock is the one that is held, so that a run has done some work by then. */
static struct test_cq cqs[2];
static struct test_qp qps[2];
static const struct qp_id *const contended = &qps[1].id;
static bool of_cq;
static unsigned int pauses, map_uses;

static void release_after_some_pauses(void)
{
	if (++pauses == PAUSES)
		programs_set_lock(contended, of_cq, false);
}

static int set_up(void **state)
{
	programs_clear();
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++) {
		cqs[i] = (struct test_cq){};
		test_cq_allocate(&cqs[i], 64);
		test_qp_create(&qps[i], 0x100 + i, 64, &cqs[i]);
		programs_qp_enters(&qps[i].id, QP_STATE_RTR);
		test_qp_post(&qps[i], WRS,
			     (struct test_wr){ MLX5_OPCODE_RDMA_WRITE, 64, false, true });
	}
	of_cq = *state;
	pauses = map_uses = 0;
	programs_set_lock(contended, of_cq, true);
	host.on_backoff = release_after_some_pauses;
	return 0;
}

static int tear_down(void **state)
{
	programs_clear();
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++) {
		free(cqs[i].cqes);
		free(qps[i].wqebbs);
	}
	return 0;
}

static void add_depth(void *context, const struct depth_sample *sample)
{
	uint32_t *depths = context;

	depths[sample->qp.address == contended->address] += sample->wrs;
}

static void a_round_has_each_depth_once(void **state)
{
	uint32_t depths[2] = {};

	programs_sample_depths(add_depth, depths);
	assert_int_equal(pauses, PAUSES);
	assert_int_equal(depths[0], WRS);
	assert_int_equal(depths[1], WRS);
}

static void assert_reported(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++)
		assert_int_equal(programs_total(&qps[i].id, OP_WRITE, ANY_INDEX).count, WRS);
}

static void a_report_has_each_wr_once(void **state)
{
	programs_report(THROTTLE_NONE);
	assert_int_equal(pauses, PAUSES);
	assert_reported();
}

static void a_sample_is_taken(void **state)
{
	assert_int_equal(programs_sample(contended, false).in_flight, WRS);
	assert_int_equal(pauses, PAUSES);
}

static void a_request_is_answered(void **state)
{
	assert_int_equal(programs_ask(READER_FOLLOW, contended, qps[1].qpn).since_ns,
			 FROM_THE_START);
	assert_int_equal(pauses, PAUSES);
}

static void release_while_it_spins(void)
{
	if (++map_uses < 1000)
		return;
	host.on_map = NULL;
	programs_set_lock(contended, of_cq, false);
}

static void outlast_the_pauses(void)
{
	if (++pauses == MAX_BACKOFFS)
		host.on_map = release_while_it_spins;
}

static void the_pauses_have_a_limit(void **state)
{
	host.on_backoff = outlast_the_pauses;
	programs_report(THROTTLE_NONE);
	assert_int_equal(pauses, MAX_BACKOFFS);
	assert_reported();
}

#define TEST(name, of_cq) cmocka_unit_test_prestate_setup_teardown(name, set_up, tear_down, of_cq)
#define WITH_EACH_LOCK(name) TEST(name, NULL), TEST(name, cqs)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_EACH_LOCK(a_round_has_each_depth_once),
		WITH_EACH_LOCK(a_report_has_each_wr_once),
		WITH_EACH_LOCK(a_sample_is_taken),
		WITH_EACH_LOCK(a_request_is_answered),
		WITH_EACH_LOCK(the_pauses_have_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
