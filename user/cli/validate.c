// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/validate.h"

#include <string.h>

#include "cli/commands.h"
#include "cli/option_table.h"
#include "recording/sink.h"
#include "util/text.h"

/* A refusal names the commands that take the option, if there are no more than this. */
#define MAX_NAMED_COMMANDS 4

/* A rate is taken over many scrapes, so it needs few samples in each. */
#define SERVE_SAMPLE_PERIOD_NS (100 * NS_PER_MS)

#define GIVEN(member) option_is_given(options, &options->member)

/* `keyword` is empty if the option itself is refused. `takers` are the commands that take it. */
static int refuse(const struct options *options, const char *name, const char *keyword,
		  unsigned int takers, const char *fix)
{
	const char *blank = keyword[0] ? " " : "", *program = "rdmasnoop ";
	char list[KEYWORDS_SIZE] = "";

	if (__builtin_popcount(takers) > MAX_NAMED_COMMANDS && options->command != COMMAND_TABLE)
		return usage_error("`rdmasnoop %s` does not take --%s%s%s; %s",
				   commands[options->command].name, name, blank, keyword, fix);
	if (takers & FOR(COMMAND_TABLE))
		string_copy(list, "the default table");
	for (int i = COMMAND_TABLE + 1; i < COMMAND_HELP; i++) {
		const char *separator = takers >> (i + 1) ? ", " : " and ";

		if (!(takers & FOR(i)))
			continue;
		text_append(list, sizeof(list), "%s`%s%s`", list[0] ? separator : "", program,
			    commands[i].name);
		program = "";
	}
	return usage_error("--%s%s%s belongs to %s; %s", name, blank, keyword, list, fix);
}

static int check_keyword(const struct options *options, const char *name, unsigned int index)
{
	const struct option_spec *option = option_named(name);
	char choices[KEYWORDS_SIZE], fix[2 * KEYWORDS_SIZE];

	if (option_has_keyword(option, index, options->command))
		return 0;
	snprintf(fix, sizeof(fix), "choose from %s",
		 value_keywords(choices, option, options->command));
	return refuse(options, name, option->keywords[index], option->keyword_commands[index], fix);
}

static int check_format(const struct options *options)
{
	const char *only_format = commands[options->command].only_format;

	if (!GIVEN(format))
		return 0;
	if (only_format &&
	    !option_has_keyword(option_named("format"), options->format, options->command))
		return usage_error("%s", only_format);
	return check_keyword(options, "format", options->format);
}

/* Whether the command takes each option, and each key of --by. */
static int check_options(const struct options *options)
{
	const struct grouping *by = &options->by;

	for (const struct option_spec *option = option_table; option->name; option++)
		if (options->given & option_bit(option) &&
		    !((option->commands | option->ignored_by) & FOR(options->command)))
			return refuse(options, option->name, "", option->commands,
				      option->hint ?: "leave it out");
	if (options->command == COMMAND_TOP &&
	    (by->count > 1 || !option_has_keyword(option_named("by"), by->keys[0], COMMAND_TOP)))
		return usage_error(
			"top lists owners by one of process, container, pod, job, user; Enter shows their QPs and peers");
	for (size_t i = 0; i < by->count; i++)
		if (check_keyword(options, "by", by->keys[i]))
			return -EINVAL;
	return 0;
}

/* Calls and MRs are counted for each owner, and not for each QP. */
static bool is_of_owners(const struct options *options)
{
	return options->table_view == TABLE_CONTROL || options->measure == MEASURE_MR_SIZE ||
	       options->measure == MEASURE_REG_LATENCY;
}

static bool writes_standard_output(const struct options *options)
{
	return options->output && !strcmp(options->output, SINK_STANDARD_OUTPUT);
}

/* What `report` prints if --show does not say. */
static enum show implied_show(const struct options *options)
{
	if (options->failed)
		return SHOW_EVENTS;
	if (GIVEN(measure))
		return SHOW_HIST;
	if (GIVEN(table_view) || options->format != FORMAT_TEXT)
		return SHOW_INTERVALS;
	return GIVEN(by) || options->all ? SHOW_TOTALS : SHOW_SUMMARY;
}

/* These three return why the options do not go together, or NULL. */
static const char *record_conflict(const struct options *options)
{
	bool wraps = options_wrap_command(options);

	if (wraps && options->trace.filter.pid_count)
		return "record takes a command or -p; leave one of them out";
	if (wraps && writes_standard_output(options))
		return "standard output is the command's; give -o the name of a file";
	if (!wraps && options->allows_untraced)
		return "--allow-untraced needs a command to run";
	if (options->user && options->as_sudo_user)
		return "--user and --sudo-user each name a user; leave one of them out";
	return NULL;
}

