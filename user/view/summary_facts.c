// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The summary's labeled lines: what ran, what went wrong, and which command says more. */
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "view/gpus.h"
#include "view/summary.h"
#include "view/text.h"
#include "view/why.h"

#define LABEL_WIDTH 10
#define SHOWN_BUCKETS 2
#define PLAIN_IN_SHELL \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" TEXT_DIGITS "_-+.,:/@%="

static void print_fact(const struct view *view, const char *label, size_t lines, const char *text)
{
	notes_print_lines(view, label, LABEL_WIDTH, lines, text);
}

static void print_period(const struct view *view, const struct summary *summary)
{
	char text[NOTE_SIZE] = "not one interval";

	if (summary->sum->seconds > 0)
		totals_describe_period(text, sizeof(text), view, summary->sum, summary->hosts);
	if (summary->hosts > 1 && summary->has_loose_clock)
		text_append(text, sizeof(text), "; not every host's clock was synchronized");
	if (summary->is_incomplete)
		text_append(text, sizeof(text), "; a file is damaged or cut off");
	print_fact(view, "Recorded", 2, text);
}

static bool has_failed(const struct recorded_command *command)
{
	return command->exit_status > 0 || command->signal != UNKNOWN;
}

static bool has_outcome(const struct recorded_command *command)
{
	return command->exit_status != UNKNOWN || command->signal != UNKNOWN;
}

/* The first to fail is the likeliest cause of the others' ends. */
static bool says_more(const struct recorded_command *a, const struct recorded_command *b)
{
	if (has_failed(a) || has_failed(b))
		return has_failed(a) && (!has_failed(b) || a->end_ns < b->end_ns);
	return has_outcome(a) && !has_outcome(b);
}

static void append_outcome(char text[NOTE_SIZE], const struct recorded_command *command)
{
	const char *name = command->signal < NSIG ? sigabbrev_np((int)command->signal) : NULL;

	if (name)
		text_append(text, NOTE_SIZE, " was killed by SIG%s", name);
	else if (command->signal != UNKNOWN)
		text_append(text, NOTE_SIZE, " was killed by signal %" PRId64, command->signal);
	else if (command->exit_status != UNKNOWN)
		text_append(text, NOTE_SIZE, " exited with status %" PRId64, command->exit_status);
	else
		text_append(text, NOTE_SIZE, " has no exit status in the recording");
}

static void print_commands(const struct view *view, const struct summary *summary)
{
	const struct recorded_command *shown = view->commands;
	size_t count = view->command_count, failed = 0, unknown = 0;
	char text[NOTE_SIZE];
	const char *slash;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		failed += has_failed(&view->commands[i]);
		unknown += !has_outcome(&view->commands[i]);
		if (says_more(&view->commands[i], shown))
			shown = &view->commands[i];
	}
	slash = strrchr(shown->name, '/');
	snprintf(text, sizeof(text), "%.40s", slash && slash[1] ? slash + 1 : shown->name);
	if (shown->pid != UNKNOWN && (count == 1 || failed))
		text_append(text, sizeof(text), " (pid %" PRId64 "%s%s)", shown->pid,
			    summary->hosts > 1 ? " on " : "",
			    summary->hosts > 1 ? shown->host : "");
	append_outcome(text, shown);
	if (count > 1 && failed)
		text_append(text, sizeof(text), "; %zu of the %zu commands failed", failed, count);
	else if (count > 1)
		text_append(text, sizeof(text), "; none of the %zu commands %s", count,
			    unknown ? "is known to have failed" : "failed");
	if (count > 1 && unknown && unknown < count)
		text_append(text, sizeof(text), ", and %zu ha%s no status", unknown,
			    unknown == 1 ? "s" : "ve");
	print_fact(view, "Command", 2, text);
}

static void append_owner(char text[NOTE_SIZE], const struct owner_identity *owner, bool has_hosts)
{
	if (owner->rank != UNKNOWN)
		text_append(text, NOTE_SIZE, "rank %" PRId64, owner->rank);
	else if (owner->pid != UNKNOWN)
		text_append(text, NOTE_SIZE, "pid %" PRId64 " (%s)", owner->pid, owner->comm);
	else
		text_append(text, NOTE_SIZE, "%s", owner->comm[0] ? owner->comm : "the kernel");
	if (has_hosts && owner->host)
		text_append(text, NOTE_SIZE, " on %s", owner->host);
}

