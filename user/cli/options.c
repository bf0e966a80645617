// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "model/names.h"
#include "util/util.h"

#define DEFAULT_MAX_QPS 16384
#define MOST_QPS (1 << 20)
/* Kept low, as the card's firmware also serves the jobs' own commands. */
#define DEFAULT_MAX_QUERIES 200
#define MOST_QUERIES 100000
#define DEFAULT_OVERHEAD 0.01
#define LEAST_PERCENT 0.01
#define MOST_PORTS 255
#define LEAST_SECONDS 0.01
#define MOST_SECONDS 1e9
#define BLANKS " \t\r\n"

#define usage_error(...) (log_line(__VA_ARGS__), -EINVAL)

enum {
	OPTION_BY = CHAR_MAX + 1,
	OPTION_CHILDREN,
	OPTION_COMM,
	OPTION_CSV,
	OPTION_DURATION,
	OPTION_FORMAT,
	OPTION_MAX_QPS,
	OPTION_MAX_QUERIES,
	OPTION_NO_RETURN_PROBES,
	OPTION_OVERHEAD,
	OPTION_READY_FILE,
	OPTION_SORT,
	OPTION_SOURCE,
	OPTION_STATE,
};

static const struct option long_options[] = {
	{ "all", no_argument, NULL, 'a' },
	{ "by", required_argument, NULL, OPTION_BY },
	{ "children", no_argument, NULL, OPTION_CHILDREN },
	{ "comm", required_argument, NULL, OPTION_COMM },
	{ "csv", no_argument, NULL, OPTION_CSV },
	{ "device", required_argument, NULL, 'd' },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "help", no_argument, NULL, 'h' },
	{ "json", no_argument, NULL, 'j' },
	{ "max-qps", required_argument, NULL, OPTION_MAX_QPS },
	{ "max-queries", required_argument, NULL, OPTION_MAX_QUERIES },
	{ "no-return-probes", no_argument, NULL, OPTION_NO_RETURN_PROBES },
	{ "overhead", required_argument, NULL, OPTION_OVERHEAD },
	{ "pid", required_argument, NULL, 'p' },
	{ "ready-file", required_argument, NULL, OPTION_READY_FILE },
	{ "sort", required_argument, NULL, OPTION_SORT },
	{ "source", required_argument, NULL, OPTION_SOURCE },
	{ "state", required_argument, NULL, OPTION_STATE },
	{ "verbose", no_argument, NULL, 'v' },
	{ "version", no_argument, NULL, 'V' },
	{},
};

/* Decimal or 0x, from 1 to `most`. A leading zero does not make it octal. */
static bool parse_number(const char *text, uint64_t most, uint64_t *number)
{
	char *end;

	text += strspn(text, BLANKS);
	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return !errno && !end[strspn(end, BLANKS)] && *number >= 1 && *number <= most;
}

static int parse_seconds(const char *what, const char *text, uint64_t *ns)
{
	static const struct {
		const char *suffix;
		double seconds;
	} units[] = { { "", 1 }, { "s", 1 }, { "ms", 0.001 }, { "m", 60 }, { "h", 3600 } };
	char *end;
	double value = strtod(text, &end);
	size_t length = strcspn(end, BLANKS);

	for (size_t i = 0; i < ARRAY_SIZE(units) && !end[length + strspn(end + length, BLANKS)];
	     i++) {
		double seconds = value * units[i].seconds;

		if (length == strlen(units[i].suffix) &&
		    !strncasecmp(end, units[i].suffix, length) && seconds >= LEAST_SECONDS &&
		    seconds <= MOST_SECONDS) {
			*ns = (uint64_t)(seconds * NS_PER_SECOND + 0.5);
			return 0;
		}
	}
	return usage_error("%s '%s' is not a number of seconds from 0.01 up, such as 2 or 0.5",
			   what, text);
}

/* Blanks separate too, so that the output of pidof and pgrep can be passed as it is. */
static int parse_pids(struct filter *filter, char *list)
{
	size_t before = filter->pid_count;
	uint64_t pid;

	for (char *word; (word = strsep(&list, "," BLANKS));) {
		if (!word[0])
			continue;
		if (!parse_number(word, INT_MAX, &pid))
			return usage_error("'%s' is not a pid; to choose by name, use --comm",
					   word);
		filter->pids = must_resize(filter->pids, filter->pid_count + 1, sizeof(pid_t));
		filter->pids[filter->pid_count++] = (pid_t)pid;
	}
	return filter->pid_count > before ? 0 : usage_error("-p is empty; give it a pid");
}

