/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What `ethtool -S` shows of an interface in our own network namespace. It needs no privilege. */
#ifndef HOST_ETHTOOL_H
#define HOST_ETHTOOL_H

#include <stddef.h>
#include <stdint.h>

/* The kernel's 32 bytes need not include a terminator. */
#define ETHTOOL_NAME_SIZE 33

struct ethtool_counters {
	char (*names)[ETHTOOL_NAME_SIZE];
	uint64_t *values;
	size_t count;
};

/* `counters` holds the last reading, or zeros. Names are reread only if their number changes. */
int ethtool_read(struct ethtool_counters *counters, const char *netdev);
void ethtool_clear(struct ethtool_counters *counters);

#endif
