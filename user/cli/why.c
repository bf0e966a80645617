// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop why [SECONDS], and rdmasnoop why FILE... */
#include <sys/param.h>

#include "cli/commands.h"
#include "cli/run.h"
#include "host/system.h"
#include "recording/replay.h"
#include "view/why.h"

struct inquiry {
	struct view *view;
	struct watch watch;
	uint64_t end_ns;
};

static void take_frame(struct inquiry *inquiry, const struct frame *frame)
{
	inquiry->end_ns = MAX(inquiry->end_ns, frame->end_ns);
	watch_add(&inquiry->watch, frame);
}

static int print(struct inquiry *inquiry)
{
	const struct view *view = inquiry->view;
	struct diagnosis diagnosis;

	diagnose(&diagnosis, &inquiry->watch);
	if (view->format == FORMAT_JSON)
		why_print_json(view, &diagnosis, timespec_of(inquiry->end_ns));
	else if (view->format == FORMAT_DOT)
		why_print_dot(view, &diagnosis);
	else
		why_print_text(view, &diagnosis);
	diagnosis_clear(&diagnosis);
	return run_flush(view);
}

static int take_interval(void *context, struct snapshot *snapshot, bool last)
{
	struct inquiry *inquiry = context;

	take_frame(inquiry, &(struct frame){ .kind = FRAME_INTERVAL,
					     .host = inquiry->view->host,
					     .end_ns = ns_of(snapshot->time),
					     .snapshot = *snapshot });
	return last ? print(inquiry) : 0;
}

static int judge_files(struct inquiry *inquiry, const struct options *options)
{
	struct replay_facts facts;
	struct replay *replay;
	struct frame frame;
	int err;

	system_allow_all_files();
	err = replay_open(&replay, options->words, &options->trace.filter, REPLAY_TO_LIST);
	if (err)
		return err;
	while (replay_next(replay, &frame)) {
		take_frame(inquiry, &frame);
		snapshot_clear(&frame.snapshot);
	}
	facts = replay_facts(replay);
	inquiry->view->host = facts.hosts > 1 ? NULL : facts.first_host;
	err = print(inquiry);
	replay_close(replay);
	return err;
}

int command_why(const struct options *options, struct view *view)
{
	struct inquiry inquiry = { .view = view,
				   .watch.seconds = (double)options->duration_ns / NS_PER_SECOND };
	int err = options->has_files ? judge_files(&inquiry, options) :
				       run_collector(options, COLLECT_TRAFFIC,
						     "watching; Ctrl-C gives the verdict early",
						     take_interval, &inquiry);

	watch_clear(&inquiry.watch);
	return err;
}
