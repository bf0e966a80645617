// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/prometheus.h"

#include <inttypes.h>
#include <stdlib.h>

#include "model/names.h"
#include "util/util.h"
#include "view/exposition.h"
#include "view/port_metrics.h"

#define PREFIX METRIC_PREFIX

/*
 * A label with no value is written too. That keeps a scrape with honor_labels from giving the
 * host's own processes the `pod` and `namespace` of the pod that we run in.
 */
static void put_label(FILE *out, const char *name, const char *raw)
{
	if (ftell(out))
		fputc(',', out);
	exposition_label(out, name, raw);
}

static void put_number_label(FILE *out, const char *name, int64_t number)
{
	char text[32] = "";

	if (number != UNKNOWN)
		snprintf(text, sizeof(text), "%" PRId64, number);
	put_label(out, name, text);
}

/* Returns whether it has a value. */
static bool put_tag_label(FILE *out, const char *name, const struct tags *tags, enum tag tag,
			  bool wanted)
{
	char room[TAG_SIZE];
	const char *text = wanted ? tags_show(tags, tag, room) : "";

	put_label(out, name, text);
	return text[0];
}

static void put_owner_labels(FILE *out, const struct owner_identity *owner,
			     const struct grouping *by)
{
	bool process = grouping_has(by, BY_PROCESS) || grouping_has(by, BY_QP);
	bool container = process || grouping_has(by, BY_CONTAINER);
	/* A container's name is unique only in its pod. */
	bool pod = container || grouping_has(by, BY_POD);
	bool named = put_tag_label(out, "container", &owner->tags, TAG_CONTAINER_NAME, container);
	char room[TAG_SIZE];

	named |= put_tag_label(out, "pod", &owner->tags, TAG_POD_NAME, pod);
	put_tag_label(out, "pod_uid", &owner->tags, TAG_POD_UID, pod);
	put_tag_label(out, "namespace", &owner->tags, TAG_NAMESPACE, pod);
	named |= put_tag_label(out, "slurm_job_id", &owner->tags, TAG_JOB_ID,
			       process || grouping_has(by, BY_JOB));
	put_label(out, "comm", process || !named ? owner->comm : "");
	if (grouping_has(by, BY_USER))
		put_label(out, "user", owner_show_user(owner, room));
	if (process) {
		put_number_label(out, "pid", owner->pid);
		put_number_label(out, "rank", owner->rank);
	}
}

char *prometheus_labels(const struct row *row, const struct grouping *by)
{
	char *text = NULL;
	size_t size;
	FILE *out = must_have(open_memstream(&text, &size));

	put_label(out, "device", row->qp.device);
	put_number_label(out, "port", row->qp.port);
	put_owner_labels(out, &row->owner, by);
	if (grouping_has(by, BY_QP))
		put_number_label(out, "qpn", row->qp.local.qpn);
	if (grouping_has(by, BY_PEER)) {
		put_label(out, "peer_gid", row->qp.peer.gid);
		put_number_label(out, "peer_lid", row->qp.peer.lid);
	}
	fclose(out);
	return must_have(text);
}

/* A series with its labels, on its way out under one name. */
struct sample {
	FILE *out;
	const char *name;
	const char *labels;
	const struct series *series;
};

static bool has_op(const struct series *series, enum op op)
{
	return op == OP_RECV ? series->has_receives : series->has_sends;
}

/* For each accuracy from the start, since Prometheus misses what a series is born with. */
static void print_accuracies(const struct sample *sample, const char *op,
			     const struct tally *tallies, bool bytes)
{
	for (int i = 0; i < SERIES_ACCURACIES; i++)
		fprintf(sample->out, "%s{%s,op=\"%s\",accuracy=\"%s\"} %" PRIu64 "\n", sample->name,
			sample->labels, op, name_of_accuracy(i),
			bytes ? tallies[i].bytes : tallies[i].wrs);
}

static void print_tallies(const struct sample *sample, bool bytes)
{
	for (int op = 0; op < OP_COUNT; op++)
		if (has_op(sample->series, op))
			print_accuracies(sample, name_of_op(op), sample->series->ops[op], bytes);
}

static void print_bytes(const struct sample *sample)
{
	print_tallies(sample, true);
}

static void print_requests(const struct sample *sample)
{
	print_tallies(sample, false);
}

static void print_port_bytes(const struct sample *sample)
{
	for (int way = 0; sample->series->has_port_bytes && way < DIRECTIONS; way++)
		fprintf(sample->out, "%s{%s,direction=\"%s\"} %" PRIu64 "\n", sample->name,
			sample->labels, exposition_direction(way), sample->series->port_bytes[way]);
}

