// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every entry of model/fields.def: it survives a recording, and merges by its rules. */
#include <stdlib.h>

#include "model/bounds.h"
#include "model/credit.h"
#include "model/fields.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "unit.h"
#include "view/csv.h"
#include "view/json_put.h"

#define TIME_NS (5 * NS_PER_SECOND)
#define AS(type, row, id) (*(type *)field_in(row, id))

/* Gives a regular field a value that no other field has, and that differs between the two rows. */
static void fill(struct row *row, enum field_id id, bool second)
{
	int number = 100 + 1000 * second + (int)row_fields[id].offset;
	const char *word = second ? "second" : row_fields[id].name;

	switch (row_fields[id].type) {
	case FIELD_IS_COUNT:
	case FIELD_IS_NUMBER:
		AS(uint64_t, row, id) = number;
		break;
	case FIELD_IS_SECONDS:
		AS(double, row, id) = number + 0.5;
		break;
	case FIELD_IS_PEAK:
		AS(float, row, id) = (float)number;
		break;
	case FIELD_IS_FLAG:
		AS(bool, row, id) = !second;
		break;
	case FIELD_IS_WORD:
		AS(const char *, row, id) = word;
		break;
	case FIELD_IS_TEXT:
		string_copy_sized(field_in(row, id), row_fields[id].size, word);
		break;
	case FIELD_IS_PSNS:
		AS(struct psn_total, row, id) = (struct psn_total){ number, !second };
		break;
	case FIELD_IS_ERROR:
		AS(struct cqe_error, row, id) = (struct cqe_error){ word, TIME_NS + second };
		break;
	case FIELD_IS_QUALITY:
		AS(struct quality, row, id) =
			quality_judge(true, second ? REASON(late_start) : REASON(cq_lapped));
		break;
	case FIELD_IS_IRREGULAR:
		break;
	}
}

/* Two of its reads were inferred, one of them without a size. */
static void add_estimate(struct row *row)
{
	row_infer(row, OP_READ, 10, 1, 600);
	row_infer(row, OP_READ, SIZE_BUCKETS, 1, 70);
	row_set_bounds(row, SIDE_SENDS, (struct bounds){ { 4, 2100 }, { 9, 9000 } });
	row_set_bounds(row, SIDE_RECEIVES, (struct bounds){ .high = { 7, 800 } });
}

static struct row full_row(bool second)
{
	struct row row = row_blank;

	for (int id = 0; id < FIELD_COUNT; id++)
		if (row_fields[id].size)
			fill(&row, id, second);
	row.kind = second ? ROW_QP : ROW_CALLS;
	row.passive = second ? PASSIVE_YES : PASSIVE_NO;
	row.owner.tags = (struct tags){ { "ada", "c", "torch", "cri", "p", "llm", "ml", "42",
					  second ? "1" : "0", "nomad", second ? "b" : "a" } };
	row_count(&row, OP_READ, 10, 3, 2000);
	row.credit = (struct credit){ { flow_exact(5), flow_estimate(70, 6, 900) },
				      { FLOW_UNSEEN, flow_at_least(8) },
				      true };
	if (!second)
		add_estimate(&row);
	control_count(&row.control, MEASURE_MR_SIZE, 20, 4);
	control_count(&row.control, MEASURE_REG_LATENCY, 15, 4);
	row.ucx = must_alloc(sizeof(*row.ucx));
	histogram_add(&row.ucx->calls[UCX_TAG_RECV], 7, 5, 500);
	histogram_add(&row.ucx->calls[UCX_TAG_RECV], UCX_UNSIZED, 1, 0);
	row.latency = must_alloc(sizeof(*row.latency));
	*row.latency =
		(struct latency){ quality_judge(true, REASON(latency_polled)), .depth_seconds = 0.5,
				  .sightings = 40, .poll_period_ns = 2000000 };
	latency_count(row.latency, OP_READ, 25, 3, 60000000);
	latency_count(row.latency, OP_READ, SIZE_BUCKETS, 2, 1000);
	return row;
}

