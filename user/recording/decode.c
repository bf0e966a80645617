// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Decodes what recording/encode.c wrote into a snapshot. A failure sets `json->failed`. */
#include "recording/reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/bounds.h"
#include "model/fields.h"
#include "model/names.h"
#include "recording/qp_end.h"
#include "util/text.h"
#include "util/util.h"

/* More than any kind of event has. */
#define MAX_DETAILS 96

static struct quality get_quality(struct json_reader *json, json_object *object,
				  const struct row_field *names)
{
	json_object *codes = get_typed(json, object, names->reasons_name, json_type_array);
	struct quality quality = { .note = get_word(json, object, names->note_name) };
	char text[16];

	get_into(json, object, names->name, text);
	while (quality.accuracy < ACCURACY_UNSEEN &&
	       strcmp(text, name_of_accuracy(quality.accuracy)) != 0)
		quality.accuracy++;
	json->failed |= strcmp(text, name_of_accuracy(quality.accuracy)) != 0;
	if (quality.accuracy == ACCURACY_EXACT)
		return quality;
	for (size_t i = 0; i < get_length(codes); i++)
		quality.reasons |= reason_from_code(get_string(json, codes, i));
	if (!quality.reasons)
		quality.reasons = quality.accuracy == ACCURACY_UNSEEN && !quality.note ?
					  REASON(not_collected) :
					  REASON(unspecified);
	return quality;
}

/* Adds the buckets of the row's histogram of that name, and returns how many samples they hold. */
static uint64_t get_buckets(struct json_reader *json, json_object *row, const char *name,
			    struct histogram *histogram)
{
	json_object *buckets =
		get_typed(json, get_inner(json, row, "histograms"), name, json_type_array);

	for (size_t i = 0; i < get_length(buckets); i++) {
		json_object *bucket = get_item(json, buckets, i, json_type_object);

		histogram->buckets[bucket_of(get_count(json, bucket, "min"))] +=
			get_count(json, bucket, "count");
	}
	return histogram_count_to(histogram, SIZE_BUCKETS);
}

/* The functions that model/fields.def names for irregular fields. */
typedef void get_fn(struct json_reader *json, json_object *object, struct row *row);

/* Returns how many of the WRs are in no bucket. */
static uint64_t get_op(struct json_reader *json, json_object *object, enum op op,
		       struct histogram *wrs)
{
	json_object *tally = get_inner(json, get_inner(json, object, "ops"), name_of_op(op));
	uint64_t sized;

	*wrs = (struct histogram){ .count = get_count(json, tally, "wrs"),
				   .sum = get_count(json, tally, "bytes") };
	sized = tally ? get_buckets(json, object, name_of_op(op), wrs) : 0;
	json->failed |= sized > wrs->count;
	return wrs->count - sized;
}

static void get_ops(struct json_reader *json, json_object *object, struct row *row)
{
	json_object *uncertain = get_inner(json, object, "uncertain");
	json_object *protocol = get_inner(json, uncertain, "protocol");

	for (int op = 0; op < OP_COUNT; op++) {
		struct histogram wrs, part;

		/* Only WRs that were not read can be of unknown size. */
		json->failed |=
			get_op(json, object, op, &wrs) != get_op(json, uncertain, op, &part);
		row_count(row, op, SIZE_BUCKETS, wrs.count, wrs.sum);
		if (row->sizes)
			row->sizes[op] = wrs;
		if (!histogram_subtract(&wrs, &part))
			json->failed = true;
		else if (uncertain)
			row_estimate(row)->uncertain[op] = part;
	}
	if (protocol)
		row_estimate(row)->uncertain_protocol =
			(struct wr_total){ get_count(json, protocol, "wrs"),
					   get_count(json, protocol, "bytes") };
}

static uint64_t get_bound(struct json_reader *json, json_object *bounds, const char *name,
			  size_t end)
{
	json_object *range = get_typed(json, bounds, name, json_type_array);
	int64_t bound = UNKNOWN;

	if (get_length(range) == 2)
		bound = json_object_get_int64(get_item(json, range, end, json_type_int));
	json->failed |= bound < 0;
	return MAX(bound, 0);
}

