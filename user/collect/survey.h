/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The part of the survey that the collector shares, so that both give a GPU the same number. */
#ifndef COLLECT_SURVEY_H
#define COLLECT_SURVEY_H

#include "host/sysfs.h"
#include "model/topology.h"

/* They must be the topology's first parts. */
void survey_add_gpus(struct topology *topology, const struct sysfs *sysfs);

#endif
