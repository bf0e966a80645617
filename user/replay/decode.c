// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "replay/decode.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/names.h"
#include "util/text.h"
#include "util/util.h"

/* More than any kind of event has. */
#define MOST_DETAILS 32

/* Its tags point into `texts`. */
static struct owner_identity get_owner(struct getter *getter, json_object *object,
				       char texts[TAG_COUNT][TAG_SIZE])
{
	static const char *const places[TAG_COUNT][2] = {
		[TAG_USER] = { NULL, "user" },
		[TAG_CONTAINER_ID] = { "container", "id" },
		[TAG_CONTAINER_NAME] = { "container", "name" },
		[TAG_RUNTIME] = { "container", "runtime" },
		[TAG_POD_UID] = { "pod", "uid" },
		[TAG_POD_NAME] = { "pod", "name" },
		[TAG_NAMESPACE] = { "pod", "namespace" },
		[TAG_JOB_ID] = { "job", "id" },
		[TAG_JOB_STEP] = { "job", "step" },
	};
	struct owner_identity owner = {
		.pid = get_number(getter, object, "pid"),
		.start = get_number(getter, object, "start"),
		.uid = get_number(getter, object, "uid"),
		.rank = get_number(getter, object, "rank"),
	};

	get_into(getter, object, "comm", owner.comm);
	for (int tag = 0; tag < TAG_COUNT; tag++) {
		json_object *inner = places[tag][0] ? get_typed(getter, object, places[tag][0],
								json_type_object) :
						      object;

		if (get_into(getter, inner, places[tag][1], texts[tag])[0])
			owner.tags.of[tag] = texts[tag];
	}
	return owner;
}

static struct endpoint get_endpoint(struct getter *getter, json_object *object, const char *name)
{
	json_object *inner = get_typed(getter, object, name, json_type_object);
	struct endpoint end = { get_number(getter, inner, "qpn"), get_number(getter, inner, "lid"),
				"" };

	get_into(getter, inner, "gid", end.gid);
	return end;
}

static struct qp_identity get_qp(struct getter *getter, json_object *object)
{
	struct qp_identity qp = {
		.serial = get_number(getter, object, "serial"),
		.port = get_number(getter, object, "port"),
		.type = get_word(getter, object, "qp_type"),
		.state = get_word(getter, object, "state"),
		.local = get_endpoint(getter, object, "local"),
		.peer = get_endpoint(getter, object, "peer"),
	};

	get_into(getter, object, "device", qp.device);
	return qp;
}

static struct quality get_quality(struct getter *getter, json_object *object, const char *name,
				  const char *note)
{
	char text[16];

	get_into(getter, object, name, text);
	for (enum accuracy accuracy = 0; accuracy <= ACCURACY_UNSEEN; accuracy++)
		if (!strcmp(text, name_of_accuracy(accuracy)))
			return (struct quality){ accuracy, get_word(getter, object, note) };
	getter->failed = true;
	return (struct quality){ ACCURACY_UNSEEN, NULL };
}

/* Adds the row's histogram of that name to `counts`, and returns its sum. */
static uint64_t get_buckets(struct getter *getter, json_object *row, const char *name,
			    uint64_t *counts)
{
	json_object *histograms = get_typed(getter, row, "histograms", json_type_object);
	json_object *buckets = get_typed(getter, histograms, name, json_type_array);
	uint64_t sum = 0;

	for (size_t i = 0; i < get_length(buckets); i++) {
		json_object *bucket = get_item(getter, buckets, i, json_type_object);
		uint64_t count = get_count(getter, bucket, "count");

		counts[bucket_of(get_count(getter, bucket, "min"))] += count;
		sum += count;
	}
	return sum;
}

static void get_ops(struct getter *getter, json_object *object, struct row *row)
{
	json_object *ops = get_typed(getter, object, "ops", json_type_object);

	for (int op = 0; op < OP_COUNT; op++) {
		json_object *tally = get_typed(getter, ops, name_of_op(op), json_type_object);

		row_count(row, op, 0, get_count(getter, tally, "wrs"),
			  get_count(getter, tally, "bytes"));
		if (!tally || !row->buckets)
			continue;
		row->buckets[op][0] = 0;
		getter->failed |= get_buckets(getter, object, name_of_op(op), row->buckets[op]) !=
				  row->ops[op].wrs;
	}
}

static struct psn_total get_psns(struct getter *getter, json_object *object, const char *name,
				 const char *least)
{
	bool whole = get_has(object, name);

	return (struct psn_total){ get_count(getter, object, whole ? name : least), whole };
}

