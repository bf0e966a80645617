// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The functions that model/fields.def names: derived values, accuracies and merge rules. */
#include "model/fields.h"

#include <string.h>
#include <sys/param.h>

#include "model/bounds.h"
#include "model/credit.h"

static uint64_t out_bytes(const struct row *row)
{
	if (!row->credit.is_set)
		return row_tx_bytes(row);
	return flow_value(row_flow(row, SUM_TX_BYTES));
}

static uint64_t in_bytes(const struct row *row)
{
	if (!row->credit.is_set)
		return row_rx_bytes(row);
	return flow_value(row_flow(row, SUM_RX_BYTES));
}

static uint64_t bytes_both_ways(const struct row *row)
{
	return out_bytes(row) + in_bytes(row);
}

static uint64_t peer_read_bytes(const struct row *row)
{
	return flow_value(row->credit.posted[SUM_TX_BYTES]);
}

static uint64_t peer_written_bytes(const struct row *row)
{
	return flow_value(row->credit.posted[SUM_RX_BYTES]);
}

static uint64_t atomic_wrs(const struct row *row)
{
	return row_op(row, OP_ATOMIC)->count;
}

static uint64_t qp_calls(const struct row *row)
{
	const uint64_t *calls = row->control.calls;

	return calls[USAGE_CREATE_QP] + calls[USAGE_MODIFY_QP] + calls[USAGE_DESTROY_QP];
}

static uint64_t all_calls(const struct row *row)
{
	return control_calls(&row->control);
}

static uint64_t depth_ns(const struct row *row)
{
	return row->latency ? (uint64_t)MIN(row->latency->depth_seconds * NS_PER_SECOND, 0x1p63) :
			      0;
}

static uint64_t mean_latency_ns(const struct row *row)
{
	return row->latency && row->latency->wrs ? row->latency->ns / row->latency->wrs : 0;
}

static enum accuracy if_known(const struct endpoint *end)
{
	return end->qpn != UNKNOWN || end->lid != UNKNOWN || end->gid[0] ? ACCURACY_EXACT :
									   ACCURACY_UNSEEN;
}

static enum accuracy if_local_known(const struct row *row)
{
	return if_known(&row->qp.local);
}

static enum accuracy if_peer_known(const struct row *row)
{
	return row->qp.peer_owner.host ? ACCURACY_EXACT : if_known(&row->qp.peer);
}

static enum accuracy of_sends(const struct row *row)
{
	return row->sends.accuracy;
}

static enum accuracy of_receives(const struct row *row)
{
	return row->receives.accuracy;
}

/* Receives that only lack the bytes of the writes before them were all read. */
static enum accuracy of_errors(const struct row *row)
{
	return row->receives.reasons == REASON(empty_immediates) ? ACCURACY_EXACT :
								   of_receives(row);
}

/* The mean of some WRs is no lower bound for that of all. */
static enum accuracy of_mean_size(const struct row *row)
{
	return MIN(row_wr_accuracy(row), ACCURACY_ESTIMATED);
}

/* Bytes that the peer wrote or read directly are not counted. */
static enum accuracy of_own_memory(const struct row *row)
{
	return row->passive == PASSIVE_YES || row_may_be_target(row) ? ACCURACY_PARTIAL :
								       ACCURACY_EXACT;
}

/* A figure that holds an estimate is no lower bound, whatever else it lacks. */
static enum accuracy of_tx(const struct row *row)
{
	if (of_sends(row) == ACCURACY_ESTIMATED && row_tx_bytes(row))
		return ACCURACY_ESTIMATED;
	return MAX(of_sends(row), of_own_memory(row));
}

/* Receives and RDMA reads both bring bytes in, so either gives a lower bound. */
static enum accuracy of_rx(const struct row *row)
{
	uint64_t received = row_op(row, OP_RECV)->sum;
	enum accuracy receives = row->from_port ? ACCURACY_EXACT : of_receives(row);

	if (receives == ACCURACY_UNSEEN && !row_rx_bytes(row))
		return ACCURACY_UNSEEN;
	if ((of_sends(row) == ACCURACY_ESTIMATED && row_rx_bytes(row) > received) ||
	    (of_receives(row) == ACCURACY_ESTIMATED && received))
		return ACCURACY_ESTIMATED;
	return MIN(MAX(MAX(of_sends(row), of_own_memory(row)), receives), ACCURACY_PARTIAL);
}

