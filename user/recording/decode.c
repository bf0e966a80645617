// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recording/decode.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/names.h"
#include "util/text.h"
#include "util/util.h"

/* More than any kind of event has. */
#define MAX_DETAILS 32

/* Its tags point into `texts`. */
static struct owner_identity get_owner(struct json_reader *json, json_object *object,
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
		.pid = get_number(json, object, "pid"),
		.start = get_number(json, object, "start"),
		.uid = get_number(json, object, "uid"),
		.rank = get_number(json, object, "rank"),
	};

	get_into(json, object, "comm", owner.comm);
	for (int tag = 0; tag < TAG_COUNT; tag++) {
		json_object *inner =
			places[tag][0] ? get_typed(json, object, places[tag][0], json_type_object) :
					 object;

		if (get_into(json, inner, places[tag][1], texts[tag])[0])
			owner.tags.of[tag] = texts[tag];
	}
	return owner;
}

static struct endpoint get_endpoint(struct json_reader *json, json_object *object, const char *name)
{
	json_object *inner = get_typed(json, object, name, json_type_object);
	struct endpoint end = { get_number(json, inner, "qpn"), get_number(json, inner, "lid"),
				"" };

	get_into(json, inner, "gid", end.gid);
	return end;
}

static struct qp_identity get_qp(struct json_reader *json, json_object *object)
{
	struct qp_identity qp = {
		.serial = get_number(json, object, "serial"),
		.port = get_number(json, object, "port"),
		.type = get_word(json, object, "qp_type"),
		.state = get_word(json, object, "state"),
		.local = get_endpoint(json, object, "local"),
		.peer = get_endpoint(json, object, "peer"),
	};

	get_into(json, object, "device", qp.device);
	return qp;
}

#define GET_QUALITY(json, object, prefix) \
	get_quality(json, object, prefix "accuracy", prefix "note", prefix "reasons")

static struct quality get_quality(struct json_reader *json, json_object *object,
				  const char *accuracy, const char *note, const char *reasons)
{
	json_object *codes = get_typed(json, object, reasons, json_type_array);
	struct quality quality = { .note = get_word(json, object, note) };
	char text[16];

	get_into(json, object, accuracy, text);
	while (quality.accuracy < ACCURACY_UNSEEN &&
	       strcmp(text, name_of_accuracy(quality.accuracy)) != 0)
		quality.accuracy++;
	json->failed |= strcmp(text, name_of_accuracy(quality.accuracy)) != 0;
	if (quality.accuracy == ACCURACY_EXACT)
		return quality;
	for (size_t i = 0; i < get_length(codes); i++)
		quality.reasons |= reason_from_code(
			json_object_get_string(get_item(json, codes, i, json_type_string)) ?: "");
	if (!quality.reasons)
		quality.reasons = quality.accuracy == ACCURACY_UNSEEN && !quality.note ?
					  REASON(not_collected) :
					  REASON(unspecified);
	return quality;
}

/* Adds the row's histogram of that name to `counts`, and returns its sum. */
static uint64_t get_buckets(struct json_reader *json, json_object *row, const char *name,
			    uint64_t *counts)
{
	json_object *histograms = get_typed(json, row, "histograms", json_type_object);
	json_object *buckets = get_typed(json, histograms, name, json_type_array);
	uint64_t sum = 0;

	for (size_t i = 0; i < get_length(buckets); i++) {
		json_object *bucket = get_item(json, buckets, i, json_type_object);
		uint64_t count = get_count(json, bucket, "count");

		counts[bucket_of(get_count(json, bucket, "min"))] += count;
		sum += count;
	}
	return sum;
}

static void get_ops(struct json_reader *json, json_object *object, struct row *row)
{
	json_object *ops = get_typed(json, object, "ops", json_type_object);

	for (int op = 0; op < OP_COUNT; op++) {
		json_object *tally = get_typed(json, ops, name_of_op(op), json_type_object);

		row_count(row, op, 0, get_count(json, tally, "wrs"),
			  get_count(json, tally, "bytes"));
		if (!tally || !row->buckets)
			continue;
		row->buckets[op][0] = 0;
		json->failed |= get_buckets(json, object, name_of_op(op), row->buckets[op]) !=
				row->ops[op].wrs;
	}
}

static struct psn_total get_psns(struct json_reader *json, json_object *object, const char *name,
				 const char *least)
{
	bool whole = get_has(object, name);

	return (struct psn_total){ get_count(json, object, whole ? name : least), whole };
}

