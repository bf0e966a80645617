// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Latency on mlx5, from queues in our own memory whose WRs take a known time. */
#include <math.h>
#include <sys/param.h>

#include "../reader/queues.h"
#include "collect/source/mlx5/latency_estimator.h"
#include "unit.h"
#include "util/util.h"

#define QPN 0x123
#define ENTRIES 256
#define US 1000ULL
#define NEVER UINT64_MAX

/* A job that posts at a steady pace while its queue has room, and a NIC that completes in order. */
static struct rig {
	struct test_cq cq;
	struct test_qp qp;
	uint64_t post_every_ns;
	uint32_t max_depth;
	uint32_t signal_every;
	uint32_t read_every;
	uint64_t latency_ns[OP_COUNT];

	uint64_t next_post_ns;
	uint32_t executed, freed;
	struct {
		struct test_wr wr;
		uint64_t posted_ns;
	} wrs[ENTRIES];
	struct histogram truth[OP_COUNT];

	struct latency_estimator estimator;
	uint64_t round, before_ns;
	unsigned int seed;
} rig;

static void set_up_with(uint32_t cq_entries)
{
	programs_clear();
	rig = (struct rig){ .max_depth = ENTRIES, .signal_every = 1, .seed = 1 };
	rig.before_ns = rig.next_post_ns = host.now_ns;
	test_cq_allocate(&rig.cq, cq_entries);
	test_qp_create(&rig.qp, QPN, ENTRIES, &rig.cq);
}

static int set_up(void **state)
{
	set_up_with(4096);
	return 0;
}

static int tear_down(void **state)
{
	programs_clear();
	free(rig.cq.cqes);
	free(rig.qp.wqebbs);
	latency_estimator_clear(&rig.estimator);
	return 0;
}

static enum op op_of(const struct test_wr *wr)
{
	return wr->opcode == MLX5_OPCODE_RDMA_READ ? OP_READ : OP_WRITE;
}

static void post(void)
{
	uint32_t index = rig.qp.built;
	bool reads = rig.read_every && index % rig.read_every == 0;
	struct test_wr wr = { reads ? MLX5_OPCODE_RDMA_READ : MLX5_OPCODE_RDMA_WRITE, 64, false,
			      (index + 1) % rig.signal_every == 0 };

	rig.wrs[index % ENTRIES].wr = wr;
	rig.wrs[index % ENTRIES].posted_ns = host.now_ns;
	test_qp_post(&rig.qp, 1, wr);
	rig.next_post_ns = host.now_ns + rig.post_every_ns;
}

static void execute(uint8_t cqe_opcode)
{
	uint32_t index = rig.executed++;
	const struct test_wr *wr = &rig.wrs[index % ENTRIES].wr;
	uint64_t ns = host.now_ns - rig.wrs[index % ENTRIES].posted_ns;

	if (!wr->signaled)
		return;
	test_cq_write(&rig.cq, cqe_opcode, (uint32_t)wr->opcode << 24 | QPN, 0, index);
	test_cq_poll(&rig.cq);
	rig.freed = rig.executed;
	if (cqe_opcode == MLX5_CQE_REQ)
		histogram_add(&rig.truth[op_of(wr)], bucket_of(ns), 1, ns);
}

static void run_job_until(uint64_t end_ns)
{
	for (;;) {
		typeof(rig.wrs[0]) *oldest = &rig.wrs[rig.executed % ENTRIES];
		uint64_t latency_ns = rig.latency_ns[op_of(&oldest->wr)];
		uint64_t post_ns =
			rig.qp.built - rig.freed < rig.max_depth ? rig.next_post_ns : NEVER;
		uint64_t done_ns = rig.executed == rig.qp.built || latency_ns == NEVER ?
					   NEVER :
					   oldest->posted_ns + latency_ns;

		host.now_ns = MAX(host.now_ns, MIN(MIN(post_ns, done_ns), end_ns));
		if (MIN(post_ns, done_ns) > end_ns)
			return;
		if (done_ns <= post_ns)
			execute(MLX5_CQE_REQ);
		else
			post();
	}
}

static void take_sample(void *context, const struct depth_sample *sample)
{
	latency_estimator_add(&rig.estimator, sample, rig.round, rig.before_ns);
}

