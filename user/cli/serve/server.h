/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The HTTP server. It has a thread of its own, which keeps the totals too: tracing hands it each
 * interval and never waits for it, and it waits for no client.
 */
#ifndef CLI_SERVE_SERVER_H
#define CLI_SERVE_SERVER_H

#include <stdint.h>

#include "model/series.h"

#define LISTEN_DEFAULT_PORT 9877

struct listen_address {
	const char *host; /* a name or a number; empty for every address */
	uint16_t port;
};

/* Room for the longest host name and a port. */
#define LISTEN_TEXT_SIZE 272

/* As --listen takes it. Returns `text`. */
const char *listen_describe(const struct listen_address *address, char text[LISTEN_TEXT_SIZE]);
/* Returns a socket that does not block, or a negative errno, having said why. */
int listen_open(const struct listen_address *address);

struct server;

/*
 * Takes over the listening socket. The set is the server's until it has stopped. A scrape fails
 * once the latest snapshot is older than `max_age_ns`.
 */
int server_start(struct server **server, int listener, struct series_set *set, uint64_t max_age_ns);
void server_stop(struct server *server);

/* Takes the snapshot's rows, and leaves it empty. Nothing is served before the first. */
int server_publish(struct server *server, struct snapshot *snapshot);

#endif
