// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The RDMA stack, its drivers and their ports. */
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdio.h>
#include <string.h>

#include "doctor/doctor.h"
#include "host/system.h"
#include "model/driver.h"
#include "model/names.h"
#include "util/util.h"

#define BUILD_WITH_BTF \
	"use the distribution's modules, or build these with CONFIG_DEBUG_INFO_BTF_MODULES=y and pahole"
/* A switch has more, and no queues on them. */
#define MOST_PORTS 8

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
	const char *module = driver_module(device->driver);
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
	struct nldev_port port =
		nldev_port(doctor->registry.devices.nldev, device->info.index, number);
	const char *state = name_of_port_state(port.state) ?: "in an unknown state";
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
		checkup_add(doctor->checkup, topic_of("driver", ""), VERDICT_FAIL, DEVICES_ADD_ONE,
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
