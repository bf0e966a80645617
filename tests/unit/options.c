// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What command lines mean. tests/cli has those that are refused. */
#include "cli/commands.h"
#include "cli/option_table.h"
#include "model/names.h"
#include "unit.h"

/* Words are separated by '|'. The options point into `line`. */
static struct options parse(char *line)
{
	char *words[32] = { "rdmasnoop" };
	struct options options;
	int count = 1;

	while (line && *line)
		words[count++] = strsep(&line, "|");
	assert_int_equal(options_parse(&options, count, words), 0);
	return options;
}

static void defaults_depend_on_the_command(void **state)
{
	struct options bare = parse(NULL), table = parse((char[]){ "-p|1" });
	struct options hist = parse((char[]){ "-p|1|HIST|2m" });

	assert_int_equal(bare.interval_ns, NS_PER_SECOND);
	assert_int_equal(bare.by.keys[0], BY_PROCESS);
	assert_int_equal(table.by.keys[0], BY_QP);
	assert_int_equal(hist.command, COMMAND_HIST);
	assert_int_equal(hist.by.keys[0], BY_PROCESS);
	assert_int_equal(hist.duration_ns, 120 * NS_PER_SECOND);
	options_free(&bare);
	options_free(&table);
	options_free(&hist);
}

static void input_is_taken_as_typed(void **state)
{
	char line[] =
		".25|-p|010,0x1F 7\r\n8\n|--pid=9|3|--by|Peer, QP,peer|--format|JSON|-d|mlx5_0:2|--overhead|2.5 %";
	const pid_t pids[] = { 10, 31, 7, 8, 9 };
	struct options options = parse(line);

	assert_int_equal(options.interval_ns, 250 * NS_PER_MS);
	assert_int_equal(options.count, 3);
	assert_int_equal(options.trace.filter.pid_count, ARRAY_SIZE(pids));
	assert_memory_equal(options.trace.filter.pids, pids, sizeof(pids));
	assert_int_equal(options.by.count, 2);
	assert_int_equal(options.by.keys[0], BY_PEER);
	assert_int_equal(options.format, FORMAT_JSON);
	assert_string_equal(options.trace.filter.device, "mlx5_0");
	assert_int_equal(options.trace.filter.port, 2);
	assert_float_equal(options.trace.overhead, 0.025, 1e-6);
	options_free(&options);
}

static void tenants_are_taken_as_typed(void **state)
{
	char line[] =
		"-c|containerd://0aF3\n|--pod| team/llm-0|--job|Slurm:0x2A.batch|--cgroup|0::/a/b";
	struct options options = parse(line);
	struct filter filter = options.trace.filter;

	assert_string_equal(filter.container, "0aF3");
	assert_string_equal(filter.namespace, "team");
	assert_string_equal(filter.pod, "llm-0");
	assert_string_equal(filter.scheduler, "slurm");
	assert_string_equal(filter.job, "0x2A.batch");
	assert_string_equal(filter.cgroup, "/a/b");
	options_free(&options);
}

static void addresses_are_taken_as_typed(void **state)
{
	const char *const cases[][2] = {
		{ "9100", "127.0.0.1 9100" },  { ":9100", " 9100" },
		{ "[::1]:9100", "::1 9100" },  { "[::]", ":: 9877" },
		{ "0.0.0.0", "0.0.0.0 9877" }, { "http://node7:80/metrics", "node7 80" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct options options;
		char line[64], text[64];

		snprintf(line, sizeof(line), "serve|--listen|%s", cases[i][0]);
		options = parse(line);
		snprintf(text, sizeof(text), "%s %u", options.listen.host, options.listen.port);
		assert_string_equal(text, cases[i][1]);
		options_free(&options);
	}
}

static void our_options_end_where_a_command_begins(void **state)
{
	char line[] = "record|--force-overwrite=False|-i|10ms|-o|%p.jsonl|python|-f|-i|--|record";
	const char *const words[] = { "python", "-f", "-i", "--", "record" };
	struct options options = parse(line);

	assert_true(options_wrap_command(&options));
	assert_false(options.overwrites);
	assert_int_equal(options.interval_ns, 10 * NS_PER_MS);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		assert_string_equal(options.words[i], words[i]);
	assert_null(options.words[ARRAY_SIZE(words)]);
	options_free(&options);
}

static void keywords_are_in_the_order_of_their_enums(void **state)
{
	const char *const *keys = option_named("by")->keywords;
	const char *const *measures = option_named("of")->keywords;
	const char *const *states = option_named("state")->keywords;

	for (int i = 0; i < GROUP_KEYS; i++)
		assert_string_equal(keys[i], group_key_name(i));
	assert_null(keys[GROUP_KEYS]);
	for (int i = 0; i < MEASURES; i++)
		assert_string_equal(measures[i], name_of_measure(i));
	assert_null(measures[MEASURES]);
	for (int i = 0; states[i]; i++)
		assert_string_equal(states[i], name_of_qp_state(i));
	for (const char *const *name = option_named("sort")->keywords; *name; name++)
		assert_true(column_find(*name) >= 0);
}

static void fail_on_message(const char *line)
{
	fail_msg("%s", line);
}

static void every_command_can_parse_its_defaults(void **state)
{
	log_diversion = fail_on_message;
	for (enum command command = 0; command < COMMAND_HELP; command++) {
		struct options options;
		char line[32];

		snprintf(line, sizeof(line), "%s%s", commands[command].name,
			 command == COMMAND_REPORT ? "|file" : "");
		options = parse(line);
		assert_int_equal(options.command, command);
		assert_int_equal(options.given, 0);
		assert_int_equal(options.trace.max_qps, 16384);
		options_free(&options);
	}
	log_diversion = NULL;
}

static void the_last_of_two_options_for_one_setting_counts(void **state)
{
	struct options top = parse((char[]){ "top|-j|--format|text|-f|--force-overwrite=no" });
	struct options qps = parse((char[]){ "qps|--wait|1|--timeout|5|--duration|7" });

	assert_int_equal(top.format, FORMAT_TEXT);
	assert_false(top.overwrites);
	assert_int_equal(qps.duration_ns, 7 * NS_PER_SECOND);
	options_free(&top);
	options_free(&qps);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(defaults_depend_on_the_command),
		cmocka_unit_test(input_is_taken_as_typed),
		cmocka_unit_test(tenants_are_taken_as_typed),
		cmocka_unit_test(addresses_are_taken_as_typed),
		cmocka_unit_test(our_options_end_where_a_command_begins),
		cmocka_unit_test(keywords_are_in_the_order_of_their_enums),
		cmocka_unit_test(every_command_can_parse_its_defaults),
		cmocka_unit_test(the_last_of_two_options_for_one_setting_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
