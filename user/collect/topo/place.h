/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where sysfs says that a device is: on which PCI path, and on which NUMA node. */
#ifndef COLLECT_TOPO_PLACE_H
#define COLLECT_TOPO_PLACE_H

#include "host/sysfs.h"
#include "model/topology.h"

#define SYSFS_PCI "bus/pci/devices"

/* The list's items are the caller's to free. */
struct numa_nodes place_read_nodes(const struct sysfs *sysfs);

/* Of the device in a directory, whose path has no links. Changes that to its PCI function's. */
struct place place_read(const struct sysfs *sysfs, const struct numa_nodes *nodes,
			char path[SYSFS_PATH_SIZE]);
/* The same, of an RDMA device by its name. `path` is left empty if it stands on no other. */
struct place place_read_nic(const struct sysfs *sysfs, const struct numa_nodes *nodes,
			    const char *name, char path[SYSFS_PATH_SIZE]);

#endif