static void get_traffic(struct json_reader *json, json_object *object, struct row *row)
{
	row->source = get_word(json, object, "source");
	row->sends = GET_QUALITY(json, object, "");
	row->receives = GET_QUALITY(json, object, "recv_");
	get_ops(json, object, row);
	row->unread_sends = get_count(json, object, "unread_sends");
	row->unread_receives = get_count(json, object, "unread_receives");
	row->within_port = get_flag(json, object, "within_port");
	row->from_port = row->source && !strcmp(row->source, SOURCE_NAME_PORT);
	if (row->from_port) {
		row->port_bytes[SUM_TX_BYTES] = get_count(json, object, "tx_bytes");
		row->port_bytes[SUM_RX_BYTES] = get_count(json, object, "rx_bytes");
	}
	row->sq_psns = get_psns(json, object, "sq_psns", "sq_psns_least");
	row->rq_psns = get_psns(json, object, "rq_psns", "rq_psns_least");
	if (get_has(object, "passive"))
		row->passive = get_flag(json, object, "passive") ? PASSIVE_YES : PASSIVE_NO;
}

static void get_progress(struct json_reader *json, json_object *object, struct row *row,
			 uint64_t time_ns)
{
	row->qps = get_count(json, object, "qps");
	row->live_qps = get_count(json, object, "live_qps");
	row->active_qps = get_count(json, object, "active_qps");
	row->errors = get_count(json, object, "errors");
	row->last_error = get_word(json, object, "last_error");
	row->last_error_ns = row->last_error ? time_ns : 0;
	row->root_error = get_word(json, object, "root_error");
	row->root_error_ns = row->root_error ? time_ns : 0;
	row->progress = (struct progress){
		MIN(get_number(json, object, "outstanding"), INT32_MAX),
		get_seconds(json, object, "idle_seconds"),
		get_seconds(json, object, "stalled_seconds"),
		get_flag(json, object, "idle_since_start"),
	};
}

static void get_control(struct json_reader *json, json_object *object, struct row *row)
{
	json_object *calls = get_typed(json, object, "control", json_type_object);
	struct control_figures *control = &row->control;

	row->control_quality = GET_QUALITY(json, object, "control_");
	for (int kind = 0; kind < CALL_KINDS; kind++)
		control->calls[kind] = get_count(json, calls, name_of_call(kind));
	control->reg_bytes = get_count(json, calls, "reg_mr_bytes");
	control->reg_ns = get_count(json, object, "reg_mr_ns");
	control->mrs = get_count(json, object, "mrs");
	control->mr_bytes = get_count(json, object, "mr_bytes");
	row->has_polls = get_has(object, "cq_polls");
	control->polls = get_count(json, object, "cq_polls");
	control->polled = get_count(json, object, "cq_completions");
	for (int measure = MEASURE_MR_SIZE; measure < MEASURES; measure++) {
		uint64_t counts[SIZE_BUCKETS] = {};

		if (get_buckets(json, object, name_of_measure(measure), counts))
			for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
				control_count(control, measure, bucket, counts[bucket]);
	}
}

static struct ucx_figures *get_ucx(struct json_reader *json, json_object *object)
{
	json_object *functions = get_typed(json, object, "ucx", json_type_object);
	struct ucx_figures *ucx = must_alloc(sizeof(*ucx));
	char name[UCX_OP_SIZE];

	ucx->quality = GET_QUALITY(json, object, "ucx_");
	for (int function = 0; function < UCX_FUNCTIONS; function++) {
		json_object *tally =
			get_typed(json, functions, ucx_name(function), json_type_object);

		ucx->calls[function] = (struct tally){ get_count(json, tally, "calls"),
						       get_count(json, tally, "bytes") };
		get_buckets(json, object, ucx_op(name, function), ucx->buckets[function]);
	}
	return ucx;
}

void decode_row(struct json_reader *json, struct snapshot *snapshot, json_object *object)
{
	char texts[TAG_COUNT][TAG_SIZE];
	struct owner_identity owner = get_owner(json, object, texts);
	struct row *row = snapshot_add_owner(snapshot, &owner);

	row->qp = get_qp(json, object);
	row->rdma_status = get_word(json, object, "rdma_status");
	row->aside = get_flag(json, object, "aside");
	get_traffic(json, object, row);
	get_progress(json, object, row, ns_of(snapshot->time));
	get_control(json, object, row);
	if (get_has(object, "ucx_accuracy"))
		row->ucx = get_ucx(json, object);
}

