// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A new option needs an entry here, its member in struct options, and its item in rdmasnoop.8. */
#include "cli/option_table.h"

#include <string.h>

#include "cli/trace_start.h"
#include "recording/sink.h"

#define MAX_QPS (1 << 20)

/* Sets of commands. */
enum {
#define COMMAND(id, ...) id = FOR(COMMAND_##id),
#include "cli/commands.def"
#undef COMMAND
	ALL = HELP - 1,
	TRACING = TABLE | TOP | HIST | EVENTS | WHY | SERVE | RECORD,
	WITH_OWNERS = ALL & ~(PORTS | TOPO),
	WITH_ROWS = TABLE | TOP | HIST | QPS | REPORT,
	PRINTING = ALL & ~(TOP | SERVE | RECORD),
};

#define FORMATS .keywords = { "text", "json", "csv", "dot", "mooncake", "perfetto" }
#define SETS(field, parser) .parse = (parser), .member = offsetof(struct options, field)
#define FILTER(field, parser)             \
	SETS(trace.filter.field, parser), \
		.hint = "ports and devices are not a process's; choose with -d, or see owners with `rdmasnoop top`"

const struct option_spec option_table[] = {
	{ "pid", 'p', WITH_OWNERS, "PID[,PID]", "these processes; stop when they have all ended",
	  FILTER(pids, parse_pids),
	  .except = { { QPS | DOCTOR | REPORT, "these processes", NULL } }, .heading = "Filters" },
	{ "children", 0, WITH_OWNERS, NULL, "with -p: their descendants too",
	  FILTER(children, parse_switch) },
	{ "comm", 0, WITH_OWNERS, "COMM", "processes or kernel ULPs of this name",
	  FILTER(comm, parse_text) },
	{ "container", 'c', WITH_OWNERS, "NAME|ID", "a container's processes",
	  FILTER(container, parse_container) },
	{ "pod", 0, WITH_OWNERS, "[NS/]NAME", "a Kubernetes pod's processes",
	  FILTER(pod, parse_pod) },
	{ "job", 0, WITH_OWNERS, "ID[.STEP]", "the processes of a scheduler's job, or of one step",
	  FILTER(job, parse_job) },
	{ "cgroup", 0, WITH_OWNERS, "DIR", "the processes in this cgroup or below it",
	  FILTER(cgroup, parse_cgroup) },
	{ "device", 'd', ALL, "DEV[/PORT]", "one device or port",
	  SETS(trace.filter.device, parse_device) },
	{ "state", 0, QPS, "STATE", "only QPs in this state", SETS(state, parse_state),
	  .keywords = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" } },
	{ "wait", 0, QPS, "N", "first wait until N QPs match", SETS(awaited_qps, parse_number),
	  .max = MAX_QPS },
	{ "timeout", 0, QPS, "SECONDS", "stop waiting after this long, and exit 1",
	  SETS(duration_ns, parse_seconds), .hint = "elsewhere use --duration" },
	{ "failed", 0, EVENTS | REPORT, NULL, "only the events that are failures",
	  SETS(failed, parse_switch) },

	{ "view", 0, TABLE | REPORT, "VIEW",
	  "which columns to show (control has QPs, MRs and calls, stalls has outstanding WRs, and latency has their mean number and time)",
	  SETS(table_view, parse_keyword),
	  .keywords = { "traffic", "control", "stalls", "latency" }, .preset = "traffic",
	  .hint = "leave the command out", .heading = "Output" },
	{ "of", 0, HIST | REPORT, "MEASURE",
	  "what to measure (size and latency are of WRs, and the others are of MR registrations)",
	  SETS(measure, parse_keyword), .keywords = { "size", "mr-size", "reg-latency", "latency" },
	  .preset = "size" },
	{ "show", 0, REPORT, "WHAT",
	  "what to print (by default the summary as text, the totals with --by or --all, and intervals as JSON or CSV)",
	  SETS(show, parse_keyword),
	  .keywords = { "totals", "intervals", "hist", "events", "matrix", "summary" } },
	{ "by", 0, WITH_ROWS | SERVE, "KEY[,KEY]", "group the rows by these", SETS(by, parse_keys),
	  .keywords = { "qp", "process", "container", "pod", "job", "user", "peer", "device",
			"host", "rank" },
	  .keyword_commands = { [BY_QP] = ALL & ~TOP,
				[BY_PEER] = ALL & ~TOP,
				[BY_DEVICE] = ALL & ~TOP,
				[BY_HOST] = REPORT,
				[BY_RANK] = ALL & ~(TOP | SERVE) },
	  .preset = "process",
	  .except = { { TABLE, "group the rows by these (-p and --view stalls make the default qp)",
			NULL },
		      { TOP, "group the rows by one of these", NULL },
		      { QPS, NULL, "qp" },
		      { SERVE, "label the series with these", "container,pod,job" } },
	  .hint = "leave it out, or give it to `rdmasnoop report` for a recording" },
	{ "sort", 0, WITH_ROWS, "COLUMN",
	  "sort by a column's heading (each view has its own default), such as",
	  SETS(sort, parse_column),
	  .keywords = { "bytes", "tx",	   "rx",   "wr/s", "avg-size",	"in-pkt/s", "err",
			"qps",	 "pid",	   "comm", "user", "container", "pod",	    "job",
			"rank",	 "device", "qpn",  "type", "state",	"peer" },
	  .preset = "bytes" },
	{ "all", 'a', TABLE | HIST | PORTS | QPS | REPORT, NULL,
	  "show idle rows too, and every note in full", SETS(all, parse_switch),
	  .except = { { PORTS, "show every counter that is not zero", NULL },
		      { QPS, "show a tenant's processes that have no QP too", NULL } },
	  .ignored_by = ALL & ~SERVE },
	{ "counter", 0, PORTS | TOP | SERVE, "CTR[,CTR]",
	  "also read these counters, of sysfs or ethtool -S",
	  SETS(trace.ports.chosen, parse_counters),
	  .except = { { PORTS, "show only these counters, of sysfs or ethtool -S", NULL } } },
	{ "gpus", 0, PORTS | TOP | SERVE | RECORD, "WHEN",
	  "read the GPUs' NVLink or XGMI (auto: if a link is up, and without -d)",
	  SETS(trace.gpus.choice, parse_keyword), .keywords = { "auto", "always", "never", "only" },
	  .keyword_commands = { [GPUS_ONLY] = PORTS }, .preset = "auto",
	  .except = { { PORTS,
			"read the GPUs' NVLink or XGMI (auto: if a link is up, and without -d, --counter or --csv; only: and no ports)",
			NULL },
		      { SERVE | RECORD,
			"read the GPUs' NVLink or XGMI (auto: if a link is up, and without -d; between CUDA jobs it lets go of NVIDIA's GPUs, so that they can be reset)",
			NULL } } },
	/* The default is more than a job's start-up causes, and less than a loop does. */
	{ "max-events", 0, EVENTS | RECORD, "N",
	  "fold an owner's events of one kind beyond N a second, and its failures beyond N/10",
	  SETS(trace.max_events, parse_number), .max = 1000000, .preset = "500" },
	/* The last of these three counts, so the format is checked, and not the option. */
	{ "format", 0, PRINTING, "FORMAT", "the output format", SETS(format, parse_keyword),
	  FORMATS,
	  .keyword_commands = { ALL & ~RECORD, PRINTING | RECORD, PRINTING & ~(TOPO | WHY),
				TOPO | WHY, TOPO, REPORT },
	  .preset = "text", .ignored_by = ALL },
	{ "json", 'j', PRINTING, NULL, "short for --format json: one object on each line",
	  SETS(format, parse_keyword), FORMATS, .implied = "json", .ignored_by = ALL },
	{ "csv", 0, PRINTING & ~(TOPO | WHY), NULL, "short for --format csv",
	  SETS(format, parse_keyword), FORMATS, .implied = "csv", .ignored_by = ALL },
	{ "merge", 0, REPORT, "FILE",
	  "print this trace of PyTorch, VizTracer, JAX or Ray, with the recordings' tracks added",
	  SETS(merge, parse_text) },
	{ "trace-start", 0, REPORT, "TIME",
	  "when that trace starts, which JAX's do not say: seconds since 1970, an ISO date, or +SECONDS into the recordings",
	  SETS(trace_start, parse_trace_start) },
	{ "output", 'o', RECORD | REPORT, "FILE", "write to this file; .gz is compressed",
	  SETS(output, parse_text),
	  .except = { { RECORD,
			"write to this file, where %h is the host, %p the pid and %q{VAR} a variable; .gz is compressed",
			PATTERN_DEFAULT } } },
	{ "force-overwrite", 'f', RECORD | REPORT, "true|false", "replace a file of that name",
	  SETS(overwrites, parse_truth), .keywords = { "true", "false" }, .implied = "true" },

	{ "listen", 0, SERVE, "HOST:PORT",
	  "listen here; :9877 is every address (default: 127.0.0.1:9877)",
	  SETS(listen, parse_listen), .heading = "Serving" },
	/* The default is several scrapes at any usual interval, and Prometheus's lookback delta. */
	{ "expire", 0, SERVE, "SECONDS", "drop an owner's series this long after it ends",
	  SETS(expire_ns, parse_seconds), .preset = "300" },
	{ "max-owners", 0, SERVE, "N", "sum the owners beyond N into one series",
	  SETS(max_owners, parse_number), .max = 20000, .preset = "500" },

	{ "user", 'u', RECORD, "USER", "run CMD as this user, who then owns the file",
	  SETS(user, parse_user), .heading = "Running CMD" },
	{ "sudo-user", 0, RECORD, NULL, "the same, for the user who ran sudo",
	  SETS(as_sudo_user, parse_switch) },
	{ "allow-untraced", 0, RECORD, NULL, "run CMD even if it cannot be traced",
	  SETS(allows_untraced, parse_switch) },

	/* Its default is also that of INTERVAL, and how often `events` sorts and prints. */
	{ "interval", 'i', RECORD, "SECONDS", "record this often; at least 10ms",
	  SETS(interval_ns, parse_seconds), .preset = "1",
	  .except = { { RECORD, NULL, "100ms" }, { EVENTS, NULL, "250ms" } },
	  .hint = "elsewhere the interval stands alone", .heading = "Collection" },
	{ "duration", 0, TRACING | PORTS, "SECONDS", "stop after this long",
	  SETS(duration_ns, parse_seconds), .ignored_by = ALL & ~REPORT,
	  .except = { { WHY, "watch this long, or judge this much of each recording's end",
			"5" } } },
	{ "ready-file", 0, TRACING | PORTS | TOPO | QPS, "FILE",
	  "create this file once counting has begun", SETS(ready_file, parse_text),
	  .except = { { TOPO | QPS, "create this file after printing", NULL } },
	  .ignored_by = ALL },
	{ "source", 0, TRACING | DOCTOR, "SOURCE",
	  "how to count (auto reads mlx5's queues and probes other providers within a budget; probe counts every WR, whatever it costs; ring only reads mlx5's queues)",
	  SETS(trace.source, parse_keyword), .keywords = { "auto", "probe", "ring" },
	  .preset = "auto", .ignored_by = ALL },
	{ "overhead", 0, TRACING, "PERCENT", "that budget, as a share of one CPU for each process",
	  SETS(trace.overhead, parse_percent), .preset = "1", .ignored_by = ALL },
	{ "ucx", 0, TABLE | HIST | SERVE | RECORD, NULL,
	  "also count calls into UCX, within that budget", SETS(ucx, parse_switch),
	  .ignored_by = REPORT },
	{ "no-return-probes", 0, TRACING | DOCTOR, NULL,
	  "use no uretprobes; failed posts then count too",
	  SETS(trace.no_return_probes, parse_switch), .ignored_by = ALL },
	{ "max-qps", 0, TRACING | DOCTOR, "N", "size the BPF maps for N QPs",
	  SETS(trace.max_qps, parse_number), .max = MAX_QPS, .preset = "16384", .ignored_by = ALL },
	{ "max-queries", 0, ALL & ~REPORT, "N",
	  "cause at most N firmware commands a second (default: all of root's runs share 240)",
	  SETS(max_queries, parse_number), .max = MAX_QUERIES, .ignored_by = ALL,
	  .except = { { PORTS,
			"cause at most N firmware commands a second (default: all of root's runs share 240, unless INTERVAL is under a second)",
			NULL } } },
	{ "host-root", 0, ALL & ~REPORT, "DIR",
	  "in a container: where the host's files are mounted", SETS(trace.host_root, parse_text),
	  .ignored_by = ALL },
	{ "sysfs", 0, PORTS | TOPO | TOP, "DIR", "read this copy of /sys, and nothing of this host",
	  SETS(trace.ports.sysfs, parse_text) },
	{ "nvlink", 0, TOPO, "FILE", "read the saved output of nvidia-smi topo -m",
	  SETS(nvlink_file, parse_text) },

	{ "verbose", 'v', ALL, NULL, "say what is loaded and probed, and why it fails",
	  SETS(verbose, parse_switch), .heading = "General" },
	{ "help", 'h', ALL | HELP, NULL, "print this help", SETS(wants_help, parse_switch) },
	{ "version", 'V', ALL, NULL, "print the version", SETS(wants_version, parse_switch) },
	{},
};

_Static_assert(ARRAY_SIZE(option_table) <= MAX_OPTIONS, "too many options");

const struct option_spec *option_named(const char *name)
{
	const struct option_spec *option = option_table;

	while (strcmp(option->name, name) != 0)
		option++;
	return option;
}

struct option_text option_text(const struct option_spec *option, enum command command)
{
	struct option_text own = {};

	for (size_t i = 0; i < ARRAY_SIZE(option->except); i++)
		if (option->except[i].commands & FOR(command))
			own = option->except[i];
	own.help = own.help ?: option->help;
	own.preset = own.preset ?: option->preset;
	return own;
}

bool option_is_given(const struct options *options, const void *member)
{
	for (const struct option_spec *option = option_table; option->name; option++)
		if (options->given & option_bit(option) &&
		    (const char *)options + option->member == member)
			return true;
	return false;
}
