// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/validate.h"

#include "cli/validate_files.h"
#include "cli/value.h"

#define DEFAULT_OVERHEAD 0.01
/* More than a job's start gives, and less than a loop does. */
#define DEFAULT_MAX_EVENTS 500
/* Events are put in order, and printed, this often. */
#define EVENTS_INTERVAL_NS (250 * NS_PER_MS)
/* In `serve`. No scrape is more frequent, and each such counter can cost a firmware command. */
#define HEALTH_PERIOD_NS (5 * NS_PER_SECOND)

static bool has_no_owners(const struct options *options)
{
	return options->command == COMMAND_PORTS || options->command == COMMAND_TOPO ||
	       options->trace.ports.sysfs;
}

static int check_formats(const struct options *options)
{
	enum command command = options->command;
	enum format format = options->format;

	if (format != FORMAT_TEXT && command == COMMAND_SERVE)
		return usage_error(
			"serve has only Prometheus's format; for JSON or CSV leave `serve` out");
	if (format != FORMAT_TEXT && command == COMMAND_TOP)
		return usage_error("top only draws a screen; for JSON or CSV leave `top` out");
	if (format == FORMAT_PERFETTO && command != COMMAND_REPORT)
		return usage_error(
			"the format perfetto belongs to `rdmasnoop report`; `rdmasnoop record` first");
	if ((format == FORMAT_DOT || format == FORMAT_MOONCAKE) && command != COMMAND_TOPO)
		return usage_error("the formats dot and mooncake belong to `rdmasnoop topo`");
	if (format == FORMAT_CSV && command == COMMAND_TOPO)
		return usage_error("topo has no CSV; choose from text, json, dot, mooncake");
	return 0;
}

static int check_ports(const struct options *options)
{
	const struct port_settings *ports = &options->trace.ports;
	enum command command = options->command;
	bool shows_ports = command == COMMAND_PORTS || command == COMMAND_TOP;

	if (ports->sysfs && !shows_ports && command != COMMAND_TOPO)
		return usage_error("--sysfs belongs to `rdmasnoop ports`, `topo` and `top`");
	if (ports->sysfs && options->trace.host_root)
		return usage_error("--sysfs reads nothing of the live host; leave --host-root out");
	if (ports->chosen_count && !shows_ports && command != COMMAND_SERVE)
		return usage_error("--counter belongs to `rdmasnoop ports`, `top` and `serve`");
	if (options->nvlink_file && command != COMMAND_TOPO)
		return usage_error("--nvlink belongs to `rdmasnoop topo`");
	if (has_no_owners(options) && filter_names_processes(&options->trace.filter))
		return usage_error(
			"ports and devices are not a process's; choose with -d, or see owners with `rdmasnoop top`");
	return 0;
}

static int check_commands(const struct options *options)
{
	enum command command = options->command;

	if (options->state && command != COMMAND_QPS)
		return usage_error("--state belongs to `rdmasnoop qps`");
	if (options->has_serve_option && command != COMMAND_SERVE)
		return usage_error(
			"--listen, --expire and --max-owners belong to `rdmasnoop serve`");
	if ((options->failed && command != COMMAND_EVENTS && command != COMMAND_REPORT) ||
	    (options->trace.max_events && command != COMMAND_EVENTS && command != COMMAND_RECORD))
		return usage_error(
			"--failed and --max-events belong to `rdmasnoop events`, the first also to `report` and the second to `record`");
	if (options->has_measure && command != COMMAND_HIST && command != COMMAND_REPORT)
		return usage_error("--of belongs to `rdmasnoop hist` and `report`");
	if (options->has_table_view && command != COMMAND_TABLE && command != COMMAND_REPORT)
		return usage_error("--view chooses the table's columns; leave the command out");
	if ((options->by.count || options->has_sort) &&
	    (command == COMMAND_EVENTS || command == COMMAND_DOCTOR || has_no_owners(options)))
		return usage_error(
			"this command has no rows to group or sort; leave --by and --sort out");
	if ((options->has_sort || options->all) && command == COMMAND_SERVE)
		return usage_error(
			"serve has every owner's series, in no order; leave --sort and --all out");
	if (options->awaited_qps && command != COMMAND_QPS)
		return usage_error("--wait belongs to `rdmasnoop qps`");
	if (options->has_timeout && !options->awaited_qps)
		return usage_error(
			"--timeout limits `rdmasnoop qps --wait`; elsewhere use --duration");
	return 0;
}

static bool is_of_owners(const struct options *options)
{
	return options->table_view == TABLE_CONTROL || options->measure != MEASURE_SIZE;
}

static int check_ucx(const struct options *options)
{
	enum command command = options->command;

	if (!options->ucx || command == COMMAND_REPORT)
		return 0;
	if (options->trace.source == SOURCE_RING)
		return usage_error(
			"--ucx needs probes, and --source ring allows none; leave one of them out");
	if ((command != COMMAND_TABLE && command != COMMAND_HIST && command != COMMAND_SERVE &&
	     command != COMMAND_RECORD) ||
	    options->measure != MEASURE_SIZE)
		return usage_error(
			"--ucx belongs to the table, `hist` of sizes, `serve` and `record`");
	return 0;
}

