// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Parses the command line, sets up the view, and runs the command. */
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "host/firmware.h"
#include "host/system.h"
#include "recording/wrapper.h"
#include "util/util.h"

#define EXIT_USAGE 2
#define MIN_WIDTH 80

static int output_width(void)
{
	const char *columns = getenv("COLUMNS");
	long width = columns ? strtol(columns, NULL, 10) : 0;
	struct winsize terminal;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal))
		width = terminal.ws_col;
	return width > MIN_WIDTH && width <= USHRT_MAX ? (int)width : MIN_WIDTH;
}

static int run(const struct options *options)
{
	const struct filter *filter = &options->trace.filter;
	char host[HOST_NAME_MAX + 1] = "";
	struct view view = {
		.out = stdout,
		.format = options->format,
		.by = options->by,
		.table_view = options->table_view,
		.measure = options->measure,
		.sort = options->sort,
		.is_verbose = options->all,
		.show_idle = options->all || filter_names_processes(filter),
		.names_processes = filter->pid_count == 1 && !filter->children,
		.hides_helpers = !options->all && filter_names_tenants(filter),
		.is_filtered = filter_names_processes(filter),
		.is_rapid =
			options->command == COMMAND_PORTS && options->interval_ns < NS_PER_SECOND,
		.counters = options->trace.ports.chosen,
		.counter_count = options->trace.ports.chosen_count,
		.width = output_width(),
		.host = host,
	};
	int result;

	log_verbose = options->verbose;
	/* A copy of /sys does not say which host it came from. */
	if (!options->trace.ports.sysfs)
		system_host_name(host, sizeof(host), options->trace.host_root);
	if (options->max_queries)
		firmware_set_limit(options->max_queries);
	firmware_set_interval(options->interval_ns ?: NS_PER_SECOND);
	/* The CMD of `record` would inherit an ignored signal. */
	if (!options_wrap_command(options))
		signal(SIGPIPE, SIG_IGN);
	result = commands[options->command].run(options, &view);
	/* A reader such as head(1) has closed the pipe, which is no failure. */
	if (result == -EPIPE)
		return EXIT_SUCCESS;
	return result < 0 ? EXIT_FAILURE : result;
}

int main(int argc, char **argv)
{
	struct options options;
	int status;

	/* Only for the width of characters: numbers are written the same everywhere. */
	setlocale(LC_CTYPE, "");
	if (options_parse(&options, argc, argv))
		status = options_wrap_command(&options) ? EXIT_WRAPPER_FAILED : EXIT_USAGE;
	else
		status = run(&options);
	options_free(&options);
	return status;
}