static void print_histogram(const struct sample *sample, const char *op,
			    const struct tally *tallies, const uint64_t *buckets)
{
	uint64_t count = 0, bytes = 0;

	for (int i = 0; i < SERIES_BUCKETS; i++) {
		char bound[32] = "+Inf";

		if (i < SERIES_BUCKETS - 1)
			snprintf(bound, sizeof(bound), "%" PRIu64, series_bucket_max(i));
		count += buckets[i];
		fprintf(sample->out, "%s_bucket{%s,op=\"%s\",le=\"%s\"} %" PRIu64 "\n",
			sample->name, sample->labels, op, bound, count);
	}
	for (int i = 0; i < SERIES_ACCURACIES; i++)
		bytes += tallies[i].bytes;
	fprintf(sample->out, "%s_sum{%s,op=\"%s\"} %" PRIu64 "\n", sample->name, sample->labels, op,
		bytes);
	fprintf(sample->out, "%s_count{%s,op=\"%s\"} %" PRIu64 "\n", sample->name, sample->labels,
		op, count);
}

/* The other kinds have one size. */
static void print_sizes(const struct sample *sample)
{
	static const enum op sized[] = { OP_WRITE, OP_READ, OP_SEND, OP_RECV };

	for (size_t i = 0; i < ARRAY_SIZE(sized); i++)
		if (has_op(sample->series, sized[i]))
			print_histogram(sample, name_of_op(sized[i]), sample->series->ops[sized[i]],
					sample->series->buckets[sized[i]]);
}

static void print_ucx_tallies(const struct sample *sample, bool bytes)
{
	const struct series_ucx *ucx = sample->series->ucx;

	for (int function = 0; ucx && function < UCX_FUNCTIONS; function++)
		print_accuracies(sample, ucx_name(function), ucx->calls[function], bytes);
}

static void print_ucx_calls(const struct sample *sample)
{
	print_ucx_tallies(sample, false);
}

static void print_ucx_bytes(const struct sample *sample)
{
	print_ucx_tallies(sample, true);
}

static void print_ucx_sizes(const struct sample *sample)
{
	const struct series_ucx *ucx = sample->series->ucx;

	for (int function = 0; ucx && function < UCX_FUNCTIONS; function++)
		print_histogram(sample, ucx_name(function), ucx->calls[function],
				ucx->buckets[function]);
}

static void print_count(const struct sample *sample, uint64_t count, bool known)
{
	if (known)
		fprintf(sample->out, "%s{%s} %" PRIu64 "\n", sample->name, sample->labels, count);
}

static void print_seconds(const struct sample *sample, double seconds, bool known)
{
	if (known)
		fprintf(sample->out, "%s{%s} %.6f\n", sample->name, sample->labels, seconds);
}

static void print_errors(const struct sample *sample)
{
	print_count(sample, sample->series->errors, sample->series->has_receives);
}

static void print_qps(const struct sample *sample)
{
	print_count(sample, sample->series->qps, true);
}

static void print_live_qps(const struct sample *sample)
{
	print_count(sample, sample->series->live_qps, true);
}

static void print_active_qps(const struct sample *sample)
{
	const struct series *series = sample->series;

	print_count(sample, series->active_qps, series->has_sends || series->active_qps);
}

static void print_stall(const struct sample *sample)
{
	print_seconds(sample, sample->series->stalled_seconds,
		      sample->series->stalled_seconds >= 0);
}

static void print_calls(const struct sample *sample)
{
	for (int kind = 0; sample->series->has_control && kind < CALL_KINDS; kind++)
		fprintf(sample->out, "%s{%s,call=\"%s\"} %" PRIu64 "\n", sample->name,
			sample->labels, name_of_call(kind), sample->series->control.calls[kind]);
}

static void print_reg_bytes(const struct sample *sample)
{
	print_count(sample, sample->series->control.reg_bytes, sample->series->has_control);
}

static void print_reg_time(const struct sample *sample)
{
	print_seconds(sample, (double)sample->series->control.reg_ns / NS_PER_SECOND,
		      sample->series->has_control);
}

static void print_mrs(const struct sample *sample)
{
	print_count(sample, sample->series->control.mrs, sample->series->has_control);
}

static void print_mr_bytes(const struct sample *sample)
{
	print_count(sample, sample->series->control.mr_bytes, sample->series->has_control);
}

static void print_polls(const struct sample *sample)
{
	print_count(sample, sample->series->control.polls, sample->series->has_polls);
}

static void print_polled(const struct sample *sample)
{
	print_count(sample, sample->series->control.polled, sample->series->has_polls);
}

static void print_blind_spots(const struct sample *sample)
{
	static const char *const reasons[BLIND_SPOTS] = { "sends_unseen",
							  "sends_partial",
							  "receives_unseen",
							  "receives_partial",
							  "passive",
							  "control",
							  "ucx" };

	for (int spot = 0; spot < BLIND_SPOTS; spot++)
		if (spot != BLIND_UCX || sample->series->ucx ||
		    sample->series->blind_seconds[spot] > 0)
			fprintf(sample->out, "%s{%s,reason=\"%s\"} %.3f\n", sample->name,
				sample->labels, reasons[spot], sample->series->blind_seconds[spot]);
}

