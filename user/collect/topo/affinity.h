/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whether a process may run on the NUMA node of a NIC. If not, its traffic crosses sockets. */
#ifndef COLLECT_TOPO_AFFINITY_H
#define COLLECT_TOPO_AFFINITY_H

#include <sys/types.h>

#include "host/sysfs.h"
#include "model/topology.h"

#define AFFINITY_FIX "bind it there (numactl --cpunodebind), or have it use a nearer NIC"

struct affinity {
	struct sysfs sysfs;
	struct numa_nodes nodes;
};

/* Logs the reason for a failure. */
int affinity_open(struct affinity *affinity, const char *host_root);
void affinity_close(struct affinity *affinity);

/* The device's node; NULL if that is not known, or has no CPUs. */
const struct numa_node *affinity_node_of(const struct affinity *affinity, const char *device);
/* Whether none of its threads may run there. False if that is not known. */
bool affinity_excludes(pid_t pid, const struct numa_node *node);

#endif