static enum accuracy of_out(const struct row *row)
{
	return flow_accuracy(row_flow(row, SUM_TX_BYTES));
}

static enum accuracy of_in(const struct row *row)
{
	return flow_accuracy(row_flow(row, SUM_RX_BYTES));
}

static enum accuracy of_peak_out(const struct row *row)
{
	return row->flow_peak_accuracy[SUM_TX_BYTES];
}

static enum accuracy of_peak_in(const struct row *row)
{
	return row->flow_peak_accuracy[SUM_RX_BYTES];
}

static enum accuracy of_peer_reads(const struct row *row)
{
	return flow_accuracy(row->credit.posted[SUM_TX_BYTES]);
}

static enum accuracy of_peer_writes(const struct row *row)
{
	return flow_accuracy(row->credit.posted[SUM_RX_BYTES]);
}

static enum accuracy of_io(const struct row *row)
{
	return row->io_bytes[SUM_TX_BYTES] || row->io_bytes[SUM_RX_BYTES] ? ACCURACY_ESTIMATED :
									    ACCURACY_UNSEEN;
}

static enum accuracy of_rq_psns(const struct row *row)
{
	if (row->rq_psns.whole)
		return ACCURACY_EXACT;
	return row->rq_psns.count ? ACCURACY_PARTIAL : ACCURACY_UNSEEN;
}

/* A QP whose traffic is unseen may be active too. */
static enum accuracy of_active_qps(const struct row *row)
{
	enum accuracy wrs = row_wr_accuracy(row);

	if (wrs < ACCURACY_PARTIAL || row->sq_psns.whole ||
	    (row->qps && row->active_qps == row->qps))
		return ACCURACY_EXACT;
	return row->active_qps ? ACCURACY_PARTIAL : wrs;
}

static enum accuracy of_stall(const struct row *row)
{
	return row->progress.since_start && row->progress.stalled_seconds > 0 ? ACCURACY_PARTIAL :
										ACCURACY_EXACT;
}

static enum accuracy of_idling(const struct row *row)
{
	return row->progress.since_start && row->progress.idle_seconds > 0 ? ACCURACY_PARTIAL :
									     ACCURACY_EXACT;
}

static enum accuracy if_idle_known(const struct row *row)
{
	return row->progress.idle_seconds >= 0 ? ACCURACY_EXACT : ACCURACY_UNSEEN;
}

static enum accuracy of_control(const struct row *row)
{
	return row->control_quality.accuracy;
}

/* An old listing may have MRs that have gone, so it cannot be a part of a lower bound. */
static enum accuracy of_mrs(const struct row *row)
{
	if (of_control(row) == ACCURACY_PARTIAL &&
	    reasons_have_effect(row->control_quality.reasons, EFFECT_UNCERTAIN))
		return ACCURACY_UNSEEN;
	return of_control(row);
}

static enum accuracy of_polls(const struct row *row)
{
	return row->has_polls ? of_control(row) : ACCURACY_UNSEEN;
}

static enum accuracy of_ucx(const struct row *row)
{
	return row->ucx ? row->ucx->quality.accuracy : ACCURACY_UNSEEN;
}

static enum accuracy of_timing(const struct row *row)
{
	return latency_quality_of_counts(row->latency).accuracy;
}

static enum accuracy of_depth(const struct row *row)
{
	return latency_quality_of_means(row->latency).accuracy;
}

static enum accuracy of_latency(const struct row *row)
{
	if (!mean_latency_ns(row))
		return ACCURACY_UNSEEN;
	return of_timing(row) == ACCURACY_EXACT ? ACCURACY_EXACT : of_depth(row);
}

/* For a field that is derived, or that means something only before or after merging. */
static void none(void *sum, const void *more)
{
	(void)sum;
	(void)more;
}

static void add(void *sum, const void *more)
{
	*(uint64_t *)sum += *(const uint64_t *)more;
}

static void add_if_known(void *sum, const void *more)
{
	int64_t *total = sum, number = *(const int64_t *)more;

	*total = *total == UNKNOWN || number == UNKNOWN ? UNKNOWN : *total + number;
}

