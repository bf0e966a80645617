// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/arguments.h"
#include "cli/filters.h"
#include "cli/keywords.h"
#include "cli/validate.h"
#include "cli/value.h"
#include "util/text.h"

#define DEFAULT_MAX_QPS 16384
#define MAX_QPS (1 << 20)
#define MAX_EVENTS 1000000
#define MIN_PERCENT 0.01
#define DEFAULT_MAX_OWNERS 500
#define MAX_OWNERS 20000
/* Several scrapes, at any usual interval, and as long as Prometheus looks back. */
#define DEFAULT_EXPIRE_NS (300 * NS_PER_SECOND)

enum {
	NOT_AN_OPTION = 1, /* as getopt has it */
	OPTION_ALLOW_UNTRACED = CHAR_MAX + 1,
	OPTION_BY,
	OPTION_CGROUP,
	OPTION_CHILDREN,
	OPTION_COMM,
	OPTION_COUNTER,
	OPTION_CSV,
	OPTION_DURATION,
	OPTION_EXPIRE,
	OPTION_FAILED,
	OPTION_FORCE,
	OPTION_FORMAT,
	OPTION_HOST_ROOT,
	OPTION_JOB,
	OPTION_LISTEN,
	OPTION_MAX_EVENTS,
	OPTION_MAX_OWNERS,
	OPTION_MAX_QPS,
	OPTION_MAX_QUERIES,
	OPTION_MERGE,
	OPTION_NO_RETURN_PROBES,
	OPTION_NVLINK,
	OPTION_OF,
	OPTION_OVERHEAD,
	OPTION_POD,
	OPTION_READY_FILE,
	OPTION_SHOW,
	OPTION_SORT,
	OPTION_SOURCE,
	OPTION_STATE,
	OPTION_SUDO_USER,
	OPTION_SYSFS,
	OPTION_TIMEOUT,
	OPTION_UCX,
	OPTION_VIEW,
	OPTION_WAIT,
};

static const struct option long_options[] = {
	{ "all", no_argument, NULL, 'a' },
	{ "allow-untraced", no_argument, NULL, OPTION_ALLOW_UNTRACED },
	{ "by", required_argument, NULL, OPTION_BY },
	{ "cgroup", required_argument, NULL, OPTION_CGROUP },
	{ "children", no_argument, NULL, OPTION_CHILDREN },
	{ "comm", required_argument, NULL, OPTION_COMM },
	{ "container", required_argument, NULL, 'c' },
	{ "counter", required_argument, NULL, OPTION_COUNTER },
	{ "csv", no_argument, NULL, OPTION_CSV },
	{ "device", required_argument, NULL, 'd' },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "expire", required_argument, NULL, OPTION_EXPIRE },
	{ "failed", no_argument, NULL, OPTION_FAILED },
	{ "force-overwrite", optional_argument, NULL, OPTION_FORCE },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "help", no_argument, NULL, 'h' },
	{ "host-root", required_argument, NULL, OPTION_HOST_ROOT },
	{ "interval", required_argument, NULL, 'i' },
	{ "job", required_argument, NULL, OPTION_JOB },
	{ "json", no_argument, NULL, 'j' },
	{ "listen", required_argument, NULL, OPTION_LISTEN },
	{ "max-events", required_argument, NULL, OPTION_MAX_EVENTS },
	{ "max-owners", required_argument, NULL, OPTION_MAX_OWNERS },
	{ "max-qps", required_argument, NULL, OPTION_MAX_QPS },
	{ "max-queries", required_argument, NULL, OPTION_MAX_QUERIES },
	{ "merge", required_argument, NULL, OPTION_MERGE },
	{ "no-return-probes", no_argument, NULL, OPTION_NO_RETURN_PROBES },
	{ "nvlink", required_argument, NULL, OPTION_NVLINK },
	{ "of", required_argument, NULL, OPTION_OF },
	{ "output", required_argument, NULL, 'o' },
	{ "overhead", required_argument, NULL, OPTION_OVERHEAD },
	{ "pid", required_argument, NULL, 'p' },
	{ "pod", required_argument, NULL, OPTION_POD },
	{ "ready-file", required_argument, NULL, OPTION_READY_FILE },
	{ "show", required_argument, NULL, OPTION_SHOW },
	{ "sort", required_argument, NULL, OPTION_SORT },
	{ "source", required_argument, NULL, OPTION_SOURCE },
	{ "state", required_argument, NULL, OPTION_STATE },
	{ "sudo-user", no_argument, NULL, OPTION_SUDO_USER },
	{ "sysfs", required_argument, NULL, OPTION_SYSFS },
	{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
	{ "ucx", no_argument, NULL, OPTION_UCX },
	{ "user", required_argument, NULL, 'u' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "version", no_argument, NULL, 'V' },
	{ "view", required_argument, NULL, OPTION_VIEW },
	{ "wait", required_argument, NULL, OPTION_WAIT },
	{},
};

