// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The notes under a text report, which explain its marks. Each is printed once. */
#include "view/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "model/credit.h"
#include "util/util.h"

/* More than the number of different notes. */
#define MAX_NOTES 64

struct printed {
	const struct snapshot *snapshot;
	struct quality notes[MAX_NOTES];
	size_t count;
};

void notes_print_wrapped(const struct view *view, const char *mark, const char *format, ...)
{
	char raw[NOTE_SIZE], escaped[TEXT_ESCAPED_SIZE(NOTE_SIZE)];
	int indent = (int)strlen(mark);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	text_escape(escaped, sizeof(escaped), raw, TEXT_TERMINAL);
	for (const char *text = escaped; *text; mark = "") {
		size_t length = text_fit(text, view->width - indent - 1);
		const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;

		if (space)
			length = space - text;
		fprintf(view->out, "%*s %.*s\n", indent, mark, (int)length, text);
		text += length + strspn(text + length, " ");
	}
}

static bool is_same(const struct quality *a, const struct quality *b)
{
	return a->accuracy == b->accuracy && a->note && b->note && !strcmp(a->note, b->note);
}

/* The share of WRs that were read, over all the rows that have this note. */
static double coverage_of(const struct snapshot *snapshot, const struct quality *quality,
			  enum op op)
{
	struct row all = {};
	double coverage;

	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count; row++)
		if (is_same(row_quality(row, op), quality))
			row_merge(&all, row, PART_TRAFFIC, MERGE_MEMBER);
	coverage = row_coverage(&all, op);
	row_free(&all);
	return coverage;
}

static bool is_new(struct printed *printed, const struct quality *quality)
{
	if (!quality->note || printed->count == MAX_NOTES)
		return false;
	for (size_t i = 0; i < printed->count; i++)
		if (is_same(&printed->notes[i], quality))
			return false;
	printed->notes[printed->count++] = *quality;
	return true;
}

/* `op` says which WRs the quality is of; it is OP_COUNT for calls, which have no coverage. */
static void print_once(const struct view *view, struct printed *printed,
		       const struct quality *quality, enum op op)
{
	const char *mark = quality->accuracy == ACCURACY_UNSEEN ? "-" :
			   quality->accuracy == ACCURACY_EXACT	? "*" :
								  column_mark(quality->accuracy);
	double percent;

	if (!is_new(printed, quality))
		return;
	percent = op == OP_COUNT ? 100 : 100 * coverage_of(printed->snapshot, quality, op);
	if (quality->accuracy == ACCURACY_ESTIMATED && percent > 0 && percent < 100)
		notes_print_wrapped(view, mark, "estimated from %.2g%% of the %s: %s",
				    MAX(MIN(percent, 99), 0.01),
				    op == OP_RECV ? "receives" : "requests", quality->note);
	else
		notes_print_wrapped(view, mark, "%s", quality->note);
}

/* One line for each reason, since a container or a job can have many such processes. */
static void print_statuses(const struct view *view, const struct snapshot *snapshot,
			   bool idle_rows_too)
{
	static const char *const reasons[][2] = {
		{ STATUS_NO_DEVICE,
		  "sees no device under /dev/infiniband; if it is in a container, pass the devices in" },
		{ STATUS_NOT_OPENED, "has not opened an RDMA device" },
		{ STATUS_NO_QPS, "has an RDMA device open, but no QP on it" },
	};
	char comm[CELL_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		const struct row *first = NULL;
		size_t count = 0;

		for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
		     row++)
			if (row->owner.pid != UNKNOWN && row->rdma_status &&
			    (idle_rows_too || !row_is_idle(row)) &&
			    !strcmp(row->rdma_status, reasons[i][0]) && !count++)
				first = row;
		if (!first)
			continue;
		column_cell(comm, COLUMN_COMM, first, 1);
		if (count == 1)
			notes_print_wrapped(view, "*", "%" PRId64 " (%s) has no QPs: it %s",
					    first->owner.pid, comm, reasons[i][1]);
		else
			notes_print_wrapped(view, "*",
					    "%" PRId64 " (%s) and %zu more have no QPs: each %s",
					    first->owner.pid, comm, count - 1, reasons[i][1]);
	}
}

static void print_lost(const struct view *view, const struct snapshot *snapshot)
{
	if (snapshot->lost)
		notes_print_wrapped(view, "!", "%" PRIu64 " updates were lost", snapshot->lost);
}

/* The bytes that its receives lack have been credited to it. */
static bool is_made_up_for(const struct row *row)
{
	return row->receives.reasons == REASON(empty_immediates) &&
	       field_accuracy(row, FIELD_IN_BYTES) < ACCURACY_PARTIAL;
}

