// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop events [SECONDS] */
#include "cli/commands.h"
#include "cli/run.h"
#include "util/util.h"

/* Otherwise error CQEs that cannot be seen would pass for none. Each reason is printed once. */
static void warn_of_unseen_cqes(const struct row *row)
{
	static reason_set warned;
	const char *note = row->receives.note;

	if (!note || !(row->receives.reasons & ~warned))
		return;
	warned |= row->receives.reasons;
	log_line("failed completions of %s on %s %s: %s",
		 row->owner.comm[0] ? row->owner.comm : "a QP",
		 row->qp.device[0] ? row->qp.device : "a device",
		 row->receives.accuracy == ACCURACY_UNSEEN ? "are unseen" : "may be missing", note);
}

static int report(void *view, struct snapshot *snapshot, bool last)
{
	(void)last;
	for (size_t i = 0; i < snapshot->count; i++)
		warn_of_unseen_cqes(&snapshot->rows[i]);
	view_events(view, snapshot);
	return run_flush(view);
}

int command_events(const struct options *options, struct view *view)
{
	return run_collector(options, COLLECT_TRAFFIC, NULL, report, view);
}