/* The row has its ops and its accuracies. Older recordings have no bounds. */
static void get_estimate(struct json_reader *json, json_object *object, struct row *row)
{
	for (int side = 0; side < SIDES; side++) {
		json_object *bounds =
			get_inner(json, object, side == SIDE_SENDS ? "bounds" : "recv_bounds");

		if ((side == SIDE_SENDS ? row->sends : row->receives).accuracy !=
		    ACCURACY_ESTIMATED)
			continue;
		if (!bounds || !get_has(object, "uncertain"))
			row_doubt(row, side);
		if (!bounds) {
			row_estimate(row)->margins[side].unknown = true;
			continue;
		}
		row_set_bounds(row, side,
			       (struct bounds){ { get_bound(json, bounds, "wrs", 0),
						  get_bound(json, bounds, "bytes", 0) },
						{ get_bound(json, bounds, "wrs", 1),
						  get_bound(json, bounds, "bytes", 1) } });
	}
}

static struct flow get_flow(struct json_reader *json, json_object *credit, const char *name)
{
	json_object *object;
	struct flow flow;

	if (json_object_is_type(json_object_object_get(credit, name), json_type_int))
		return flow_exact(add_capped(get_count(json, credit, name), 0));
	object = get_inner(json, credit, name);
	flow = flow_exact(add_capped(get_count(json, object, "bytes"), 0));
	if (get_has(object, "bounds"))
		flow = flow_estimate(flow.bytes, get_bound(json, object, "bounds", 0),
				     get_bound(json, object, "bounds", 1));
	flow.is_seen = get_has(object, "bytes");
	flow.missing = get_has(object, "missing") ?
			       add_capped(get_count(json, object, "missing"), 0) :
			       FLOW_UNBOUNDED;
	return flow;
}

static void get_credit(struct json_reader *json, json_object *object, struct row *row)
{
	json_object *credit = get_inner(json, object, "credit");

	if (credit)
		row->credit = (struct credit){
			{ get_flow(json, credit, "out"), get_flow(json, credit, "in") },
			{ get_flow(json, credit, "read"), get_flow(json, credit, "written") },
			true,
		};
}

static void get_passive(struct json_reader *json, json_object *object, struct row *row)
{
	if (get_has(object, "passive"))
		row->passive = get_flag(json, object, "passive") ? PASSIVE_YES : PASSIVE_NO;
}

static void get_registrations(struct json_reader *json, json_object *object, struct row *row)
{
	struct histogram histograms[CONTROL_MEASURES] = {};
	bool has_any = false;

	for (int measure = MEASURE_MR_SIZE; measure < CONTROL_MEASURES; measure++) {
		histograms[measure].count =
			get_buckets(json, object, name_of_measure(measure), &histograms[measure]);
		has_any |= histograms[measure].count > 0;
	}
	histograms_merge(&row->control.buckets, has_any ? histograms : NULL, CONTROL_MEASURES);
}

static void get_ucx(struct json_reader *json, json_object *object, struct row *row)
{
	char name[UCX_OP_SIZE];

	if (!get_has(object, ucx_quality_names.name))
		return;
	row->ucx = must_alloc(sizeof(*row->ucx));
	row->ucx->quality = get_quality(json, object, &ucx_quality_names);
	for (int function = 0; function < UCX_FUNCTIONS; function++) {
		json_object *tally =
			get_inner(json, get_inner(json, object, "ucx"), ucx_name(function));
		struct histogram *calls = &row->ucx->calls[function];

		calls->count = get_count(json, tally, "calls");
		calls->sum = get_count(json, tally, "bytes");
		get_buckets(json, object, ucx_op(name, function), calls);
	}
}