static int parse_device(struct filter *filter, char *text)
{
	char *separator = strpbrk(text, "/:");
	uint64_t port = 0;

	if (!text[0] || separator == text ||
	    (separator && !parse_number(separator + 1, MOST_PORTS, &port)))
		return usage_error("'%s' is not DEVICE or DEVICE/PORT, such as mlx5_0/1", text);
	if (separator)
		*separator = '\0';
	filter->device = text;
	filter->port = port;
	return 0;
}

static int parse_keys(struct grouping *by, char *list)
{
	for (char *word; (word = strsep(&list, ","));) {
		enum group_key key = 0;

		word += strspn(word, BLANKS);
		while (key < GROUP_KEYS && strcasecmp(word, group_key_name(key)) != 0)
			key++;
		if (key == GROUP_KEYS)
			return usage_error(
				"cannot group by '%s'; choose from qp, process, container, peer, device",
				word);
		if (!grouping_has(by, key))
			by->keys[by->count++] = key;
	}
	return 0;
}

/* The index of the name that `text` spells, in any letter case, or -ENOENT. */
static int find_name(const char *const *names, size_t count, const char *text)
{
	for (size_t i = 0; i < count; i++)
		if (!strcasecmp(text, names[i]))
			return (int)i;
	return -ENOENT;
}

static int parse_format(enum format *format, const char *text)
{
	static const char *const names[] = { "text", "json", "csv" };
	int found = find_name(names, ARRAY_SIZE(names), text);

	if (found < 0)
		return usage_error("no format '%s'; choose from text, json, csv", text);
	*format = found;
	return 0;
}

static int parse_source(enum source_choice *source, const char *text)
{
	static const char *const names[] = { "auto", "probe", "ring" };
	int found = find_name(names, ARRAY_SIZE(names), text);

	if (found < 0)
		return usage_error("no source '%s'; choose from auto, probe, ring", text);
	*source = found;
	return 0;
}

static int parse_overhead(double *share, const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	end += strspn(end, BLANKS);
	end += *end == '%';
	if (end[strspn(end, BLANKS)] || !(percent >= LEAST_PERCENT && percent <= 100))
		return usage_error(
			"--overhead '%s' is not a percentage from 0.01 to 100; for no probes use --source ring, and for no limit --source probe",
			text);
	*share = percent / 100;
	return 0;
}

static int parse_limit(uint32_t *limit, const char *option, const char *text, uint32_t most)
{
	uint64_t number;

	if (!parse_number(text, most, &number))
		return usage_error("%s '%s' is not a number from 1 to %u", option, text, most);
	*limit = number;
	return 0;
}

static int parse_sort(enum column *sort, const char *text)
{
	int column = column_find(text);

	if (column < 0)
		return usage_error(
			"cannot sort by '%s'; choose from bytes, tx, rx, wr/s, avg-size, in-pkt/s, err, qps, pid, comm, container, device, qpn, type, state, peer",
			text);
	*sort = column;
	return 0;
}

static int parse_state(const char **state, const char *text)
{
	*state = name_find_qp_state(text);
	if (!*state)
		return usage_error(
			"no QP state '%s'; choose from RESET, INIT, RTR, RTS, SQD, SQE, ERR", text);
	return 0;
}

