// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The RDMA stack, its drivers and their ports. */
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdio.h>
#include <string.h>

#include "collect/doctor/doctor.h"
#include "host/system.h"
#include "model/driver.h"
#include "model/names.h"

/* Only a switch has more ports, and it has no QPs on them. */
#define MAX_PORTS 8

const char *doctor_btf_fix(void)
{
	if (system_kernel_is_before(5, 11))
		return "use Linux 5.11 or later, whose modules can have BTF";
	return "use the distribution's modules; or install pahole, copy /sys/kernel/btf/vmlinux into /lib/modules/$(uname -r)/build, and build the vendor's again";
}

static void check_core(struct doctor_report *report)
{
	struct topic topic = topic_of("driver", "ib_core");

	if (system_module_lacks_btf("ib_core"))
		doctor_report_add(
			report, topic, CHECK_WARN, doctor_btf_fix(),
			"no BTF, so these are unseen: QP 0 and QP 1, some older DCTs, kernel ULPs' calls and events, and the receives and errors of processes on rxe");
	else if (!system_has_module("ib_uverbs"))
		doctor_report_add(report, topic, CHECK_WARN, "modprobe ib_uverbs",
				  "ib_uverbs is not loaded, so no process can use RDMA");
	else
		doctor_report_add(report, topic, CHECK_OK, NULL, "loaded, with BTF");
}

static void check_driver(struct doctor_report *report, const struct device *device)
{
	const char *module = driver_module(device->driver);
	const char *link = device->info.iwarp		     ? "iWARP" :
			   device->info.addressed_by_ip	     ? "RoCE" :
			   device->driver == RDMA_DRIVER_EFA ? "EFA" :
							       "InfiniBand";
	bool bare = module && system_module_lacks_btf(module);

	doctor_report_add(report, topic_of("driver", device->info.name),
			  bare ? CHECK_WARN : CHECK_OK, doctor_btf_fix(), "%s, %s%s%s",
			  module ?: "a driver that rdmasnoop has no name for", link,
			  bare ? ", with no BTF" : "",
			  device->info.netns ? ", in another network namespace" : "");
}

static void check_port(struct doctor *doctor, const struct device *device, uint32_t number)
{
	struct nldev_port port =
		devices_await_port(&doctor->inventory.registry.devices, device, number);
	const char *state = name_of_port_state(port.state) ?: "in an unknown state";
	const char *fix =
		port.netdev[0] && device->info.addressed_by_ip ?
			"bring its interface up (`ip link set IFACE up`), and check the cable" :
		port.state == PORT_INIT ? "start a subnet manager, such as opensm" :
					  "check the cable and the switch";
	struct topic topic = { .check = "port" };

	snprintf(topic.subject, sizeof(topic.subject), "%s/%u", device->info.name, number);
	doctor_report_add(doctor->report, topic, port.state == PORT_ACTIVE ? CHECK_OK : CHECK_WARN,
			  fix, "%s%s%s", state, port.netdev[0] ? ", on " : "", port.netdev);
}

void doctor_check_devices(struct doctor *doctor)
{
	struct devices *devices = &doctor->inventory.registry.devices;
	int err = nldev_open(&devices->nldev, doctor->settings->host_root) ?:
									     devices_refresh(devices);
	uint32_t wanted = doctor->settings->filter.port;
	const struct device *device;

	if (err && err != -ENODEV) {
		doctor_report_add(doctor->report, topic_of("driver", ""), CHECK_FAIL,
				  "see whether `rdma dev` works",
				  "devices cannot be listed over netlink: %s", strerror(-err));
		return;
	}
	if (LIST_EMPTY(&devices->list)) {
		doctor_report_add(doctor->report, topic_of("driver", ""), CHECK_FAIL,
				  DEVICES_ADD_ONE, "no RDMA device found");
		return;
	}
	check_core(doctor->report);
	LIST_FOREACH(device, &devices->list, link) {
		if (!device->wanted)
			continue;
		check_driver(doctor->report, device);
		for (uint32_t port = 1; port <= device->info.ports && port <= MAX_PORTS; port++)
			if (!wanted || port == wanted)
				check_port(doctor, device, port);
	}
}