static int parse_overhead(double *share, const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	end += strspn(end, BLANKS);
	end += *end == '%';
	if (end[strspn(end, BLANKS)] || !(percent >= MIN_PERCENT && percent <= 100))
		return usage_error(
			"--overhead '%s' is not a percentage from 0.01 to 100; for no probes use --source ring, and for no limit --source probe",
			text);
	*share = percent / 100;
	return 0;
}

static int parse_counters(struct port_settings *ports, char *list)
{
	for (char *word; (word = strsep(&list, ","));) {
		/* It may have been typed as a path in sysfs. */
		word = basename(value_trim(word));
		if (!word[0])
			return usage_error(
				"--counter is empty; give it a name, such as port_xmit_wait");
		if (ports->chosen_count == MAX_CHOSEN_COUNTERS)
			return usage_error(
				"--counter takes %d names at most; `ports -j` has all of sysfs's",
				MAX_CHOSEN_COUNTERS);
		ports->chosen[ports->chosen_count++] = word;
	}
	return 0;
}

/* HOST:PORT, [IPV6]:PORT, :PORT for every address, or a host or a port alone. */
static int parse_listen(struct listen_address *listen, char *text)
{
	char *host = value_trim(text), *port, *end;
	uint64_t number = 0;

	host = (char *)text_after(host, "http://") ?: host;
	host[strcspn(host, "/")] = '\0';
	end = host[0] == '[' ? strchr(host, ']') : NULL;
	port = strchr(end ?: host, ':');
	if (!port && value_number(host, UINT16_MAX, &number)) {
		listen->port = number;
		return 0;
	}
	if (port ? !value_number(port + 1, UINT16_MAX, &number) : !host[strspn(host, "0123456789")])
		return usage_error(
			"--listen '%s' is not HOST:PORT with a port from 1 to 65535, such as 127.0.0.1:9877, :9877 or [::1]:9877",
			host);
	if (port) {
		*port = '\0';
		listen->port = number;
	}
	if (end)
		*end = '\0';
	listen->host = end ? host + 1 : host;
	return 0;
}

static int parse_serve_option(struct options *options, int option, char *value)
{
	options->has_serve_option = true;
	if (option == OPTION_LISTEN)
		return parse_listen(&options->listen, value);
	if (option == OPTION_EXPIRE)
		return value_seconds("--expire", value, &options->expire_ns);
	return value_limit(&options->max_owners, "--max-owners", value, MAX_OWNERS);
}

static int parse_file_option(struct options *options, int option, char *value)
{
	switch (option) {
	case 'f':
	case OPTION_FORCE:
		return keywords_parse_truth(&options->overwrites, "--force-overwrite", value);
	case 'i':
		options->has_interval = true;
		return value_seconds("the interval", value, &options->interval_ns);
	case 'o':
		options->output = value;
		return value[0] ? 0 : usage_error("-o is empty; give it the name of a file");
	case 'u':
		options->user = value_trim(value);
		return 0;
	case OPTION_ALLOW_UNTRACED:
		options->allows_untraced = true;
		return 0;
	case OPTION_MERGE:
		options->merge = value;
		return value[0] ? 0 : usage_error("--merge is empty; give it a profiler's trace");
	case OPTION_SHOW:
		return keywords_parse_show(&options->show, value);
	case OPTION_SUDO_USER:
		options->as_sudo_user = true;
		return 0;
	default:
		return -EINVAL;
	}
}