static void sample(void)
{
	uint64_t began_ns = host.now_ns;

	rig.round++;
	programs_sample_depths(take_sample, NULL);
	rig.before_ns = began_ns;
}

/* The caller frees the result. */
static struct latency *watch(int rounds, uint64_t period_ns)
{
	struct latency *latency = must_alloc(sizeof(*latency));

	for (int i = 0; i < rounds; i++) {
		run_job_until(host.now_ns + period_ns / 2 + rand_r(&rig.seed) % period_ns);
		sample();
	}
	if (latency_estimator_take(&rig.estimator, latency))
		latency->quality = quality_judge(true, REASON(latency_polled));
	else
		latency->quality = quality_judge(true, REASON(last_cqe_unknown));
	return latency;
}

static void assert_near(double value, double truth, double share)
{
	if (fabs(value - truth) > share * truth)
		fail_msg("%g is not within %g%% of %g", value, 100 * share, truth);
}

static double mean_of(const struct histogram *times)
{
	return (double)times->sum / (double)times->count;
}

static void long_wrs_are_each_in_their_bucket(void **state)
{
	uint64_t began_ns = host.now_ns;
	struct latency *latency;

	rig.post_every_ns = 700 * US;
	rig.latency_ns[OP_WRITE] = 6000 * US;
	programs_qp_enters(&rig.qp.id, QP_STATE_RTR);
	latency = watch(2000, 500 * US);
	assert_int_equal(latency->wrs, rig.truth[OP_WRITE].count);
	assert_int_equal(latency->ops[OP_WRITE].buckets[bucket_of(6000 * US)], latency->wrs);
	assert_near(mean_of(&latency->ops[OP_WRITE]), 6000 * US, 0.01);
	assert_near(latency->depth_seconds * NS_PER_SECOND / (double)(host.now_ns - began_ns),
		    6000.0 / 700, 0.02);
	latency_free(latency);
}

static void brief_wrs_have_a_mean_and_no_bucket(void **state)
{
	struct latency *latency;

	rig.post_every_ns = 10 * US;
	rig.latency_ns[OP_WRITE] = 3 * US;
	programs_qp_enters(&rig.qp.id, QP_STATE_RTR);
	latency = watch(4000, 200 * US);
	assert_int_equal(latency->wrs, rig.truth[OP_WRITE].count);
	assert_int_equal(histogram_count_to(&latency->ops[OP_WRITE], SIZE_BUCKETS), 0);
	assert_near(mean_of(&latency->ops[OP_WRITE]), 3 * US, 0.1);
	assert_int_equal(latency_quality_of_means(latency).accuracy, ACCURACY_ESTIMATED);
	latency_free(latency);
}

static void wrs_that_no_poll_finds_have_no_mean(void **state)
{
	struct latency *latency;

	rig.post_every_ns = 50000 * US;
	rig.latency_ns[OP_WRITE] = 2 * US;
	programs_qp_enters(&rig.qp.id, QP_STATE_RTR);
	latency = watch(500, 2000 * US);
	assert_int_equal(latency->wrs, rig.truth[OP_WRITE].count);
	assert_true(latency_quality_of_means(latency).reasons == REASON(too_few_sightings));
	latency_free(latency);
}

/* As perftest does. The WRs behind the latest signaled one would lengthen a mean over all. */
static void unsignaled_wrs_count_only_in_the_depth(void **state)
{
	uint64_t began_ns = host.now_ns;
	struct latency *latency;

	rig.max_depth = 128;
	rig.signal_every = 100;
	rig.latency_ns[OP_WRITE] = 3000 * US;
	programs_qp_enters(&rig.qp.id, QP_STATE_RTR);
	latency = watch(1000, 300 * US);
	assert_int_equal(latency->wrs, rig.truth[OP_WRITE].count);
	assert_near(mean_of(&latency->ops[OP_WRITE]), 3000 * US, 0.02);
	assert_near(latency->depth_seconds * NS_PER_SECOND / (double)(host.now_ns - began_ns), 128,
		    0.01);
	latency_free(latency);
}

