/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The listening socket. */
#ifndef CLI_SERVE_LISTEN_H
#define CLI_SERVE_LISTEN_H

#include <stdint.h>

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

#endif
