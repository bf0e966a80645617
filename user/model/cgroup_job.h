/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds a scheduler's job in one cgroup path, which it is given from the root down. */
#ifndef MODEL_CGROUP_JOB_H
#define MODEL_CGROUP_JOB_H

#include "model/tags.h"

/*
 * Takes the next component, without ".scope" or ".slice". `above` starts as NULL, and keeps the
 * scheduler whose own cgroup the path has passed.
 */
void cgroup_job_read(struct tags *tags, const char **above, const char *name, const char *parent);

#endif
