/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The listening socket. */
#ifndef SERVE_LISTEN_H
#define SERVE_LISTEN_H

#include <stdint.h>

#define LISTEN_DEFAULT_PORT 9877

struct listen_address {
	const char *host; /* a name or a number; empty for every address */
	uint16_t port;
};

/* Returns a socket that does not block, or a negative errno, having said why. */
int listen_open(const struct listen_address *address);

#endif
