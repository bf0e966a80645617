/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reads the rank and the job from the variables that launchers set. A process can forge its
 * environment, which also holds secrets, so only the named variables are taken.
 */
#ifndef COLLECT_REGISTRY_TENANT_ENVIRONMENT_H
#define COLLECT_REGISTRY_TENANT_ENVIRONMENT_H

#include <stdint.h>
#include <sys/types.h>

#include "model/tags.h"

struct environment {
	int64_t rank;	  /* starts as UNKNOWN */
	struct tags tags; /* a job with its step, and an Apptainer container */
};

/*
 * Keeps the old values if it finds none, since a process that sets its title loses its environment.
 */
void environment_read(struct environment *environment, pid_t thread);
/* Adds to the tags that came from the cgroups, which take precedence. */
void environment_apply(const struct environment *environment, struct tags *tags);

#endif
