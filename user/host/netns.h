/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Network namespaces other than ours. None is kept open: that would keep it alive after its
 * container, and with it a device that should have gone back to the host.
 */
#ifndef HOST_NETNS_H
#define HOST_NETNS_H

#include <sys/types.h>

struct netns {
	ino_t inode;
	char path[512]; /* by which it was found */
};

struct netns_list {
	struct netns *items; /* the caller's to free */
	size_t count;
};

/* The namespaces that some process is in, or that `ip netns` named. `host_root` may be NULL. */
struct netns_list netns_list_all(const char *host_root);
/* Does nothing if the list has it already. */
void netns_list_add(struct netns_list *list, const struct netns *netns);
/* A netlink socket that belongs to that namespace, or a negative errno. */
int netns_open_netlink(const struct netns *netns, int protocol);

#endif
