// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The RDMA stack, its drivers and their ports. */
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdio.h>
#include <string.h>

#include "doctor/doctor.h"
#include "host/system.h"
#include "util/util.h"

#define BUILD_WITH_BTF \
	"use the distribution's modules, or build these with CONFIG_DEBUG_INFO_BTF_MODULES=y and pahole"
/* A switch has more, and no queues on them. */
#define MOST_PORTS 8

static const struct {
	const char *module;
	const char *provider;
} drivers[] = {
	[RDMA_DRIVER_MLX5] = { "mlx5_ib", "libmlx5" },
	[RDMA_DRIVER_MLX4] = { "mlx4_ib", "libmlx4" },
	[RDMA_DRIVER_CXGB4] = { "iw_cxgb4", "libcxgb4" },
	[RDMA_DRIVER_MTHCA] = { "ib_mthca", "libmthca" },
	[RDMA_DRIVER_BNXT_RE] = { "bnxt_re", "libbnxt_re" },
	[RDMA_DRIVER_OCRDMA] = { "ocrdma", "libocrdma" },
	[RDMA_DRIVER_IRDMA] = { "irdma", "libirdma" },
	[RDMA_DRIVER_VMW_PVRDMA] = { "vmw_pvrdma", "libvmw_pvrdma" },
	[RDMA_DRIVER_QEDR] = { "qedr", "libqedr" },
	[RDMA_DRIVER_HNS] = { "hns_roce_hw_v2", "libhns" },
	[RDMA_DRIVER_RXE] = { "rdma_rxe", "librxe" },
	[RDMA_DRIVER_HFI1] = { "hfi1", "libhfi1verbs" },
	[RDMA_DRIVER_QIB] = { "ib_qib", "libipathverbs" },
	[RDMA_DRIVER_EFA] = { "efa", "libefa" },
	[RDMA_DRIVER_SIW] = { "siw", "libsiw" },
	[RDMA_DRIVER_ERDMA] = { "erdma", "liberdma" },
};

const char *doctor_module_of(const struct device *device)
{
	return device->driver < ARRAY_SIZE(drivers) ? drivers[device->driver].module : NULL;
}

const char *doctor_provider_of(const struct device *device)
{
	return device->driver < ARRAY_SIZE(drivers) ? drivers[device->driver].provider : NULL;
}

static void check_core(struct checkup *checkup)
{
	struct topic topic = topic_of("driver", "ib_core");

	if (system_module_lacks_btf("ib_core"))
		checkup_add(checkup, topic, VERDICT_WARN, BUILD_WITH_BTF,
			    "no BTF, so only the sends and calls of processes are seen");
	else if (!system_has_module("ib_uverbs"))
		checkup_add(checkup, topic, VERDICT_WARN, "modprobe ib_uverbs",
			    "ib_uverbs is not loaded, so no process can use RDMA");
	else
		checkup_add(checkup, topic, VERDICT_OK, NULL, "loaded, with BTF");
}

static void check_driver(struct checkup *checkup, const struct device *device)
{
	const char *module = doctor_module_of(device);
	const char *link = device->info.iwarp		     ? "iWARP" :
			   device->info.addressed_by_ip	     ? "RoCE" :
			   device->driver == RDMA_DRIVER_EFA ? "EFA" :
							       "InfiniBand";
	bool bare = module && system_module_lacks_btf(module);

	checkup_add(checkup, topic_of("driver", device->info.name),
		    bare ? VERDICT_WARN : VERDICT_OK, BUILD_WITH_BTF, "%s, %s%s%s",
		    module ?: "a driver that rdmasnoop has no name for", link,
		    bare ? ", with no BTF" : "",
		    device->info.netns ? ", in another network namespace" : "");
}

static void check_port(struct doctor *doctor, const struct device *device, uint32_t number)
{
	static const char *const states[] = { "NOP", "DOWN", "INIT", "ARMED", "ACTIVE" };
	struct nldev_port port =
		nldev_port(doctor->registry.devices.nldev, device->info.index, number);
	const char *state = (uint64_t)port.state < ARRAY_SIZE(states) ? states[port.state] :
									"in an unknown state";
	const char *fix =
		port.netdev[0] && device->info.addressed_by_ip ?
			"bring its interface up (`ip link set IFACE up`), and check the cable" :
		port.state == PORT_INIT ? "start a subnet manager, such as opensm" :
					  "check the cable and the switch";
	struct topic topic = { .check = "port" };

	snprintf(topic.subject, sizeof(topic.subject), "%s/%u", device->info.name, number);
	checkup_add(doctor->checkup, topic, port.state == PORT_ACTIVE ? VERDICT_OK : VERDICT_WARN,
		    fix, "%s%s%s", state, port.netdev[0] ? ", on " : "", port.netdev);
}

void doctor_check_devices(struct doctor *doctor)
{
	struct devices *devices = &doctor->registry.devices;
	int err = nldev_open(&devices->nldev, doctor->settings->host_root) ?:
									     devices_refresh(devices);
	uint32_t wanted = doctor->settings->filter.port;
	const struct device *device;

	if (err && err != -ENODEV) {
		checkup_add(doctor->checkup, topic_of("driver", ""), VERDICT_FAIL,
			    "see whether `rdma dev` works",
			    "devices cannot be listed over netlink: %s", strerror(-err));
		return;
	}
	if (LIST_EMPTY(&devices->list)) {
		checkup_add(
			doctor->checkup, topic_of("driver", ""), VERDICT_FAIL,
			"load the card's driver, or add a soft one with `rdma link add rxe0 type rxe netdev IFACE`",
			"no RDMA device found");
		return;
	}
	check_core(doctor->checkup);
	LIST_FOREACH(device, &devices->list, link) {
		if (!device->wanted)
			continue;
		check_driver(doctor->checkup, device);
		for (uint32_t port = 1; port <= device->info.ports && port <= MOST_PORTS; port++)
			if (!wanted || port == wanted)
				check_port(doctor, device, port);
	}
}