static const struct {
	const char *name;
	const char *type;
	const char *help;
	void (*print)(const struct sample *sample);
} families[] = {
	{ PREFIX "bytes_total", "counter",
	  "Payload of accepted work requests and completed receives.", print_bytes },
	{ PREFIX "work_requests_total", "counter", "Accepted work requests and completed receives.",
	  print_requests },
	{ PREFIX "bytes_from_port_total", "counter",
	  "A port's bytes, as an estimate for an unseen owner that has the device to itself.",
	  print_port_bytes },
	{ PREFIX "work_request_size_bytes", "histogram",
	  "Sizes of work requests, whatever the accuracy of their count.", print_sizes },
	{ PREFIX "completion_errors_total", "counter", "Failed completions, flushes included.",
	  print_errors },
	{ PREFIX "queue_pairs", "gauge", "Queue pairs held during the latest interval.",
	  print_qps },
	{ PREFIX "live_queue_pairs", "gauge", "Queue pairs held now.", print_live_qps },
	{ PREFIX "active_queue_pairs", "gauge", "Queue pairs that moved in the latest interval.",
	  print_active_qps },
	{ PREFIX "stalled_seconds", "gauge",
	  "The longest that a queue pair has now waited for a completion, sending nothing new.",
	  print_stall },
	{ PREFIX "control_calls_total", "counter",
	  "Commands that succeeded, by kind, and those of any kind that failed.", print_calls },
	{ PREFIX "reg_mr_bytes_total", "counter", "Memory that has been registered.",
	  print_reg_bytes },
	{ PREFIX "reg_mr_seconds_total", "counter", "Time spent in registering it.",
	  print_reg_time },
	{ PREFIX "memory_regions", "gauge", "Memory regions held now.", print_mrs },
	{ PREFIX "memory_region_bytes", "gauge", "Their total length.", print_mr_bytes },
	{ PREFIX "cq_polls_total", "counter", "Polls of a kernel user's completion queues.",
	  print_polls },
	{ PREFIX "cq_completions_total", "counter", "Completions that those polls found.",
	  print_polled },
	{ PREFIX "ucx_calls_total", "counter", "Calls of UCX's functions that move data.",
	  print_ucx_calls },
	{ PREFIX "ucx_bytes_total", "counter", "Bytes that those calls gave, or offered room for.",
	  print_ucx_bytes },
	{ PREFIX "ucx_call_size_bytes", "histogram", "Sizes of those calls.", print_ucx_sizes },
	{ PREFIX "blind_seconds_total", "counter",
	  "Time during which some of this owner's traffic was not counted.", print_blind_spots },
};

static void print_single(FILE *out, const char *name, const char *type, const char *help,
			 uint64_t value)
{
	exposition_heading(out, name, type, help);
	fprintf(out, "%s %" PRIu64 "\n", name, value);
}

static void print_own(FILE *out, const struct series_set *set)
{
	print_single(out, PREFIX "unseen_owners", "gauge",
		     "Processes and kernel users with queues whose sends cannot be counted.",
		     set->unseen_owners);
	print_single(out, PREFIX "lost_updates_total", "counter",
		     "Updates that were dropped, as when a map was full.", set->lost);
	print_single(out, PREFIX "owners", "gauge", "Sets of labels that have series of their own.",
		     set->count);
	print_single(out, PREFIX "owners_limit", "gauge", "How many can, by --max-owners.",
		     set->limit);
	print_single(out, PREFIX "last_interval_timestamp_seconds", "gauge",
		     "When the figures were last brought up to date.", set->time.tv_sec);
	exposition_heading(out, PREFIX "build_info", "gauge", "The version of rdmasnoop.");
	fputs(PREFIX "build_info{version=\"" VERSION "\"} 1\n", out);
}

static char *overflow_labels(const struct grouping *by)
{
	char *blank = prometheus_labels(
		&(struct row){ .owner = OWNER_UNKNOWN, .qp = QP_IDENTITY_UNKNOWN }, by);
	char *labels;

	if (asprintf(&labels, "%s,overflow=\"true\"", blank) < 0)
		labels = NULL;
	free(blank);
	return must_have(labels);
}

void prometheus_print(FILE *out, const struct series_set *set)
{
	char *overflow = overflow_labels(&set->by);

	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		const char *name = families[i].name;
		const struct series *series;

		exposition_heading(out, name, families[i].type, families[i].help);
		TAILQ_FOREACH(series, &set->list, link)
			families[i].print(&(struct sample){ out, name, series->labels, series });
		if (set->has_overflowed)
			families[i].print(&(struct sample){ out, name, overflow, &set->overflow });
	}
	port_metrics_print(out, &set->ports);
	print_own(out, set);
	free(overflow);
}
