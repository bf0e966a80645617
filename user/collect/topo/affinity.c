// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whether a process may run on the NUMA node of a NIC. If not, its traffic crosses sockets. */
#include "collect/topo/topo.h"

#include <sched.h>
#include <stdlib.h>

#include "host/proc.h"

struct search {
	const struct numa_node *node;
	bool has_thread;
};

int affinity_open(struct affinity *affinity, const char *host_root)
{
	int err = sysfs_open(&affinity->sysfs, NULL, host_root);

	affinity->nodes = err ? (struct numa_nodes){} : place_read_nodes(&affinity->sysfs);
	return err;
}

void affinity_close(struct affinity *affinity)
{
	sysfs_close(&affinity->sysfs);
	free(affinity->nodes.items);
}

const struct numa_node *affinity_node_of(const struct affinity *affinity, const char *device)
{
	char path[SYSFS_PATH_SIZE];
	int64_t id = place_read_nic(&affinity->sysfs, &affinity->nodes, device, path).node;

	for (size_t i = 0; i < affinity->nodes.count; i++)
		if (affinity->nodes.items[i].id == id &&
		    !cpus_is_empty(&affinity->nodes.items[i].cpus))
			return &affinity->nodes.items[i];
	return NULL;
}

static bool may_run_there(pid_t thread, void *context)
{
	struct search *search = context;
	struct cpus allowed = {};

	if (sched_getaffinity(thread, sizeof(allowed), (cpu_set_t *)&allowed))
		return false;
	search->has_thread = true;
	return cpus_overlap(&allowed, &search->node->cpus);
}

/* Libraries such as NCCL pin just the thread that posts, so any thread will do. */
bool affinity_excludes(pid_t pid, const struct numa_node *node)
{
	struct search search = { .node = node };

	return !proc_find_thread(pid, may_run_there, &search) && search.has_thread;
}
