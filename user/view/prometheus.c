// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/prometheus.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/job_id.h"
#include "model/names.h"
#include "util/text.h"
#include "view/gpus.h"

#define PREFIX "rdmasnoop_"

/* A size histogram has every other bucket's bound, from 63 B to 16 MiB - 1, and then +Inf. */
#define FIRST_BOUND 6
#define LAST_BOUND 24

/* Label names and their values, in turn. */
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const char *const directions[DIRECTIONS] = { "tx", "rx" };

/*
 * A label with no value is written too. That keeps a scrape with honor_labels from giving the
 * host's own processes the `pod` and `namespace` of the pod that we run in.
 */
void put_label(FILE *out, const char *name, const char *raw)
{
	char text[TEXT_ESCAPED_SIZE(TAG_SIZE)];

	text_escape(text, sizeof(text), raw, TEXT_PLAIN);
	/* Every set of labels starts with the device. */
	fprintf(out, "%s%s=\"", strcmp(name, "device") != 0 ? "," : "", name);
	for (const char *at = text; *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
	}
	fputc('"', out);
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
	bool job = process || grouping_has(by, BY_JOB);
	bool named = put_tag_label(out, "container", &owner->tags, TAG_CONTAINER_NAME, container);
	char room[TAG_SIZE];

	named |= put_tag_label(out, "pod", &owner->tags, TAG_POD_NAME, pod);
	put_tag_label(out, "pod_uid", &owner->tags, TAG_POD_UID, pod);
	put_tag_label(out, "namespace", &owner->tags, TAG_NAMESPACE, pod);
	put_tag_label(out, "slurm_job_id", &owner->tags, TAG_JOB_ID,
		      job && job_is_under(&owner->tags, SCHEDULER_SLURM));
	named |= put_tag_label(out, "job_id", &owner->tags, TAG_JOB_ID, job);
	put_tag_label(out, "scheduler", &owner->tags, TAG_SCHEDULER, job);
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

/* A series or a port, while one metric of it is printed. */
struct sample {
	FILE *out;
	const struct metric *metric;
	const char *labels; /* of the series */
	const struct series *series;
	const struct port *port;
};

struct metric {
	const char *name;
	const char *type;
	void (*print)(const struct sample *sample);
	const char *help;
	enum field_id field; /* only for an owner's metric */
};

/* All of a line but its value. `more` labels may be NULL. */
static void print_name(const struct sample *sample, const char *suffix, const char *const *more)
{
	fprintf(sample->out, PREFIX "%s%s{%s", sample->metric->name, suffix, sample->labels ?: "");
	if (sample->port) {
		put_label(sample->out, "device", sample->port->device);
		put_number_label(sample->out, "port", sample->port->number);
		if (sample->port->is_member)
			put_label(sample->out, "member", sample->port->netdev);
	}
	for (; more && *more; more += 2)
		put_label(sample->out, more[0], more[1]);
	fputs("} ", sample->out);
}

static void print_part(const struct sample *sample, const char *suffix, uint64_t value,
		       const char *const *more)
{
	print_name(sample, suffix, more);
	fprintf(sample->out, "%" PRIu64 "\n", value);
}

static void print_sample(const struct sample *sample, uint64_t value, const char *const *more)
{
	print_part(sample, "", value, more);
}

static void print_seconds(const struct sample *sample, double seconds, int digits,
			  const char *const *more)
{
	print_name(sample, "", more);
	fprintf(sample->out, "%.*f\n", digits, seconds);
}

static bool is_known(const struct sample *sample)
{
	return sample->series->known[sample->metric->field] ||
	       !row_fields[sample->metric->field].accuracy;
}

/* For a regular field. The functions after it are for the others that model/fields.def names. */
static void print_value(const struct sample *sample)
{
	enum field_id id = sample->metric->field;
	double value = field_value(&sample->series->sum, id);

	if (is_known(sample) && value >= 0 && row_fields[id].type == FIELD_IS_SECONDS)
		print_seconds(sample, value, 6, NULL);
	else if (is_known(sample) && value >= 0)
		print_sample(sample, field_count(&sample->series->sum, id), NULL);
}

static void print_nanoseconds(const struct sample *sample)
{
	if (is_known(sample))
		print_seconds(sample,
			      field_value(&sample->series->sum, sample->metric->field) /
				      NS_PER_SECOND,
			      6, NULL);
}

static bool has_op(const struct series *series, enum op op)
{
	return series->known[op == OP_RECV ? FIELD_ERRORS : FIELD_WRS];
}

/* By Prometheus's convention, a metric's name ends with its unit. */
static bool counts_bytes(const struct sample *sample)
{
	return text_ends_with(sample->metric->name, "bytes_total");
}

/* Every accuracy is there from the start, because Prometheus misses a series' first value. */
static void print_tallies(const struct sample *sample, const char *op, const struct tally *tallies)
{
	for (int i = 0; i < SERIES_ACCURACIES; i++)
		print_sample(sample, counts_bytes(sample) ? tallies[i].bytes : tallies[i].count,
			     LABELS("op", op, "accuracy", name_of_accuracy(i)));
}

static void print_histogram(const struct sample *sample, const char *op,
			    const struct histogram *sizes)
{
	uint64_t count = histogram_count_to(sizes, SIZE_BUCKETS);
	char bound[32];

	for (int bucket = FIRST_BOUND; bucket <= LAST_BOUND; bucket += 2) {
		snprintf(bound, sizeof(bound), "%" PRIu64, bucket_max(bucket));
		print_part(sample, "_bucket", histogram_count_to(sizes, bucket),
			   LABELS("op", op, "le", bound));
	}
	print_part(sample, "_bucket", count, LABELS("op", op, "le", "+Inf"));
	print_part(sample, "_sum", sizes->sum, LABELS("op", op));
	print_part(sample, "_count", count, LABELS("op", op));
}

static void print_ops(const struct sample *sample)
{
	for (int op = 0; op < OP_COUNT; op++)
		if (has_op(sample->series, op))
			print_tallies(sample, name_of_op(op), sample->series->ops[op]);
}

/* Atomics and the other ops have only one size. */
static void print_op_sizes(const struct sample *sample)
{
	for (int op = 0; op < OP_COUNT; op++)
		if (has_op(sample->series, op) && op != OP_ATOMIC && op != OP_OTHER)
			print_histogram(sample, name_of_op(op), row_op(&sample->series->sum, op));
}

static void print_ucx(const struct sample *sample)
{
	for (int function = 0; is_known(sample) && function < UCX_FUNCTIONS; function++)
		print_tallies(sample, ucx_name(function), sample->series->ucx[function]);
}

static void print_ucx_sizes(const struct sample *sample)
{
	for (int function = 0; is_known(sample) && function < UCX_FUNCTIONS; function++)
		print_histogram(sample, ucx_name(function),
				&sample->series->sum.ucx->calls[function]);
}

static void print_directions(const struct sample *sample, const uint64_t *bytes)
{
	for (int way = 0; way < DIRECTIONS; way++)
		print_sample(sample, bytes[way], LABELS("direction", directions[way]));
}

static void print_latency(const struct sample *sample)
{
	for (int i = 0; is_known(sample) && i < SERIES_ACCURACIES; i++) {
		const struct latency_tally *tally = &sample->series->latency[i];
		const char *const *labels = LABELS("accuracy", name_of_accuracy(i));

		print_name(sample, "_sum", labels);
		fprintf(sample->out, "%.9f\n", (double)tally->ns / NS_PER_SECOND);
		print_part(sample, "_count", tally->wrs, labels);
	}
}

static void print_depth(const struct sample *sample)
{
	for (int i = 0; is_known(sample) && i < SERIES_ACCURACIES; i++)
		print_seconds(sample, sample->series->latency[i].depth_seconds, 6,
			      LABELS("accuracy", name_of_accuracy(i)));
}

static void print_port_bytes(const struct sample *sample)
{
	if (sample->series->sum.from_port)
		print_directions(sample, sample->series->sum.port_bytes);
}

static void print_io_bytes(const struct sample *sample)
{
	if (is_known(sample))
		print_directions(sample, sample->series->sum.io_bytes);
}

static void print_active_qps(const struct sample *sample)
{
	if (has_op(sample->series, OP_SEND) || sample->series->sum.active_qps)
		print_sample(sample, sample->series->sum.active_qps, NULL);
}

static void print_calls(const struct sample *sample)
{
	for (int kind = 0; is_known(sample) && kind < CALL_KINDS; kind++)
		print_sample(sample, sample->series->sum.control.calls[kind],
			     LABELS("call", name_of_call(kind)));
}

static void print_gaps(const struct sample *sample)
{
	static const char *const reasons[COVERAGE_GAPS] = {
		"sends_unseen", "sends_partial", "receives_unseen", "receives_partial", "passive",
		"control",	"ucx",
	};
	const struct series *series = sample->series;

	for (int gap = 0; gap < COVERAGE_GAPS; gap++)
		if (gap != GAP_UCX || series->known[FIELD_UCX] || series->gap_seconds[gap] > 0)
			print_seconds(sample, series->gap_seconds[gap], 3,
				      LABELS("reason", reasons[gap]));
}

static const struct metric owner_metrics[] = {
#define METRIC(field, name, type, print, help) { name, type, print, help, FIELD_##field },
#include "model/fields.def"
};

/* A total that lacks one of its counters would look like a reset. */
static void print_totals(const struct sample *sample)
{
	const struct port_figure *totals =
		&sample->port->totals[counts_bytes(sample) ? SUM_TX_BYTES : SUM_TX_PACKETS];

	for (int way = 0; way < DIRECTIONS; way++)
		if (totals[way].known && !totals[way].partial)
			print_sample(sample, totals[way].value,
				     LABELS("direction", directions[way]));
}

static void print_unaccounted(const struct sample *sample)
{
	for (int way = 0; way < DIRECTIONS; way++)
		if (sample->port->totals[way].known)
			print_sample(sample, sample->port->account.unaccounted_so_far[way],
				     LABELS("direction", directions[way]));
}

static void print_counters(const struct sample *sample)
{
	for (size_t i = 0; i < sample->port->counter_count; i++) {
		const struct counter *counter = &sample->port->counters[i];
		bool of_traffic = counter->sum < TRAFFIC_SUMS;
		const char *kind = of_traffic ? "traffic" : name_of_sum(counter->sum) ?: "other";

		if ((!of_traffic || counter->chosen) && counter_is_usable(counter))
			print_sample(sample, counter->value,
				     LABELS("kind", kind, "counter", counter->name));
	}
}

static void print_unusable(const struct sample *sample)
{
	for (size_t i = 0; i < sample->port->counter_count; i++) {
		const struct counter *counter = &sample->port->counters[i];
		const char *reason = counter->state == COUNTER_STUCK  ? "stuck" :
				     counter->state == COUNTER_FAILED ? "unreadable" :
									"rate_limited";

		if (!counter_is_usable(counter))
			print_sample(sample, 1, LABELS("counter", counter->name, "reason", reason));
	}
}

static void print_active(const struct sample *sample)
{
	if (sample->port->state[0])
		print_sample(sample, port_is_active(sample->port), NULL);
}

static void print_up(const struct sample *sample)
{
	if (sample->port->state[0])
		print_sample(sample, !port_has_no_link(sample->port), NULL);
}

static void print_rate(const struct sample *sample)
{
	if (sample->port->rate_bps != UNKNOWN)
		print_sample(sample, sample->port->rate_bps / 8, NULL);
}

static void print_info(const struct sample *sample)
{
	const struct port *port = sample->port;

	print_sample(sample, 1,
		     LABELS("state", port->state, "link_layer", port->link_layer, "driver",
			    port->driver, "netdev", port->netdev));
}

static const struct metric port_metrics[] = {
	{ "port_bytes_total", "counter", print_totals,
	  "Bytes as the port counts them, headers included.", 0 },
	{ "port_packets_total", "counter", print_totals, "Packets as the port counts them.", 0 },
	{ "port_unaccounted_bytes_total", "counter", print_unaccounted,
	  "An estimate of the port's bytes that no owner accounts for.", 0 },
	{ "port_statistic_total", "counter", print_counters,
	  "The port's counters of drops, errors and congestion, and those of --counter.", 0 },
	{ "port_statistic_unusable", "gauge", print_unusable,
	  "A counter that is left out, being stuck at its maximum, unreadable or rate_limited.",
	  0 },
	{ "port_active", "gauge", print_active, "Whether the port's state is ACTIVE.", 0 },
	{ "port_rate_bytes_per_second", "gauge", print_rate, "The link's rate in each direction.",
	  0 },
	{ "port_info", "gauge", print_info, "The port's state, link layer, driver and interface.",
	  0 },
};

/* These have names of their own, so that a sum over a port's metric counts nothing twice. */
static const struct metric member_metrics[] = {
	{ "port_member_bytes_total", "counter", print_totals,
	  "Bytes on the link of a bond's member, those of other traffic included.", 0 },
	{ "port_member_packets_total", "counter", print_totals,
	  "Packets on the link of a bond's member.", 0 },
	{ "port_member_up", "gauge", print_up, "Whether a bond's member has a link.", 0 },
	{ "port_member_active", "gauge", print_active,
	  "Whether the bond sends on a member: it is up, and not a backup.", 0 },
	{ "port_member_rate_bytes_per_second", "gauge", print_rate,
	  "A member's rate in each direction.", 0 },
};

void print_heading(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name, type);
}