static void get_traffic(struct getter *getter, json_object *object, struct row *row)
{
	row->source = get_word(getter, object, "source");
	row->sends = get_quality(getter, object, "accuracy", "note");
	row->receives = get_quality(getter, object, "recv_accuracy", "recv_note");
	get_ops(getter, object, row);
	row->unread_sends = get_count(getter, object, "unread_sends");
	row->unread_receives = get_count(getter, object, "unread_receives");
	row->within_port = get_flag(getter, object, "within_port");
	row->from_port = row->source && !strcmp(row->source, SOURCE_NAME_PORT);
	if (row->from_port) {
		row->port_bytes[SUM_TX_BYTES] = get_count(getter, object, "tx_bytes");
		row->port_bytes[SUM_RX_BYTES] = get_count(getter, object, "rx_bytes");
	}
	row->sq_psns = get_psns(getter, object, "sq_psns", "sq_psns_least");
	row->rq_psns = get_psns(getter, object, "rq_psns", "rq_psns_least");
	if (get_has(object, "passive"))
		row->passive = get_flag(getter, object, "passive") ? PASSIVE_YES : PASSIVE_NO;
}

static void get_progress(struct getter *getter, json_object *object, struct row *row,
			 uint64_t time_ns)
{
	row->qps = get_count(getter, object, "qps");
	row->live_qps = get_count(getter, object, "live_qps");
	row->active_qps = get_count(getter, object, "active_qps");
	row->errors = get_count(getter, object, "errors");
	row->last_error = get_word(getter, object, "last_error");
	row->last_error_ns = row->last_error ? time_ns : 0;
	row->root_error = get_word(getter, object, "root_error");
	row->root_error_ns = row->root_error ? time_ns : 0;
	row->progress = (struct progress){
		MIN(get_number(getter, object, "outstanding"), INT32_MAX),
		get_seconds(getter, object, "idle_seconds"),
		get_seconds(getter, object, "stalled_seconds"),
		get_flag(getter, object, "idle_since_start"),
	};
}

static void get_control(struct getter *getter, json_object *object, struct row *row)
{
	json_object *calls = get_typed(getter, object, "control", json_type_object);
	struct control_figures *control = &row->control;

	row->control_quality = get_quality(getter, object, "control_accuracy", "control_note");
	for (int kind = 0; kind < CALL_KINDS; kind++)
		control->calls[kind] = get_count(getter, calls, name_of_call(kind));
	control->reg_bytes = get_count(getter, calls, "reg_mr_bytes");
	control->reg_ns = get_count(getter, object, "reg_mr_ns");
	control->mrs = get_count(getter, object, "mrs");
	control->mr_bytes = get_count(getter, object, "mr_bytes");
	row->has_polls = get_has(object, "cq_polls");
	control->polls = get_count(getter, object, "cq_polls");
	control->polled = get_count(getter, object, "cq_completions");
	for (int measure = MEASURE_MR_SIZE; measure < MEASURES; measure++) {
		uint64_t counts[SIZE_BUCKETS] = {};

		if (get_buckets(getter, object, name_of_measure(measure), counts))
			for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
				control_count(control, measure, bucket, counts[bucket]);
	}
}

static struct ucx_figures *get_ucx(struct getter *getter, json_object *object)
{
	json_object *functions = get_typed(getter, object, "ucx", json_type_object);
	struct ucx_figures *ucx = must_alloc(sizeof(*ucx));
	char name[UCX_OP_SIZE];

	ucx->quality = get_quality(getter, object, "ucx_accuracy", "ucx_note");
	for (int function = 0; function < UCX_FUNCTIONS; function++) {
		json_object *tally =
			get_typed(getter, functions, ucx_name(function), json_type_object);

		ucx->calls[function] = (struct tally){ get_count(getter, tally, "calls"),
						       get_count(getter, tally, "bytes") };
		get_buckets(getter, object, ucx_op(name, function), ucx->buckets[function]);
	}
	return ucx;
}

void decode_row(struct getter *getter, struct snapshot *snapshot, json_object *object)
{
	char texts[TAG_COUNT][TAG_SIZE];
	struct owner_identity owner = get_owner(getter, object, texts);
	struct row *row = snapshot_add_owner(snapshot, &owner);

	row->qp = get_qp(getter, object);
	row->rdma_status = get_word(getter, object, "rdma_status");
	row->aside = get_flag(getter, object, "aside");
	get_traffic(getter, object, row);
	get_progress(getter, object, row, ns_of(snapshot->time));
	get_control(getter, object, row);
	if (get_has(object, "ucx_accuracy"))
		row->ucx = get_ucx(getter, object);
}