static void add_known_seconds(void *sum, const void *more)
{
	double *total = sum, seconds = *(const double *)more;

	if (seconds >= 0)
		*total = MAX(*total, 0) + seconds;
}

static void add_psns(void *sum, const void *more)
{
	((struct psn_total *)sum)->count += ((const struct psn_total *)more)->count;
	((struct psn_total *)sum)->whole &= ((const struct psn_total *)more)->whole;
}

static void add_sizes(void *sum, const void *more)
{
	histograms_merge(sum, *(struct histogram *const *)more, OP_COUNT);
}

static void add_estimate(void *sum, const void *more)
{
	estimate_add(sum, *(struct estimate *const *)more);
}

static void add_registrations(void *sum, const void *more)
{
	histograms_merge(sum, *(struct histogram *const *)more, CONTROL_MEASURES);
}

static void add_ucx(void *sum, const void *more)
{
	ucx_add(sum, *(struct ucx_figures *const *)more);
}

static void add_latency(void *sum, const void *more)
{
	latency_add(sum, *(struct latency *const *)more);
}

static void any(void *sum, const void *more)
{
	*(bool *)sum |= *(const bool *)more;
}

static void all(void *sum, const void *more)
{
	*(bool *)sum &= *(const bool *)more;
}

static void any_passive(void *sum, const void *more)
{
	if (*(enum passive *)sum != PASSIVE_YES && *(const enum passive *)more != PASSIVE_NO)
		*(enum passive *)sum = *(const enum passive *)more;
}

static void last_kind(void *sum, const void *more)
{
	*(enum row_kind *)sum = MAX(*(enum row_kind *)sum, *(const enum row_kind *)more);
}

static void worst(void *sum, const void *more)
{
	quality_merge(sum, more);
}

static void newest(void *sum, const void *more)
{
	if (((const struct cqe_error *)more)->time_ns > ((struct cqe_error *)sum)->time_ns)
		*(struct cqe_error *)sum = *(const struct cqe_error *)more;
}

/* One stalled member decides, whatever is known of the others. Else UNKNOWN wins over zero. */
static void longest_stall(void *sum, const void *more)
{
	double a = *(double *)sum, b = *(const double *)more;

	*(double *)sum = MAX(a, b) > 0 ? MAX(a, b) : MIN(a, b);
}

/* One member that moves decides, whatever is known of the others. Else UNKNOWN wins. */
static void shortest_idling(void *sum, const void *more)
{
	double a = *(double *)sum, b = *(const double *)more;

	*(double *)sum = a == 0 || b == 0 ? 0 : MIN(a, b);
}

static void mix_sources(void *sum, const void *more)
{
	const char **source = sum, *other = *(const char *const *)more;

	if (!*source)
		*source = other;
	else if (other && strcmp(*source, other) != 0)
		*source = "mixed";
}

static void same_number(void *sum, const void *more)
{
	if (*(int64_t *)sum != *(const int64_t *)more)
		*(int64_t *)sum = UNKNOWN;
}

static void same_text(void *sum, const void *more)
{
	if (strcmp(sum, more) != 0)
		*(char *)sum = '\0';
}

static void same_word(void *sum, const void *more)
{
	const char **word = sum, *other = *(const char *const *)more;

	if (!*word || !other || strcmp(*word, other) != 0)
		*word = NULL;
}

/* A name or a step means nothing without its id. A name may have been found only later. */
static void same_tags(void *sum, const void *more)
{
	struct tags *group = sum;
	const struct tags before = *group, *member = more;

	for (int tag = 0; tag < TAG_COUNT; tag++) {
		if (tags_compare(&before, member, tag_names[tag].id) ||
		    ((tag == TAG_JOB_STEP || tag == TAG_ALLOCATION) &&
		     tags_compare(&before, member, tag)))
			group->of[tag] = NULL;
		else if (!group->of[tag])
			group->of[tag] = member->of[tag];
	}
}

