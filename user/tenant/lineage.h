/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a contained process's ancestors say of its container. */
#ifndef TENANT_LINEAGE_H
#define TENANT_LINEAGE_H

#include <sys/types.h>

#include "model/tags.h"

/* The nearest ancestor outside the container with this id: conmon, or a shim. Zero for none. */
pid_t lineage_find_monitor(pid_t pid, const char *id);
/* Adds the container's name if the monitor is conmon, which has it among its arguments. */
void lineage_read_conmon(pid_t monitor, struct tags *tags);
/* The oldest ancestor with the same mounts, which may be the process; zero if those are init's. */
pid_t lineage_find_first(pid_t pid);

#endif
