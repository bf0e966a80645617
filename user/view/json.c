// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/json.h"

#include <stdio.h>

#include "model/names.h"
#include "util/text.h"
#include "util/util.h"

#define SCHEMA 1
/* No note is longer than a tag can be. */
#define LONGEST_TEXT TAG_SIZE

/* json-c takes a NULL value for null. Every name is a constant. */
static json_object *put(json_object *object, const char *name, json_object *value)
{
	json_object_object_add_ex(object, name, value, JSON_C_OBJECT_ADD_CONSTANT_KEY);
	return value;
}

static json_object *new_object(void)
{
	return must_have(json_object_new_object());
}

static json_object *put_array(json_object *object, const char *name)
{
	return put(object, name, must_have(json_object_new_array()));
}

static json_object *append_object(json_object *array)
{
	json_object *object = new_object();

	json_object_array_add(array, object);
	return object;
}

static void put_text(json_object *object, const char *name, const char *text)
{
	char valid[TEXT_ESCAPED_SIZE(LONGEST_TEXT)];

	text_escape(valid, sizeof(valid), text ?: "", TEXT_UTF8);
	put(object, name, valid[0] ? must_have(json_object_new_string(valid)) : NULL);
}

static void put_count(json_object *object, const char *name, uint64_t count, bool known)
{
	put(object, name, known ? must_have(json_object_new_uint64(count)) : NULL);
}

static void put_number(json_object *object, const char *name, int64_t number)
{
	put_count(object, name, number, number != UNKNOWN);
}

static void put_endpoint(json_object *object, const char *name, const struct endpoint *end)
{
	bool known = end->qpn != UNKNOWN || end->lid != UNKNOWN || end->gid[0];

	object = put(object, name, known ? new_object() : NULL);
	if (known) {
		put_number(object, "qpn", end->qpn);
		put_text(object, "gid", end->gid);
		put_number(object, "lid", end->lid);
	}
}

static void put_tag(json_object *object, const char *name, const struct tags *tags, enum tag tag)
{
	char room[TAG_SIZE];

	put_text(object, name, tags_show(tags, tag, room));
}

static void put_tenant(json_object *object, const struct tags *tags)
{
	json_object *inner;

	inner = put(object, "container", tags->of[TAG_CONTAINER_ID] ? new_object() : NULL);
	if (inner) {
		put_tag(inner, "id", tags, TAG_CONTAINER_ID);
		put_tag(inner, "name", tags, TAG_CONTAINER_NAME);
		put_tag(inner, "runtime", tags, TAG_RUNTIME);
	}
	inner = put(object, "pod", tags->of[TAG_POD_UID] ? new_object() : NULL);
	if (inner) {
		put_tag(inner, "uid", tags, TAG_POD_UID);
		put_tag(inner, "name", tags, TAG_POD_NAME);
		put_tag(inner, "namespace", tags, TAG_NAMESPACE);
	}
	inner = put(object, "job", tags->of[TAG_JOB_ID] ? new_object() : NULL);
	if (inner) {
		put_tag(inner, "id", tags, TAG_JOB_ID);
		put_tag(inner, "step", tags, TAG_JOB_STEP);
	}
}

static void put_identity(json_object *object, const struct row *row)
{
	put_number(object, "pid", row->owner.pid);
	put_text(object, "comm", row->owner.comm);
	put_number(object, "uid", row->owner.uid);
	put_tag(object, "user", &row->owner.tags, TAG_USER);
	put_number(object, "rank", row->owner.rank);
	put_tenant(object, &row->owner.tags);
	put_text(object, "rdma_status", row->rdma_status);
	put_text(object, "device", row->qp.device);
	put_number(object, "port", row->qp.port);
	put_number(object, "qpn", row->qp.local.qpn);
	put_text(object, "qp_type", row->qp.type);
	put_text(object, "state", row->qp.state);
	put_endpoint(object, "local", &row->qp.local);
	put_endpoint(object, "peer", &row->qp.peer);
}

static void put_quality(json_object *object, const struct row *row, const struct quality *quality)
{
	put_text(object, "source", row->source);
	put_text(object, "accuracy", name_of_accuracy(quality->accuracy));
	put_text(object, "note", quality->note);
	put_text(object, "recv_accuracy", name_of_accuracy(row->receives.accuracy));
	put_text(object, "recv_note", row->receives.note);
}

static void put_coverage(json_object *object, const struct row *row, enum op op)
{
	double coverage = row_coverage(row, op);
	char text[32];

	snprintf(text, sizeof(text), "%.4g", coverage);
	put(object, "coverage",
	    row_quality(row, op)->accuracy == ACCURACY_ESTIMATED ?
		    must_have(json_object_new_double_s(coverage, text)) :
		    NULL);
}

static void put_tally(json_object *object, const struct tally *tally, bool known)
{
	put_count(object, "wrs", tally->wrs, known);
	put_count(object, "bytes", tally->bytes, known);
}

