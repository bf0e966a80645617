/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which container a cgroup path belongs to. No I/O. */
#ifndef HOST_CGROUP_H
#define HOST_CGROUP_H

#include "model/snapshot.h"

/* Takes the text of /proc/PID/cgroup. Leaves the id empty if it names no container. */
void cgroup_container(struct container *container, const char *text);

#endif
