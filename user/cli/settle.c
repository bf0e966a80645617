// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/settle.h"

#include "cli/value.h"

#define DEFAULT_OVERHEAD 0.01
/* More than a job's start gives, and less than a loop does. */
#define DEFAULT_MAX_EVENTS 500
/* Events are put in order, and printed, this often. */
#define EVENTS_INTERVAL_NS (250 * NS_PER_MS)

static int check_commands(const struct options *options)
{
	enum command command = options->command;

	if (options->state && command != COMMAND_QPS)
		return usage_error("--state belongs to `rdmasnoop qps`");
	if (options->has_serve_option && command != COMMAND_SERVE)
		return usage_error(
			"--listen, --expire and --max-owners belong to `rdmasnoop serve`");
	if ((options->failed || options->trace.max_events) && command != COMMAND_EVENTS)
		return usage_error("--failed and --max-events belong to `rdmasnoop events`");
	if (options->has_measure && command != COMMAND_HIST)
		return usage_error("--of belongs to `rdmasnoop hist`");
	if (options->has_aspect && command != COMMAND_TABLE)
		return usage_error("--view chooses the table's columns; leave the command out");
	if ((options->by.count || options->has_sort) &&
	    (command == COMMAND_EVENTS || command == COMMAND_DOCTOR))
		return usage_error(
			"this command has no rows to group or sort; leave --by and --sort out");
	if (options->format != FORMAT_TEXT && command == COMMAND_SERVE)
		return usage_error(
			"serve has only Prometheus's format; for JSON or CSV leave `serve` out");
	return 0;
}

static bool is_of_owners(const struct options *options)
{
	return options->aspect == ASPECT_CONTROL || options->measure != MEASURE_SIZE;
}

static int check_combinations(const struct options *options)
{
	const struct filter *filter = &options->trace.filter;

	if (filter->children && !filter->pid_count)
		return usage_error("--children needs -p to say whose");
	if (options->trace.overhead > 0 && options->trace.source != SOURCE_AUTO)
		return usage_error(
			"--overhead is the budget of --source auto; leave one of them out");
	if (is_of_owners(options) && grouping_splits_owners(&options->by))
		return usage_error(
			"calls and memory regions are not a QP's or a peer's; use --by process, container, pod, job, user or device");
	return 0;
}

static struct grouping default_grouping(const struct options *options)
{
	bool by_qp = options->command == COMMAND_QPS || options->aspect == ASPECT_STALLS ||
		     (options->command == COMMAND_TABLE && options->trace.filter.pid_count &&
		      !is_of_owners(options));

	if (options->command == COMMAND_SERVE)
		return (struct grouping){ { BY_CONTAINER, BY_POD, BY_JOB }, 3 };
	return (struct grouping){ { by_qp ? BY_QP : BY_PROCESS }, 1 };
}

static enum column sort_of(const struct options *options)
{
	if (options->has_sort)
		return options->aspect == ASPECT_CONTROL && options->sort == COLUMN_QPS ?
			       COLUMN_LIVE_QPS :
			       options->sort;
	if (options->aspect == ASPECT_STALLS)
		return COLUMN_STUCK;
	return is_of_owners(options) ? COLUMN_CALLS : COLUMN_BYTES;
}

static struct trace_wants wants_of(const struct options *options)
{
	bool all = options->command == COMMAND_SERVE || options->format != FORMAT_TEXT;
	enum column sort = options->sort;
	bool control = all || options->aspect == ASPECT_CONTROL || sort >= COLUMN_MRS;
	bool stalls = all || options->aspect == ASPECT_STALLS ||
		      (sort >= COLUMN_OUT && sort <= COLUMN_LAST_ERROR);

	if (options->command == COMMAND_EVENTS)
		return (struct trace_wants){ .calls = true,
					     .events = options->failed ? NOTICES_FAILURES :
									 NOTICES_ALL };
	if (options->command == COMMAND_HIST)
		return (struct trace_wants){ .sends = !is_of_owners(options),
					     .calls = is_of_owners(options) };
	return (struct trace_wants){
		.sends = true, .calls = control, .regions = control, .backlogs = stalls
	};
}

int settle_options(struct options *options)
{
	int err = check_commands(options) ?: check_combinations(options);

	if (err)
		return err;
	if (options->trace.overhead == 0)
		options->trace.overhead = DEFAULT_OVERHEAD;
	if (!options->trace.max_events)
		options->trace.max_events = DEFAULT_MAX_EVENTS;
	if (options->command == COMMAND_EVENTS)
		options->interval_ns = EVENTS_INTERVAL_NS;
	if (!options->by.count)
		options->by = default_grouping(options);
	options->sort = sort_of(options);
	options->trace.wants = wants_of(options);
	return 0;
}