static void get_timing(struct json_reader *json, json_object *object, struct row *row)
{
	json_object *timing = get_inner(json, object, "timing");
	struct latency *latency;

	if (!get_has(object, latency_quality_names.name))
		return;
	latency = row->latency = must_alloc(sizeof(*latency));
	latency->quality = get_quality(json, object, &latency_quality_names);
	latency->depth_seconds = (double)get_count(json, timing, "depth_ns") / NS_PER_SECOND;
	latency->sightings = get_count(json, timing, "sightings");
	latency->poll_period_ns = get_count(json, timing, "poll_period_ns");
	for (int op = 0; op < OP_COUNT; op++) {
		json_object *tally =
			get_inner(json, get_inner(json, timing, "ops"), name_of_op(op));
		uint64_t wrs = get_count(json, tally, "wrs");

		if (!wrs)
			continue;
		latency_count(latency, op, SIZE_BUCKETS, wrs, get_count(json, tally, "ns"));
		json->failed |= get_buckets(json, timing, name_of_op(op), &latency->ops[op]) > wrs;
	}
}

/* A count that is not whole is recorded under another name, as a lower bound. */
static struct psn_total get_psns(struct json_reader *json, json_object *object, const char *name)
{
	bool whole = get_has(object, name);
	char least[FIELD_NAME_SIZE];

	snprintf(least, sizeof(least), "%s_least", name);
	return (struct psn_total){ get_count(json, object, whole ? name : least), whole };
}

static void get_field(struct json_reader *json, json_object *object, struct row *row,
		      enum field_id id, uint64_t time_ns)
{
	static get_fn *const irregular[FIELD_COUNT] = {
#define CODEC(field, put, get) [FIELD_##field] = (get),
#include "model/fields.def"
	};
	char parent[FIELD_NAME_SIZE];
	const char *name = field_split_name(id, parent), *status;
	void *member = field_in(row, id);

	object = get_inner(json, object, parent);
	switch (row_fields[id].type) {
	case FIELD_IS_COUNT:
		*(uint64_t *)member = get_count(json, object, name);
		break;
	case FIELD_IS_NUMBER:
		*(int64_t *)member = get_number(json, object, name);
		break;
	case FIELD_IS_SECONDS:
		*(double *)member = get_seconds(json, object, name);
		break;
	case FIELD_IS_FLAG:
		*(bool *)member = get_flag(json, object, name);
		break;
	case FIELD_IS_WORD:
		*(const char **)member = get_word(json, object, name);
		break;
	case FIELD_IS_TEXT:
		get_text(json, object, name, member, row_fields[id].size);
		break;
	case FIELD_IS_ERROR:
		status = get_word(json, object, name);
		*(struct cqe_error *)member = (struct cqe_error){ status, status ? time_ns : 0 };
		break;
	case FIELD_IS_PSNS:
		*(struct psn_total *)member = get_psns(json, object, name);
		break;
	case FIELD_IS_QUALITY:
		*(struct quality *)member = get_quality(json, object, &row_fields[id]);
		break;
	default:
		if (irregular[id])
			irregular[id](json, object, row);
	}
}

/* The snapshot keeps the texts of the row's tags. */
static void get_row(struct json_reader *json, struct snapshot *snapshot, json_object *object,
		    struct row *row, unsigned int outputs)
{
	char text[TAG_SIZE];

	for (int id = 0; id < FIELD_COUNT; id++)
		if (row_fields[id].size && row_fields[id].outputs & outputs)
			get_field(json, object, row, id, ns_of(snapshot->time));
	for (int tag = 0; tag < TAG_COUNT; tag++) {
		json_object *inner = get_inner(json, object, tag_names[tag].object ?: "");

		if (get_into(json, inner, tag_names[tag].name, text)[0])
			row->owner.tags.of[tag] = index_keep_text(&snapshot->texts, text);
	}
	/* The format takes a job with no scheduler to be Slurm's. */
	if (row->owner.tags.of[TAG_JOB_ID] && !row->owner.tags.of[TAG_SCHEDULER])
		row->owner.tags.of[TAG_SCHEDULER] = index_keep_text(&snapshot->texts, "slurm");
}

