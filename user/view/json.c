// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/json.h"

#include <math.h>
#include <stdio.h>

#include "model/names.h"
#include "util/util.h"
#include "view/json_put.h"

static void put_identity(json_object *object, const struct row *row)
{
	put_owner(object, &row->owner);
	put_text(object, "rdma_status", row->rdma_status);
	put_qp(object, &row->qp);
}

#define PUT_QUALITY(object, prefix, quality) \
	put_verdict(object, prefix "accuracy", prefix "note", prefix "reasons", quality)

/* `quality` may be NULL. */
static void put_verdict(json_object *object, const char *accuracy, const char *note,
			const char *reasons, const struct quality *quality)
{
	json_object *codes;

	put_text(object, accuracy, quality ? name_of_accuracy(quality->accuracy) : NULL);
	put_text(object, note, quality ? quality->note : NULL);
	codes = quality ? put_array(object, reasons) : put(object, reasons, NULL);
	for (int i = 0; quality && quality->reasons >> i; i++)
		if (quality->reasons >> i & 1)
			append_text(codes, reason_code(i));
}

static void put_quality(json_object *object, const struct row *row, const struct quality *quality)
{
	put_text(object, "source", row->source);
	PUT_QUALITY(object, "", quality);
	PUT_QUALITY(object, "recv_", &row->receives);
}

static void put_coverage(json_object *object, const struct row *row, enum op op)
{
	bool from_port = row->from_port && op != OP_RECV;
	double coverage = from_port ? 0 : row_coverage(row, op);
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
	bool sends = row_request_accuracy(row) != ACCURACY_UNSEEN;
	json_object *ops;

	if (!sends && row->receives.accuracy == ACCURACY_UNSEEN) {
		put(object, "ops", NULL);
		return;
	}
	ops = put(object, "ops", new_object());
	for (int op = 0; op < OP_COUNT; op++) {
		if (op == OP_RECV ? row->receives.accuracy == ACCURACY_UNSEEN : !sends)
			put(ops, name_of_op(op), NULL);
		else if (row->ops[op].wrs || row->ops[op].bytes)
			put_tally(put(ops, name_of_op(op), new_object()), &row->ops[op], true);
	}
}

static void put_sums(json_object *object, const struct row *row)
{
	put_ops(object, row);
	put_count(object, "tx_bytes", row_tx_bytes(row), row->sends.accuracy != ACCURACY_UNSEEN);
	put_count(object, "rx_bytes", row_rx_bytes(row), row_has_rx(row));
	put_count(object, "errors", row->errors, row->receives.accuracy != ACCURACY_UNSEEN);
	put_text(object, "last_error", row->last_error);
	put_text(object, "root_error", row->root_error);
}

static void put_traffic(json_object *object, const struct row *row)
{
	put_count(object, "qps", row->qps, true);
	put_sums(object, row);
	put_count(object, "sq_psns", row->sq_psns.count, row->sq_psns.whole);
	put_count(object, "rq_psns", row->rq_psns.count, row->rq_psns.whole);
	put_flag(object, "passive", row->passive == PASSIVE_YES, row->passive != PASSIVE_UNKNOWN);
	put_quality(object, row, &row->sends);
	put_coverage(object, row, OP_SEND);
}

static void put_progress(json_object *object, const struct row *row)
{
	const struct progress *progress = &row->progress;

	put_count(object, "live_qps", row->live_qps, true);
	put_count(object, "active_qps", row->active_qps,
		  row_active_accuracy(row) != ACCURACY_UNSEEN);
	put_number(object, "outstanding", progress->outstanding);
	put_seconds(object, "stalled_seconds", progress->stalled_seconds);
	put_seconds(object, "idle_seconds", progress->idle_seconds);
	put_flag(object, "idle_since_start", progress->since_start, progress->idle_seconds >= 0);
}

/* Returns whether they are seen. */
static bool put_calls(json_object *object, const struct row *row)
{
	bool seen = row->control_quality.accuracy != ACCURACY_UNSEEN;
	json_object *calls = put(object, "control", seen ? new_object() : NULL);
	const struct control_figures *control = &row->control;

	for (int kind = 0; seen && kind < CALL_KINDS; kind++)
		put_count(calls, name_of_call(kind), control->calls[kind], true);
	if (seen)
		put_count(calls, "reg_mr_bytes", control->reg_bytes, true);
	PUT_QUALITY(object, "control_", &row->control_quality);
	return seen;
}

static void put_control(json_object *object, const struct row *row)
{
	const struct control_figures *control = &row->control;
	bool seen = put_calls(object, row);

	put_count(object, "mrs", control->mrs, seen);
	put_count(object, "mr_bytes", control->mr_bytes, seen);
	put_count(object, "cq_polls", control->polls, seen && row->has_polls);
	put_count(object, "cq_completions", control->polled, seen && row->has_polls);
}

static void put_ucx(json_object *object, const struct ucx_figures *ucx)
{
	bool seen = ucx && ucx->quality.accuracy != ACCURACY_UNSEEN;
	json_object *functions = put(object, "ucx", seen ? new_object() : NULL);

	for (int function = 0; seen && function < UCX_FUNCTIONS; function++) {
		const struct tally *tally = &ucx->calls[function];

		if (tally->wrs || tally->bytes) {
			json_object *calls = put(functions, ucx_name(function), new_object());

			put_count(calls, "calls", tally->wrs, true);
			put_count(calls, "bytes", tally->bytes, true);
		}
	}
	PUT_QUALITY(object, "ucx_", ucx ? &ucx->quality : NULL);
}

