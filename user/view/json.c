// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/json.h"

#include <math.h>
#include <sys/param.h>

#include "model/bounds.h"
#include "model/credit.h"
#include "model/names.h"
#include "util/util.h"
#include "view/json_put.h"

static void append_reasons(json_object *codes, reason_set reasons)
{
	for (int i = 0; reasons >> i; i++)
		if (reasons >> i & 1)
			append_text(codes, reason_code(i));
}

/* `quality` may be NULL. */
static void put_quality(json_object *object, const struct row_field *names,
			const struct quality *quality)
{
	json_object *codes;

	put_text(object, names->name, quality ? name_of_accuracy(quality->accuracy) : NULL);
	put_text(object, names->note_name, quality ? quality->note : NULL);
	codes = put(object, names->reasons_name, quality ? new_array() : NULL);
	append_reasons(codes, quality ? quality->reasons : 0);
}

static void put_coverage(json_object *object, const struct row *row, enum op op)
{
	bool estimated = row_quality(row, op)->accuracy == ACCURACY_ESTIMATED;
	double coverage = row->from_port && op != OP_RECV ? 0 : row_coverage(row, op);

	put(object, "coverage", estimated ? new_real("%.4g", coverage) : NULL);
}

static void put_tally(json_object *object, const char *noun, uint64_t count, uint64_t bytes,
		      bool known)
{
	put_count(object, noun, count, known);
	put_count(object, "bytes", bytes, known);
}

static void put_range(json_object *object, const char *name, uint64_t low, uint64_t high)
{
	json_object *range = put_array(object, name);

	json_object_array_add(range, new_count(low, true));
	json_object_array_add(range, new_count(high, true));
}

static void put_bounds(json_object *object, const char *name, const struct row *row, enum side side)
{
	struct bounds bounds = {};

	object = put(object, name, row_bounds(row, side, &bounds) ? new_object() : NULL);
	if (!object)
		return;
	put_range(object, "wrs", bounds.low.wrs, bounds.high.wrs);
	put_range(object, "bytes", bounds.low.bytes, bounds.high.bytes);
}

/* The functions that model/fields.def names for irregular fields. */
typedef void put_fn(json_object *object, const struct row *row);

static void put_user(json_object *object, const struct row *row)
{
	put_text(object, "user", row->owner.tags.of[TAG_USER]);
}

json_object *json_new_end(const struct owner_identity *owner)
{
	json_object *object = owner ? new_object() : NULL;

	if (owner) {
		put_text(object, "host", owner->host);
		put_number(object, "pid", owner->pid);
		put_number(object, "rank", owner->rank);
	}
	return object;
}

void json_put_tenant(json_object *object, const struct tags *tags)
{
	json_object *inner = NULL;
	char room[TAG_SIZE];

	for (enum tag tag = TAG_CONTAINER_ID; tag < TAG_COUNT; tag++) {
		if (tag == tag_names[tag].id)
			inner = put(object, tag_names[tag].object,
				    tags->of[tag] ? new_object() : NULL);
		if (inner)
			put_text(inner, tag_names[tag].name, tags_show(tags, tag, room));
	}
}

static void put_tenant(json_object *object, const struct row *row)
{
	json_put_tenant(object, &row->owner.tags);
}

static void put_aside(json_object *object, const struct row *row)
{
	put_flag(object, "aside", true, row_is_aside(row));
}

/* An op that did not occur is left out, so one that cannot be seen has to be there, as null. */
static void put_ops(json_object *object, const struct row *row)
{
	bool sends = row_wr_accuracy(row) != ACCURACY_UNSEEN;
	bool receives = row->receives.accuracy != ACCURACY_UNSEEN;
	json_object *ops = put(object, "ops", sends || receives ? new_object() : NULL);

	for (int op = 0; ops && op < OP_COUNT; op++) {
		const struct histogram *wrs = row_op(row, op);

		if (op == OP_RECV ? !receives : !sends)
			put(ops, name_of_op(op), NULL);
		else if (wrs->count || wrs->sum)
			put_tally(put(ops, name_of_op(op), new_object()), "wrs", wrs->count,
				  wrs->sum, true);
	}
}

static void put_passive(json_object *object, const struct row *row)
{
	put_flag(object, "passive", row->passive == PASSIVE_YES, row->passive != PASSIVE_UNKNOWN);
}

static void put_send_coverage(json_object *object, const struct row *row)
{
	put_coverage(object, row, OP_SEND);
}

static void put_all_bounds(json_object *object, const struct row *row)
{
	put_bounds(object, "bounds", row, SIDE_SENDS);
	put_bounds(object, "recv_bounds", row, SIDE_RECEIVES);
}