static int parse_option(struct options *options, int option, char *value)
{
	struct filter *filter = &options->trace.filter;

	switch (option) {
	case 'a':
		options->all = true;
		return 0;
	case 'd':
		return parse_device(filter, value);
	case 'h':
	case 'V':
		options->command = option == 'h' ? COMMAND_HELP : COMMAND_VERSION;
		return 0;
	case 'j':
	case OPTION_CSV:
		options->format = option == 'j' ? FORMAT_JSON : FORMAT_CSV;
		return 0;
	case 'p':
		return parse_pids(filter, value);
	case 'v':
		log_verbose = true;
		return 0;
	case OPTION_BY:
		return parse_keys(&options->by, value);
	case OPTION_CHILDREN:
		filter->children = true;
		return 0;
	case OPTION_COMM:
		filter->comm = value;
		return value[0] ? 0 : usage_error("--comm is empty; give it a process's name");
	case OPTION_DURATION:
		return parse_seconds("--duration", value, &options->duration_ns);
	case OPTION_FORMAT:
		return parse_format(&options->format, value);
	case OPTION_MAX_QPS:
		return parse_limit(&options->trace.max_qps, "--max-qps", value, MOST_QPS);
	case OPTION_MAX_QUERIES:
		return parse_limit(&options->trace.max_queries, "--max-queries", value,
				   MOST_QUERIES);
	case OPTION_OVERHEAD:
		return parse_overhead(&options->trace.overhead, value);
	case OPTION_NO_RETURN_PROBES:
		options->trace.no_return_probes = true;
		return 0;
	case OPTION_READY_FILE:
		options->ready_file = value;
		return value[0] ? 0 : usage_error("--ready-file is empty; give it a path");
	case OPTION_SORT:
		return parse_sort(&options->sort, value);
	case OPTION_SOURCE:
		return parse_source(&options->trace.source, value);
	case OPTION_STATE:
		return parse_state(&options->state, value);
	default:
		return -EINVAL;
	}
}

static int parse_arguments(struct options *options, int count, char **words)
{
	int used = 1, err = 0;

	if (!count)
		return 0;
	if (!strcasecmp(words[0], "hist")) {
		options->command = COMMAND_HIST;
		if (count > used)
			err = parse_seconds("the duration", words[used++], &options->duration_ns);
	} else if (!strcasecmp(words[0], "qps")) {
		options->command = COMMAND_QPS;
	} else if (isalpha((unsigned char)words[0][0])) {
		return usage_error("no command '%s'; choose from hist, qps, or none for the table",
				   words[0]);
	} else {
		err = parse_seconds("the interval", words[0], &options->interval_ns);
		if (!err && count > used &&
		    !parse_number(words[used++], UINT64_MAX, &options->count))
			return usage_error("the count '%s' is not a whole number from 1 up",
					   words[1]);
	}
	if (!err && count > used)
		return usage_error("unexpected argument '%s'; see rdmasnoop -h", words[used]);
	return err;
}

static int check_together(struct options *options)
{
	const struct filter *filter = &options->trace.filter;
	bool by_qp = options->command == COMMAND_QPS ||
		     (options->command == COMMAND_TABLE && filter->pid_count);

	if (filter->children && !filter->pid_count)
		return usage_error("--children needs -p to say whose");
	if (options->state && options->command != COMMAND_QPS)
		return usage_error("--state belongs to `rdmasnoop qps`");
	if (options->trace.overhead > 0 && options->trace.source != SOURCE_AUTO)
		return usage_error(
			"--overhead is the budget of --source auto; leave one of them out");
	if (options->trace.overhead == 0)
		options->trace.overhead = DEFAULT_OVERHEAD;
	if (!options->by.count)
		options->by = (struct grouping){ { by_qp ? BY_QP : BY_PROCESS }, 1 };
	return 0;
}

int options_parse(struct options *options, int argc, char **argv)
{
	int option, err = 0;

	*options = (struct options){ .interval_ns = NS_PER_SECOND,
				     .trace.max_qps = DEFAULT_MAX_QPS,
				     .trace.max_queries = DEFAULT_MAX_QUERIES };
	optind = 0;
	while (!err && (option = getopt_long(argc, argv, ":ad:hjp:vV", long_options, NULL)) != -1) {
		const char *word = argv[optind - 1];

		if (option == ':')
			return usage_error("%s needs a value; see rdmasnoop -h", word);
		if (option == '?' && optopt && strncmp(word, "--", 2) != 0)
			return usage_error("unknown option '-%c'; see rdmasnoop -h", optopt);
		if (option == '?')
			return usage_error("unknown option '%s'; see rdmasnoop -h", word);
		err = parse_option(options, option, optarg);
		if (options->command != COMMAND_TABLE)
			return 0;
	}
	if (!err)
		err = parse_arguments(options, argc - optind, argv + optind);
	return err ?: check_together(options);
}

void options_free(struct options *options)
{
	free(options->trace.filter.pids);
}