static void each_op_has_its_own_times(void **state)
{
	struct latency *latency;

	rig.max_depth = 1;
	rig.read_every = 3;
	rig.latency_ns[OP_WRITE] = 1500 * US;
	rig.latency_ns[OP_READ] = 12000 * US;
	programs_qp_enters(&rig.qp.id, QP_STATE_RTR);
	latency = watch(5000, 200 * US);
	for (int op = OP_WRITE; op <= OP_READ; op++) {
		assert_memory_equal(latency->ops[op].buckets, rig.truth[op].buckets,
				    sizeof(rig.truth[op].buckets));
		assert_near(mean_of(&latency->ops[op]), mean_of(&rig.truth[op]), 0.02);
	}
	latency_free(latency);
}

static void a_cq_that_laps_between_polls_does_not_lengthen_the_mean(void **state)
{
	struct latency *latency;

	tear_down(state);
	set_up_with(32);
	rig.post_every_ns = US;
	rig.latency_ns[OP_WRITE] = 8 * US;
	programs_qp_enters(&rig.qp.id, QP_STATE_RTR);
	latency = watch(500, 200 * US);
	assert_true(programs_total(&rig.qp.id, CELL_QUEUE, QUEUE_COMPLETED + OP_WRITE).count <
		    rig.truth[OP_WRITE].count / 4);
	assert_near((double)latency->wrs, (double)rig.truth[OP_WRITE].count, 0.02);
	assert_near(mean_of(&latency->ops[OP_WRITE]), 8 * US, 0.1);
	latency_free(latency);
}

/* Between the poll and the count, the job reuses the oldest part of its full queue. */
static void run_job_now_and_then(void)
{
	static unsigned int reads;

	host.on_read = NULL;
	if (++reads % 4 == 0)
		run_job_until(host.now_ns + 100);
	host.on_read = run_job_now_and_then;
}

static void a_queue_that_moves_as_it_is_counted_keeps_its_depth(void **state)
{
	uint64_t began_ns = host.now_ns;
	struct latency *latency;

	rig.post_every_ns = 100;
	rig.latency_ns[OP_WRITE] = ENTRIES * rig.post_every_ns;
	programs_qp_enters(&rig.qp.id, QP_STATE_RTR);
	host.on_read = run_job_now_and_then;
	latency = watch(100, 100 * US);
	assert_near(latency->depth_seconds * NS_PER_SECOND / (double)(host.now_ns - began_ns),
		    ENTRIES, 0.1);
	assert_near(mean_of(&latency->ops[OP_WRITE]), mean_of(&rig.truth[OP_WRITE]), 0.1);
	latency_free(latency);
}

static void wrs_from_before_the_first_poll_have_a_depth_and_no_time(void **state)
{
	struct latency *latency;

	rig.max_depth = 5;
	rig.latency_ns[OP_WRITE] = NEVER;
	run_job_until(host.now_ns + NS_PER_SECOND);
	programs_ask(READER_FOLLOW, &rig.qp.id, QPN);
	sample();
	latency_free(watch(0, 1));
	latency = watch(100, 10000 * US);
	assert_near(latency->depth_seconds, 5, 0.1);
	latency_free(latency);

	rig.latency_ns[OP_WRITE] = 40000 * US;
	latency = watch(100, 1000 * US);
	assert_int_equal(latency->wrs, rig.truth[OP_WRITE].count - 5);
	assert_near(mean_of(&latency->ops[OP_WRITE]), 40000 * US, 0.05);
	latency_free(latency);
}

static void wrs_that_fail_or_are_reset_are_not_timed(void **state)
{
	struct latency *latency;

	rig.max_depth = 4;
	rig.latency_ns[OP_WRITE] = NEVER;
	programs_qp_enters(&rig.qp.id, QP_STATE_RTR);
	latency_free(watch(20, 1000 * US));
	rig.max_depth = 0;
	execute(MLX5_CQE_REQ_ERR);
	latency = watch(20, 1000 * US);
	assert_int_equal(latency->wrs, 0);
	latency_free(latency);

	programs_qp_ends(&rig.qp.id, true);
	latency = watch(20, 1000 * US);
	assert_false(latency_is_busy(latency));
	latency_free(latency);

	rig.qp.built = rig.executed = rig.freed = 0;
	test_qp_ring(&rig.qp);
	programs_qp_enters(&rig.qp.id, QP_STATE_RTR);
	rig.max_depth = 4;
	rig.latency_ns[OP_WRITE] = 3000 * US;
	latency = watch(200, 300 * US);
	assert_int_equal(latency->wrs, rig.truth[OP_WRITE].count);
	assert_near(mean_of(&latency->ops[OP_WRITE]), 3000 * US, 0.05);
	latency_free(latency);
}