/* A kind that did not occur is left out, so one that cannot be seen has to be there, as null. */
static void put_ops(json_object *object, const struct row *row)
{
	json_object *ops;

	if (row->sends.accuracy == ACCURACY_UNSEEN && row->receives.accuracy == ACCURACY_UNSEEN) {
		put(object, "ops", NULL);
		return;
	}
	ops = put(object, "ops", new_object());
	for (int op = 0; op < OP_COUNT; op++) {
		if (row_quality(row, op)->accuracy == ACCURACY_UNSEEN)
			put(ops, name_of_op(op), NULL);
		else if (row->ops[op].wrs || row->ops[op].bytes)
			put_tally(put(ops, name_of_op(op), new_object()), &row->ops[op], true);
	}
}

static void put_traffic(json_object *object, const struct row *row)
{
	/* In the schema, and not measured by any source. */
	static const char *const unmeasured[] = { "outstanding", "idle_seconds", "control" };

	put_count(object, "qps", row->qps, true);
	put_ops(object, row);
	put_count(object, "tx_bytes", row_tx_bytes(row), row->sends.accuracy != ACCURACY_UNSEEN);
	put_count(object, "rx_bytes", row_rx_bytes(row), row_has_rx(row));
	put_count(object, "errors", row->errors, row->receives.accuracy != ACCURACY_UNSEEN);
	put_text(object, "last_error", row->last_error);
	put_count(object, "sq_psns", row->sq_psns.count, row->sq_psns.whole);
	put_count(object, "rq_psns", row->rq_psns.count, row->rq_psns.whole);
	put(object, "passive",
	    row->passive == PASSIVE_UNKNOWN ?
		    NULL :
		    must_have(json_object_new_boolean(row->passive == PASSIVE_YES)));
	for (size_t i = 0; i < ARRAY_SIZE(unmeasured); i++)
		put(object, unmeasured[i], NULL);
	put_quality(object, row, &row->sends);
	put_coverage(object, row, OP_SEND);
}

static json_object *new_report(const char *type, const struct snapshot *snapshot, const char *host)
{
	json_object *report = new_object();
	char text[64];
	size_t length;
	struct tm utc;

	put_text(report, "type", type);
	put_number(report, "schema", SCHEMA);
	put_text(report, "host", host);
	gmtime_r(&snapshot->time.tv_sec, &utc);
	length = strftime(text, sizeof(text), "%FT%T", &utc);
	snprintf(text + length, sizeof(text) - length, ".%06ldZ", snapshot->time.tv_nsec / 1000);
	put_text(report, "time", text);
	return report;
}

static void put_period(json_object *report, const struct snapshot *snapshot,
		       const struct grouping *by)
{
	json_object *keys;
	char text[32];

	snprintf(text, sizeof(text), "%.6f", snapshot->seconds);
	put(report, "seconds", must_have(json_object_new_double_s(snapshot->seconds, text)));
	keys = put_array(report, "by");
	for (size_t i = 0; i < by->count; i++)
		json_object_array_add(
			keys, must_have(json_object_new_string(group_key_name(by->keys[i]))));
	put_count(report, "lost", snapshot->lost, true);
}

json_object *json_heading(const char *type, const struct snapshot *snapshot, const char *host,
			  const struct grouping *by)
{
	json_object *report = new_report(type, snapshot, host);

	if (by)
		put_period(report, snapshot, by);
	return report;
}

void json_interval_row(json_object *rows, const struct row *row)
{
	json_object *object = append_object(rows);

	put_identity(object, row);
	put_traffic(object, row);
}

static void append_histogram(json_object *rows, const struct row *row, enum op op)
{
	json_object *object = append_object(rows), *buckets;

	put_identity(object, row);
	put_quality(object, row, row_quality(row, op));
	put_coverage(object, row, op);
	put_text(object, "op", name_of_op(op));
	put_tally(object, &row->ops[op], true);
	buckets = put_array(object, "buckets");
	for (int i = 0; i < SIZE_BUCKETS; i++) {
		if (row->buckets[op][i]) {
			json_object *bucket = append_object(buckets);

			put_count(bucket, "min", bucket_min(i), true);
			put_count(bucket, "max", bucket_max(i), true);
			put_count(bucket, "count", row->buckets[op][i], true);
		}
	}
}

/* Says of an owner with nothing to show that it has no QPs, or may well have posted something. */
static void append_absence(json_object *rows, const struct row *row)
{
	bool seen = row->sends.accuracy != ACCURACY_UNSEEN;
	json_object *object = append_object(rows);

	put_identity(object, row);
	put_quality(object, row, &row->sends);
	put_coverage(object, row, OP_SEND);
	put(object, "op", NULL);
	put_tally(object, &(struct tally){}, seen);
	put(object, "buckets", seen ? must_have(json_object_new_array()) : NULL);
}

void json_hist_row(json_object *rows, const struct row *row)
{
	for (int op = 0; op < OP_COUNT; op++)
		if (row->ops[op].wrs)
			append_histogram(rows, row, op);
	if (!row_posted(row).wrs && (!row->qps || row->sends.accuracy != ACCURACY_EXACT))
		append_absence(rows, row);
}

void json_qps_row(json_object *rows, const struct row *row)
{
	json_object *object = append_object(rows);

	put_identity(object, row);
	put_count(object, "qps", row->qps, true);
}
