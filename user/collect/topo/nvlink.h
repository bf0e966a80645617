/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds which GPUs are connected by NVLink. Only nvidia-smi knows. */
#ifndef COLLECT_TOPO_NVLINK_H
#define COLLECT_TOPO_NVLINK_H

#include "model/topology.h"

/* Runs nvidia-smi if it is installed. If that fails, logs why and leaves NVLink unknown. */
void nvlink_ask(struct topology *topology);
/* Reads the saved output of `nvidia-smi topo -m`, plain or gzipped. Logs why it fails. */
int nvlink_load(struct topology *topology, const char *path);

#endif