static void put_period(json_object *report, const struct snapshot *snapshot,
		       const struct grouping *by)
{
	json_object *keys;

	put_seconds(report, "seconds", snapshot->seconds);
	keys = put_array(report, "by");
	for (size_t i = 0; i < by->count; i++)
		append_text(keys, group_key_name(by->keys[i]));
	put_count(report, "lost", snapshot->lost, true);
}

json_object *json_heading(const char *type, const struct snapshot *snapshot, const char *host,
			  const struct grouping *by)
{
	json_object *report = new_report(type, snapshot->time, host);

	if (by)
		put_period(report, snapshot, by);
	return report;
}

json_object *json_interval_object(const struct row *row)
{
	json_object *object = new_object();

	put_identity(object, row);
	put_traffic(object, row);
	put_progress(object, row);
	put_control(object, row);
	put_ucx(object, row->ucx);
	return object;
}

void json_interval_row(json_object *rows, const struct row *row)
{
	json_object_array_add(rows, json_interval_object(row));
}

static void put_peak(json_object *object, const char *name, float bytes_per_second, bool known)
{
	put_count(object, name, (uint64_t)fmin(8.0 * bytes_per_second + 0.5, 0x1p63), known);
}

void json_totals_row(json_object *rows, const struct row *row)
{
	json_object *object = append_object(rows);

	put_text(object, "host", row->owner.host);
	put_identity(object, row);
	put_sums(object, row);
	put_peak(object, "peak_tx_bps", row->peaks[SUM_TX_BYTES],
		 row->sends.accuracy != ACCURACY_UNSEEN);
	put_peak(object, "peak_rx_bps", row->peaks[SUM_RX_BYTES], row_has_rx(row));
	put_flag(object, "passive", true, row->passive == PASSIVE_YES);
	put_quality(object, row, &row->sends);
	put_coverage(object, row, OP_SEND);
	put_calls(object, row);
	put_ucx(object, row->ucx);
}

static void append_histogram(json_object *rows, const struct row *row, enum op op)
{
	json_object *object = append_object(rows);

	put_identity(object, row);
	put_quality(object, row, row_quality(row, op));
	put_coverage(object, row, op);
	put_text(object, "op", name_of_op(op));
	put_tally(object, &row->ops[op], true);
	put(object, "buckets", new_buckets(row->buckets[op]));
}

static void put_nothing(json_object *object, const struct quality *quality)
{
	bool seen = quality->accuracy != ACCURACY_UNSEEN;

	put_tally(object, &(struct tally){}, seen);
	put(object, "buckets", seen ? must_have(json_object_new_array()) : NULL);
}

/* Says of an owner with nothing to show that it has no QPs, or may well have posted something. */
static void append_absence(json_object *rows, const struct row *row)
{
	json_object *object = append_object(rows);

	put_identity(object, row);
	put_quality(object, row, &row->sends);
	put_coverage(object, row, OP_SEND);
	put(object, "op", NULL);
	put_nothing(object, &row->sends);
}

/* A histogram's row that is not of a QP's traffic. */
static json_object *append_other(json_object *rows, const struct row *row,
				 const struct quality *quality, const char *op)
{
	static const char *const of_traffic[] = { "source", "recv_accuracy", "recv_note",
						  "recv_reasons", "coverage" };
	json_object *object = append_object(rows);

	put_identity(object, row);
	PUT_QUALITY(object, "", quality);
	for (size_t i = 0; i < ARRAY_SIZE(of_traffic); i++)
		put(object, of_traffic[i], NULL);
	put_text(object, "op", op);
	return object;
}

static void append_ucx(json_object *rows, const struct row *row)
{
	const struct ucx_figures *ucx = row->ucx;
	size_t before = json_object_array_length(rows);
	char op[UCX_OP_SIZE];
	json_object *object;

	for (int function = 0; function < UCX_FUNCTIONS; function++) {
		if (ucx->calls[function].wrs) {
			object = append_other(rows, row, &ucx->quality, ucx_op(op, function));
			put_tally(object, &ucx->calls[function], true);
			put(object, "buckets", new_buckets(ucx->buckets[function]));
		}
	}
	if (json_object_array_length(rows) == before && !ucx_is_idle(ucx))
		put_nothing(append_other(rows, row, &ucx->quality, "ucx"), &ucx->quality);
}

void json_hist_row(json_object *rows, const struct row *row)
{
	for (int op = 0; op < OP_COUNT; op++)
		if (row->ops[op].wrs)
			append_histogram(rows, row, op);
	if (!row->aside && !row_posted(row).wrs &&
	    (!row->qps || row->sends.accuracy != ACCURACY_EXACT))
		append_absence(rows, row);
	if (row->ucx)
		append_ucx(rows, row);
}

static void append_registrations(json_object *rows, const struct row *row, enum measure measure)
{
	const struct control_figures *control = &row->control;
	json_object *object =
		append_other(rows, row, &row->control_quality, name_of_call(USAGE_REG_MR));

	put_tally(object, &(struct tally){ control->calls[USAGE_REG_MR], control->reg_bytes },
		  true);
	put_count(object, "duration_ns", control->reg_ns, true);
	put(object, "buckets", new_buckets(control->buckets[measure]));
}

void json_mr_size_row(json_object *rows, const struct row *row)
{
	append_registrations(rows, row, MEASURE_MR_SIZE);
}

void json_reg_latency_row(json_object *rows, const struct row *row)
{
	append_registrations(rows, row, MEASURE_REG_LATENCY);
}

void json_qps_row(json_object *rows, const struct row *row)
{
	json_object *object = append_object(rows);

	put_identity(object, row);
	put_count(object, "qps", row->qps, true);
}