static bool same_latency(const struct latency *a, const struct latency *b)
{
	return a->quality.reasons == b->quality.reasons && a->wrs == b->wrs && a->ns == b->ns &&
	       a->depth_seconds == b->depth_seconds && a->sightings == b->sightings &&
	       a->poll_period_ns == b->poll_period_ns &&
	       !memcmp(a->ops, b->ops, OP_COUNT * sizeof(*a->ops));
}

static bool same_bounds(const struct row *a, const struct row *b, enum side side)
{
	struct bounds first = {}, second = {};

	return row_bounds(a, side, &first) == row_bounds(b, side, &second) &&
	       !memcmp(&first, &second, sizeof(first));
}

static bool same_flow(struct flow a, struct flow b)
{
	return a.bytes == b.bytes && a.low == b.low && a.high == b.high && a.missing == b.missing &&
	       a.is_seen == b.is_seen && a.is_estimate == b.is_estimate;
}

/* Fails for an irregular field that these tests do not know, so that it gets a test. */
static bool is_same_irregular(const struct row *a, const struct row *b, enum field_id id)
{
	static const struct estimate none;
	bool same = true;

	switch (id) {
	case FIELD_KIND:
		return a->kind == b->kind;
	case FIELD_PASSIVE:
		return a->passive == b->passive;
	case FIELD_TAGS:
		for (int tag = 0; tag < TAG_COUNT; tag++)
			same &= !tags_compare(&a->owner.tags, &b->owner.tags, tag);
		return same;
	case FIELD_OPS:
		return !memcmp(a->sizes, b->sizes, OP_COUNT * sizeof(struct histogram));
	case FIELD_BOUNDS:
		return !memcmp(a->estimate ?: &none, b->estimate ?: &none,
			       sizeof(none.uncertain)) &&
		       same_bounds(a, b, SIDE_SENDS) && same_bounds(a, b, SIDE_RECEIVES);
	case FIELD_REGISTRATIONS:
		return !memcmp(a->control.buckets, b->control.buckets,
			       CONTROL_MEASURES * sizeof(struct histogram));
	case FIELD_CREDIT:
		for (int way = 0; way < DIRECTIONS; way++)
			same &= same_flow(a->credit.moved[way], b->credit.moved[way]) &&
				same_flow(a->credit.posted[way], b->credit.posted[way]);
		return same;
	case FIELD_TIMING:
		return same_latency(a->latency, b->latency);
	case FIELD_UCX:
		return !memcmp(a->ucx->calls, b->ucx->calls, sizeof(a->ucx->calls));
	default:
		return false;
	}
}

static bool is_same(const struct row *a, const struct row *b, enum field_id id)
{
	const struct quality *x = field_in(a, id), *y = field_in(b, id);

	switch (row_fields[id].type) {
	case FIELD_IS_IRREGULAR:
		return is_same_irregular(a, b, id);
	case FIELD_IS_WORD:
		return !strcmp(AS(const char *, a, id) ?: "", AS(const char *, b, id) ?: "");
	case FIELD_IS_TEXT:
		return !strcmp(field_in(a, id), field_in(b, id));
	case FIELD_IS_ERROR:
		return !strcmp(AS(struct cqe_error, a, id).status ?: "",
			       AS(struct cqe_error, b, id).status ?: "");
	case FIELD_IS_PSNS:
		return field_count(a, id) == field_count(b, id) &&
		       AS(struct psn_total, a, id).whole == AS(struct psn_total, b, id).whole;
	case FIELD_IS_QUALITY:
		return x->accuracy == y->accuracy && x->reasons == y->reasons &&
		       !strcmp(x->note, y->note);
	default:
		return !memcmp(field_in(a, id), field_in(b, id), row_fields[id].size);
	}
}

static void assert_same(const struct row *a, const struct row *b, enum field_id id)
{
	if (!is_same(a, b, id))
		fail_msg("field %d (%s) differs", id, row_fields[id].name ?: "unnamed");
}

