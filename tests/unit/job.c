// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Jobs that finish, and jobs that are blocked until the test lets them go. */
#include "util/job.h"

#include <errno.h>
#include <semaphore.h>

#include "unit.h"

static sem_t gate;
static int runs, discards;

static void add_one(void *data)
{
	++*(int *)data;
}

static void wait_at_gate(void *data)
{
	__atomic_add_fetch(&runs, 1, __ATOMIC_SEQ_CST);
	sem_wait(&gate);
	add_one(data);
}

static void count_discard(void *data)
{
	__atomic_add_fetch(&discards, 1, __ATOMIC_SEQ_CST);
}

static const struct job_kind quick = { JOB_PROCESS_MEMORY, sizeof(int), add_one, count_discard };
static const struct job_kind blocked = { JOB_PROCESS_MEMORY, sizeof(int), wait_at_gate,
					 count_discard };

static int reset(void **state)
{
	runs = discards = 0;
	return sem_init(&gate, 0, 0);
}

static void let_go(int count)
{
	for (int i = 0; i < count; i++)
		sem_post(&gate);
	while (jobs_running(JOB_PROCESS_MEMORY))
		clock_sleep(NS_PER_MS);
}

static void a_stuck_job_holds_up_only_its_own_key(void **state)
{
	int value = 0;

	assert_int_equal(job_call(&blocked, 1, &value), -EAGAIN);
	assert_int_equal(job_call(&blocked, 1, &value), -EAGAIN);
	assert_int_equal(job_call(&quick, 1, &value), -EAGAIN);
	assert_true(job_is_stuck(JOB_PROCESS_MEMORY, 1) && !job_is_stuck(JOB_PROCESS_STATE, 1));
	assert_int_equal(job_call(&quick, 2, &value), 0);
	assert_int_equal(value, 1);

	let_go(1);
	assert_true(value == 1 && runs == 1 && discards == 1);
	assert_int_equal(job_call(&quick, 1, &value), 0);
	assert_true(value == 2 && discards == 1);
}

static void a_late_result_can_be_taken(void **state)
{
	struct job *job = job_start(&blocked, 1, &(int){ 6 });

	assert_null(job_await(job));
	let_go(1);
	assert_int_equal(*(int *)job_result(job), 7);
	job_release(job);
	assert_int_equal(discards, 0);
}

/* Without a limit on the total, this would take a minute. */
static void many_stalls_share_one_wait(void **state)
{
	uint64_t start_ns = clock_ns();
	int count = 200;

	for (int i = 0; i < count; i++)
		assert_int_equal(job_call(&blocked, i, &(int){ 0 }), -EAGAIN);
	assert_true(clock_ns() - start_ns < 30 * NS_PER_SECOND);
	let_go(count);
	assert_int_equal(discards, count);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_stuck_job_holds_up_only_its_own_key, reset),
		cmocka_unit_test_setup(a_late_result_can_be_taken, reset),
		cmocka_unit_test_setup(many_stalls_share_one_wait, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
