/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which interface has an IP address, or leads to it, by a namespace's routes. It sends no packet.
 */
#ifndef HOST_NETIF_H
#define HOST_NETIF_H

#include <net/if.h>
#include <stdbool.h>

#include "host/netns.h"

struct netif {
	bool is_known;		/* the kernel answered, if only that it has no route */
	bool has_address;	/* the address is the interface's own */
	char name[IF_NAMESIZE]; /* empty unless the route has one interface */
};

/* `address` has as many bytes as a sockaddr_in6. `netns` is NULL for ours. */
struct netif netif_look_up(const struct netns *netns, const void *address);

#endif