void decode_origin(struct json_reader *json, struct snapshot *snapshot, json_object *object)
{
	json_object *ancestors = get_typed(json, object, "ancestors", json_type_array);
	json_object *lines = get_typed(json, object, "cgroups", json_type_array);
	struct origin origin = {
		get_number(json, object, "pid"), get_number(json, object, "start"), NULL, {}
	};
	size_t size;
	FILE *text = lines ? must_have(open_memstream(&origin.cgroup, &size)) : NULL;

	for (size_t i = 0; i < get_length(ancestors) && i < MAX_ANCESTORS; i++)
		origin.ancestors[i] =
			json_object_get_int(get_item(json, ancestors, i, json_type_int));
	for (size_t i = 0; text && i < get_length(lines); i++)
		fprintf(text, "%s\n",
			json_object_get_string(get_item(json, lines, i, json_type_string)) ?: "");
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
static void get_detail(struct json_reader *json, json_object *object, const char *key,
		       struct rdma_event *event)
{
	static const char *const common[] = {
		"type",	   "schema",	  "host",  "time",  "event",	 "error", "hint",
		"count",   "duration_ns", "pid",   "start", "comm",	 "uid",	  "user",
		"rank",	   "container",	  "pod",   "job",   "device",	 "port",  "qpn",
		"qp_type", "state",	  "local", "peer",  "peer_host",
	};
	static const char *const sizes[] = { "length", "bytes", "memlock_limit", "pinned_bytes" };
	json_type type = json_object_get_type(json_object_object_get(object, key));
	char text[EVENT_HINT_SIZE];
	const char *name;

	if (is_among(key, common, ARRAY_SIZE(common)))
		return;
	name = words_keep(json->words, key);
	if (type == json_type_boolean)
		rdma_event_add(event, name, DETAIL_FLAG, get_flag(json, object, key));
	else if (type == json_type_int)
		rdma_event_add(event, name,
			       is_among(key, sizes, ARRAY_SIZE(sizes)) ? DETAIL_BYTES :
									 DETAIL_NUMBER,
			       get_count(json, object, key));
	else if (type == json_type_string || type == json_type_null)
		rdma_event_add_text(event, name, get_into(json, object, key, text));
}

void decode_event(struct json_reader *json, struct snapshot *snapshot, json_object *object)
{
	struct rdma_event event = rdma_event_new(get_word(json, object, "event") ?: "",
						 get_word(json, object, "error"));
	char texts[TAG_COUNT][TAG_SIZE], hint[EVENT_HINT_SIZE];
	struct json_object_iter member;

	event.time = snapshot->time;
	event.count = get_count(json, object, "count");
	event.duration_ns = get_number(json, object, "duration_ns");
	event.owner = get_owner(json, object, texts);
	event.qp = get_qp(json, object);
	if (get_into(json, object, "hint", hint)[0])
		rdma_event_hint(&event, "%s", hint);
	json_object_object_foreachC(object, member) if (event.detail_count < MAX_DETAILS)
		get_detail(json, object, member.key, &event);
	snapshot_add_event(snapshot, &event);
}

static struct port_figure get_figure(struct json_reader *json, json_object *object,
				     enum port_sum sum)
{
	return (struct port_figure){ get_count(json, object, name_of_sum(sum)),
				     get_has(object, name_of_sum(sum)), false };
}

void decode_port(struct json_reader *json, struct snapshot *snapshot, json_object *object)
{
	json_object *partial = get_typed(json, object, "partial", json_type_array);
	json_object *owned = get_typed(json, object, "accounted", json_type_object);
	json_object *rest = get_typed(json, object, "unaccounted", json_type_object);
	struct port port = { .number = get_count(json, object, "port"),
			     .rate_bps = get_number(json, object, "rate_bps"),
			     .sum_count = PORT_SUMS };

	get_into(json, object, "device", port.device);
	get_into(json, object, "state", port.state);
	get_into(json, object, "note", port.note);
	for (int sum = 0; sum < PORT_SUMS; sum++) {
		port.sums[sum] = get_figure(json, object, sum);
		for (size_t i = 0; i < get_length(partial); i++)
			port.sums[sum].partial |= !strcmp(
				json_object_get_string(get_item(json, partial, i, json_type_string)) ?:
					"",
				name_of_sum(sum));
	}
	for (int way = 0; way < DIRECTIONS; way++) {
		port.account.owned[way] = get_figure(json, owned, way).value;
		port.account.unaccounted[way] = get_figure(json, rest, way);
		port.account.has_owners |= port.account.owned[way] > 0;
	}
	snapshot_add_port(snapshot, &port);
}
