// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whether a process can use RDMA, and how it would be counted. */
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <inttypes.h>

#include "collect/doctor/doctor.h"
#include "collect/topo/topo.h"
#include "host/memory.h"
#include "host/proc.h"
#include "host/system.h"
#include "model/driver.h"
#include "util/units.h"

/* A container's usual limit is 8 MiB, which few RDMA programs fit in. */
#define SMALL_LIMIT (1ULL << 30)

struct examined {
	struct doctor *doctor;
	struct doctor_report *report;
	const struct affinity *affinity;
	const struct owner *owner;
	char name[sizeof(((struct topic *)0)->subject)];
};

static void check_memlock(const struct examined *process)
{
	struct topic topic = topic_of("memlock", process->name);
	char limit[UNITS_SIZE], pinned[UNITS_SIZE];
	struct proc_locking locking;
	bool unlimited, tight;

	if (proc_locking(process->owner->thread, &locking))
		return;
	unlimited = locking.limit == UINT64_MAX;
	tight = !unlimited && !locking.exempt &&
		(locking.limit < SMALL_LIMIT || locking.pinned > locking.limit / 10 * 9);
	doctor_report_add(process->report, topic, tight ? CHECK_WARN : CHECK_OK, MEMORY_RAISE_LIMIT,
			  "%s%s, with %s pinned",
			  unlimited ? "unlimited" : units_size(limit, (double)locking.limit),
			  locking.exempt && !unlimited ? ", which CAP_IPC_LOCK lifts" : "",
			  units_size(pinned, (double)locking.pinned));
}

static void check_provider(const struct examined *process, const struct device *device)
{
	struct topic topic = topic_of("provider", process->name);
	const char *library = driver_provider(device->driver);
	char path[256];
	int err = library ? memory_find_file(process->owner->thread, library, path, sizeof(path)) :
			    -ENOENT;

	if (err == -EAGAIN)
		doctor_report_add(process->report, topic, CHECK_WARN,
				  "/proc/PID/task/*/stack shows what it waits for",
				  "the process is stalled, so its libraries cannot be listed");
	else if (!err)
		doctor_report_add(process->report, topic, CHECK_OK, NULL, "%s, for %s", path,
				  device->info.name);
	else
		doctor_report_add(
			process->report, topic, CHECK_OK, NULL,
			"no library of its own for %s; it is linked in, or goes by another name",
			device->info.name);
}

static void check_counter(const struct examined *process, const struct device *device)
{
	enum source_choice choice = process->doctor->settings->source;
	struct topic topic = topic_of("counted by", process->name);
	struct doctor_report *report = process->report;
	bool readable = device_has(device, DRIVER_READABLE_QUEUES);
	const char *name = device->info.name;

	if (devx_has_unlisted(&process->doctor->inventory.devx, process->owner, device))
		doctor_report_add(report, topic, CHECK_WARN,
				  "`rdmasnoop ports` shows their traffic",
				  "no source, for some of its DEVX queues on %s", name);
	if (readable && choice != SOURCE_PROBE)
		doctor_report_add(report, topic, CHECK_OK, NULL, "ring, on %s", name);
	else if (device->driver == RDMA_DRIVER_RXE && choice == SOURCE_AUTO &&
		 process->doctor->reads_rxe_queues)
		doctor_report_add(report, topic, CHECK_OK, NULL, "kernel, on %s", name);
	else if (choice == SOURCE_RING)
		doctor_report_add(report, topic, CHECK_WARN, "use --source auto",
				  "no source on %s, under --source ring", name);
	else
		doctor_report_add(report, topic, CHECK_OK, NULL, "probe, on %s%s", name,
				  choice == SOURCE_AUTO ? "; estimated when it is over --overhead" :
							  "");
}

/* Libraries open every device, and then make queues on those that they choose. */
static bool uses(const struct examined *process, const struct device *device)
{
	const struct qp *qp;

	LIST_FOREACH(qp, &process->doctor->inventory.registry.qps, link)
		if (qp->owner == process->owner && qp->device == device && !qp->ended)
			return true;
	return devx_has_unlisted(&process->doctor->inventory.devx, process->owner, device);
}

