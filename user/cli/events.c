// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop events [SECONDS] */
#include "cli/commands.h"
#include "cli/run.h"
#include "util/util.h"

struct events {
	struct view *view;
	reason_set warned;
};

/* Otherwise error CQEs that cannot be seen would pass for none. Each reason is printed once. */
static void warn_of_unseen_cqes(struct events *events, const struct row *row)
{
	const char *note = row->receives.note;

	if (!note || !(row->receives.reasons & ~events->warned))
		return;
	events->warned |= row->receives.reasons;
	log_line("failed completions of %s on %s %s: %s",
		 row->owner.comm[0] ? row->owner.comm : "a QP",
		 row->qp.device[0] ? row->qp.device : "a device",
		 row->receives.accuracy == ACCURACY_UNSEEN ? "are unseen" : "may be missing", note);
}

static int report(void *context, struct snapshot *snapshot, bool last)
{
	struct events *events = context;

	(void)last;
	for (size_t i = 0; i < snapshot->count; i++)
		warn_of_unseen_cqes(events, &snapshot->rows[i]);
	view_events(events->view, snapshot);
	return run_flush(events->view);
}

int command_events(const struct options *options, struct view *view)
{
	struct events events = { .view = view };

	return run_collector(options, COLLECT_TRAFFIC, NULL, report, &events);
}
