// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop hist [SECONDS]. It collects every second, so that destroyed QPs leave the maps. */
#include "cli/commands.h"
#include "cli/run.h"

struct hist {
	struct view *view;
	struct snapshot total;
};

static int report(void *context, struct snapshot *snapshot, bool last)
{
	struct hist *hist = context;

	group_accumulate(&hist->total, snapshot, &hist->view->by, hist->view->measure, last);
	if (!last)
		return 0;
	view_hist(hist->view, &hist->total);
	return run_flush(hist->view);
}

int command_hist(const struct options *options, struct view *view)
{
	struct hist hist = { .view = view };
	int err = run_collector(options, COLLECT_TRAFFIC, "counting; Ctrl-C prints the histograms",
				report, &hist);

	snapshot_clear(&hist.total);
	return err;
}
