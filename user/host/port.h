/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A port's GID table, from sysfs, which shows only the devices of our own network namespace. */
#ifndef HOST_PORT_H
#define HOST_PORT_H

#include <net/if.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

/* The texts are empty for what is not known. */
struct port_gid {
	bool absent; /* the GID table exists, and has no GID at that index */
	char address[INET6_ADDRSTRLEN];
	char type[16];
	char netdev[IF_NAMESIZE];
};

struct port_gid port_read_gid(const char *device, uint32_t port, uint32_t index);

#endif
