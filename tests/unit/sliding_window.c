// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The count behind the limit on firmware commands. */
#include "util/sliding_window.h"
#include "unit.h"

#define LIMIT 240
#define STEPS 20000

static void no_second_holds_more_than_the_limit_and_little_is_wasted(void **state)
{
	static uint32_t granted[STEPS]; /* in each millisecond */
	struct sliding_window window = {};
	uint32_t in_second = 0, all = 0;
	unsigned int seed = 1;

	for (int ms = 0; ms < STEPS; ms++) {
		uint32_t amount = rand_r(&seed) % 50 ? 1 : 49;

		if (sliding_window_add(&window, amount, LIMIT, (5000 + ms) * NS_PER_MS))
			granted[ms] = amount;
		in_second += granted[ms] - (ms >= 1000 ? granted[ms - 1000] : 0);
		all += granted[ms];
		assert_in_range(in_second, 0, LIMIT);
	}
	assert_true(all > 0.9 * LIMIT * STEPS / 1000);
}

static void what_is_old_or_from_another_clock_does_not_count(void **state)
{
	struct sliding_window window = {};

	assert_true(sliding_window_add(&window, LIMIT, LIMIT, 100 * NS_PER_SECOND));
	assert_false(sliding_window_add(&window, 1, LIMIT, 101 * NS_PER_SECOND));
	assert_int_equal(sliding_window_sum(&window, 101 * NS_PER_SECOND), LIMIT);
	assert_int_equal(sliding_window_sum(&window, 100 * NS_PER_SECOND + WINDOW_NS), 0);
	assert_int_equal(sliding_window_sum(&window, 10 * NS_PER_SECOND), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_second_holds_more_than_the_limit_and_little_is_wasted),
		cmocka_unit_test(what_is_old_or_from_another_clock_does_not_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
