/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What `ethtool -S` shows of an interface in our own network namespace. It needs no privilege. */
#ifndef HOST_ETHTOOL_H
#define HOST_ETHTOOL_H

#include "host/nldev.h"

/* `counters` holds the last reading, or zeros. Names are reread only if their number changes. */
int ethtool_read(struct nldev_counters *counters, const char *netdev);
void ethtool_clear(struct nldev_counters *counters);

#endif
