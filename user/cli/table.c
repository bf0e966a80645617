// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop [INTERVAL [COUNT]] */
#include "cli/commands.h"
#include "cli/run.h"

static int report(void *context, struct snapshot *snapshot, bool last)
{
	struct view *view = context;

	(void)last;
	group_rows(snapshot, &view->by);
	view_interval(view, snapshot);
	return run_flush(view);
}

int command_table(const struct options *options, struct view *view)
{
	return run_collector(options, COLLECT_TRAFFIC, NULL, report, view);
}