static const char *report_conflict(const struct options *options)
{
	int implying = options->failed + GIVEN(measure) + GIVEN(table_view);

	if (!options->words[0])
		return "report needs a file that `rdmasnoop record` wrote, or - for standard input";
	if (GIVEN(trace_start) && !options->merge)
		return "--trace-start is of the trace that --merge names; add --merge, or leave it out";
	if (options->merge && GIVEN(format) && options->format != FORMAT_PERFETTO)
		return "--merge writes a trace; leave the format out";
	if ((options->merge || options->format == FORMAT_PERFETTO) && (GIVEN(show) || implying))
		return "a trace has all there is; leave --show, --failed, --of and --view out";
	if (implying > 1 || (implying && GIVEN(show) && options->show != implied_show(options)))
		return "--failed is for --show events, --of for hist and --view for intervals; choose one";
	if (options->show == SHOW_MATRIX && (GIVEN(by) || GIVEN(sort)))
		return "the matrix has a row and a column for each process; leave --by and --sort out";
	return NULL;
}

static const char *common_conflict(const struct options *options)
{
	const struct trace_settings *trace = &options->trace;
	bool counts_ucx = options->ucx && options->command != COMMAND_REPORT;

	if (options->given & option_bit(option_named("timeout")) && !options->awaited_qps)
		return "--timeout limits `rdmasnoop qps --wait`; add --wait, or leave it out";
	if (trace->ports.sysfs && trace->host_root)
		return "--sysfs reads nothing of the live host; leave --host-root out";
	if (trace->ports.sysfs &&
	    (filter_names_processes(&trace->filter) || GIVEN(by) || GIVEN(sort)))
		return "a copy of /sys has no processes; with --sysfs leave out --by, --sort and every filter but -d";
	if (trace->gpus.choice == GPUS_ALWAYS && options->format == FORMAT_CSV)
		return "CSV has either ports or GPUs; for the GPUs use --gpus only";
	if (trace->gpus.choice == GPUS_ONLY && (trace->filter.device || trace->ports.chosen_count))
		return "--gpus only reads no port; leave out -d and --counter, or use --gpus always";
	if (counts_ucx && trace->source == SOURCE_RING)
		return "--ucx needs probes, and --source ring allows none; leave one of them out";
	if (counts_ucx && options->measure != MEASURE_SIZE)
		return "--ucx has only a histogram of sizes; leave --of or --ucx out";
	if (trace->filter.children && !trace->filter.pid_count && !options_wrap_command(options))
		return "--children needs -p to say whose";
	if (GIVEN(trace.overhead) && trace->source != SOURCE_AUTO)
		return "--overhead is the budget of --source auto; leave one of them out";
	if (is_of_owners(options) && grouping_splits_owners(&options->by))
		return "calls and MRs are not a QP's or a peer's; use --by process, container, pod, job, user or device";
	return NULL;
}

/* The defaults that depend on other options. */
static void derive_defaults(struct options *options)
{
	bool stalls = options->table_view == TABLE_STALLS;
	bool of_pids = options->command == COMMAND_TABLE && options->trace.filter.pid_count;

	if (!GIVEN(by) && (stalls || (of_pids && !is_of_owners(options))))
		options->by.keys[0] = BY_QP;
	if (!GIVEN(sort) && (stalls || is_of_owners(options)))
		options->sort = stalls ? COLUMN_STUCK : COLUMN_CALLS;
	if (!GIVEN(sort) && options->table_view == TABLE_LATENCY)
		options->sort = COLUMN_LATENCY;
	if (options->table_view == TABLE_CONTROL && options->sort == COLUMN_QPS)
		options->sort = COLUMN_LIVE_QPS;
	if (options->merge)
		options->format = FORMAT_PERFETTO;
	if (!GIVEN(show))
		options->show = implied_show(options);
	if (options->command == COMMAND_REPORT && writes_standard_output(options))
		options->output = NULL;
	/* Asking for counters many times a second is asking for the firmware commands it takes. */
	if (options->command == COMMAND_PORTS && options->interval_ns < NS_PER_SECOND &&
	    !options->max_queries)
		options->max_queries = MAX_QUERIES;
}