static int check_combinations(const struct options *options)
{
	const struct filter *filter = &options->trace.filter;

	if (filter->children && !filter->pid_count && !options_wrap_command(options))
		return usage_error("--children needs -p to say whose");
	if (options->trace.overhead > 0 && options->trace.source != SOURCE_AUTO)
		return usage_error(
			"--overhead is the budget of --source auto; leave one of them out");
	if (is_of_owners(options) && grouping_splits_owners(&options->by))
		return usage_error(
			"calls and memory regions are not a QP's or a peer's; use --by process, container, pod, job, user or device");
	if (options->command == COMMAND_TOP &&
	    (options->by.count > 1 || grouping_splits_owners(&options->by) ||
	     grouping_has(&options->by, BY_DEVICE)))
		return usage_error(
			"top lists owners by one of process, container, pod, job, user; Enter shows their QPs and peers");
	return 0;
}

static struct grouping default_grouping(const struct options *options)
{
	bool by_qp = options->command == COMMAND_QPS || options->table_view == TABLE_STALLS ||
		     (options->command == COMMAND_TABLE && options->trace.filter.pid_count &&
		      !is_of_owners(options));

	if (options->command == COMMAND_SERVE)
		return (struct grouping){ { BY_CONTAINER, BY_POD, BY_JOB }, 3 };
	return (struct grouping){ { by_qp ? BY_QP : BY_PROCESS }, 1 };
}

static enum column sort_of(const struct options *options)
{
	if (options->has_sort)
		return options->table_view == TABLE_CONTROL && options->sort == COLUMN_QPS ?
			       COLUMN_LIVE_QPS :
			       options->sort;
	if (options->table_view == TABLE_STALLS)
		return COLUMN_STUCK;
	return is_of_owners(options) ? COLUMN_CALLS : COLUMN_BYTES;
}

static struct trace_wants wants_of(const struct options *options)
{
	bool all = options->command == COMMAND_SERVE || options->format != FORMAT_TEXT;
	enum column sort = options->sort;
	bool control = all || options->table_view == TABLE_CONTROL || sort >= COLUMN_MRS;
	bool stalls = all || options->table_view == TABLE_STALLS ||
		      (sort >= COLUMN_OUT && sort <= COLUMN_LAST_ERROR);

	if (options->command == COMMAND_EVENTS)
		return (struct trace_wants){ .calls = true,
					     .events = options->failed ? EVENTS_FAILURES :
									 EVENTS_ALL };
	if (options->command == COMMAND_RECORD)
		return (struct trace_wants){ .sends = true,
					     .calls = true,
					     .mrs = true,
					     .origins = true,
					     .events = EVENTS_ALL };
	if (options->command == COMMAND_TOP)
		return (struct trace_wants){ .sends = true,
					     .calls = true,
					     .mrs = control,
					     .outstanding = stalls,
					     .events = EVENTS_FAILURES };
	if (options->command == COMMAND_HIST)
		return (struct trace_wants){ .sends = !is_of_owners(options),
					     .calls = is_of_owners(options) };
	return (struct trace_wants){
		.sends = true, .calls = control, .mrs = control, .outstanding = stalls
	};
}

static enum port_wants port_wants_of(const struct options *options)
{
	bool text = options->format == FORMAT_TEXT;

	switch (options->command) {
	case COMMAND_TABLE:
		return text && options->table_view == TABLE_STALLS ? PORTS_NONE : PORTS_TRAFFIC;
	case COMMAND_TOP:
		return PORTS_ALL;
	case COMMAND_SERVE:
	case COMMAND_RECORD:
		return PORTS_HEALTH;
	case COMMAND_TOPO:
		return PORTS_STATE;
	case COMMAND_PORTS:
		if (options->trace.ports.chosen_count)
			return text ? PORTS_STATE : PORTS_TRAFFIC;
		return text && !options->all ? PORTS_HEALTH : PORTS_ALL;
	default:
		return PORTS_NONE;
	}
}

int validate_options(struct options *options)
{
	static int (*const checks[])(const struct options *) = {
		check_commands, check_file_options, check_formats,
		check_ports,	check_ucx,	    check_combinations,
	};

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		if (checks[i](options))
			return -EINVAL;
	if (options->trace.overhead == 0)
		options->trace.overhead = DEFAULT_OVERHEAD;
	if (!options->trace.max_events)
		options->trace.max_events = DEFAULT_MAX_EVENTS;
	if (options->command == COMMAND_EVENTS)
		options->interval_ns = EVENTS_INTERVAL_NS;
	validate_file_options(options);
	if (!options->by.count)
		options->by = default_grouping(options);
	options->sort = sort_of(options);
	options->trace.wants = wants_of(options);
	options->trace.wants.ucx = options->ucx;
	options->trace.ports.wants = port_wants_of(options);
	options->trace.ports.interval_ns = options->interval_ns;
	options->trace.awaits_listing = options->ready_file;
	/* Who asks for counters many times a second has asked for the commands that this takes. */
	if (options->command == COMMAND_PORTS && options->interval_ns < NS_PER_SECOND &&
	    !options->max_queries)
		options->max_queries = MAX_QUERIES;
	if (options->command == COMMAND_SERVE)
		options->trace.ports.health_period_ns = HEALTH_PERIOD_NS;
	if (options->command == COMMAND_RECORD)
		options->trace.ports.health_period_ns = NS_PER_SECOND;
	return 0;
}
