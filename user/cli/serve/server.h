/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The HTTP server. It has a thread of its own, which keeps the totals too: tracing hands it each
 * interval and never waits for it, and it waits for no client.
 */
#ifndef CLI_SERVE_SERVER_H
#define CLI_SERVE_SERVER_H

#include "model/series.h"

struct server;

/* Takes over the listening socket. The set is the server's until it has stopped. */
int server_start(struct server **server, int listener, struct series_set *set);
void server_stop(struct server *server);

/* Takes the snapshot's rows, and leaves it empty. Nothing is served before the first. */
int server_publish(struct server *server, struct snapshot *snapshot);

#endif
