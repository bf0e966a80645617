/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds a device's PCI path and NUMA node in sysfs. */
#ifndef COLLECT_TOPO_PLACE_H
#define COLLECT_TOPO_PLACE_H

#include "host/sysfs.h"
#include "model/topology.h"

#define SYSFS_PCI "bus/pci/devices"

/* The list's items are the caller's to free. */
struct numa_nodes place_read_nodes(const struct sysfs *sysfs);

/* `path` is the device's directory, with no symlinks. It is changed to that of the PCI function. */
struct place place_read(const struct sysfs *sysfs, const struct numa_nodes *nodes,
			char path[SYSFS_PATH_SIZE]);
/* The same for an RDMA device by its name. `path` is left empty if it has no parent device. */
struct place place_read_nic(const struct sysfs *sysfs, const struct numa_nodes *nodes,
			    const char *name, char path[SYSFS_PATH_SIZE]);

#endif
