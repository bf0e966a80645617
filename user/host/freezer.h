/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The cgroup freezer, which stops processes without changing their state to T. */
#ifndef HOST_FREEZER_H
#define HOST_FREEZER_H

#include "host/sysfs.h"

/* `cgroups` is the text of a /proc/PID/cgroup, or NULL. It never waits for the process. */
bool freezer_holds(const struct sysfs *sysfs, const char *cgroups);

#endif