static void check_numa(const struct examined *process, const struct device *device)
{
	const struct numa_node *node;
	bool far;

	if (!uses(process, device))
		return;
	node = affinity_node_of(process->affinity, device->info.name);
	if (!node)
		return;
	far = affinity_excludes((pid_t)process->owner->identity.pid, node);
	doctor_report_add(process->report, topic_of("numa", process->name),
			  far ? CHECK_WARN : CHECK_OK, AFFINITY_FIX,
			  "has QPs on %s, on NUMA node %" PRId64 ", where it may %srun",
			  device->info.name, node->id, far ? "not " : "");
}

static void check_access(const struct examined *process)
{
	struct topic topic = topic_of("process", process->name);
	struct doctor_report *report = process->report;
	const struct owner *owner = process->owner;

	/* Its namespaces are hidden just when its mappings, its descriptors and its root are. */
	if (!proc_namespace(owner->thread, "mnt"))
		doctor_report_add(report, topic, CHECK_WARN, "run it with sudo",
				  "its devices and its provider are hidden from this user");
	else if (proc_has_open(owner->thread, NULL) && process->doctor->has_listed)
		doctor_report_add(report, topic, CHECK_OK, NULL, "has a device open, and %zu QP%s",
				  owner->qps, owner->qps == 1 ? "" : "s");
	else if (proc_has_open(owner->thread, NULL))
		doctor_report_add(report, topic, CHECK_OK, NULL, "has a device open");
	else if (proc_sees_device(owner->thread))
		doctor_report_add(
			report, topic, CHECK_WARN,
			"if it should use RDMA, check that it has libibverbs and a provider, and that it is not set to use TCP",
			"sees a device under /dev/infiniband, but has not opened one");
	else
		doctor_report_add(
			report, topic, CHECK_WARN,
			"if it is in a container, pass the devices in (--device /dev/infiniband, or a device plugin)",
			"sees no device under /dev/infiniband, so it cannot use RDMA");
}

static void check_state(const struct examined *process)
{
	const struct owner *owner = process->owner;
	struct proc_stat stat;

	if (!proc_stat(owner->thread ?: (pid_t)owner->identity.pid, &stat) && stat.stopped)
		doctor_report_add(
			process->report, topic_of("state", process->name), CHECK_WARN,
			"`kill -CONT` undoes a SIGSTOP, and `rdmasnoop why` shows who waits for it",
			"is stopped, by a signal or a debugger");
}

static void check_process(struct doctor *doctor, const struct affinity *affinity,
			  const struct owner *owner)
{
	struct examined process = { doctor, doctor->report, affinity, owner, "" };
	const struct device *device;

	snprintf(process.name, sizeof(process.name), "%" PRId64 " (%s)", owner->identity.pid,
		 owner->identity.comm);
	check_access(&process);
	check_state(&process);
	check_memlock(&process);
	LIST_FOREACH(device, &doctor->inventory.registry.devices.list, link) {
		if (device->wanted && proc_has_open(owner->thread, device->chardev)) {
			check_provider(&process, device);
			check_counter(&process, device);
		}
		check_numa(&process, device);
	}
}

void doctor_check_processes(struct doctor *doctor)
{
	struct owners *owners = &doctor->inventory.registry.owners;
	const struct owner *owner;
	struct affinity affinity;
	bool any = false;

	if (!filter_names_processes(owners->filter))
		return;
	owners_scan(owners);
	/* Where the programs did not start, netlink still tells who has QPs where. */
	if (doctor->inventory.registry.devices.nldev) {
		discovery_begin(&doctor->inventory.discovery);
		doctor->has_listed = !inventory_await_scan(&doctor->inventory, UINT64_MAX) &&
				     doctor->inventory.registry.maps;
	}
	affinity_open(&affinity, doctor->settings->host_root);
	LIST_FOREACH(owner, &owners->list, link) {
		any |= owner->selected && !owner->ended;
		if (owner->selected && !owner->ended && owner_is_process(owner))
			check_process(doctor, &affinity, owner);
	}
	affinity_close(&affinity);
	if (!any)
		doctor_report_add(doctor->report, topic_of("process", ""), CHECK_WARN,
				  "`rdmasnoop qps` lists those that hold QPs",
				  "none matches the filters now");
}
