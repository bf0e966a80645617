/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What launchers leave in a process's environment. It is the process's own word, and holds
 * secrets too, so the named variables are taken and nothing else.
 */
#ifndef COLLECT_REGISTRY_TENANT_ENVIRONMENT_H
#define COLLECT_REGISTRY_TENANT_ENVIRONMENT_H

#include <stdint.h>
#include <sys/types.h>

#include "model/tags.h"

struct environment {
	int64_t rank;
	struct tags tags; /* a job with its step, and an Apptainer container */
};

void environment_init(struct environment *environment);
void environment_clear(struct environment *environment);

/* Keeps what it had where it finds nothing, since a process that sets its title loses the rest. */
void environment_read(struct environment *environment, pid_t thread);
/* Adds to what the cgroups say, which it never overrules. */
void environment_apply(const struct environment *environment, struct tags *tags);

#endif
