/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Learns about a process's container from the process's ancestors. */
#ifndef COLLECT_REGISTRY_TENANT_ANCESTORS_H
#define COLLECT_REGISTRY_TENANT_ANCESTORS_H

#include <sys/types.h>

#include "model/tags.h"

/* The nearest ancestor outside the container with this id: conmon, or a shim. Zero for none. */
pid_t ancestors_find_monitor(pid_t pid, const char *id);
/* Adds the container's name if the monitor is conmon, which has it among its arguments. */
void ancestors_read_conmon(pid_t monitor, struct tags *tags);
/* The oldest ancestor with the same mounts, which may be the process; zero if those are init's. */
pid_t ancestors_find_first(pid_t pid);

#endif
