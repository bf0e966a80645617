// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/survey.h"

#include <errno.h>
#include <rdma/ib_user_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/collect.h"
#include "collect/ports/ports.h"
#include "collect/topo/hip.h"
#include "collect/topo/topo.h"
#include "util/text.h"
#include "util/util.h"

/* The distances grow as its square. A host with 8 NICs and all their functions has about this. */
#define MAX_PARTS 1100
/* Each kind that a RoCE port has is among its first GIDs. */
#define GIDS_OF_EACH_KIND 4

#define CLASS_VGA 0x0300
#define CLASS_3D 0x0302
#define CLASS_DISPLAY 0x0380
#define CLASS_ACCELERATOR 0x1200

/* The consoles of management controllers and of hypervisors. */
static bool is_mere_display(int64_t vendor, int64_t model)
{
	static const uint16_t makers[] = {
		0x1a03, /* ASPEED */
		0x102b, /* Matrox */
		0x19e5, /* Huawei's iBMC */
		0x18ca, /* XGI */
		0x126f, /* Silicon Motion */
		0x1bd4, /* Inspur */
		0x1013, /* Cirrus */
		0x1234, /* QEMU */
		0x1b36, /* QXL */
		0x1af4, /* virtio */
		0x15ad, /* VMware */
		0x1414, /* Hyper-V */
		0x80ee, /* VirtualBox */
		0x1d0f, /* Amazon */
		0x1ae0, /* Google */
	};

	for (size_t i = 0; i < ARRAY_SIZE(makers); i++)
		if (vendor == makers[i])
			return true;
	/* ATI's ES1000 and Rage XL. */
	return vendor == VENDOR_AMD && (model == 0x515e || model == 0x4752);
}

static bool is_gpu(const struct sysfs *sysfs, const char *path)
{
	int64_t class = sysfs_number(sysfs, path, "class") / 256;

	if (class == CLASS_VGA || class == CLASS_DISPLAY) {
		if (is_mere_display(sysfs_number(sysfs, path, "vendor"),
				    sysfs_number(sysfs, path, "device")))
			return false;
	} else if (class != CLASS_3D && class != CLASS_ACCELERATOR) {
		return false;
	}
	/* A slice of one that is listed already. */
	return !sysfs_has(sysfs, path, "physfn");
}

static struct pcie_link read_link(const struct sysfs *sysfs, const char *path, const char *speed,
				  const char *width)
{
	struct pcie_link link = { .width = sysfs_number(sysfs, path, width) };
	char text[32];

	sysfs_read(sysfs, text, sizeof(text), path, speed);
	link.speed = strtod(text, NULL);
	/* A function with no link of its own has 0 or 255 lanes. */
	return link.speed > 0 && link.speed < 1000 && link.width > 0 && link.width <= 32 ?
		       link :
		       (struct pcie_link){};
}

static void read_function(const struct sysfs *sysfs, struct part *part, const char *path)
{
	part->vendor = sysfs_number(sysfs, path, "vendor");
	part->model = sysfs_number(sysfs, path, "device");
	part->link = read_link(sysfs, path, "current_link_speed", "current_link_width");
	part->best_link = read_link(sysfs, path, "max_link_speed", "max_link_width");
}

/* A copy that was trimmed may have no vendors. */
static bool is_nvidias(const struct part *gpu)
{
	return gpu->vendor == VENDOR_NVIDIA || gpu->vendor == UNKNOWN;
}

/* Addresses are in hexadecimal, and a longer one has a higher domain. */
static int compare_gpus(const void *first, const void *second)
{
	const struct part *a = first, *b = second;

	return COMPARE(is_nvidias(b), is_nvidias(a))				   ?:
		       COMPARE(strlen(a->place.address), strlen(b->place.address)) ?:
		       strcmp(a->place.address, b->place.address);
}

void survey_add_gpus(struct topology *topology, const struct sysfs *sysfs)
{
	struct sysfs_list list = sysfs_list(sysfs, SYSFS_PCI, ".");
	char path[SYSFS_PATH_SIZE];

	for (size_t i = 0; i < list.count && topology->count <= MAX_PARTS; i++) {
		struct part *gpu;

		if (!sysfs_resolve(sysfs, path, SYSFS_PCI, list.names[i]) || !is_gpu(sysfs, path))
			continue;
		gpu = topology_add(topology);
		gpu->place = place_read(sysfs, &topology->nodes, path);
		read_function(sysfs, gpu, path);
		sysfs_link_name(sysfs, gpu->driver, sizeof(gpu->driver), path, "driver");
		topology->nvidia_count += is_nvidias(gpu);
	}
	free(list.names);
	topology->gpu_count = topology->count;
	if (topology->count)
		qsort(topology->parts, topology->count, sizeof(struct part), compare_gpus);
	for (size_t i = 0; i < topology->count; i++)
		snprintf(topology->parts[i].name, DEVICE_NAME_SIZE, "GPU%zu", i);
}

