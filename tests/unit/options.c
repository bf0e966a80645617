// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What command lines mean. tests/cli has those that are refused. */
#include "cli/options.h"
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
	char line[] = "-c|containerd://0aF3\n|--pod| team/llm-0|--job|0x2A.batch|--cgroup|0::/a/b";
	struct options options = parse(line);
	struct filter filter = options.trace.filter;

	assert_string_equal(filter.container, "0aF3");
	assert_string_equal(filter.namespace, "team");
	assert_string_equal(filter.pod, "llm-0");
	assert_int_equal(filter.job_number, 42);
	assert_string_equal(filter.step, "batch");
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(defaults_depend_on_the_command),
		cmocka_unit_test(input_is_taken_as_typed),
		cmocka_unit_test(tenants_are_taken_as_typed),
		cmocka_unit_test(addresses_are_taken_as_typed),
		cmocka_unit_test(our_options_end_where_a_command_begins),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