static int parse_option(struct options *options, int option, char *value)
{
	struct filter *filter = &options->trace.filter;

	switch (option) {
	case 'a':
		options->all = true;
		return 0;
	case 'c':
		return filters_parse_container(filter, value);
	case 'd':
		return filters_parse_device(filter, value);
	case 'h':
	case 'V':
		options->command = option == 'h' ? COMMAND_HELP : COMMAND_VERSION;
		return 0;
	case 'j':
	case OPTION_CSV:
		options->has_format = true;
		options->format = option == 'j' ? FORMAT_JSON : FORMAT_CSV;
		return 0;
	case 'p':
		return filters_parse_pids(filter, value);
	case 'v':
		log_verbose = true;
		return 0;
	case OPTION_BY:
		return keywords_parse_keys(&options->by, value);
	case OPTION_CGROUP:
		return filters_parse_cgroup(filter, value);
	case OPTION_CHILDREN:
		filter->children = true;
		return 0;
	case OPTION_COMM:
		filter->comm = value;
		return value[0] ? 0 : usage_error("--comm is empty; give it a process's name");
	case OPTION_COUNTER:
		return parse_counters(&options->trace.ports, value);
	case OPTION_DURATION:
		return value_seconds("--duration", value, &options->duration_ns);
	case OPTION_EXPIRE:
	case OPTION_LISTEN:
	case OPTION_MAX_OWNERS:
		return parse_serve_option(options, option, value);
	case OPTION_FAILED:
		options->failed = true;
		return 0;
	case OPTION_FORMAT:
		options->has_format = true;
		return keywords_parse_format(&options->format, value);
	case OPTION_HOST_ROOT:
		options->trace.host_root = value;
		return value[0] ? 0 : usage_error("--host-root is empty; give it a directory");
	case OPTION_JOB:
		return filters_parse_job(filter, value);
	case OPTION_MAX_EVENTS:
		return value_limit(&options->trace.max_events, "--max-events", value, MAX_EVENTS);
	case OPTION_MAX_QPS:
		return value_limit(&options->trace.max_qps, "--max-qps", value, MAX_QPS);
	case OPTION_MAX_QUERIES:
		return value_limit(&options->max_queries, "--max-queries", value, MAX_QUERIES);
	case OPTION_NVLINK:
		options->nvlink_file = value;
		return value[0] ? 0 : usage_error("--nvlink is empty; give it a file");
	case OPTION_OF:
		options->has_measure = true;
		return keywords_parse_measure(&options->measure, value);
	case OPTION_OVERHEAD:
		return parse_overhead(&options->trace.overhead, value);
	case OPTION_NO_RETURN_PROBES:
		options->trace.no_return_probes = true;
		return 0;
	case OPTION_POD:
		return filters_parse_pod(filter, value);
	case OPTION_READY_FILE:
		options->ready_file = value;
		return value[0] ? 0 : usage_error("--ready-file is empty; give it a path");
	case OPTION_SORT:
		options->has_sort = true;
		return keywords_parse_sort(&options->sort, value);
	case OPTION_SOURCE:
		return keywords_parse_source(&options->trace.source, value);
	case OPTION_STATE:
		return keywords_parse_state(&options->state, value);
	case OPTION_SYSFS:
		options->trace.ports.sysfs = value;
		return value[0] ? 0 : usage_error("--sysfs is empty; give it a directory");
	case OPTION_TIMEOUT:
		options->has_timeout = true;
		return value_seconds("--timeout", value, &options->duration_ns);
	case OPTION_UCX:
		options->ucx = true;
		return 0;
	case OPTION_WAIT:
		return value_limit(&options->awaited_qps, "--wait", value, MAX_QPS);
	case OPTION_VIEW:
		options->has_table_view = true;
		return keywords_parse_table_view(&options->table_view, value);
	default:
		return parse_file_option(options, option, value);
	}
}

static int refuse_option(int option, const char *word)
{
	if (option == ':')
		return usage_error("%s needs a value; see rdmasnoop -h", word);
	if (optopt && strncmp(word, "--", 2) != 0)
		return usage_error("unknown option '-%c'; see rdmasnoop -h", optopt);
	return usage_error("unknown option '%s'; see rdmasnoop -h", word);
}

int options_parse(struct options *options, int argc, char **argv)
{
	int option, count = 0, err = 0;

	*options = (struct options){ .interval_ns = NS_PER_SECOND,
				     .words = must_alloc((argc + 1) * sizeof(char *)),
				     .listen = { "127.0.0.1", LISTEN_DEFAULT_PORT },
				     .max_owners = DEFAULT_MAX_OWNERS,
				     .expire_ns = DEFAULT_EXPIRE_NS,
				     .trace.max_qps = DEFAULT_MAX_QPS };
	optind = 0;
	/* After an error it goes on in silence, since the exit status depends on what follows. */
	while (!arguments_have_command(count, options->words) &&
	       (option = getopt_long(argc, argv, "-:ac:d:fhi:jo:p:u:vV", long_options, NULL)) !=
		       -1) {
		if (option == NOT_AN_OPTION)
			options->words[count++] = optarg;
		else if (!err && (option == ':' || option == '?'))
			err = refuse_option(option, argv[optind - 1]);
		else if (!err)
			err = parse_option(options, option, optarg);
		if (options->command != COMMAND_TABLE)
			return 0;
	}
	while (optind < argc)
		options->words[count++] = argv[optind++];
	if (err && arguments_have_command(count, options->words))
		options->command = COMMAND_RECORD;
	return err ?: arguments_parse(options, count, options->words) ?: validate_options(options);
}

void options_free(struct options *options)
{
	free(options->trace.filter.pids);
	free(options->words);
}
