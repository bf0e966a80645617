// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds a device's PCI path and NUMA node in sysfs. */
#include "collect/topo/topo.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "util/util.h"

#define NODES "devices/system/node"
#define HEX "[[:xdigit:]]"
#define BUS_PATTERN HEX HEX HEX HEX "*:" HEX HEX
#define ADDRESS_PATTERN BUS_PATTERN ":" HEX HEX ".[0-7]"

static struct cpus read_cpus(const struct sysfs *sysfs, const char *path, const char *list,
			     const char *mask)
{
	char text[CPUS_TEXT_SIZE];

	if (sysfs_read(sysfs, text, sizeof(text), path, list))
		return cpus_from_list(text);
	sysfs_read(sysfs, text, sizeof(text), path, mask);
	return cpus_from_mask(text);
}

struct numa_nodes place_read_nodes(const struct sysfs *sysfs)
{
	struct sysfs_list list = sysfs_list(sysfs, NODES, ".");
	struct numa_nodes nodes = {};
	char path[SYSFS_PATH_SIZE];

	for (size_t i = 0; i < list.count; i++) {
		const char *number = text_after(list.names[i], "node");

		if (!text_is_made_of(number, TEXT_DIGITS) ||
		    !sysfs_resolve(sysfs, path, NODES, list.names[i]))
			continue;
		nodes.items = must_grow(nodes.items, nodes.count, sizeof(*nodes.items));
		nodes.items[nodes.count++] =
			(struct numa_node){ strtol(number, NULL, 10),
					    read_cpus(sysfs, path, "cpulist", "cpumap") };
	}
	free(list.names);
	return nodes;
}

/* A device with no node is local to all CPUs, so on a host with one node the CPUs say nothing. */
static int64_t node_of_cpus(const struct numa_nodes *nodes, const struct cpus *cpus)
{
	size_t near = 0, with_cpus = 0;
	int64_t id = UNKNOWN;

	for (size_t i = 0; i < nodes->count; i++) {
		with_cpus += !cpus_is_empty(&nodes->items[i].cpus);
		if (cpus_overlap(&nodes->items[i].cpus, cpus) && !near++)
			id = nodes->items[i].id;
	}
	return near == 1 && with_cpus > 1 ? id : UNKNOWN;
}

static bool is_like(const char *part, const char *pattern)
{
	return strlen(part) < PCI_ADDRESS_SIZE && !fnmatch(pattern, part, 0);
}

/* The PCI vendor ids of QEMU, VMware, Amazon and Google. */
static bool is_hypervisor_vendor(int64_t vendor)
{
	return vendor == 0x1b36 || vendor == 0x15ad || vendor == 0x1d0f || vendor == 0x1ae0;
}

/* Cuts the path after its last PCI function, if it has one. */
static void follow_path(const struct sysfs *sysfs, struct place *place, char *path)
{
	char copy[SYSFS_PATH_SIZE], above[SYSFS_PATH_SIZE] = "", *rest = copy;

	string_copy(copy, path);
	for (const char *part; (part = strsep(&rest, "/"));) {
		if (!place->host_bridge[0] && is_like(part, "pci" BUS_PATTERN))
			string_copy(place->host_bridge, part);
		if (!is_like(part, ADDRESS_PATTERN))
			continue;
		if (place->address[0] && !place->depth)
			place->emulated =
				is_hypervisor_vendor(sysfs_number(sysfs, above, "vendor"));
		if (place->address[0] && place->depth < MAX_PCI_BRIDGES) {
			string_copy(place->bridges[place->depth], place->address);
			place->depth++;
		}
		string_copy(place->address, part);
		string_copy_sized(above, part - copy + strlen(part) + 1, path);
	}
	place->emulated |= !place->depth;
	if (above[0])
		string_copy_sized(path, SYSFS_PATH_SIZE, above);
}

struct place place_read(const struct sysfs *sysfs, const struct numa_nodes *nodes, char *path)
{
	struct place place = {};

	follow_path(sysfs, &place, path);
	place.cpus = read_cpus(sysfs, path, "local_cpulist", "local_cpus");
	place.node = sysfs_number(sysfs, path, "numa_node");
	if (place.node == UNKNOWN)
		place.node = node_of_cpus(nodes, &place.cpus);
	return place;
}

struct place place_read_nic(const struct sysfs *sysfs, const struct numa_nodes *nodes,
			    const char *name, char *path)
{
	char own[SYSFS_PATH_SIZE];
	const char *parent_end;

	sysfs_resolve(sysfs, own, SYSFS_RDMA, name);
	parent_end = strstr(own, "/infiniband/");
	/* A copy may lack the link, and yet have the device where the kernel had it. */
	if (!sysfs_resolve(sysfs, path, own, "device") && parent_end &&
	    text_after(own, "devices/") && !text_after(own, "devices/virtual/"))
		string_copy_sized(path, parent_end - own + 1, own);
	return place_read(sysfs, nodes, path);
}