/* The format has no field for the kind, which follows from the others. */
static enum row_kind kind_of(const struct row *row, bool aside)
{
	if (aside)
		return row->ucx ? ROW_UCX : ROW_CALLS;
	if (row->qps)
		return ROW_QP;
	if (row->from_port)
		return ROW_PORT;
	return row_holds_qps(row) && row->sends.accuracy == ACCURACY_UNSEEN ? ROW_UNLISTED :
									      ROW_OWNER;
}

void decode_row(struct json_reader *json, struct snapshot *snapshot, json_object *object)
{
	struct row *row = snapshot_add_row(snapshot);

	get_row(json, snapshot, object, row, IN_INTERVAL | IN_RECORDING);
	/* The limit keeps a group's sum from overflowing. */
	row->progress.outstanding = MIN(row->progress.outstanding, INT32_MAX);
	row->has_polls = get_has(object, row_fields[FIELD_POLLS].name);
	row->from_port = row->source && !strcmp(row->source, SOURCE_NAME_PORT);
	for (int way = 0; row->from_port && way < DIRECTIONS; way++)
		row->port_bytes[way] = get_count(json, object, name_of_sum(way));
	row->kind = kind_of(row, get_flag(json, object, "aside"));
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
		fprintf(text, "%s\n", get_string(json, lines, i));
	if (text)
		fclose(text);
	snapshot_add_origin(snapshot, &origin);
	free(origin.cgroup);
}

void decode_identity(struct json_reader *json, struct snapshot *snapshot, json_object *object,
		     struct owner_identity *owner, struct qp_identity *qp)
{
	struct row row = row_blank;

	get_row(json, snapshot, object, &row, IN_EVENT);
	get_field(json, object, &row, FIELD_START, 0);
	*owner = row.owner;
	*qp = row.qp;
}

/* Whatever else an event has is a detail. */
static void get_detail(struct json_reader *json, json_object *object, const char *key,
		       struct rdma_event *event)
{
	static const char *const common[] = {
		"type",	    "schema",	   "host",  "time",  "event",	  "error",    "hint",
		"count",    "duration_ns", "pid",   "start", "comm",	  "uid",      "user",
		"rank",	    "container",   "pod",   "job",   "device",	  "port",     "qpn",
		"qp_type",  "state",	   "local", "peer",  "peer_host", "this_end", "other_end",
		"mismatch", "own_cause",   "line",  NULL,
	};
	static const char *const sizes[] = { "length", "bytes", "memlock_limit", "pinned_bytes",
					     NULL };
	json_type type = json_object_get_type(json_object_object_get(object, key));
	char text[EVENT_HINT_SIZE];
	const char *name;

	if (text_is_among(key, common))
		return;
	name = words_keep(json->words, key);
	if (type == json_type_boolean)
		rdma_event_add(event, name, DETAIL_FLAG, get_flag(json, object, key));
	else if (type == json_type_int)
		rdma_event_add(event, name,
			       text_is_among(key, sizes) ? DETAIL_BYTES : DETAIL_NUMBER,
			       get_count(json, object, key));
	else if (type == json_type_string || type == json_type_null)
		rdma_event_add_text(event, name, get_into(json, object, key, text));
}

void decode_event(struct json_reader *json, struct snapshot *snapshot, json_object *object)
{
	struct rdma_event event = rdma_event_new(get_word(json, object, "event") ?: "",
						 get_word(json, object, "error"));
	char hint[EVENT_HINT_SIZE];
	struct json_object_iter member;

	event.time = snapshot->time;
	event.count = get_count(json, object, "count");
	event.duration_ns = get_number(json, object, "duration_ns");
	decode_identity(json, snapshot, object, &event.owner, &event.qp);
	if (get_into(json, object, "hint", hint)[0])
		rdma_event_hint(&event, "%s", hint);
	event.has_own_cause = get_flag(json, object, "own_cause");
	decode_comparison(json, object, &event);
	json_object_object_foreachC(object, member) if (event.detail_count < MAX_DETAILS)
		get_detail(json, object, member.key, &event);
	snapshot_add_event(snapshot, &event);
}
