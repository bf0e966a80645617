// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shortening the names of a column. */
#include <locale.h>

#include "unit.h"
#include "util/text.h"
#include "view/grid.h"

/* The names end with NULL. The text lasts until the next call. */
static char *column_of(const char *aligns, int width, const char *const *names)
{
	static char text[4096];
	FILE *out = fmemopen(text, sizeof(text), "w");
	struct grid grid = { .aligns = aligns };

	grid_add(&grid, "N");
	for (; *names; names++)
		grid_add(&grid, "%s", *names);
	grid.widths[0] = width;
	grid_print(&grid, out);
	fclose(out);
	return text + strlen("N\n");
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void names_keep_the_words_in_which_they_differ(void **state)
{
	assert_string_equal(
		column_of("l", 12, NAMES("trainer-llama-worker-1", "trainer-llama-worker-10")),
		"trainer-ll+1\ntrainer-l+10\n");
	assert_string_equal(
		column_of("l", 14,
			  NAMES("decode-7d9f8-q7m4z-inference", "decode-7d9f8-x2k9p-inference")),
		"decode-+q7m4z+\ndecode-+x2k9p+\n");
	/* These differ in two places. */
	assert_string_equal(
		column_of("l", 8,
			  NAMES("model-a-pipeline-0", "model-b-pipeline-0", "model-a-pipeline-1")),
		"mode+a+0\nmode+b+0\nmode+a+1\n");
	assert_string_equal(column_of("e", 11, NAMES("2001:db8:a::1:2:3:4", "2001:db8:b::1:2:3:4")),
			    "+a::1:2:3:4\n+b::1:2:3:4\n");
}

static void a_name_that_fits_is_whole(void **state)
{
	assert_string_equal(column_of("l", 9, NAMES("ml/worker", "ml/worker-of-the-union")),
			    "ml/worker\n+wor+-of+\n");
}

static void wide_letters_are_not_split(void **state)
{
	assert_string_equal(column_of("l", 8, NAMES("訓練訓練訓練-甲", "訓練訓練訓練-乙")),
			    "訓練+甲\n訓練+乙\n");
}

/* Every name of this pattern, at every width that can hold its three places and their gaps. */
static void different_names_stay_different(void **state)
{
	char names[8][64];
	const char *list[9] = {};

	for (int i = 0; i < 8; i++) {
		snprintf(names[i], sizeof(names[i]), "team%d/experiment-%cx-worker%d-main", i & 1,
			 i & 2 ? 'a' : 'b', i >> 2);
		list[i] = names[i];
	}
	for (int width = 7; width < 40; width++) {
		char *rest = column_of("l", width, list), *lines[8];

		for (int i = 0; i < 8; i++) {
			lines[i] = strsep(&rest, "\n");
			assert_in_range(text_width(lines[i]), 1, width);
			for (int k = 0; k < i; k++)
				assert_string_not_equal(lines[i], lines[k]);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_keep_the_words_in_which_they_differ),
		cmocka_unit_test(a_name_that_fits_is_whole),
		cmocka_unit_test(wide_letters_are_not_split),
		cmocka_unit_test(different_names_stay_different),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
