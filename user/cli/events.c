// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop events [SECONDS] */
#include <string.h>

#include "cli/commands.h"
#include "cli/run.h"
#include "util/util.h"

/* More than there are reasons. */
#define MAX_GAPS 32

struct events {
	struct view *view;
	const char *gaps[MAX_GAPS];
	size_t gap_count;
};

/* A failure that cannot be seen must not pass for none. Each reason is given once. */
static void tell_gap(struct events *events, const struct row *row)
{
	const char *note = row->receives.note;

	if (!note || events->gap_count == MAX_GAPS)
		return;
	for (size_t i = 0; i < events->gap_count; i++)
		if (!strcmp(events->gaps[i], note))
			return;
	events->gaps[events->gap_count++] = note;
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
		tell_gap(events, &snapshot->rows[i]);
	view_events(events->view, snapshot);
	return run_flush(events->view);
}

int command_events(const struct options *options, struct view *view)
{
	struct events events = { .view = view };

	return run_trace(options, NULL, report, &events);
}
