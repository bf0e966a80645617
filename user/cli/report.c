// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop report [--format FORMAT] [--merge TRACE] [-o OUT] FILE... */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/option_table.h"
#include "cli/output.h"
#include "cli/run.h"
#include "host/system.h"
#include "model/bounds.h"
#include "model/totals.h"
#include "recording/chrome_clock.h"
#include "recording/other_ends.h"
#include "recording/reader.h"
#include "recording/replay.h"
#include "util/util.h"
#include "view/matrix.h"
#include "view/summary.h"
#include "view/text.h"
#include "view/timeline.h"

struct report {
	const struct options *options;
	struct view *view;
	struct replay *replay;
	struct other_ends other_ends;
	struct chrome_merge *merge; /* NULL without --merge */
	/* At most one of these takes the frames. With neither, they are printed as they come. */
	struct totals *totals;
	struct timeline *timeline;
	/* For the summary. The stalls view has the states too. */
	struct qp_states states;
	struct watch watch;
	struct summary summary;
	/* The time that the intervals so far span. */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t lost;
	size_t idle_intervals; /* that text left out */
};

/* An owner's idle QPs were recorded as one row, which belongs to no single QP or peer. */
static bool is_active_or_unseen(const struct row *row, const void *unused)
{
	(void)unused;
	return !row_is_quiet(row) || row->receives.accuracy == ACCURACY_UNSEEN;
}

/* JSON and CSV have the totals in its place. */
static bool shows_summary(const struct options *options)
{
	return options->show == SHOW_SUMMARY && options->format == FORMAT_TEXT;
}

/* Nobody looks for a hang in ten tables a second, so text has only the last unless asked. */
static bool shows_last_stalls(const struct options *options)
{
	return options->table_view == TABLE_STALLS && options->format == FORMAT_TEXT &&
	       !option_is_given(options, &options->show);
}

static void add_to_summary(struct report *report, const struct frame *frame)
{
	const struct rdma_event *event = frame->snapshot.events;

	qp_states_add(&report->states, frame);
	watch_add(&report->watch, frame);
	if (frame->kind == FRAME_EVENT && event->error[0])
		report->summary.failures = add_capped(report->summary.failures, event->count);
	else if (frame->kind == FRAME_EVENT && rdma_event_is_trouble(event))
		report->summary.lacks_events = true;
}

/* Nothing but its headings would be printed. */
static bool is_blank(const struct view *view, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count; i++)
		if (!row_is_management(&snapshot->rows[i]) || snapshot->rows[i].sizes)
			return false;
	for (size_t i = 0; view->table_view == TABLE_TRAFFIC && i < snapshot->port_count; i++)
		if (totals_has_port(&snapshot->ports[i]))
			return false;
	return !snapshot->lost;
}

static void print_interval(struct report *report, struct frame *frame)
{
	struct view *view = report->view;

	if (view->table_view == TABLE_STALLS)
		qp_states_fill(&report->states, frame);
	if (view->format == FORMAT_TEXT && !view->show_idle && is_blank(view, &frame->snapshot)) {
		report->idle_intervals++;
		return;
	}
	view->host = frame->host;
	group_rows(&frame->snapshot, &view->by);
	view_interval(view, &frame->snapshot);
}

static void take_frame(struct report *report, struct frame *frame)
{
	struct snapshot *snapshot = &frame->snapshot;
	struct view *view = report->view;

	if (shows_summary(report->options))
		add_to_summary(report, frame);
	else if (view->table_view == TABLE_STALLS)
		qp_states_add(&report->states, frame);
	if (shows_last_stalls(report->options))
		return;
	if (!report->timeline && grouping_splits_owners(&view->by))
		snapshot_filter(snapshot, is_active_or_unseen, NULL);
	if (report->timeline) {
		timeline_add(report->timeline, frame);
	} else if (report->totals) {
		totals_add(report->totals, frame);
	} else if (report->options->show == SHOW_INTERVALS && frame->kind == FRAME_INTERVAL) {
		print_interval(report, frame);
	} else if (report->options->show == SHOW_EVENTS && frame->kind == FRAME_EVENT &&
		   (!report->options->failed || rdma_event_is_trouble(snapshot->events))) {
		view_events(view, snapshot);
	}
}

static bool shows_failures(const struct report *report)
{
	enum show show = report->options->show;

	return report->timeline || show == SHOW_EVENTS ||
	       ((show == SHOW_TOTALS || show == SHOW_SUMMARY) &&
		report->view->format == FORMAT_TEXT);
}