static const struct rdma_event *first_failure(const struct snapshot *sum)
{
	const struct rdma_event *first = NULL;

	for (const struct rdma_event *event = sum->events; event < sum->events + sum->event_count;
	     event++)
		if (event->error[0] && (!first || ns_of(event->time) < ns_of(first->time)))
			first = event;
	return first;
}

static void append_failure(char text[NOTE_SIZE], const struct rdma_event *event, bool has_hosts)
{
	char clock[UNITS_SIZE];

	text_append(text, NOTE_SIZE, "at %s: %s %s", units_clock(clock, event->time, true),
		    event->name, event->error);
	if (event->qp.local.qpn != UNKNOWN)
		text_append(text, NOTE_SIZE, ", QP %" PRId64, event->qp.local.qpn);
	if (event->qp.device[0])
		text_append(text, NOTE_SIZE, "%s%s", event->qp.local.qpn != UNKNOWN ? " of " : ", ",
			    event->qp.device);
	text_append(text, NOTE_SIZE, ", ");
	append_owner(text, &event->owner, has_hosts);
}

static void print_failures(const struct view *view, const struct summary *summary,
			   size_t hint_lines)
{
	const struct rdma_event *first = summary->sum->events ? first_failure(summary->sum) : NULL;
	char text[NOTE_SIZE] = "none seen";

	if (summary->failures)
		snprintf(text, sizeof(text), "%s%" PRIu64, summary->lacks_events ? "at least " : "",
			 summary->failures);
	else if (summary->lacks_events)
		text_append(text, sizeof(text), ", but some events were lost");
	if (first) {
		text_append(text, sizeof(text), summary->failures > 1 ? ", the first " : ", ");
		append_failure(text, first, summary->hosts > 1);
	}
	print_fact(view, "Failures", 2, text);
	if (first && first->hint)
		print_fact(view, "Hint", hint_lines, first->hint);
}

static void append_symptom(char text[NOTE_SIZE], const struct summary *summary,
			   enum symptom symptom)
{
	const struct sufferers *of = &summary->ending.of[symptom];
	char time[UNITS_SIZE];

	text_append(text, NOTE_SIZE, "%s", text[0] ? "; " : "");
	if (symptom != SYMPTOM_STOPPED)
		text_append(text, NOTE_SIZE, of->count == 1 ? "a QP of " : "%zu QPs", of->count);
	if (symptom == SYMPTOM_STOPPED || of->count == 1)
		append_owner(text, of->owner, summary->hosts > 1);
	if (symptom == SYMPTOM_STOPPED)
		text_append(text, NOTE_SIZE,
			    of->count == 1 ? " was stopped" : " and %zu more were stopped",
			    of->count - 1);
	else if (symptom == SYMPTOM_FAILED)
		text_append(text, NOTE_SIZE, " had failed");
	else
		text_append(text, NOTE_SIZE, " had waited %s%s for %s",
			    of->count == 1 ? "" : "up to ", units_time(time, of->seconds),
			    symptom == SYMPTOM_NO_DATA ? "data" : "a completion");
}

static bool is_held_up(const struct summary *summary)
{
	bool has_symptom = false;

	for (int symptom = 0; symptom < SYMPTOMS; symptom++)
		has_symptom |= summary->ending.of[symptom].count > 0;
	return has_symptom || summary->diagnosis->verdict >= VERDICT_STRAGGLER;
}

static void print_ending(const struct view *view, const struct summary *summary)
{
	const struct diagnosis *diagnosis = summary->diagnosis;
	char text[NOTE_SIZE] = "", claim[EVIDENCE_SIZE];
	bool blames_stopped =
		diagnosis->suspect_count && diagnosis->suspects->cause == CAUSE_STOPPED;

	if (diagnosis->verdict >= VERDICT_STRAGGLER)
		snprintf(text, sizeof(text), "%s: %s", name_of_verdict(diagnosis->verdict),
			 why_claim(claim, diagnosis));
	for (int symptom = 0; symptom < SYMPTOMS; symptom++)
		if (summary->ending.of[symptom].count &&
		    !(symptom == SYMPTOM_STOPPED && blames_stopped))
			append_symptom(text, summary, symptom);
	if (!text[0])
		string_copy(text, summary->ending.lacks_idle_qps ?
					  "not known; an earlier release did not record waits" :
					  "nothing was seen to be stuck");
	print_fact(view, "At end", 2, text);
}