/* Goes through text, as a recording does. */
static struct row *replay(const struct row *row, struct snapshot *snapshot, struct index *words)
{
	json_object *written = encode_row(row), *read = json_tokener_parse(format_object(written));
	struct json_reader json = { .words = words };

	decode_row(&json, snapshot, read);
	assert_false(json.failed);
	json_object_put(written);
	json_object_put(read);
	return &snapshot->rows[snapshot->count - 1];
}

static void every_field_survives_a_recording(void **state)
{
	struct snapshot snapshot = { .time = timespec_of(TIME_NS) };
	struct index words = {};

	for (int second = 0; second <= 1; second++) {
		struct row row = full_row(second), *copy;

		/* The format implies these from other fields, so they have to agree with those. */
		row.kind = second ? ROW_QP : ROW_UCX;
		row.has_polls = true;
		row.from_port = false;
		row.port_bytes[SUM_TX_BYTES] = row.port_bytes[SUM_RX_BYTES] = 0;
		copy = replay(&row, &snapshot, &words);
		/* The host is in the recording's header, and only totals have peaks. Waiting time
		 * is in its connections. */
		for (int id = 0; id < FIELD_COUNT; id++)
			if (row_fields[id].size && id != FIELD_HOST && id != FIELD_WAITING &&
			    row_fields[id].type != FIELD_IS_PEAK)
				assert_same(&row, copy, id);
		row_free(&row);
	}
	snapshot_clear(&snapshot);
	index_destroy(&words, free);
}

static void every_kind_survives_a_recording(void **state)
{
	struct snapshot snapshot = {};
	struct ucx_figures ucx = {};
	struct index words = {};

	for (enum row_kind kind = ROW_UCX; kind <= ROW_QP; kind++) {
		struct row row = row_blank, *copy;

		row.kind = kind;
		row.rdma_status = kind == ROW_OWNER ? STATUS_NO_QPS : STATUS_HAS_QPS;
		row.qps = kind == ROW_QP;
		row.ucx = kind == ROW_UCX ? &ucx : NULL;
		if (kind == ROW_PORT) {
			row_take_from_port(&row);
			row.port_bytes[SUM_TX_BYTES] = 700;
			row.port_bytes[SUM_RX_BYTES] = 90;
		}
		copy = replay(&row, &snapshot, &words);
		assert_same(&row, copy, FIELD_KIND);
		assert_same(&row, copy, FIELD_FROM_PORT);
		assert_same(&row, copy, FIELD_PORT_TX_BYTES);
		assert_same(&row, copy, FIELD_PORT_RX_BYTES);
		free(row.estimate);
	}
	snapshot_clear(&snapshot);
	index_destroy(&words, free);
}

/* What the two full rows come to as members of a group, worked out without the table's rules. */
static struct row expected_group(void)
{
	struct row sum = full_row(false), more = full_row(true);

	for (int id = 0; id < FIELD_COUNT; id++) {
		enum field_type type =
			row_fields[id].size ? row_fields[id].type : FIELD_IS_IRREGULAR;

		if (row_fields[id].part & (PART_OWNER | PART_QP))
			memcpy(field_in(&sum, id), field_in(&row_blank, id), row_fields[id].size);
		else if (type == FIELD_IS_COUNT || type == FIELD_IS_NUMBER || type == FIELD_IS_PSNS)
			AS(uint64_t, &sum, id) += field_count(&more, id);
		else if (type == FIELD_IS_ERROR || type == FIELD_IS_QUALITY)
			fill(&sum, id, true);
		if (type == FIELD_IS_PSNS)
			AS(struct psn_total, &sum, id).whole = false;
		if (type == FIELD_IS_QUALITY)
			AS(struct quality, &sum, id).reasons |= REASON(cq_lapped);
	}
	sum.owner.tags = more.owner.tags;
	sum.owner.tags.of[TAG_JOB_STEP] = NULL;
	sum.owner.tags.of[TAG_ALLOCATION] = NULL;
	sum.qp.is_devx = true;
	sum.kind = ROW_QP;
	sum.passive = PASSIVE_YES;
	sum.credit = (struct credit){ { flow_exact(10), flow_estimate(140, 12, 1800) },
				      { FLOW_UNSEEN, flow_at_least(16) },
				      true };
	sum.source = "mixed";
	sum.progress.stalled_seconds = more.progress.stalled_seconds;
	sum.progress.since_start = false;
	sum.waiting_seconds += more.waiting_seconds;
	row_count(&sum, OP_READ, 10, 3, 2000);
	control_count(&sum.control, MEASURE_MR_SIZE, 20, 4);
	control_count(&sum.control, MEASURE_REG_LATENCY, 15, 4);
	histogram_add(&sum.ucx->calls[UCX_TAG_RECV], 7, 5, 500);
	histogram_add(&sum.ucx->calls[UCX_TAG_RECV], UCX_UNSIZED, 1, 0);
	latency_count(sum.latency, OP_READ, 25, 3, 60000000);
	latency_count(sum.latency, OP_READ, SIZE_BUCKETS, 2, 1000);
	sum.latency->depth_seconds = 1;
	sum.latency->sightings = 80;
	row_free(&more);
	return sum;
}