#define always NULL
#define latest NULL
/* clang-format off */
#define MEMBER(member) \
	.offset = offsetof(struct row, member), .size = sizeof(typeof(row_blank.member)), \
	.type = _Generic(&((struct row *)NULL)->member, \
		uint64_t *: FIELD_IS_COUNT, int64_t *: FIELD_IS_NUMBER, double *: FIELD_IS_SECONDS, \
		float *: FIELD_IS_PEAK, bool *: FIELD_IS_FLAG, const char **: FIELD_IS_WORD, \
		char (*)[]: FIELD_IS_TEXT, struct psn_total *: FIELD_IS_PSNS, \
		struct cqe_error *: FIELD_IS_ERROR, struct quality *: FIELD_IS_QUALITY, \
		default: FIELD_IS_IRREGULAR)

const struct row_field row_fields[FIELD_COUNT] = {
#define FIELD(id, text, in, of, member, known, members, time) \
	{ .name = (text), .outputs = (in), .part = PART_##of, MEMBER(member), \
	  .accuracy = (known), .across_members = (members), .across_time = (time) },
#define DERIVED(id, text, in, of, function, known) \
	{ .name = (text), .outputs = (in), .part = PART_##of, .type = FIELD_IS_COUNT, \
	  .derive = (function), .accuracy = (known), .across_members = none, .across_time = none },
#define QUALITY(id, prefix, in, of, member) \
	{ .name = prefix "accuracy", .note_name = prefix "note", .reasons_name = prefix "reasons", \
	  .outputs = (in), .part = PART_##of, MEMBER(member), \
	  .across_members = worst, .across_time = worst },
#include "model/fields.def"
};
/* clang-format on */

const struct row_field ucx_quality_names = { .name = "ucx_accuracy",
					     .note_name = "ucx_note",
					     .reasons_name = "ucx_reasons" };

const struct row_field latency_quality_names = { .name = "latency_accuracy",
						 .note_name = "latency_note",
						 .reasons_name = "latency_reasons" };

const char *field_split_name(enum field_id id, char parent[FIELD_NAME_SIZE])
{
	const char *name = row_fields[id].name ?: "", *dot = strchr(name, '.');

	string_copy_sized(parent, dot ? dot - name + 1 : 1, name);
	return dot ? dot + 1 : name;
}

void *field_in(const struct row *row, enum field_id id)
{
	return (char *)row + row_fields[id].offset;
}

enum accuracy field_accuracy(const struct row *row, enum field_id id)
{
	return row_fields[id].accuracy ? row_fields[id].accuracy(row) : ACCURACY_EXACT;
}

uint64_t field_count(const struct row *row, enum field_id id)
{
	return row_fields[id].derive ? row_fields[id].derive(row) : *(uint64_t *)field_in(row, id);
}

double field_value(const struct row *row, enum field_id id)
{
	switch (row_fields[id].type) {
	case FIELD_IS_NUMBER:
		return (double)*(int64_t *)field_in(row, id);
	case FIELD_IS_SECONDS:
		return *(double *)field_in(row, id);
	case FIELD_IS_PEAK:
		return *(float *)field_in(row, id);
	default:
		return (double)field_count(row, id);
	}
}

static void merge_credit(struct row *sum, const struct row *row)
{
	struct credit more;

	if (!sum->credit.is_set && !row->credit.is_set)
		return;
	more = row_credit(row);
	sum->credit = row_credit(sum);
	credit_add(&sum->credit, &more);
}

void row_merge(struct row *sum, const struct row *row, unsigned int parts, enum merge_axis axis)
{
	if (parts & PART_TRAFFIC)
		merge_credit(sum, row);
	for (int id = 0; id < FIELD_COUNT; id++) {
		const struct row_field *field = &row_fields[id];
		merge_rule *rule =
			axis == MERGE_MEMBER ? field->across_members : field->across_time;

		if (field->part & parts && rule)
			rule(field_in(sum, id), field_in(row, id));
		else if (field->part & parts && axis == MERGE_LATER)
			memcpy(field_in(sum, id), field_in(row, id), field->size);
	}
}

void row_reset_gauges(struct row *row, unsigned int parts)
{
	for (int id = 0; id < FIELD_COUNT; id++)
		if (row_fields[id].part & parts && !row_fields[id].across_time)
			memcpy(field_in(row, id), field_in(&row_blank, id), row_fields[id].size);
}
