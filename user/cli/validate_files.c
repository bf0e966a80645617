// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/validate_files.h"

#include <string.h>

#include "cli/value.h"
#include "recording/pattern.h"
#include "recording/sink.h"

#define DEFAULT_INTERVAL_NS (100 * NS_PER_MS)

static bool writes_standard_output(const struct options *options)
{
	return options->output && !strcmp(options->output, SINK_STANDARD_OUTPUT);
}

static int check_record(const struct options *options)
{
	bool wraps = options_wrap_command(options);
	char path[PATH_MAX];

	if (options->by.count || options->has_sort ||
	    (options->has_format && options->format != FORMAT_JSON))
		return usage_error(
			"a recording has every QP; give --by, --sort and --format to `rdmasnoop report`");
	if (wraps && options->trace.filter.pid_count)
		return usage_error("record takes a command or -p; leave one of them out");
	if (wraps && writes_standard_output(options))
		return usage_error("standard output is the command's; give -o the name of a file");
	if (!wraps && options->allows_untraced)
		return usage_error("--allow-untraced needs a command to run");
	if (options->user && options->as_sudo_user)
		return usage_error(
			"--user and --sudo-user each name a user; leave one of them out");
	return options->output ? pattern_expand(path, options->output, "host", 1) : 0;
}

/* Other options imply what --show can say outright. */
static enum show implied_show(const struct options *options)
{
	if (options->failed)
		return SHOW_EVENTS;
	if (options->has_measure)
		return SHOW_HIST;
	return options->has_table_view ? SHOW_INTERVALS : SHOW_DEFAULT;
}

static int check_report(const struct options *options)
{
	enum show implied = implied_show(options);

	if (!options->words[0])
		return usage_error(
			"report needs a file that `rdmasnoop record` wrote, or - for standard input");
	if (options->merge && options->has_format && options->format != FORMAT_PERFETTO)
		return usage_error("--merge writes a trace; leave the format out");
	if ((options->merge || options->format == FORMAT_PERFETTO) && (options->show || implied))
		return usage_error(
			"a trace has all there is; leave --show, --failed, --of and --view out");
	if (options->failed + options->has_measure + options->has_table_view > 1 ||
	    (implied && options->show && options->show != implied))
		return usage_error(
			"--failed is for --show events, --of for hist and --view for intervals; choose one");
	if (options->duration_ns)
		return usage_error("report reads its files whole; leave --duration out");
	return 0;
}

int check_file_options(const struct options *options)
{
	bool records = options->command == COMMAND_RECORD,
	     reports = options->command == COMMAND_REPORT;

	if ((options->output || options->overwrites) && !records && !reports)
		return usage_error("-o and -f belong to `rdmasnoop record` and `report`");
	if (options->has_interval && !records)
		return usage_error(
			"-i belongs to `rdmasnoop record`; elsewhere the interval stands alone");
	if ((options->user || options->as_sudo_user || options->allows_untraced) && !records)
		return usage_error(
			"--user, --sudo-user and --allow-untraced belong to `rdmasnoop record`");
	if ((options->merge || options->show || grouping_has(&options->by, BY_HOST)) && !reports)
		return usage_error("--merge, --show and --by host belong to `rdmasnoop report`");
	if (records)
		return check_record(options);
	return reports ? check_report(options) : 0;
}

void validate_file_options(struct options *options)
{
	if (options->command == COMMAND_RECORD) {
		options->output = options->output ?: PATTERN_DEFAULT;
		if (!options->has_interval)
			options->interval_ns = DEFAULT_INTERVAL_NS;
	} else if (options->command == COMMAND_REPORT) {
		if (writes_standard_output(options))
			options->output = NULL;
		if (options->merge)
			options->format = FORMAT_PERFETTO;
		options->show = options->show ?: implied_show(options);
		if (!options->show)
			options->show =
				options->format == FORMAT_TEXT ? SHOW_TOTALS : SHOW_INTERVALS;
	}
}