void json_put_flow_bounds(json_object *object, const char *name, struct flow flow)
{
	if (flow_accuracy(flow) == ACCURACY_ESTIMATED && flow_most(flow) < FLOW_UNBOUNDED)
		put_range(object, name, flow.low, flow_most(flow));
	else
		put(object, name, NULL);
}

static void put_flow_qualities(json_object *object, const struct row *row)
{
	struct flow out = row_flow(row, SUM_TX_BYTES), in = row_flow(row, SUM_RX_BYTES);

	put_text(object, "out_accuracy", name_of_accuracy(flow_accuracy(out)));
	put_text(object, "in_accuracy", name_of_accuracy(flow_accuracy(in)));
	append_reasons(put_array(object, "out_reasons"), row_flow_reasons(row, SUM_TX_BYTES));
	append_reasons(put_array(object, "in_reasons"), row_flow_reasons(row, SUM_RX_BYTES));
	json_put_flow_bounds(object, "out_bounds", out);
	json_put_flow_bounds(object, "in_bounds", in);
	put_text(object, "peer_accuracy",
		 name_of_accuracy(MAX(field_accuracy(row, FIELD_PEER_READ),
				      field_accuracy(row, FIELD_PEER_WRITTEN))));
}

/* An exact flow is just its number. */
static void put_flow(json_object *object, const char *name, struct flow flow)
{
	if (flow_accuracy(flow) == ACCURACY_EXACT) {
		put_count(object, name, flow.bytes, true);
		return;
	}
	object = put(object, name, new_object());
	if (flow.is_seen)
		put_count(object, "bytes", flow.bytes, true);
	if (flow.is_estimate)
		put_range(object, "bounds", flow.low, flow.high);
	if (flow.missing < FLOW_UNBOUNDED)
		put_count(object, "missing", flow.missing, true);
}

static void put_credit(json_object *object, const struct row *row)
{
	if (!row->credit.is_set)
		return;
	object = put(object, "credit", new_object());
	put_flow(object, "out", row->credit.moved[SUM_TX_BYTES]);
	put_flow(object, "in", row->credit.moved[SUM_RX_BYTES]);
	put_flow(object, "read", row->credit.posted[SUM_TX_BYTES]);
	put_flow(object, "written", row->credit.posted[SUM_RX_BYTES]);
}

/* It has the form of a row's own `ops` and `histograms`. */
static void put_uncertain(json_object *object, const struct row *row)
{
	json_object *ops, *histograms;

	if (!row->estimate)
		return;
	object = put(object, "uncertain", new_object());
	ops = put(object, "ops", new_object());
	histograms = put(object, "histograms", new_object());
	if (row->estimate->uncertain_protocol.wrs)
		put_tally(put(object, "protocol", new_object()), "wrs",
			  row->estimate->uncertain_protocol.wrs,
			  row->estimate->uncertain_protocol.bytes, true);
	for (int op = 0; op < OP_COUNT; op++) {
		const struct histogram *wrs = &row->estimate->uncertain[op];

		if (!wrs->count)
			continue;
		put_tally(put(ops, name_of_op(op), new_object()), "wrs", wrs->count, wrs->sum,
			  true);
		put(histograms, name_of_op(op), new_buckets(wrs));
	}
}

static void put_ucx(json_object *object, const struct row *row)
{
	bool seen = field_accuracy(row, FIELD_UCX) != ACCURACY_UNSEEN;
	json_object *functions = put(object, "ucx", seen ? new_object() : NULL);

	for (int function = 0; seen && function < UCX_FUNCTIONS; function++) {
		const struct histogram *calls = &row->ucx->calls[function];

		if (calls->count || calls->sum)
			put_tally(put(functions, ucx_name(function), new_object()), "calls",
				  calls->count, calls->sum, true);
	}
	put_quality(object, &ucx_quality_names, row->ucx ? &row->ucx->quality : NULL);
}

/* What the means are made of, which a recording needs so that they can be merged. */
static void put_timing(json_object *object, const struct row *row)
{
	const struct latency *latency = row->latency;
	json_object *ops, *histograms;

	if (!latency)
		return;
	put_quality(object, &latency_quality_names, &latency->quality);
	if (!latency_is_busy(latency))
		return;
	object = put(object, "timing", new_object());
	put_count(object, "depth_ns", field_count(row, FIELD_DEPTH), true);
	if (latency->poll_period_ns) {
		put_count(object, "sightings", latency->sightings, true);
		put_count(object, "poll_period_ns", latency->poll_period_ns, true);
	}
	ops = put(object, "ops", new_object());
	histograms = put(object, "histograms", new_object());
	for (int op = 0; latency->ops && op < OP_COUNT; op++) {
		const struct histogram *times = &latency->ops[op];
		json_object *tally;

		if (!times->count)
			continue;
		tally = put(ops, name_of_op(op), new_object());
		put_count(tally, "wrs", times->count, true);
		put_count(tally, "ns", times->sum, true);
		put(histograms, name_of_op(op), new_buckets(times));
	}
}

