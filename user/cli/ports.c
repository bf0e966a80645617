// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop ports [INTERVAL [COUNT]] */
#include "cli/commands.h"
#include "cli/run.h"

static int report(void *context, struct snapshot *snapshot, bool last)
{
	(void)last;
	view_ports(context, snapshot);
	return run_flush(context);
}

int command_ports(const struct options *options, struct view *view)
{
	view->hides_ports = options->trace.gpus.choice == GPUS_ONLY;
	return run_collector(options, COLLECT_PORTS, NULL, report, view);
}

/* Only rdmasnoop itself runs this. */
int command_read_gpus(const struct options *options, struct view *view)
{
	(void)view;
	return collector_serve_gpus(options->words);
}