static struct trace_wants wants_of(const struct options *options)
{
	enum column sort = options->sort;
	bool all = options->command == COMMAND_SERVE || options->format != FORMAT_TEXT;
	bool control = all || options->table_view == TABLE_CONTROL || sort >= COLUMN_MRS;
	bool stalls = all || options->table_view == TABLE_STALLS ||
		      (sort >= COLUMN_OUT && sort <= COLUMN_LAST_ERROR);
	bool latency = options->table_view == TABLE_LATENCY || column_is_of_latency(sort);

	switch (options->command) {
	case COMMAND_EVENTS:
		return (struct trace_wants){ .calls = true,
					     .events = options->failed ? EVENTS_FAILURES :
									 EVENTS_ALL };
	case COMMAND_RECORD:
		return (struct trace_wants){ .sends = true,
					     .calls = true,
					     .mrs = true,
					     .outstanding = true,
					     .connections = true,
					     .attributes = true,
					     .latency = true,
					     .kernel_timing = true,
					     .origins = true,
					     .events = EVENTS_ALL };
	case COMMAND_WHY:
		return (struct trace_wants){
			.sends = true, .outstanding = true, .connections = true, .attributes = true
		};
	case COMMAND_TOP:
		return (struct trace_wants){ .sends = true,
					     .calls = true,
					     .mrs = control,
					     .outstanding = stalls,
					     .latency = true,
					     .kernel_timing = true,
					     .events = EVENTS_FAILURES };
	case COMMAND_HIST:
		return (struct trace_wants){ .sends = !is_of_owners(options),
					     .calls = is_of_owners(options),
					     .latency = options->measure == MEASURE_LATENCY,
					     .kernel_timing = options->measure == MEASURE_LATENCY };
	default:
		return (struct trace_wants){ .sends = true,
					     .calls = control,
					     .mrs = control,
					     .outstanding = stalls,
					     .latency = all || latency,
					     .kernel_timing =
						     latency || options->command == COMMAND_SERVE,
					     .connections = options->command == COMMAND_SERVE };
	}
}

/* Text leaves some counters out, which then need not be read. */
static enum port_wants port_wants_of(const struct options *options)
{
	bool text = options->format == FORMAT_TEXT, ports = options->command == COMMAND_PORTS;

	if (text && options->table_view == TABLE_STALLS)
		return PORTS_NONE;
	if (ports && options->trace.ports.chosen_count)
		return text ? PORTS_STATE : PORTS_TRAFFIC;
	return ports && text && !options->all ? PORTS_HEALTH : commands[options->command].ports;
}

/* A line of CSV must be a port's, and a choice of ports or counters leaves the GPUs out. */
static bool wants_gpus(const struct options *options)
{
	const struct trace_settings *trace = &options->trace;
	bool ports = options->command == COMMAND_PORTS;

	if (trace->gpus.choice != GPUS_AUTO)
		return trace->gpus.choice != GPUS_NEVER;
	return commands[options->command].ports >= PORTS_HEALTH && !trace->filter.device &&
	       !(ports && (options->format == FORMAT_CSV || trace->ports.chosen_count));
}

/* Whether it may be left running, between jobs too. */
static bool is_service(const struct options *options)
{
	return options->command == COMMAND_SERVE ||
	       (options->command == COMMAND_RECORD && !options_wrap_command(options));
}

int validate_options(struct options *options)
{
	const char *conflict = options->command == COMMAND_RECORD ? record_conflict(options) :
			       options->command == COMMAND_REPORT ? report_conflict(options) :
								    NULL;
	struct trace_settings *trace = &options->trace;
	char path[PATH_MAX];

	if (check_format(options) || check_options(options))
		return -EINVAL;
	conflict = conflict ?: common_conflict(options);
	if (conflict)
		return usage_error("%s", conflict);
	if (options->command == COMMAND_RECORD && pattern_expand(path, options->output, "host", 1))
		return -EINVAL;
	derive_defaults(options);
	trace->wants = wants_of(options);
	trace->wants.ucx = options->ucx;
	if (options->command == COMMAND_SERVE)
		trace->sample_period_ns = SERVE_SAMPLE_PERIOD_NS;
	trace->polls_finely = options->measure == MEASURE_LATENCY;
	trace->awaits_listing = options->ready_file;
	trace->ports.wants = port_wants_of(options);
	trace->gpus.wanted = wants_gpus(options);
	trace->gpus.follows_cuda = trace->gpus.choice == GPUS_AUTO && is_service(options);
	trace->ports.interval_ns = options->interval_ns;
	trace->ports.health_period_ns = commands[options->command].health_period_ns;
	return 0;
}