static void every_field_merges_by_its_rule(void **state)
{
	struct row first = full_row(false), second = full_row(true), group = expected_group();

	for (enum merge_axis axis = MERGE_MEMBER; axis <= MERGE_LATER; axis++) {
		const struct row *latest = axis == MERGE_LATER ? &second : &first;
		struct row sum = full_row(false);

		row_merge(&sum, &second, PARTS_ALL, axis);
		for (int id = 0; id < FIELD_COUNT; id++)
			if (row_fields[id].size)
				assert_same(&sum,
					    axis == MERGE_MEMBER || row_fields[id].across_time ?
						    &group :
						    latest,
					    id);
		row_free(&sum);
	}
	row_free(&first);
	row_free(&second);
	row_free(&group);
}

static void other_parts_are_left_alone(void **state)
{
	struct row first = full_row(false), second = full_row(true);

	for (unsigned int part = 1; part < PARTS_ALL; part <<= 1) {
		struct row sum = full_row(false);

		row_merge(&sum, &second, PARTS_ALL & ~part, MERGE_LATER);
		row_reset_gauges(&sum, PARTS_ALL & ~part);
		for (int id = 0; id < FIELD_COUNT; id++)
			if (row_fields[id].size && row_fields[id].part == part)
				assert_same(&sum, &first, id);
		row_free(&sum);
	}
	row_free(&first);
	row_free(&second);
}

/* Prometheus would take a gauge's rule on a counter for resets, and the reverse for growth. */
static void metrics_have_the_type_of_their_rule(void **state)
{
#define METRIC(field, name, type, print, help) \
	assert_int_equal(!strcmp(type, "gauge"), !row_fields[FIELD_##field].across_time);
#include "model/fields.def"
}

static void new_fields_become_the_last_csv_columns(void **state)
{
	const char **columns = csv_row_columns((const char *[]){ "time", "pid", NULL }, IN_QPS);
	size_t count = 0;

	while (columns[count])
		count++;
	assert_string_equal(columns[1], "pid");
	assert_string_equal(columns[2], "comm");
	assert_string_equal(columns[count - 1], "qps");
	free(columns);
}

/* There can be tens of thousands of idle rows. */
static void an_idle_row_allocates_nothing(void **state)
{
	struct row sum = row_blank;

	row_count(&sum, OP_WRITE, 0, 0, 0);
	row_merge(&sum, &row_blank, PARTS_ALL, MERGE_MEMBER);
	assert_null(sum.sizes);
	assert_null(sum.estimate);
	assert_null(sum.control.buckets);
	assert_null(sum.ucx);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_survives_a_recording),
		cmocka_unit_test(every_kind_survives_a_recording),
		cmocka_unit_test(every_field_merges_by_its_rule),
		cmocka_unit_test(other_parts_are_left_alone),
		cmocka_unit_test(metrics_have_the_type_of_their_rule),
		cmocka_unit_test(new_fields_become_the_last_csv_columns),
		cmocka_unit_test(an_idle_row_allocates_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
