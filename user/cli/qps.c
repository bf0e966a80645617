// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop qps [--state STATE] */
#include <string.h>

#include "cli/commands.h"
#include "cli/ready.h"
#include "cli/run.h"
#include "trace/listing.h"

static bool is_in_state(const struct row *row, const void *state)
{
	return row->qp.state && !strcmp(row->qp.state, state);
}

int command_qps(const struct options *options, struct view *view)
{
	struct snapshot snapshot = {};
	int err = ready_clear(options->ready_file) ?: listing_take(&snapshot, &options->trace);

	/* A dump that broke off still has rows worth showing. */
	if (!err || snapshot.count) {
		if (options->state)
			snapshot_filter(&snapshot, is_in_state, options->state);
		group_rows(&snapshot, &view->by);
		view_qps(view, &snapshot);
		err = err ?: run_flush(view) ?: ready_create(options->ready_file);
	}
	snapshot_clear(&snapshot);
	return err;
}
