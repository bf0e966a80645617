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

enum ethtool_set {
	ETHTOOL_SET_DRIVER,   /* what `ethtool -S` shows */
	ETHTOOL_SET_MAC,      /* the standard statistics of the MAC */
	ETHTOOL_SET_STANDARD, /* those, and those of the PHY and of pause frames */
};

/*
 * Gives those that the kernel and the driver support, or none if the reading fails. Returns false,
 * also with none, if it is blocked. `counters` holds zeros, or the last reading of
 * ETHTOOL_SET_DRIVER, whose names are then reread only if their number changes.
 */
bool ethtool_read(struct nldev_counters *counters, const struct ethtool_device *device,
		  enum ethtool_set set);
/* For ethtool_read(). It can block. */
struct nldev_counters ethtool_ask_standard(const struct ethtool_device *device, bool mac_only);
/* The value of the counter with that name, or NULL. */
const uint64_t *ethtool_find(const struct nldev_counters *counters, const char *name);
void ethtool_clear(struct nldev_counters *counters);

#endif
