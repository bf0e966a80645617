/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where NICs, GPUs and processes are. */
#ifndef COLLECT_TOPO_TOPO_H
#define COLLECT_TOPO_TOPO_H

#include <sys/types.h>

#include "host/sysfs.h"
#include "model/topology.h"

#define SYSFS_PCI "bus/pci/devices"

/* The list's items are the caller's to free. */
struct numa_nodes place_read_nodes(const struct sysfs *sysfs);

/*
 * `path` is the device's directory, with no symlinks, in SYSFS_PATH_SIZE bytes. It is changed to
 * that of the PCI function. GCC 11 checks the wrong argument if it is declared as an array.
 */
struct place place_read(const struct sysfs *sysfs, const struct numa_nodes *nodes, char *path);
/* The same for an RDMA device by its name. `path` is left empty if it has no parent device. */
struct place place_read_nic(const struct sysfs *sysfs, const struct numa_nodes *nodes,
			    const char *name, char *path);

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

/* Runs nvidia-smi if it is installed. If that fails, logs why and leaves NVLink unknown. */
void nvlink_ask(struct topology *topology);
/* Reads the saved output of `nvidia-smi topo -m`, plain or gzipped. Logs why it fails. */
int nvlink_load(struct topology *topology, const char *path);

#endif