void decode_origin(struct getter *getter, struct snapshot *snapshot, json_object *object)
{
	json_object *ancestors = get_typed(getter, object, "ancestors", json_type_array);
	json_object *lines = get_typed(getter, object, "cgroups", json_type_array);
	struct origin origin = {
		get_number(getter, object, "pid"), get_number(getter, object, "start"), NULL, {}
	};
	size_t size;
	FILE *text = lines ? must_have(open_memstream(&origin.cgroup, &size)) : NULL;

	for (size_t i = 0; i < get_length(ancestors) && i < MOST_ANCESTORS; i++)
		origin.ancestors[i] =
			json_object_get_int(get_item(getter, ancestors, i, json_type_int));
	for (size_t i = 0; text && i < get_length(lines); i++)
		fprintf(text, "%s\n",
			json_object_get_string(get_item(getter, lines, i, json_type_string)) ?: "");
	if (text)
		fclose(text);
	snapshot_add_origin(snapshot, &origin);
	free(origin.cgroup);
}

static bool is_among(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

/* Whatever else an event has is a detail. */
static void get_detail(struct getter *getter, json_object *object, const char *key,
		       struct incident *incident)
{
	static const char *const common[] = {
		"type",	   "schema",	  "host",  "time",  "event",	 "error", "hint",
		"count",   "duration_ns", "pid",   "start", "comm",	 "uid",	  "user",
		"rank",	   "container",	  "pod",   "job",   "device",	 "port",  "qpn",
		"qp_type", "state",	  "local", "peer",  "peer_host",
	};
	static const char *const sizes[] = { "length", "bytes", "memlock_limit", "pinned_bytes" };
	json_type type = json_object_get_type(json_object_object_get(object, key));
	char text[INCIDENT_HINT_SIZE];
	const char *name;

	if (is_among(key, common, ARRAY_SIZE(common)))
		return;
	name = words_keep(getter->words, key);
	if (type == json_type_boolean)
		incident_add(incident, name, DETAIL_FLAG, get_flag(getter, object, key));
	else if (type == json_type_int)
		incident_add(incident, name,
			     is_among(key, sizes, ARRAY_SIZE(sizes)) ? DETAIL_BYTES : DETAIL_NUMBER,
			     get_count(getter, object, key));
	else if (type == json_type_string || type == json_type_null)
		incident_add_text(incident, name, get_into(getter, object, key, text));
}

void decode_incident(struct getter *getter, struct snapshot *snapshot, json_object *object)
{
	struct incident incident = incident_new(get_word(getter, object, "event") ?: "",
						get_word(getter, object, "error"));
	char texts[TAG_COUNT][TAG_SIZE], hint[INCIDENT_HINT_SIZE];
	struct json_object_iter member;

	incident.time = snapshot->time;
	incident.count = get_count(getter, object, "count");
	incident.duration_ns = get_number(getter, object, "duration_ns");
	incident.owner = get_owner(getter, object, texts);
	incident.qp = get_qp(getter, object);
	if (get_into(getter, object, "hint", hint)[0])
		incident_hint(&incident, "%s", hint);
	json_object_object_foreachC(object, member) if (incident.detail_count < MOST_DETAILS)
		get_detail(getter, object, member.key, &incident);
	snapshot_add_incident(snapshot, &incident);
}

static struct port_figure get_figure(struct getter *getter, json_object *object, enum port_sum sum)
{
	return (struct port_figure){ get_count(getter, object, name_of_sum(sum)),
				     get_has(object, name_of_sum(sum)), false };
}

void decode_port(struct getter *getter, struct snapshot *snapshot, json_object *object)
{
	json_object *partial = get_typed(getter, object, "partial", json_type_array);
	json_object *owned = get_typed(getter, object, "accounted", json_type_object);
	json_object *rest = get_typed(getter, object, "unaccounted", json_type_object);
	struct port port = { .number = get_count(getter, object, "port"),
			     .rate_bps = get_number(getter, object, "rate_bps"),
			     .sum_count = PORT_SUMS };

	get_into(getter, object, "device", port.device);
	get_into(getter, object, "state", port.state);
	get_into(getter, object, "note", port.note);
	for (int sum = 0; sum < PORT_SUMS; sum++) {
		port.sums[sum] = get_figure(getter, object, sum);
		for (size_t i = 0; i < get_length(partial); i++)
			port.sums[sum].partial |= !strcmp(
				json_object_get_string(get_item(getter, partial, i, json_type_string)) ?:
					"",
				name_of_sum(sum));
	}
	for (int way = 0; way < DIRECTIONS; way++) {
		port.account.owned[way] = get_figure(getter, owned, way).value;
		port.account.unaccounted[way] = get_figure(getter, rest, way);
		port.account.has_owners |= port.account.owned[way] > 0;
	}
	snapshot_add_port(snapshot, &port);
}
