// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* HIP follows the order of amdkfd's nodes, which need not be PCI's. A partition is a node too. */
#include "collect/topo/hip.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/root.h"
#include "util/text.h"
#include "util/util.h"

#define NODES "class/kfd/kfd/topology/nodes"
#define MAX_PROPERTIES_SIZE 4096

static unsigned int property(const char *properties, const char *name)
{
	const char *line = strstr(properties, name);

	return line ? strtoul(line + strlen(name), NULL, 10) : 0;
}

static void add(struct topology *topology, size_t gpu)
{
	topology->hip_gpus = must_grow(topology->hip_gpus, topology->hip_count, sizeof(gpu));
	topology->hip_gpus[topology->hip_count++] = gpu;
}

/* A partition's number stands in place of the PCI function. */
static void add_node(struct topology *topology, const char *properties)
{
	unsigned int location = property(properties, "\nlocation_id ");
	char slot[2 * PCI_ADDRESS_SIZE];

	snprintf(slot, sizeof(slot), "%04x:%02x:%02x.", property(properties, "\ndomain "),
		 location >> 8, location >> 3 & 0x1f);
	for (size_t i = 0; property(properties, "\nsimd_count ") && i < topology->gpu_count; i++) {
		if (text_after(topology->parts[i].place.address, slot)) {
			add(topology, i);
			return;
		}
	}
}

void hip_number_gpus(struct topology *topology, const struct sysfs *sysfs)
{
	struct sysfs_list nodes = sysfs_list(sysfs, NODES, ".");
	char node[SYSFS_PATH_SIZE], path[SYSFS_PATH_SIZE];

	for (size_t i = 0; i < nodes.count; i++) {
		char *properties = NULL;

		if (sysfs_resolve(sysfs, node, NODES, nodes.names[i]) &&
		    sysfs_resolve(sysfs, path, node, "properties"))
			properties = root_read_text(sysfs->root, path, MAX_PROPERTIES_SIZE);
		if (properties)
			add_node(topology, properties);
		free(properties);
	}
	free(nodes.names);
	if (topology->hip_count)
		return;
	for (size_t i = 0; i < topology->gpu_count; i++)
		if (topology->parts[i].vendor == VENDOR_AMD)
			add(topology, i);
}
