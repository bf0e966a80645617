/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A host's NICs, GPUs and NUMA nodes, and how near they are to each other. */
#ifndef MODEL_TOPOLOGY_H
#define MODEL_TOPOLOGY_H

#include "model/gpu.h"
#include "model/snapshot.h"
#include "util/cpus.h"

#define MAX_PCI_BRIDGES 16
#define VENDOR_NVIDIA 0x10de
#define VENDOR_AMD 0x1002

struct numa_node {
	int64_t id;
	struct cpus cpus; /* none on a node that is only memory, such as a GPU's */
};

struct numa_nodes {
	struct numa_node *items;
	size_t count;
};

/* Where a device is. What is not known is empty or UNKNOWN. */
struct place {
	char address[PCI_ADDRESS_SIZE];
	char host_bridge[PCI_ADDRESS_SIZE];
	/* A root port, then two for each switch: its upstream port and a downstream one. */
	char bridges[MAX_PCI_BRIDGES][PCI_ADDRESS_SIZE];
	size_t depth;
	bool emulated; /* the bus is flat, or a hypervisor's */
	int64_t node;
	struct cpus cpus;
};

enum capability {
	CAN_INFINIBAND,
	CAN_ROCE_V1,
	CAN_ROCE_V2,
	CAN_IWARP,
	CAN_OMNI_PATH,
	CAN_EFA,
	CAN_SRIOV,
	CAN_VIRTUAL_FUNCTION,
	CAN_XRC,
	CAN_MEMORY_WINDOWS,
	CAN_FAST_REGISTRATION,
	CAN_PATH_MIGRATION,
	CAPABILITIES,
};

struct pcie_link {
	double speed; /* in GT/s; zero if it is not known */
	int64_t width;
};

/* A GPU or a NIC. */
struct part {
	char name[DEVICE_NAME_SIZE];
	char driver[PORT_WORD_SIZE];
	int64_t vendor;
	int64_t model;
	struct place place;
	struct pcie_link link;
	struct pcie_link best_link;

	/* Of a NIC. */
	bool software;
	bool on_fabric;		   /* see topology_find_fabric() */
	unsigned int capabilities; /* a bit for each */
	const struct port *ports;
	size_t port_count;
};

struct topology {
	struct part *parts; /* the GPUs, NVIDIA's first, and then the NICs */
	size_t count;
	size_t gpu_count;
	size_t nvidia_count;
	size_t *hip_gpus; /* the part that each of HIP's devices is, or is a partition of */
	size_t hip_count;
	struct numa_nodes nodes;
	uint8_t *nvlinks; /* how many join each two of NVIDIA's GPUs; NULL if that is not known */
	struct snapshot ports;
};

/* From nearest to farthest, as nvidia-smi has them. */
enum distance {
	DISTANCE_SELF,
	DISTANCE_PIX,
	DISTANCE_PXB,
	DISTANCE_PHB,
	DISTANCE_NODE,
	DISTANCE_SYS,
	DISTANCE_UNKNOWN,
};

/* Appends a part of which nothing is known. Earlier parts may move. */
struct part *topology_add(struct topology *topology);
void topology_clear(struct topology *topology);

/* Over PCI. */
enum distance topology_distance(const struct part *a, const struct part *b);
/* Zero if there is none, or if that is not known. */
unsigned int topology_nvlinks(const struct topology *topology, size_t a, size_t b);
/* Marks the active NICs of the cluster's fast network, as against a front-end's. */
void topology_find_fabric(struct topology *topology);
/* Whether no NIC of the fabric is nearer to the GPU, and this one is within the GPU's node. */
bool topology_is_nearest(const struct topology *topology, const struct part *gpu,
			 const struct part *nic);
bool part_is_active(const struct part *nic);

/* NULL for the unknown. */
const char *name_of_distance(enum distance distance);
const char *name_of_capability(enum capability capability);

#endif
