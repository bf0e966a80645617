/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which GPUs NVLink joins. Only nvidia-smi knows. */
#ifndef COLLECT_TOPO_NVLINK_H
#define COLLECT_TOPO_NVLINK_H

#include "model/topology.h"

/* Runs it, if it is there. If it fails, this says so and leaves NVLink unknown. */
void nvlink_ask(struct topology *topology);
/* From what `nvidia-smi topo -m` printed, plain or gzipped. Explains its failures. */
int nvlink_load(struct topology *topology, const char *path);

#endif