static void a_queue_whose_latest_cqe_is_lost_is_unseen(void **state)
{
	struct latency *latency;

	rig.max_depth = 1;
	rig.latency_ns[OP_WRITE] = NEVER;
	programs_qp_enters(&rig.qp.id, QP_STATE_RTR);
	latency_free(watch(3, 1000 * US));
	rig.max_depth = 0;
	execute(MLX5_CQE_REQ);
	for (uint32_t i = 0; i < 2 * rig.cq.entries; i++) {
		test_cq_write(&rig.cq, MLX5_CQE_REQ, QPN + 1, 0, i);
		test_cq_poll(&rig.cq);
	}
	latency = watch(3, 1000 * US);
	assert_true(latency->quality.reasons == REASON(last_cqe_unknown));
	assert_false(latency_is_busy(latency));
	latency_free(latency);
}

static struct pass pass_beside;

static void pass_during_the_sample(void)
{
	static unsigned int reads;

	/* The first reads are of the watches, before any lock is taken. */
	if (++reads < 8)
		return;
	host.on_read = NULL;
	pass_beside = programs_pass(PASS_ALL, THROTTLE_NONE);
}

static void a_sample_does_not_slow_the_polls_of_a_fast_queue(void **state)
{
	uint64_t due_ns = 0;

	rig.post_every_ns = 5 * US;
	rig.latency_ns[OP_WRITE] = 20 * US;
	programs_qp_enters(&rig.qp.id, QP_STATE_RTR);
	for (int i = 0; i < 10; i++) {
		run_job_until(host.now_ns + 500 * US);
		due_ns = programs_pass(PASS_ALL, THROTTLE_NONE).due_ns;
	}
	assert_true(due_ns < IDLE_PERIOD_NS / 10);
	run_job_until(host.now_ns + 500 * US);
	host.on_read = pass_during_the_sample;
	sample();
	assert_false(pass_beside.has_moved);
	assert_int_equal(pass_beside.due_ns, due_ns);
}

static void a_mean_is_never_a_lower_bound(void **state)
{
	struct latency timed = {}, unseen = { .quality = quality_judge(false, REASON(not_timed)) };
	struct latency polled = { quality_judge(true, REASON(latency_polled)), .sightings = 1 };
	struct latency *sum = NULL;

	latency_count(&timed, OP_SEND, 10, 100, 70000);
	latency_add(&sum, &timed);
	latency_add(&sum, NULL);
	assert_int_equal(latency_quality_of_means(sum).accuracy, ACCURACY_EXACT);
	latency_add(&sum, &unseen);
	assert_int_equal(latency_quality_of_counts(sum).accuracy, ACCURACY_PARTIAL);
	assert_int_equal(latency_quality_of_means(sum).accuracy, ACCURACY_ESTIMATED);
	latency_add(&sum, &polled);
	assert_int_equal(latency_quality_of_counts(sum).accuracy, ACCURACY_ESTIMATED);
	assert_int_equal(latency_quality_of_means(sum).accuracy, ACCURACY_ESTIMATED);
	latency_free(sum);
	free(timed.ops);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(long_wrs_are_each_in_their_bucket),
		TEST(brief_wrs_have_a_mean_and_no_bucket),
		TEST(wrs_that_no_poll_finds_have_no_mean),
		TEST(unsignaled_wrs_count_only_in_the_depth),
		TEST(each_op_has_its_own_times),
		TEST(a_cq_that_laps_between_polls_does_not_lengthen_the_mean),
		TEST(a_queue_that_moves_as_it_is_counted_keeps_its_depth),
		TEST(wrs_from_before_the_first_poll_have_a_depth_and_no_time),
		TEST(wrs_that_fail_or_are_reset_are_not_timed),
		TEST(a_queue_whose_latest_cqe_is_lost_is_unseen),
		TEST(a_sample_does_not_slow_the_polls_of_a_fast_queue),
		cmocka_unit_test(a_mean_is_never_a_lower_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
