// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop serve [--listen HOST:PORT] [INTERVAL] */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/run.h"
#include "cli/serve/server.h"
#include "util/util.h"
#include "view/prometheus.h"

/* How late a report may be, besides missing its turn once, before its predecessor is stale. */
#define GRACE_NS (3 * NS_PER_SECOND)

static int report(void *server, struct snapshot *snapshot, bool last)
{
	(void)last;
	return server_publish(server, snapshot);
}

int command_serve(const struct options *options, struct view *view)
{
	struct series_set set = { .by = options->by,
				  .labels_of = prometheus_labels,
				  .limit = options->max_owners,
				  .expire_seconds = (double)options->expire_ns / NS_PER_SECOND };
	/* Listen before loading BPF, which is slow, so that a port in use is reported at once. */
	int listener = listen_open(&options->listen), err;
	char address[LISTEN_TEXT_SIZE], banner[LISTEN_TEXT_SIZE + 64];
	struct server *server;

	(void)view;
	if (listener < 0)
		return listener;
	series_init(&set);
	err = server_start(&server, listener, &set, 2 * options->interval_ns + GRACE_NS);
	if (err)
		return err;
	snprintf(banner, sizeof(banner), "serving /metrics on %s; Ctrl-C stops it",
		 listen_describe(&options->listen, address));
	err = run_collector(options, COLLECT_TRAFFIC, banner, report, server);
	server_stop(server);
	series_clear(&set);
	return err;
}
