// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A libFuzzer target for what `report` and `why` read. The input is taken as a recording, of which
 * every kind of report is printed, and then as a trace to merge with.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model/totals.h"
#include "recording/other_ends.h"
#include "recording/replay.h"
#include "recording/chrome_clock.h"
#include "util/util.h"
#include "view/matrix.h"
#include "view/summary.h"
#include "view/timeline.h"
#include "view/view.h"
#include "view/why.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ignore(const char *line)
{
	(void)line;
}

static void play(char *path, const struct filter *filter, enum replay_order order,
		 void (*take)(void *context, struct frame *frame), void *context,
		 void (*finish)(void *context, struct join *join))
{
	struct other_ends others = { .paths = (char *[]){ path, path, NULL } };
	struct replay *replay = NULL;
	struct join *join = NULL;
	struct frame frame;

	if (!replay_open(&replay, (char *[]){ path, NULL }, filter, order)) {
		join = replay_join(replay);
		while (replay_next(replay, &frame)) {
			REQUIRE(frame.start_ns <= frame.end_ns);
			other_ends_explain(&others, &frame);
			take(context, &frame);
			snapshot_clear(&frame.snapshot);
		}
		join_finish(join);
	}
	if (finish)
		finish(context, join);
	other_ends_clear(&others);
	replay_close(replay);
}

static void list(void *context, struct frame *frame)
{
	struct view *view = context;

	if (frame->kind == FRAME_EVENT) {
		view_events(view, &frame->snapshot);
	} else if (frame->kind == FRAME_INTERVAL) {
		group_rows(&frame->snapshot, &view->by);
		view_interval(view, &frame->snapshot);
	}
}

struct summing {
	struct view *view;
	struct totals *totals;
};

static void add_up(void *summing, struct frame *frame)
{
	totals_add(((struct summing *)summing)->totals, frame);
}

static void print_sum(void *context, struct join *join)
{
	struct summing *summing = context;
	struct snapshot sum;

	if (join)
		totals_credit(summing->totals, join);
	totals_finish(summing->totals, &sum, 0);
	view_hist(summing->view, &sum);
	summing->view->measure = MEASURE_LATENCY;
	view_hist(summing->view, &sum);
	summing->view->measure = MEASURE_SIZE;
	view_totals(summing->view, &sum);
	if (join) {
		struct matrix matrix = matrix_build(join, false);

		matrix_print(summing->view, &matrix, &sum);
		matrix_clear(&matrix);
	}
	snapshot_clear(&sum);
}

static void draw(void *timeline, struct frame *frame)
{
	timeline_add(timeline, frame);
}

static void end_drawing(void *timeline, struct join *join)
{
	(void)join;
	timeline_finish(timeline);
}

struct inquiry {
	struct view *view;
	struct watch watch;
	struct qp_states states;
	struct totals *totals;
};

static void watch(void *context, struct frame *frame)
{
	struct inquiry *inquiry = context;

	watch_add(&inquiry->watch, frame);
	qp_states_add(&inquiry->states, frame);
	if (frame->kind == FRAME_INTERVAL)
		qp_states_fill(&inquiry->states, frame);
	totals_add(inquiry->totals, frame);
}

static void print_summary(struct inquiry *inquiry, const struct diagnosis *diagnosis)
{
	struct snapshot sum, qps = { .seconds = 1 };
	struct summary summary = { &sum,
				   .hosts = 2,
				   .failures = 1,
				   .diagnosis = diagnosis,
				   .ending = qp_states_finish(&inquiry->states, &qps),
				   .paths = (char *[]){ "file", NULL } };

	totals_finish(inquiry->totals, &sum, 0);
	summary_print(inquiry->view, &summary);
	totals_print_stalls(inquiry->view, &qps, &summary.ending);
	snapshot_clear(&sum);
	snapshot_clear(&qps);
	qp_states_clear(&inquiry->states);
}

static void print_verdict(void *context, struct join *join)
{
	struct inquiry *inquiry = context;
	struct diagnosis diagnosis;

	(void)join;
	diagnose(&diagnosis, &inquiry->watch);
	why_print_text(inquiry->view, &diagnosis);
	why_print_json(inquiry->view, &diagnosis, (struct timespec){});
	why_print_dot(inquiry->view, &diagnosis);
	print_summary(inquiry, &diagnosis);
	diagnosis_clear(&diagnosis);
	watch_clear(&inquiry->watch);
}

/* The input's length chooses the options. */
static void report(char *path, size_t choice, FILE *out)
{
	struct view view = { .out = out,
			     .format = (enum format[]){ FORMAT_TEXT, FORMAT_JSON,
							FORMAT_CSV }[choice % 3],
			     .by = { { choice % GROUP_KEYS }, 1 },
			     .table_view = (enum table_view[]){ TABLE_TRAFFIC, TABLE_STALLS,
								TABLE_LATENCY }[choice / 9 % 3],
			     .show_idle = true,
			     .width = 80,
			     .host = "host" };
	struct filter filter = {};

	if (choice % 7 == 0)
		filter = (struct filter){
			.pids = (pid_t[]){ 1 }, .pid_count = 1, .children = true, .cgroup = "/"
		};
	play(path, &filter, REPLAY_TO_LIST, list, &view, NULL);
	play(path, &filter, REPLAY_TO_SUM, add_up, &(struct summing){ &view, totals_new(&view.by) },
	     print_sum);
	play(path, &filter, REPLAY_TO_SUM, draw,
	     timeline_new(&(struct timeline_settings){ .chrome.out = out, .has_qps = true }),
	     end_drawing);
	play(path, &filter, REPLAY_TO_SUM, watch,
	     &(struct inquiry){
		     &view, { .seconds = WATCH_SECONDS }, .totals = totals_new(&view.by) },
	     print_verdict);
}

static void merge(const char *path, size_t size)
{
	struct chrome_merge merge;
	size_t length;
	char *copy;
	FILE *out = open_memstream(&copy, &length);

	if (!chrome_merge_open(&merge, path)) {
		chrome_clock_align(&merge, (struct trace_start){ size % 3, NS_PER_SECOND },
				   NS_PER_SECOND, size % 2);
		chrome_clock_check(&merge, NS_PER_SECOND, 2 * NS_PER_SECOND);
		REQUIRE(!chrome_merge_copy(&merge, out, merge.events_end) &&
			!chrome_merge_copy(&merge, out, UINT64_MAX) && !fflush(out) &&
			(length + strlen("BOM") >= size || !gzdirect(merge.input.file)));
	}
	chrome_merge_close(&merge);
	fclose(out);
	free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", 0);
	char path[32], *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	log_diversion = ignore;
	REQUIRE(write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	report(path, size, out);
	fclose(out);
	/* Nothing in a file may steer a terminal. */
	REQUIRE(!memchr(text, '\033', length));
	free(text);
	merge(path, size);
	close(fd);
	return 0;
}
