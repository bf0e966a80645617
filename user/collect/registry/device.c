// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/device.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "abi/usage.h"
#include "host/firmware.h"
#include "util/util.h"

/* A device that netlink does not list is looked for no more often than this. */
#define SEARCH_PERIOD_NS (100 * NS_PER_MS)
/* The limit on firmware commands has room within a second, unless other processes keep it full. */
#define LINK_TIMEOUT_NS (3 * NS_PER_SECOND)

static struct device *find(const struct devices *devices, uint32_t index)
{
	struct device *device;

	LIST_FOREACH(device, &devices->list, link)
		if (device->info.index == index)
			break;
	return device;
}

static struct device *update(struct devices *devices, const struct nldev_device *info)
{
	struct device *device = find(devices, info->index);

	if (!device) {
		device = must_alloc(sizeof(*device));
		device->qp_count = UNKNOWN;
		for (int i = 0; i < DEVICE_CACHED_PORTS; i++)
			device->ports[i].link = NLDEV_PORT_UNKNOWN;
		LIST_INSERT_HEAD(&devices->list, device, link);
	}
	/* A move to another namespace makes its device node anew. */
	if (device->info.netns != info->netns)
		device->chardev[0] = '\0';
	device->info = *info;
	if (!devices->wanted || !strcasecmp(devices->wanted, info->name))
		device->wanted = true;
	return device;
}

int devices_refresh(struct devices *devices)
{
	struct nldev_device *infos;
	struct device *device;
	size_t count;
	int err = nldev_devices(devices->nldev, &infos, &count);

	LIST_FOREACH(device, &devices->list, link)
		device->listed &= err != 0;
	for (size_t i = 0; i < count; i++) {
		device = update(devices, &infos[i]);
		device->listed = true;
		if (!device->chardev[0])
			nldev_chardev(devices->nldev, infos[i].index, device->chardev,
				      sizeof(device->chardev), &device->node, &device->driver);
	}
	free(infos);
	return err;
}

void devices_miss_one(struct devices *devices)
{
	if (clock_ns() < devices->missed_ns + SEARCH_PERIOD_NS)
		return;
	devices->missed_ns = clock_ns();
	nldev_expect_device(devices->nldev);
}

void devices_clear(struct devices *devices)
{
	struct device *device = LIST_FIRST(&devices->list), *next;

	for (; device; device = next) {
		next = LIST_NEXT(device, link);
		free(device);
	}
	LIST_INIT(&devices->list);
	nldev_close(devices->nldev);
	devices->nldev = NULL;
}

struct device *devices_get(struct devices *devices, uint32_t index, const char *name,
			   uint32_t driver)
{
	struct device *device = find(devices, index);

	if (!device) {
		nldev_expect_device(devices->nldev);
		devices_refresh(devices);
		device = find(devices, index);
	}
	if (!device || !device->listed) {
		struct nldev_device info = { .index = index };

		string_copy(info.name, name);
		device = update(devices, &info);
	}
	device->driver = driver;
	return device;
}

struct device *devices_find_name(const struct devices *devices, const char *name)
{
	struct device *device;

	LIST_FOREACH(device, &devices->list, link)
		if (device->listed && !strcmp(device->info.name, name))
			break;
	return device;
}

struct device *devices_find_chardev(struct devices *devices, const char *chardev)
{
	struct device *device;

	LIST_FOREACH(device, &devices->list, link)
		if (device->listed && chardev[0] && !strcmp(device->chardev, chardev))
			break;
	return device;
}

struct device *devices_find_only(struct devices *devices, uint32_t driver)
{
	struct device *device, *found = NULL;

	LIST_FOREACH(device, &devices->list, link) {
		if (!device->listed || device->driver != driver)
			continue;
		if (found)
			return NULL;
		found = device;
	}
	return found;
}

bool devices_want_driver(const struct devices *devices, uint32_t driver)
{
	const struct device *device;

	LIST_FOREACH(device, &devices->list, link)
		if (device->listed && device->wanted && device->driver == driver)
			return true;
	return false;
}

static struct device *find_by_key(const struct devices *devices, uint64_t key)
{
	struct device *device;

	if (!(key & (DEVICE_BY_NODE | DEVICE_BY_ADDRESS)))
		return find(devices, key);
	/* The newest comes first, as nodes' numbers and addresses are used again. */
	LIST_FOREACH(device, &devices->list, link)
		if (key & DEVICE_BY_ADDRESS ? device->address == key :
					      device->node == (uint32_t)key)
			break;
	return device;
}

struct device *devices_find_key(struct devices *devices, uint64_t key)
{
	struct device *device = key == NO_DEVICE ? NULL : find_by_key(devices, key);

	if (device || key == NO_DEVICE || clock_ns() < devices->search_ns)
		return device;
	devices_refresh(devices);
	devices->search_ns = clock_ns() + SEARCH_PERIOD_NS;
	return find_by_key(devices, key);
}

bool devices_want(const struct devices *devices, const struct device *device)
{
	return device ? device->wanted : !devices->wanted;
}

bool devices_are_incomplete(const struct devices *devices)
{
	const struct device *device;

	LIST_FOREACH(device, &devices->list, link)
		if (device->incomplete && device->listed && device->wanted)
			break;
	return device;
}

unsigned int device_cost(const struct device *device, unsigned int cost)
{
	return device_has(device, DRIVER_SOFTWARE) ? 0 : cost;
}

static unsigned int device_link_cost(const struct device *device)
{
	return device_cost(device, device->info.addressed_by_ip ? COST_ETHERNET_LINK :
								  COST_INFINIBAND_LINK);
}

struct nldev_port devices_port(struct devices *devices, struct device *device, int64_t port,
			       uint64_t max_age_ns)
{
	struct cached_port *cached;

	if (!device->listed || port < 1 || port > DEVICE_CACHED_PORTS)
		return NLDEV_PORT_UNKNOWN;
	cached = &device->ports[port - 1];
	if ((!cached->read_ns || cached->read_ns + max_age_ns < clock_ns()) &&
	    firmware_take(device_link_cost(device), 0))
		*cached =
			(struct cached_port){ nldev_port(devices->nldev, device->info.index, port),
					      clock_ns() };
	return cached->link;
}

struct nldev_port devices_await_port(const struct devices *devices, const struct device *device,
				     uint32_t port)
{
	if (!firmware_await(device_link_cost(device), 0, clock_ns() + LINK_TIMEOUT_NS))
		return NLDEV_PORT_UNKNOWN;
	return nldev_port(devices->nldev, device->info.index, port);
}

void devices_note_port_event(struct devices *devices, uint64_t key)
{
	struct device *device = devices_find_key(devices, key);

	if (!device)
		return;
	device->port_events++;
	for (int i = 0; i < DEVICE_CACHED_PORTS; i++)
		device->ports[i].read_ns = 0;
}

int devices_query_qp(const struct devices *devices, const struct device *device, uint32_t port,
		     uint32_t qpn, struct nldev_resource *answer)
{
	uint32_t last = port ?: device->info.ports;
	int err = -EAGAIN;

	for (port = port ?: 1; port <= last && err == -EAGAIN; port++)
		err = nldev_qp(devices->nldev, device->info.index, port, qpn, answer);
	return err;
}
