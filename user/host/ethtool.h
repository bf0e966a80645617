/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An interface's counters. They need no privilege, unless it is in another network namespace. */
#ifndef HOST_ETHTOOL_H
#define HOST_ETHTOOL_H

#include "host/netns.h"
#include "host/nldev.h"

struct ethtool_device {
	char name[IF_NAMESIZE];
	struct netns netns; /* its inode is zero for ours */
};

/*
 * Finds the interface that has this name, index and MAC address in our namespace, or else in that
 * of pid 1, where a container finds its host's.
 */
bool ethtool_locate(struct ethtool_device *device, const char *name, int64_t index,
		    const char *address);
/* A generic netlink socket in its namespace, which also takes ioctls; or a negative errno. */
int ethtool_open(const struct ethtool_device *device);

/*
 * What `ethtool -S` shows. `counters` holds the last reading, or zeros. Names are reread only if
 * their number changes.
 */
int ethtool_read(struct nldev_counters *counters, const struct ethtool_device *device);
/*
 * The standard statistics of the MAC, and unless `mac_only` those of the PHY and of pause frames.
 * The list has those that the kernel and the driver support.
 */
struct nldev_counters ethtool_read_standard(const struct ethtool_device *device, bool mac_only);
/* The value of the counter with that name, or NULL. */
const uint64_t *ethtool_find(const struct nldev_counters *counters, const char *name);
void ethtool_clear(struct nldev_counters *counters);

#endif