static void print_traffic(const struct view *view, struct printed *printed, const struct row *row)
{
	print_once(view, printed, &row->sends, OP_SEND);
	/* The note on a port's bytes ends with why their owner is unseen. */
	if (!is_made_up_for(row) &&
	    (!row->from_port ||
	     row->receives.reasons & (~row->sends.reasons | REASON(unspecified))))
		print_once(view, printed, &row->receives, OP_RECV);
	if (row->ucx)
		print_once(view, printed, &row->ucx->quality, OP_COUNT);
}

void notes_print(const struct view *view, const struct snapshot *snapshot, bool idle_rows_too)
{
	struct printed printed = { .snapshot = snapshot };

	print_statuses(view, snapshot, idle_rows_too);
	for (size_t i = 0; i < snapshot->count; i++)
		if (idle_rows_too || !row_is_known_idle(&snapshot->rows[i]))
			print_traffic(view, &printed, &snapshot->rows[i]);
	print_lost(view, snapshot);
}

void notes_print_control(const struct view *view, const struct snapshot *snapshot, bool traffic_too)
{
	struct printed printed = { .snapshot = snapshot };

	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		print_once(view, &printed, &row->control_quality, OP_COUNT);
		if (traffic_too)
			print_traffic(view, &printed, row);
	}
	print_lost(view, snapshot);
}

void notes_print_stalls(const struct view *view, const struct snapshot *snapshot)
{
	struct printed printed = { .snapshot = snapshot };
	bool early = false, unknown = false;

	print_statuses(view, snapshot, true);
	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		early |= row->progress.since_start && row->progress.idle_seconds > 0;
		unknown |= row->progress.outstanding == UNKNOWN;
		if (row->receives.accuracy == ACCURACY_UNSEEN)
			print_once(view, &printed, &row->receives, OP_RECV);
	}
	if (early)
		notes_print_wrapped(view, ">",
				    "it has not moved since tracing began, and maybe for longer");
	if (unknown)
		notes_print_wrapped(
			view, "-",
			"outstanding WRs are known on rxe within --max-queries, and for processes on mlx5 whose last CQE can be read");
	print_lost(view, snapshot);
}

void notes_print_latency(const struct view *view, const struct snapshot *snapshot,
			 struct quality (*quality_of)(const struct latency *latency))
{
	struct printed printed = { .snapshot = snapshot };

	for (size_t i = 0; i < snapshot->count; i++) {
		const struct row *row = &snapshot->rows[i];
		struct quality quality = quality_of(row->latency);

		if (view->show_idle || row_has_histogram(row, MEASURE_LATENCY))
			print_once(view, &printed, &quality, OP_COUNT);
	}
}

void notes_print_targets(const struct view *view, const struct snapshot *snapshot)
{
	bool certain = false, possible = false, uncounted = false, estimated = false,
	     registered = false, lacking = false;

	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		enum accuracy accuracy = MAX(row_credit_accuracy(row, SUM_TX_BYTES),
					     row_credit_accuracy(row, SUM_RX_BYTES));
		bool is_short = accuracy == ACCURACY_PARTIAL;
		bool has_posts = row->credit.posted[SUM_RX_BYTES].is_seen;
		bool has_io = field_accuracy(row, FIELD_IO_TX) != ACCURACY_UNSEEN;

		estimated |= accuracy == ACCURACY_ESTIMATED && !has_io;
		registered |= accuracy == ACCURACY_ESTIMATED && has_io;
		lacking |= is_short && has_posts;
		certain |= is_short && !has_posts && row->passive == PASSIVE_YES;
		uncounted |= view->table_view != TABLE_TOTALS && row->rq_psns.count &&
			     !row->rq_psns.whole;
		possible |= is_short && !has_posts && row->sends.accuracy == ACCURACY_EXACT &&
			    row->passive != PASSIVE_YES && row_may_be_target(row);
	}
	if (estimated)
		notes_print_wrapped(
			view, "~",
			"what a peer read or wrote directly is estimated, from packets, or from WRs that were sampled or failed");
	if (registered)
		notes_print_wrapped(view, "~", "%s", reasons_note(REASON(registered_io)));
	if (lacking)
		notes_print_wrapped(view, ">",
				    "not all that peers read or wrote directly was counted");
	if (certain)
		notes_print_wrapped(
			view, ">",
			"the peer reads or writes this memory directly; those bytes are not counted");
	if (uncounted)
		notes_print_wrapped(
			view, ">",
			"not every packet is known: some QPs ended, have no PSN, or were past --max-queries");
	if (possible)
		notes_print_wrapped(
			view, ">",
			"a peer may be reading or writing this memory; that is counted at the peer");
}