static json_object *new_mean(double sum, double count, enum accuracy accuracy)
{
	return accuracy != ACCURACY_UNSEEN && count > 0 ? new_real("%.6g", sum / count) : NULL;
}

void json_put_means(json_object *object, const struct row *row, double seconds)
{
	struct quality quality = latency_quality_of_means(row->latency);

	put(object, row_fields[FIELD_DEPTH].name,
	    new_mean(field_value(row, FIELD_DEPTH), seconds * NS_PER_SECOND, quality.accuracy));
	put(object, row_fields[FIELD_LATENCY].name,
	    new_mean(field_value(row, FIELD_LATENCY), NS_PER_SECOND,
		     field_accuracy(row, FIELD_LATENCY)));
	put_quality(object, &latency_quality_names, &quality);
}

/* A recording has all of a row's histograms in one object. */
static void put_histograms(json_object *object, const struct row *row)
{
	json_object *histograms = put(object, "histograms", new_object());
	char name[UCX_OP_SIZE];

	for (int op = 0; op < OP_COUNT; op++)
		if (row_op(row, op)->count)
			put(histograms, name_of_op(op), new_buckets(row_op(row, op)));
	for (int function = 0; row->ucx && function < UCX_FUNCTIONS; function++)
		if (row->ucx->calls[function].count)
			put_named(histograms, ucx_op(name, function),
				  new_buckets(&row->ucx->calls[function]));
	for (int measure = MEASURE_MR_SIZE; row->control.buckets && measure < CONTROL_MEASURES;
	     measure++)
		put(histograms, name_of_measure(measure),
		    new_buckets(&row->control.buckets[measure]));
}

static json_object *new_value(const struct row *row, enum field_id id)
{
	bool sparse = row_fields[id].outputs == IN_RECORDING;
	const void *member = field_in(row, id);

	switch (row_fields[id].type) {
	case FIELD_IS_NUMBER:
		return new_count(*(const int64_t *)member, *(const int64_t *)member != UNKNOWN);
	case FIELD_IS_SECONDS:
		return new_real("%.6f", field_value(row, id));
	case FIELD_IS_PEAK:
		return new_count((uint64_t)fmin(8 * field_value(row, id) + 0.5, 0x1p63), true);
	case FIELD_IS_FLAG:
		return new_flag(*(const bool *)member, !sparse || *(const bool *)member);
	case FIELD_IS_WORD:
		return new_text(*(const char *const *)member);
	case FIELD_IS_TEXT:
		return new_text(member);
	case FIELD_IS_ERROR:
		return new_text(((const struct cqe_error *)member)->status);
	case FIELD_IS_PSNS:
		return new_count(field_count(row, id), ((const struct psn_total *)member)->whole);
	default:
		return new_count(field_count(row, id), !sparse || field_count(row, id));
	}
}

static void put_field(json_object *object, const struct row *row, enum field_id id)
{
	static put_fn *const irregular[FIELD_COUNT] = {
#define CODEC(field, put, get) [FIELD_##field] = (put),
#include "model/fields.def"
	};
	const struct row_field *field = &row_fields[id];
	bool known = field_accuracy(row, id) != ACCURACY_UNSEEN;
	char parent[FIELD_NAME_SIZE];
	const char *name = field_split_name(id, parent);

	if (parent[0])
		object = json_object_object_get(object, parent) ?:
				 put_named(object, parent, known ? new_object() : NULL);
	if (irregular[id])
		irregular[id](object, row);
	else if (field->type == FIELD_IS_QUALITY)
		put_quality(object, field, field_in(row, id));
	else if (object)
		put(object, name, known ? new_value(row, id) : NULL);
}

json_object *json_put_row(json_object *object, const struct row *row, unsigned int outputs)
{
	/* A live row has no host: its report's stands for it. Totals may be of several hosts. */
	if (row->owner.host || outputs == IN_TOTALS)
		put_field(object, row, FIELD_HOST);
	for (int id = 0; id < FIELD_COUNT; id++)
		if (row_fields[id].outputs & outputs)
			put_field(object, row, id);
	/* Totals leave idle intervals out, so they only ever say that a row was passive. */
	if (outputs == IN_TOTALS && row->passive == PASSIVE_NO)
		put(object, "passive", NULL);
	return object;
}

/* `sizes` is NULL for an object that only says how well it is known that there were none. */
static void put_sizes(json_object *object, const char *op, const struct histogram *sizes,
		      const struct quality *quality)
{
	static const struct histogram empty;
	bool known = sizes || quality->accuracy != ACCURACY_UNSEEN;

	sizes = sizes ?: &empty;
	put_text(object, "op", op);
	put_tally(object, "wrs", sizes->count, sizes->sum, known);
	put(object, "buckets", known ? new_buckets(sizes) : NULL);
}

