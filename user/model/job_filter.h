/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Matches a job's id as a user typed it. Only a job's scheduler tells what a dot in it means. */
#ifndef MODEL_JOB_FILTER_H
#define MODEL_JOB_FILTER_H

#include "model/tags.h"

/* `scheduler` is NULL for any. */
bool job_filter_matches(const char *scheduler, const char *wanted, const struct tags *tags);

#endif