/* Takes each frame, until the output fails. */
static int play(struct report *report)
{
	struct frame frame;

	while (!ferror(report->view->out) && replay_next(report->replay, &frame)) {
		report->start_ns = MIN(report->start_ns, frame.start_ns);
		report->end_ns = MAX(report->end_ns, frame.end_ns);
		report->lost += frame.snapshot.lost;
		if (shows_failures(report))
			other_ends_explain(&report->other_ends, &frame);
		take_frame(report, &frame);
		snapshot_clear(&frame.snapshot);
	}
	return ferror(report->view->out) ? run_flush(report->view) : 0;
}

static bool has_histogram(const struct row *row, const void *measure)
{
	return row_has_histogram(row, *(const enum measure *)measure);
}

/* A join keeps every QP. Within one file, the recorder has named and credited the peers already. */
static bool needs_join(const struct report *report)
{
	return replay_facts(report->replay).files > 1;
}

static void print_summary(struct report *report, struct snapshot *sum, struct replay_facts facts)
{
	const struct filter *filter = &report->options->trace.filter;
	struct summary summary = report->summary;
	struct diagnosis diagnosis;

	diagnose(&diagnosis, &report->watch);
	summary.sum = sum;
	summary.hosts = facts.hosts;
	summary.has_loose_clock = facts.has_loose_clock;
	summary.is_incomplete = facts.has_damage || facts.is_cut_off;
	summary.diagnosis = &diagnosis;
	summary.ending = qp_states_finish(&report->states, NULL);
	summary.paths = report->options->words;
	summary.is_filtered = filter_names_processes(filter) || filter->device;
	summary_print(report->view, &summary);
	diagnosis_clear(&diagnosis);
}

static int print_last_stalls(struct report *report)
{
	int err = play(report);
	struct snapshot qps = { timespec_of(report->end_ns), 1, .lost = report->lost };
	struct ending ending = qp_states_finish(&report->states, &qps);

	group_rows(&qps, &report->view->by);
	if (report->end_ns)
		totals_print_stalls(report->view, &qps, &ending);
	else
		totals_print_period(report->view, &(struct snapshot){});
	snapshot_clear(&qps);
	return err;
}

static int print_totals(struct report *report)
{
	struct view *view = report->view;
	bool joins = report->options->show != SHOW_HIST && needs_join(report);
	struct join *join = joins ? replay_join(report->replay) : NULL;
	struct recorded_command *ran;
	struct replay_facts facts;
	struct snapshot sum;
	int err;

	report->totals = totals_new(&view->by);
	err = play(report);
	facts = replay_facts(report->replay);
	view->commands = ran = replay_commands(report->replay, &view->command_count);
	if (join) {
		join_finish(join);
		totals_credit(report->totals, join);
	}
	totals_finish(report->totals, &sum, facts.has_damage ? REASON(recording_damaged) : 0);
	if (report->options->show == SHOW_HIST) {
		snapshot_filter(&sum, has_histogram, &view->measure);
		view_hist(view, &sum);
	} else if (shows_summary(report->options)) {
		print_summary(report, &sum, facts);
	} else {
		view_totals(view, &sum);
	}
	if (view->format == FORMAT_TEXT && !shows_summary(report->options) && facts.hosts > 1 &&
	    facts.has_loose_clock)
		notes_print_wrapped(
			view, "*",
			"not every host's clock was synchronized, so their times may not line up");
	snapshot_clear(&sum);
	view->command_count = 0;
	free(ran);
	return err;
}

static int print_matrix(struct report *report)
{
	struct join *join = replay_join(report->replay);
	int err = play(report);
	uint64_t span_ns = report->end_ns - MIN(report->start_ns, report->end_ns);
	struct snapshot period = { timespec_of(report->end_ns), (double)span_ns / NS_PER_SECOND,
				   .lost = report->lost };
	struct matrix matrix;

	join_finish(join);
	matrix = matrix_build(join, replay_facts(report->replay).has_damage);
	if (report->view->format == FORMAT_TEXT && !report->view->show_idle)
		matrix_drop_management(&matrix);
	matrix_print(report->view, &matrix, &period);
	matrix_clear(&matrix);
	return err;
}

static int print_tracks(struct report *report)
{
	const struct chrome_merge *merge = report->merge;
	int err;

	report->timeline = timeline_new(&(struct timeline_settings){
		.chrome = { report->view->out, merge ? merge->base_ns : 0,
			    merge && merge->needs_comma },
		.has_qps = grouping_has(&report->view->by, BY_QP),
		.home = merge && merge->clock == CHROME_SINCE_START ?
				NULL :
				replay_facts(report->replay).first_host,
		.named_pids = merge ? &merge->pids : NULL,
		.highest_id = merge ? merge->highest_id : 0,
	});
	err = play(report);
	timeline_finish(report->timeline);
	return err;
}