static void append_wrs(json_object *array, const struct row *row, enum op op, bool has_any)
{
	json_object *object = json_put_row(append_object(array), row, IN_HIST);

	put_field(object, row, FIELD_SOURCE);
	put_quality(object, &row_fields[FIELD_SENDS], row_quality(row, op));
	put_field(object, row, FIELD_RECEIVES);
	put_coverage(object, row, op);
	put_bounds(object, "bounds", row, side_of(op));
	put_sizes(object, has_any ? name_of_op(op) : NULL, has_any ? row_op(row, op) : NULL,
		  &row->sends);
}

/* Starts a histogram of calls, in which the fields that describe WRs are null. */
static json_object *append_calls(json_object *array, const struct row *row,
				 const struct quality *quality)
{
	json_object *object = json_put_row(append_object(array), row, IN_HIST);

	put_quality(object, &row_fields[FIELD_SENDS], quality);
	put(object, "source", NULL);
	put_quality(object, &row_fields[FIELD_RECEIVES], NULL);
	put(object, "coverage", NULL);
	put(object, "bounds", NULL);
	return object;
}

static void append_ucx(json_object *array, const struct row *row)
{
	const struct ucx_figures *ucx = row->ucx;
	size_t before = json_object_array_length(array);
	char op[UCX_OP_SIZE];

	for (int function = 0; function < UCX_FUNCTIONS; function++)
		if (ucx->calls[function].count)
			put_sizes(append_calls(array, row, &ucx->quality), ucx_op(op, function),
				  &ucx->calls[function], &ucx->quality);
	if (json_object_array_length(array) == before && !ucx_is_idle(ucx))
		put_sizes(append_calls(array, row, &ucx->quality), "ucx", NULL, &ucx->quality);
}

static void append_registrations(json_object *array, const struct row *row, enum measure measure)
{
	const struct control_figures *control = &row->control;
	json_object *object = append_calls(array, row, &row->control_quality);

	put_text(object, "op", name_of_call(USAGE_REG_MR));
	put_tally(object, "wrs", control->calls[USAGE_REG_MR], control->reg_bytes, true);
	put_count(object, "duration_ns", control->reg_ns, true);
	put(object, "buckets", new_buckets(&control->buckets[measure]));
}

/* `op` is OP_COUNT for an object that only says how well it is known that there were none. */
static void append_times(json_object *array, const struct row *row, enum op op)
{
	static const struct histogram empty;
	const struct histogram *times = op < OP_COUNT ? &row->latency->ops[op] : &empty;
	struct quality quality = latency_quality_of_counts(row->latency);
	enum accuracy of_mean = field_accuracy(row, FIELD_LATENCY);
	json_object *object = append_calls(array, row, &quality);
	uint64_t period_ns = row->latency ? row->latency->poll_period_ns : 0;
	bool known = quality.accuracy != ACCURACY_UNSEEN;

	put_text(object, "op", op < OP_COUNT ? name_of_op(op) : NULL);
	put_count(object, "wrs", times->count, known);
	put(object, "bytes", NULL);
	put_count(object, "duration_ns", times->sum, of_mean != ACCURACY_UNSEEN && times->sum);
	put(object, row_fields[FIELD_LATENCY].name,
	    new_mean((double)times->sum / NS_PER_SECOND, times->sum ? (double)times->count : 0,
		     of_mean));
	put_count(object, "unresolved_wrs", times->count - histogram_count_to(times, SIZE_BUCKETS),
		  known);
	put_count(object, "poll_period_ns", period_ns, period_ns);
	put(object, "buckets", known ? new_buckets(times) : NULL);
}

static void append_latency(json_object *array, const struct row *row)
{
	bool has_any = row->latency && row->latency->wrs;

	for (int op = 0; has_any && op < OP_COUNT; op++)
		if (row->latency->ops[op].count)
			append_times(array, row, op);
	if (!has_any)
		append_times(array, row, OP_COUNT);
}

void json_append_histograms(json_object *array, const struct row *row, enum measure measure)
{
	if (measure == MEASURE_LATENCY) {
		append_latency(array, row);
		return;
	}
	if (measure != MEASURE_SIZE) {
		append_registrations(array, row, measure);
		return;
	}
	for (int op = 0; op < OP_COUNT; op++)
		if (row_op(row, op)->count)
			append_wrs(array, row, op, true);
	/* An owner with nothing to show still says that it has no QPs, or may have posted unseen.
	 */
	if (!row_is_aside(row) && !row_posted_wrs(row) &&
	    (row->kind != ROW_QP || row->sends.accuracy != ACCURACY_EXACT))
		append_wrs(array, row, OP_SEND, false);
	if (row->ucx)
		append_ucx(array, row);
}