static void print_single(FILE *out, const char *name, const char *type, const char *help,
			 uint64_t value)
{
	print_heading(out, name, type, help);
	fprintf(out, PREFIX "%s %" PRIu64 "\n", name, value);
}

static void print_own(FILE *out, const struct series_set *set)
{
	print_single(out, "unseen_owners", "gauge",
		     "Processes and kernel users with queues whose sends cannot be counted.",
		     set->unseen_owners);
	print_single(out, "lost_updates_total", "counter",
		     "Updates that were dropped, as when a map was full.", set->lost);
	print_single(out, "owners", "gauge", "Sets of labels that have series of their own.",
		     set->index.count);
	print_single(out, "owners_limit", "gauge", "How many can, by --max-owners.", set->limit);
	print_single(out, "last_interval_timestamp_seconds", "gauge",
		     "When the figures were last brought up to date.", set->time.tv_sec);
	print_heading(out, "build_info", "gauge", "The version of rdmasnoop.");
	fputs(PREFIX "build_info{version=\"" VERSION "\"} 1\n", out);
}

static void print_ports(FILE *out, const struct snapshot *ports)
{
	size_t count;
	const struct port **list = snapshot_list_ports(ports, &count);

	for (const struct metric *metric = port_metrics;
	     metric < port_metrics + ARRAY_SIZE(port_metrics); metric++) {
		/* A bond's port has its counters of link errors only in its members. */
		bool of_members =
			metric->print == print_counters || metric->print == print_unusable;

		print_heading(out, metric->name, metric->type, metric->help);
		for (size_t i = 0; i < count; i++)
			if (of_members || !list[i]->is_member)
				metric->print(&(struct sample){ out, metric, .port = list[i] });
	}
	for (const struct metric *metric = member_metrics;
	     count > ports->port_count && metric < member_metrics + ARRAY_SIZE(member_metrics);
	     metric++) {
		print_heading(out, metric->name, metric->type, metric->help);
		for (size_t i = 0; i < count; i++)
			if (list[i]->is_member)
				metric->print(&(struct sample){ out, metric, .port = list[i] });
	}
	free(list);
}

static char *overflow_labels(const struct grouping *by)
{
	char *blank = prometheus_labels(&row_blank, by);
	char *labels;

	if (asprintf(&labels, "%s,overflow=\"true\"", blank) < 0)
		labels = NULL;
	free(blank);
	return must_have(labels);
}

void prometheus_print(FILE *out, const struct series_set *set)
{
	char *overflow = overflow_labels(&set->by);

	for (size_t i = 0; i < ARRAY_SIZE(owner_metrics); i++) {
		const struct metric *metric = &owner_metrics[i];
		const struct series *series;

		print_heading(out, metric->name, metric->type, metric->help);
		TAILQ_FOREACH(series, &set->list, link)
			metric->print(
				&(struct sample){ out, metric, series->labels, series, NULL });
		if (set->has_overflowed)
			metric->print(
				&(struct sample){ out, metric, overflow, &set->overflow, NULL });
	}
	print_ports(out, &set->ports);
	gpu_metrics_print(out, &set->ports.gpus);
	print_own(out, set);
	free(overflow);
}