static int print_merged(struct report *report)
{
	struct chrome_merge *merge = report->merge;
	int err = chrome_merge_copy(merge, report->view->out, merge->events_end) ?:
			  print_tracks(report)					 ?:
			  chrome_merge_copy(merge, report->view->out, UINT64_MAX);

	if (!err)
		chrome_clock_check(merge, report->start_ns, report->end_ns);
	return err;
}

static int print(struct report *report)
{
	enum show show = report->options->show;
	struct view *view = report->view;
	int err;

	/* Only a join names the peers of QPs that never moved. */
	if (grouping_splits_owners(&view->by) &&
	    (needs_join(report) || view->table_view == TABLE_STALLS))
		replay_survey(report->replay);
	if (report->merge) {
		err = print_merged(report);
	} else if (view->format == FORMAT_PERFETTO) {
		fputs(CHROME_HEAD, view->out);
		err = print_tracks(report);
		fputs(CHROME_TAIL, view->out);
	} else if (show == SHOW_MATRIX) {
		err = print_matrix(report);
	} else if (shows_last_stalls(report->options)) {
		err = print_last_stalls(report);
	} else {
		/* Print the heading even if there are no events. */
		if (show == SHOW_EVENTS)
			view_events(view, &(struct snapshot){});
		err = show == SHOW_INTERVALS || show == SHOW_EVENTS ? play(report) :
								      print_totals(report);
	}
	if (report->idle_intervals)
		fprintf(view->out, "%s%zu idle interval%s, shown by --all\n",
			view->started ? "\n" : "", report->idle_intervals,
			report->idle_intervals == 1 ? "" : "s");
	return err ?: run_flush(view);
}

/* `name` is NULL for standard output. */
static int check_target(const struct report *report, const char *name)
{
	struct stat status;

	if (name ? stat(name, &status) : fstat(STDOUT_FILENO, &status))
		return 0;
	if (replay_reads(report->replay, &status) ||
	    (report->merge && input_is(&report->merge->input, &status))) {
		log_line("%s is also being read, and would be lost; write to another file",
			 name ?: "the output");
		return -EEXIST;
	}
	if (name && S_ISREG(status.st_mode) && !report->options->overwrites &&
	    recording_is_at(name)) {
		log_line(
			"%s is a recording, and would be lost; choose another name with -o, or overwrite it with -f",
			name);
		return -EEXIST;
	}
	return 0;
}

static int print_to(struct report *report, const char *name)
{
	struct output output;
	int err = check_target(report, name);

	if (err || !name)
		return err ?: print(report);
	err = output_open(&output, name);
	if (err)
		return err;
	report->view->out = output.stream;
	return output_close(&output, print(report));
}

/* A pid, a QP's number and a device's name mean something only on one host. */
static void tell_hosts_apart(struct grouping *by)
{
	if (grouping_has(by, BY_HOST) ||
	    !(grouping_splits_owners(by) || grouping_has(by, BY_PROCESS) ||
	      grouping_has(by, BY_DEVICE)))
		return;
	memmove(by->keys + 1, by->keys, by->count++ * sizeof(*by->keys));
	by->keys[0] = BY_HOST;
}

static void adapt_view(struct view *view, const struct options *options, struct replay_facts facts)
{
	view->has_hosts = facts.hosts > 1;
	view->host = view->has_hosts ? NULL : facts.first_host;
	view->is_rapid = true;
	view->is_filtered = true;
	view->names_processes &= !view->has_hosts;
	/* Each interval is printed with its own host. */
	if (view->has_hosts && (options->show != SHOW_INTERVALS || shows_last_stalls(options)))
		tell_hosts_apart(&view->by);
}

int command_report(const struct options *options, struct view *view)
{
	bool lists = view->format != FORMAT_PERFETTO &&
		     (options->show == SHOW_INTERVALS || options->show == SHOW_EVENTS);
	struct report report = { options, view, .other_ends.paths = options->words,
				 .watch.seconds = WATCH_SECONDS, .start_ns = UINT64_MAX };
	struct chrome_merge merge = {};
	int err;

	system_allow_all_files();
	err = replay_open(&report.replay, options->words, &options->trace.filter,
			  lists ? REPLAY_TO_LIST : REPLAY_TO_SUM);
	if (!err && options->merge) {
		struct replay_facts facts = replay_facts(report.replay);

		report.merge = &merge;
		err = chrome_merge_open(&merge, options->merge) ?:
			      chrome_clock_align(&merge, options->trace_start, facts.start_ns,
						 facts.first_boot_ns);
	}
	if (!err) {
		adapt_view(view, options, replay_facts(report.replay));
		err = print_to(&report, options->output);
	}
	if (!err && replay_facts(report.replay).has_damage)
		err = -EBADMSG;
	chrome_merge_close(&merge);
	qp_states_clear(&report.states);
	watch_clear(&report.watch);
	other_ends_clear(&report.other_ends);
	replay_close(report.replay);
	return err;
}
