// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opens what the registry needs, and checks the filter. A failure names its cause and its fix. */
#include <errno.h>
#include <string.h>

#include "collect/discovery/children.h"
#include "collect/inventory.h"
#include "host/system.h"
#include "util/text.h"
#include "util/util.h"

int preflight_owners(struct registry *registry, const char *host_root)
{
	int err = name_cache_open(&registry->owners.name_cache, host_root);

	if (err)
		log_line("cannot open --host-root %s: %s; mount the host's files there",
			 host_root ?: "/", strerror(-err));
	system_see_all_cgroups();
	return err ?: children_name_roots(&registry->owners);
}

static int open_devices(struct devices *devices, const char *host_root)
{
	int err = nldev_open(&devices->nldev, host_root) ?: devices_refresh(devices);

	if (!err && !system_is_privileged() && nldev_is_exclusive(devices->nldev))
		log_line("devices in other network namespaces are left out; run it with sudo");
	if (err == -ENODEV || (!err && LIST_EMPTY(&devices->list))) {
		log_line(DEVICES_NONE_FOUND);
		return -ENODEV;
	}
	if (err)
		log_line("cannot list RDMA devices over netlink: %s; does `rdma dev` work?",
			 strerror(-err));
	return err;
}

int preflight_device_filter(const struct registry *registry)
{
	const struct filter *filter = registry->filter;
	const struct device *device;
	char names[512] = "";

	LIST_FOREACH(device, &registry->devices.list, link) {
		if (device->wanted && filter->port <= device->info.ports)
			return 0;
		if (device->wanted) {
			log_line("%s has no port %u; its last is %u", device->info.name,
				 filter->port, device->info.ports);
			return -ENODEV;
		}
		text_append(names, sizeof(names), " %s", device->info.name);
	}
	log_line("no RDMA device is named '%s'; choose from:%s", filter->device, names);
	return -ENODEV;
}

int preflight(struct registry *registry, const char *host_root, bool tracing)
{
	int err;

	if (tracing && !system_is_privileged()) {
		log_line(
			"tracing needs root; run it with sudo, or give its container CAP_SYS_ADMIN");
		return -EPERM;
	}
	err = preflight_owners(registry, host_root);
	if (!err)
		err = open_devices(&registry->devices, host_root);
	if (!err)
		err = preflight_device_filter(registry);
	if (!err && tracing && !system_has_kernel_btf()) {
		log_line(
			"the kernel has no BTF (/sys/kernel/btf/vmlinux); use one built with CONFIG_DEBUG_INFO_BTF=y");
		return -EOPNOTSUPP;
	}
	if (!err && tracing && system_has_ftrace_off()) {
		log_line("hooks on the kernel are switched off; " SYSTEM_TURN_FTRACE_ON);
		return -EOPNOTSUPP;
	}
	if (!err && host_root && !system_sees_all_processes())
		log_line(
			"processes outside this pid namespace are unseen; give the container the host's (--pid host, or hostPID)");
	return err;
}