static unsigned int transports_of(const struct sysfs *sysfs, const char *own,
				  const struct port *port)
{
	char name[64], type[32];
	unsigned int found = 0;

	sysfs_read(sysfs, type, sizeof(type), own, "node_type");
	if (strstr(type, "RNIC"))
		return 1U << CAN_IWARP;
	if (!strcmp(port->driver, "efa"))
		return 1U << CAN_EFA;
	if (!strcmp(port->driver, "hfi1"))
		return 1U << CAN_OMNI_PATH;
	if (!strcmp(port->link_layer, "InfiniBand"))
		return 1U << CAN_INFINIBAND;
	for (int i = 0; i < GIDS_OF_EACH_KIND; i++) {
		snprintf(name, sizeof(name), "ports/%u/gid_attrs/types/%d", port->number, i);
		if (sysfs_read(sysfs, type, sizeof(type), own, name))
			found |= 1U << (strstr(type, "v2") ? CAN_ROCE_V2 : CAN_ROCE_V1);
	}
	return found;
}

static unsigned int features_of(const struct device *device)
{
	uint64_t flags = device ? device->info.flags : 0;

	return !!(flags & IB_UVERBS_DEVICE_XRC) << CAN_XRC |
	       !!(flags & IB_UVERBS_DEVICE_MEM_WINDOW) << CAN_MEMORY_WINDOWS |
	       !!(flags & IB_UVERBS_DEVICE_MEM_MGT_EXTENSIONS) << CAN_FAST_REGISTRATION |
	       !!(flags & IB_UVERBS_DEVICE_AUTO_PATH_MIG) << CAN_PATH_MIGRATION;
}

/* A copy of just class/infiniband has no parents for NICs either, but it has their boards. */
static bool is_software(const struct sysfs *sysfs, const char *own, const struct part *nic,
			const char *parent)
{
	char description[64];

	sysfs_read(sysfs, description, sizeof(description), own, "node_desc");
	return !strcmp(nic->driver, "rdma_rxe") || !strcmp(nic->driver, "siw") ||
	       text_after(description, "Software iWARP") || sysfs_has(sysfs, own, "parent") ||
	       (own[0] && !parent[0] && !sysfs_has(sysfs, own, "board_id") &&
		!sysfs_has(sysfs, own, "hca_type"));
}

static void describe_nic(struct part *nic, const struct numa_nodes *nodes,
			 const struct ports *ports)
{
	const struct sysfs *sysfs = ports_sysfs(ports);
	char own[SYSFS_PATH_SIZE], parent[SYSFS_PATH_SIZE];
	struct place place = place_read_nic(sysfs, nodes, nic->name, parent);

	sysfs_resolve(sysfs, own, SYSFS_RDMA, nic->name);
	string_copy(nic->driver, nic->ports->driver);
	nic->software = is_software(sysfs, own, nic, parent);
	nic->capabilities = features_of(ports_device(ports, nic->name));
	for (size_t i = 0; i < nic->port_count; i++)
		nic->capabilities |= transports_of(sysfs, own, &nic->ports[i]);
	if (nic->software)
		return;
	nic->place = place;
	read_function(sysfs, nic, parent);
	nic->capabilities |= (sysfs_number(sysfs, parent, "sriov_totalvfs") > 0) << CAN_SRIOV |
			     sysfs_has(sysfs, parent, "physfn") << CAN_VIRTUAL_FUNCTION;
}

static void add_nics(struct topology *topology, struct ports *ports)
{
	struct part *nic = NULL;

	ports_read(ports, &topology->ports);
	for (size_t i = 0; i < topology->ports.port_count; i++) {
		const struct port *port = &topology->ports.ports[i];

		if (!nic || strcmp(nic->name, port->device) != 0) {
			nic = topology_add(topology);
			string_copy(nic->name, port->device);
			nic->ports = port;
		}
		nic->port_count++;
	}
	for (size_t i = topology->gpu_count; i < topology->count && i < MAX_PARTS; i++)
		describe_nic(&topology->parts[i], &topology->nodes, ports);
}

int survey_take(struct topology *topology, const struct trace_settings *settings)
{
	struct ports *ports;
	int err =
		ports_open(&ports, &settings->ports, &settings->filter, settings->host_root, NULL);

	if (err)
		return err;
	topology->nodes = place_read_nodes(ports_sysfs(ports));
	survey_add_gpus(topology, ports_sysfs(ports));
	hip_number_gpus(topology, ports_sysfs(ports));
	add_nics(topology, ports);
	ports_close(ports);
	topology_find_fabric(topology);
	topology->ports.time = clock_wall();
	if (topology->count <= MAX_PARTS)
		return 0;
	log_line("there are more than %d GPUs and NICs; choose a NIC with -d", MAX_PARTS);
	return -E2BIG;
}
