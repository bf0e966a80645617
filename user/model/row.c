// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/row.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/bounds.h"

const struct row row_blank = {
	.kind = ROW_OWNER,
	.owner = OWNER_UNKNOWN,
	.qp = QP_IDENTITY_UNKNOWN,
	.progress = { UNKNOWN, UNKNOWN, UNKNOWN, false },
	.waiting_seconds = UNKNOWN,
	.sends = QUALITY_NOT_COLLECTED,
	.receives = QUALITY_NOT_COLLECTED,
	.control_quality = QUALITY_NOT_COLLECTED,
};

void row_free(struct row *row)
{
	free(row->sizes);
	free(row->estimate);
	free(row->control.buckets);
	free(row->ucx);
	latency_free(row->latency);
}

void row_count(struct row *row, enum op op, unsigned int bucket, uint64_t wrs, uint64_t bytes)
{
	if (!wrs && !bytes)
		return;
	if (!row->sizes)
		row->sizes = must_alloc(OP_COUNT * sizeof(*row->sizes));
	histogram_add(&row->sizes[op], bucket, wrs, bytes);
}

void row_set_control(struct row *row, const struct control_figures *figures)
{
	row->control = *figures;
	row->control.buckets = NULL;
	histograms_merge(&row->control.buckets, figures->buckets, CONTROL_MEASURES);
}

void row_take_from_port(struct row *row)
{
	if (row->from_port)
		return;
	row_estimate(row);
	row->from_port = true;
	row->source = SOURCE_NAME_PORT;
	row->sends = quality_from_port(&row->sends);
}

const struct histogram *row_op(const struct row *row, enum op op)
{
	static const struct histogram empty;

	return row->sizes ? &row->sizes[op] : &empty;
}

uint64_t row_posted_wrs(const struct row *row)
{
	uint64_t wrs = 0;

	for (int op = 0; op < OP_COUNT; op++)
		wrs += op == OP_RECV ? 0 : row_op(row, op)->count;
	return wrs;
}

uint64_t row_posted_bytes(const struct row *row)
{
	uint64_t bytes = 0;

	for (int op = 0; op < OP_COUNT; op++)
		bytes += op == OP_RECV ? 0 : row_op(row, op)->sum;
	return bytes;
}

uint64_t row_data_wrs(const struct row *row)
{
	uint64_t wrs = row_posted_wrs(row);

	return wrs - MIN(wrs, row->protocol_wrs);
}

uint64_t row_data_bytes(const struct row *row)
{
	uint64_t bytes = row_posted_bytes(row);

	return bytes - MIN(bytes, row->protocol_bytes);
}

uint64_t row_tx_bytes(const struct row *row)
{
	return row_op(row, OP_WRITE)->sum + row_op(row, OP_SEND)->sum +
	       row->port_bytes[SUM_TX_BYTES];
}

uint64_t row_rx_bytes(const struct row *row)
{
	return row_op(row, OP_READ)->sum + row_op(row, OP_RECV)->sum +
	       row->port_bytes[SUM_RX_BYTES];
}

const struct quality *row_quality(const struct row *row, enum op op)
{
	return op == OP_RECV ? &row->receives : &row->sends;
}

enum accuracy row_wr_accuracy(const struct row *row)
{
	if (!row->from_port)
		return row->sends.accuracy;
	if (row->unread_sends ||
	    (row_posted_wrs(row) && reasons_have_effect(row->sends.reasons, EFFECT_TOO_HIGH)))
		return ACCURACY_ESTIMATED;
	return row_posted_wrs(row) ? ACCURACY_PARTIAL : ACCURACY_UNSEEN;
}

double row_coverage(const struct row *row, enum op op)
{
	uint64_t wrs = op == OP_RECV ? row_op(row, op)->count : row_posted_wrs(row);
	uint64_t unread = op == OP_RECV ? row->unread_receives : row->unread_sends;

	return wrs ? 1 - (double)MIN(unread, wrs) / (double)wrs : 1;
}

bool row_is_aside(const struct row *row)
{
	return row->kind == ROW_UCX || row->kind == ROW_CALLS;
}

bool row_is_management(const struct row *row)
{
	return row->owner.pid == UNKNOWN && !strcmp(row->owner.comm, "[ib_core]");
}

bool row_is_background(const struct row *row)
{
	return row_is_management(row) && !row->sizes && !row->errors &&
	       !control_calls(&row->control);
}

bool row_is_idle(const struct row *row)
{
	if (row->estimate && row->estimate->margins[SIDE_RECEIVES].above.wrs)
		return false;
	if (row->credit.moved[SUM_TX_BYTES].bytes || row->credit.moved[SUM_RX_BYTES].bytes)
		return false;
	return !row->sizes && !row->errors && !row->rq_psns.count &&
	       row->sends.accuracy == ACCURACY_EXACT &&
	       row->receives.accuracy != ACCURACY_PARTIAL && ucx_is_idle(row->ucx);
}

bool row_may_be_target(const struct row *row)
{
	return row->kind == ROW_QP && !row->sizes && row->passive != PASSIVE_NO &&
	       (row->rq_psns.count || !row->rq_psns.whole);
}

bool row_is_known_idle(const struct row *row)
{
	const struct credit *credit = &row->credit;

	if (!credit->is_set)
		return row_is_idle(row) && !row_may_be_target(row);
	return row_is_idle(row) && flow_is_none(credit->posted[SUM_TX_BYTES]) &&
	       flow_is_none(credit->posted[SUM_RX_BYTES]);
}

bool row_is_quiet(const struct row *row)
{
	return row_is_idle(row) && !row->sq_psns.count && !control_calls(&row->control) &&
	       !row->control.polls && !latency_is_busy(row->latency);
}

bool row_is_silent(const struct row *row)
{
	return row_is_aside(row) || (row_is_idle(row) && row->receives.accuracy != ACCURACY_UNSEEN);
}

bool row_holds_qps(const struct row *row)
{
	return row->rdma_status && !strcmp(row->rdma_status, STATUS_HAS_QPS);
}

bool row_has_histogram(const struct row *row, enum measure measure)
{
	if (measure == MEASURE_SIZE)
		return !row_is_idle(row);
	if (measure == MEASURE_LATENCY)
		return latency_is_busy(row->latency) ||
		       (row->kind == ROW_QP && !latency_is_idle(row->latency) && !row_is_idle(row));
	return row->control.buckets;
}

void control_count(struct control_figures *figures, enum measure measure, unsigned int bucket,
		   uint64_t count)
{
	if (!figures->buckets)
		figures->buckets = must_alloc(CONTROL_MEASURES * sizeof(*figures->buckets));
	histogram_add(&figures->buckets[measure], bucket, count, 0);
}

uint64_t control_calls(const struct control_figures *figures)
{
	uint64_t sum = 0;

	for (int kind = 0; kind < CALL_KINDS; kind++)
		sum += figures->calls[kind];
	return sum;
}
