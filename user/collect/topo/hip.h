/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How HIP numbers AMD's GPUs. */
#ifndef COLLECT_TOPO_HIP_H
#define COLLECT_TOPO_HIP_H

#include "host/sysfs.h"
#include "model/topology.h"

/* Fills `hip_gpus`. The topology must have its GPUs. */
void hip_number_gpus(struct topology *topology, const struct sysfs *sysfs);

#endif
