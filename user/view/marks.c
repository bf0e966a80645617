// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/marks.h"

#include <string.h>

#include "model/credit.h"
#include "util/util.h"

#define SAMPLES                                                                       \
	(REASON(queue_lapped) | REASON(cq_lapped) | REASON(sample_may_have_wrapped) | \
	 REASON(uprobes_sampled))
#define BY_PEERS "peers' reads and writes"

char mark_of_cell(const char *cell)
{
	return (char)(strchr(MARKS, cell[0]) ? cell[0] : '\0');
}

/* "At least none" says nothing, and an estimate of none is no figure. */
char mark_of_figure(bool is_zero, enum accuracy accuracy)
{
	if (accuracy == ACCURACY_UNSEEN || (accuracy == ACCURACY_PARTIAL && is_zero))
		return MARK_UNKNOWN;
	if (accuracy == ACCURACY_EXACT || is_zero)
		return '\0';
	return accuracy == ACCURACY_ESTIMATED ? MARK_ESTIMATE : MARK_AT_LEAST;
}

struct mark_cause mark_cause_of_quality(const struct quality *quality)
{
	static const struct {
		reason_set reasons;
		const char *brief;
	} usual[] = {
		{ SAMPLES, MARK_SAMPLE },
		{ REASON(latency_polled) | REASON(depth_unproven), "polling" },
		{ REASON(too_few_sightings), "WRs too brief to time" },
		{ REASON(receives_bypass_kernel), "receives and errors" },
		{ REASON(empty_immediates), BY_PEERS },
	};
	struct mark_cause cause = { .text = quality->note };

	for (size_t i = 0; quality->reasons && i < ARRAY_SIZE(usual); i++)
		if (!(quality->reasons & ~usual[i].reasons))
			cause.brief = usual[i].brief;
	if (quality->reasons == REASON(depth_unproven))
		cause.brief = "the WRs posted since the start";
	return cause;
}

struct mark_cause mark_cause_of_wrs(const struct row *row, enum op op)
{
	const struct quality *quality = row_quality(row, op);
	struct mark_cause cause = mark_cause_of_quality(quality);

	if (quality->accuracy == ACCURACY_ESTIMATED) {
		cause.wrs = (double)(op == OP_RECV ? row_op(row, op)->count : row_posted_wrs(row));
		cause.read = cause.wrs * row_coverage(row, op);
	}
	return cause;
}

static struct mark_cause cause_of_credit(const struct row *row, int way, enum accuracy accuracy)
{
	struct flow posted = row->credit.posted[way];

	if (accuracy != ACCURACY_ESTIMATED)
		return (struct mark_cause){ .text = reasons_note(REASON(one_sided)),
					    .brief = BY_PEERS };
	if (posted.is_estimate)
		return (struct mark_cause){ .text = "only a sample of the peer's WRs was read",
					    .brief = MARK_SAMPLE };
	if (posted.is_seen && !posted.missing)
		return (struct mark_cause){
			.text = "it includes WRs of the peer that may have failed"
		};
	if (row->io_bytes[way])
		return (struct mark_cause){ .text = reasons_note(REASON(registered_io)),
					    .brief = "each I/O's registration" };
	return (struct mark_cause){
		.text = "what a peer read or wrote directly is worked out from its packets",
		.brief = "packets"
	};
}

/* Whether a part of a sum, of accuracy `part`, can be what gives the sum its own. */
static bool explains(enum accuracy part, enum accuracy sum)
{
	return sum == ACCURACY_ESTIMATED ? part == sum : part >= ACCURACY_PARTIAL;
}

/* TX and RX are sums of the row's posts, its receives, and what its peers did. */
static struct mark_cause cause_of_flow(const struct row *row, int way, enum accuracy accuracy)
{
	bool has_receives = way == SUM_RX_BYTES && !row->from_port;

	if (explains(row->sends.accuracy, accuracy) && (!has_receives || row_op(row, OP_READ)->sum))
		return mark_cause_of_wrs(row, OP_SEND);
	if (has_receives && explains(row->receives.accuracy, accuracy))
		return mark_cause_of_wrs(row, OP_RECV);
	if (explains(row->sends.accuracy, accuracy) &&
	    !(accuracy == ACCURACY_ESTIMATED && row_credit_accuracy(row, way) == accuracy))
		return mark_cause_of_wrs(row, OP_SEND);
	if (row_credit_accuracy(row, way) == ACCURACY_EXACT && row->sends.note)
		return mark_cause_of_wrs(row, OP_SEND);
	return cause_of_credit(row, way, accuracy);
}

static struct mark_cause cause_of_timing(const struct row *row, enum field_id field)
{
	struct quality quality = latency_quality_of_means(row->latency);

	/* With no completion there is no latency to know. */
	if (field == FIELD_LATENCY && quality.accuracy != ACCURACY_UNSEEN &&
	    field_accuracy(row, field) == ACCURACY_UNSEEN)
		return (struct mark_cause){};
	return mark_cause_of_quality(&quality);
}

static struct mark_cause cause_by_part(const struct row *row, enum field_id field)
{
	switch (row_fields[field].part) {
	case PART_LATENCY:
		return cause_of_timing(row, field);
	case PART_CONTROL:
		if (field == FIELD_POLLS && !row->has_polls)
			return (struct mark_cause){};
		return mark_cause_of_quality(&row->control_quality);
	case PART_TRAFFIC:
		return mark_cause_of_wrs(row, OP_SEND);
	default:
		return (struct mark_cause){};
	}
}

struct mark_cause mark_cause_of_field(const struct row *row, enum field_id field)
{
	enum accuracy accuracy = field_accuracy(row, field);

	switch (field) {
	case FIELD_OUT_BYTES:
	case FIELD_PEAK_OUT:
		return cause_of_flow(row, SUM_TX_BYTES, accuracy);
	case FIELD_IN_BYTES:
	case FIELD_PEAK_IN:
		return cause_of_flow(row, SUM_RX_BYTES, accuracy);
	case FIELD_ERRORS:
	case FIELD_LAST_ERROR:
		return mark_cause_of_wrs(row, OP_RECV);
	case FIELD_DATA_BYTES:
		if (row->sends.accuracy != ACCURACY_PARTIAL)
			return mark_cause_of_wrs(row, OP_SEND);
		return (struct mark_cause){ .text = "it is the mean of the WRs that were counted",
					    .brief = "the WRs that were counted" };
	case FIELD_RQ_PSNS:
		if (accuracy == ACCURACY_UNSEEN)
			return (struct mark_cause){};
		return (struct mark_cause){
			.text = "some QPs ended, have no PSN, or were past --max-queries",
			.brief = "some QPs' packets"
		};
	case FIELD_STALLED:
	case FIELD_IDLE:
		return (struct mark_cause){ .text = "it has not moved since tracing began" };
	case FIELD_OUTSTANDING:
		return (struct mark_cause){
			.text = "outstanding WRs are known on rxe within --max-queries, and for processes on mlx5 whose last CQE can be read"
		};
	default:
		return cause_by_part(row, field);
	}
}
