// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop qps [--state STATE] */
#include <string.h>

#include "cli/commands.h"
#include "cli/ready.h"
#include "cli/run.h"
#include "trace/listing.h"

static void keep_state(struct snapshot *snapshot, const char *state)
{
	size_t kept = 0;

	for (size_t i = 0; i < snapshot->count; i++)
		if (snapshot->rows[i].qp.state && !strcmp(snapshot->rows[i].qp.state, state))
			snapshot->rows[kept++] = snapshot->rows[i];
	snapshot->count = kept;
}

int command_qps(const struct options *options, struct view *view)
{
	struct snapshot snapshot = {};
	int err = ready_clear(options->ready_file) ?: listing_take(&snapshot, &options->trace);

	/* A dump that broke off still has rows worth showing. */
	if (!err || snapshot.count) {
		if (options->state)
			keep_state(&snapshot, options->state);
		group_rows(&snapshot, &view->by);
		view_qps(view, &snapshot);
		err = err ?: run_flush(view) ?: ready_create(options->ready_file);
	}
	snapshot_clear(&snapshot);
	return err;
}