static void append_bucket(char text[NOTE_SIZE], unsigned int bucket)
{
	char low[UNITS_SIZE], high[UNITS_SIZE];

	units_size(low, (double)bucket_min(bucket));
	units_size(high, (double)bucket_max(bucket) + 1);
	text_append(text, NOTE_SIZE, bucket > 1 ? "%s-%s" : "%s", low, high);
}

/* Returns false unless all of them were counted. */
static bool sum_sizes(const struct snapshot *sum, struct histogram *sizes)
{
	bool is_exact = true;

	for (const struct row *row = sum->rows; row < sum->rows + sum->count; row++) {
		is_exact &= row->sends.accuracy == ACCURACY_EXACT || row_is_management(row);
		for (int op = 0; row->sizes && op < OP_COUNT; op++)
			for (int i = 0; op != OP_RECV && op != OP_OTHER && i < SIZE_BUCKETS; i++)
				histogram_add(sizes, i, row->sizes[op].buckets[i], 0);
	}
	return is_exact;
}

/* The commonest sizes, and the largest, which may be rare and still have most of the bytes. */
static void print_sizes(const struct view *view, const struct snapshot *sum)
{
	struct histogram sizes = {};
	bool is_exact = sum_sizes(sum, &sizes);
	char text[NOTE_SIZE] = "";
	int largest = SIZE_BUCKETS - 1;

	if (!sizes.count)
		return;
	if (!is_exact)
		string_copy(text, "about ");
	while (!sizes.buckets[largest])
		largest--;
	for (int shown = 0; shown < SHOWN_BUCKETS; shown++) {
		int best = largest;
		double percent;

		for (int i = largest; i >= 0; i--)
			best = sizes.buckets[i] > sizes.buckets[best] ? i : best;
		percent = 100.0 * (double)sizes.buckets[best] / (double)sizes.count;
		if (percent < 1)
			break;
		text_append(text, sizeof(text), shown ? ", %.0f%% " : "%.0f%% of WRs ", percent);
		append_bucket(text, best);
		sizes.buckets[best] = 0;
	}
	if (sizes.buckets[largest]) {
		text_append(text, sizeof(text), "; largest ");
		append_bucket(text, largest);
	}
	print_fact(view, "Sizes", 1, text);
}

static void print_gpus(const struct view *view, const struct snapshot *sum)
{
	char text[NOTE_SIZE];

	if (gpus_describe_totals(text, sizeof(text), &sum->gpus))
		print_fact(view, "GPU links", 1, text);
}

void summary_print_facts(const struct view *view, const struct summary *summary, size_t hint_lines)
{
	print_period(view, summary);
	print_commands(view, summary);
	print_failures(view, summary, hint_lines);
	if (summary->sum->seconds > 0)
		print_ending(view, summary);
	print_sizes(view, summary->sum);
	print_gpus(view, summary->sum);
}

/* As a shell takes them, or a placeholder if they need more than `room` columns. */
static const char *quote_arguments(char text[NOTE_SIZE], const struct summary *summary, int room)
{
	text[0] = '\0';
	for (char *const *path = summary->paths; *path; path++) {
		const char *quote = text_is_made_of(*path, PLAIN_IN_SHELL) ? "" : "'";

		if (strchr(*path, '\'') || **path == '-')
			room = 0;
		text_append(text, NOTE_SIZE, " %s%s%s", quote, *path, quote);
	}
	return (int)strlen(text) <= room ? text : " FILE...";
}

void summary_print_next(const struct view *view, const struct summary *summary)
{
	static const char *const others = "  # or hist, events, matrix";
	static const char *const totals = "report --show totals";
	const char *commands[] = { is_held_up(summary) ? "why" : NULL,
				   is_held_up(summary) ? "report --view stalls" : NULL,
				   summary->failures ? "report --failed" : NULL, totals };
	const char *label = "More", *filters = summary->is_filtered ? " FILTERS" : "";
	char text[NOTE_SIZE], room[NOTE_SIZE];
	int width = view->width - LABEL_WIDTH;
	const char *paths = quote_arguments(
		room, summary, width - snprintf(NULL, 0, "rdmasnoop %s%s", totals, filters));

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!commands[i])
			continue;
		snprintf(text, sizeof(text), "rdmasnoop %s%s", commands[i], filters);
		text_append(text, sizeof(text), "%s", paths);
		if (commands[i] == totals && (int)(strlen(text) + strlen(others)) <= width)
			text_append(text, sizeof(text), "%s", others);
		print_fact(view, label, 1, text);
		label = "";
	}
}
