/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What `ethtool -S` shows of an interface in our own network namespace. It needs no privilege. */
#ifndef HOST_ETHTOOL_H
#define HOST_ETHTOOL_H

#include <stddef.h>
#include <stdint.h>

/* The kernel's 32 bytes need not hold an end. */
#define ETHTOOL_NAME_SIZE 33

struct ethtool_counters {
	char (*names)[ETHTOOL_NAME_SIZE];
	uint64_t *values;
	size_t count;
};

/* Takes the last reading, or zeros. The names are read again only if their number has changed. */
int ethtool_read(struct ethtool_counters *counters, const char *netdev);
void ethtool_clear(struct ethtool_counters *counters);

#endif
