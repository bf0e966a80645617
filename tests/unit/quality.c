// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The verdict on accuracy, for every reason and every pair of them. */
#include "model/quality.h"
#include "unit.h"

static reason_set bit(int reason)
{
	return (reason_set)1 << reason;
}

static void nothing_is_exact_unless_a_source_covers_it(void **state)
{
	assert_int_equal(quality_judge(true, 0).accuracy, ACCURACY_EXACT);
	assert_reasons(quality_judge(false, 0).reasons, REASON(not_collected));
	for (int i = 0; i < REASON_COUNT; i++)
		assert_int_equal(quality_judge(false, bit(i)).accuracy, ACCURACY_UNSEEN);
}

static void each_effect_has_its_accuracy(void **state)
{
	assert_int_equal(quality_judge(true, REASON(queue_lapped)).accuracy, ACCURACY_ESTIMATED);
	assert_int_equal(quality_judge(true, REASON(no_return_probes)).accuracy,
			 ACCURACY_ESTIMATED);
	assert_int_equal(quality_judge(true, REASON(cqes_moved)).accuracy, ACCURACY_ESTIMATED);
	assert_int_equal(quality_judge(true, REASON(late_start)).accuracy, ACCURACY_PARTIAL);
	assert_int_equal(quality_judge(true, REASON(devx)).accuracy, ACCURACY_UNSEEN);
	assert_reasons(quality_judge(true, REASON(queue_not_found)).reasons, 0);
}

static void a_further_reason_never_improves_a_verdict(void **state)
{
	for (int i = 0; i < REASON_COUNT; i++) {
		for (int k = 0; k < REASON_COUNT; k++) {
			struct quality both = quality_judge(true, bit(i) | bit(k));

			assert_true(both.accuracy >= quality_judge(true, bit(i)).accuracy);
			assert_int_equal(both.reasons == 0, both.accuracy == ACCURACY_EXACT);
		}
	}
}

static void the_note_is_of_the_worst_reason_and_has_its_fix(void **state)
{
	reason_set both = REASON(queue_lapped) | REASON(counts_map_full);

	assert_reasons(quality_judge(true, both).reasons, both);
	assert_contains(quality_judge(true, both).note, "; raise --max-qps");
	assert_contains(reasons_note(REASON(over_budget) | REASON(queue_not_found)), "BTF");
}

static void a_group_has_the_reasons_of_all_its_members(void **state)
{
	struct quality group = quality_judge(true, REASON(queue_lapped));
	struct quality unseen = quality_judge(true, REASON(devx));

	quality_merge(&group, &unseen);
	assert_int_equal(group.accuracy, ACCURACY_PARTIAL);
	assert_reasons(group.reasons, REASON(queue_lapped) | REASON(devx));
}

static void codes_are_read_back(void **state)
{
	for (int i = 0; i < REASON_COUNT; i++)
		assert_reasons(reason_from_code(reason_code(i)), bit(i));
	assert_reasons(reason_from_code("from_a_later_release"), REASON(unspecified));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nothing_is_exact_unless_a_source_covers_it),
		cmocka_unit_test(each_effect_has_its_accuracy),
		cmocka_unit_test(a_further_reason_never_improves_a_verdict),
		cmocka_unit_test(the_note_is_of_the_worst_reason_and_has_its_fix),
		cmocka_unit_test(a_group_has_the_reasons_of_all_its_members),
		cmocka_unit_test(codes_are_read_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
