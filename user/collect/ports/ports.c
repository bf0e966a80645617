// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/ports/ports.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/ports/interface.h"
#include "host/firmware.h"
#include "util/text.h"
#include "util/util.h"

/* Listing the devices costs more than reading a counter, so it is done at most this often. */
#define LISTING_PERIOD_NS (50 * NS_PER_MS)
#define MAX_PORTS 4096
#define HIGHEST_PORT 65535
/*
 * How long the first and the last reading wait for the firmware rate limit. Ports that the first
 * leaves over are added later.
 */
#define READ_TIMEOUT_NS (5 * NS_PER_SECOND)

struct ports {
	struct port_sources sources;
	const struct filter *filter;
	struct devices *devices;
	struct devices own_devices;
	struct port_reader **readers; /* in the order of their ports */
	size_t count;
	struct schedule schedule;
	size_t sorted; /* during a listing: how many readers there were before it */
	bool overflowed;
	bool has_deferred; /* some ports were left for a later listing */
	uint64_t read_ns;
	uint64_t listed_ns;
};

const struct sysfs *ports_sysfs(const struct ports *ports)
{
	return &ports->sources.sysfs;
}

const struct device *ports_device(const struct ports *ports, const char *name)
{
	return devices_find_name(ports->devices, name);
}

static int compare_readers(const void *a, const void *b)
{
	return port_compare(&(*(struct port_reader *const *)a)->port,
			    &(*(struct port_reader *const *)b)->port);
}

/* `like` has the port's name and its device. */
static void list_port(struct ports *ports, struct port_reader *like, int64_t number)
{
	struct port_reader *reader, **found = NULL;
	char name[32];

	if (number < 0 || number > HIGHEST_PORT ||
	    (ports->filter->port && number != ports->filter->port))
		return;
	like->port.number = number;
	if (ports->sorted)
		found = bsearch(&like, ports->readers, ports->sorted, sizeof(struct port_reader *),
				compare_readers);
	reader = found ? *found : NULL;
	/* A device that is re-created under the same name has new counters. */
	if (reader && reader->device == like->device &&
	    !strcmp(reader->device_path, like->device_path)) {
		reader->listed = true;
		port_reader_watch_link(reader);
		bond_find_interfaces(reader);
		return;
	}
	if (ports->count == MAX_PORTS) {
		if (!ports->overflowed)
			log_line("only %d ports can be read; choose a device with -d", MAX_PORTS);
		ports->overflowed = true;
		return;
	}
	reader = must_alloc(sizeof(*reader));
	*reader = *like;
	snprintf(name, sizeof(name), "ports/%u", reader->port.number);
	sysfs_resolve(ports_sysfs(ports), reader->path, reader->device_path, name);
	port_reader_describe(reader);
	if (!schedule_take(&ports->schedule, port_reader_link_cost(reader, ports->listed_ns) +
						     port_reader_search_cost(reader))) {
		ports->has_deferred = true;
		port_reader_free(reader);
		return;
	}
	port_reader_read_link(reader, ports->listed_ns);
	port_reader_find_counters(reader, ports->listed_ns);
	bond_find_interfaces(reader);
	ports->readers =
		must_resize(ports->readers, ports->count + 1, sizeof(struct port_reader *));
	ports->readers[ports->count++] = reader;
}

static void list_device(struct ports *ports, const char *name)
{
	struct port_reader like = { .port.rate_bps = UNKNOWN,
				    .sources = &ports->sources,
				    .device = ports_device(ports, name),
				    .listed = true };
	const char *wanted = ports->filter->device;
	struct sysfs_list list;

	/* Filter the device before any of its files is read. */
	if (strlen(name) >= DEVICE_NAME_SIZE ||
	    (like.device ? !like.device->wanted : wanted && strcasecmp(wanted, name) != 0))
		return;
	string_copy(like.port.device, name);
	sysfs_resolve(ports_sysfs(ports), like.device_path, SYSFS_RDMA, name);
	list = sysfs_list(ports_sysfs(ports), like.device_path, "ports");
	for (size_t i = 0; i < list.count; i++)
		if (text_is_made_of(list.names[i], TEXT_DIGITS) &&
		    (list.names[i][0] != '0' || !list.names[i][1]))
			list_port(ports, &like, strtol(list.names[i], NULL, 10));
	for (uint32_t i = 1; !list.count && like.device && i <= like.device->info.ports; i++)
		list_port(ports, &like, i);
	free(list.names);
}

static bool is_among(const struct sysfs_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->names[i], name))
			return true;
	return false;
}

static void list_ports(struct ports *ports)
{
	struct sysfs_list list = sysfs_list(ports_sysfs(ports), SYSFS_RDMA, ".");
	const struct device *device;
	size_t kept = 0;

	if (ports->own_devices.nldev)
		devices_refresh(&ports->own_devices);
	ports->sorted = ports->count;
	for (size_t i = 0; i < ports->count; i++)
		ports->readers[i]->listed = false;
	for (size_t i = 0; i < list.count; i++)
		list_device(ports, list.names[i]);
	/* Add the devices that only netlink has. Use the same list, so that none is added twice. */
	LIST_FOREACH(device, &ports->devices->list, link)
		if (device == ports_device(ports, device->info.name) &&
		    !is_among(&list, device->info.name))
			list_device(ports, device->info.name);
	free(list.names);

	for (size_t i = 0; i < ports->count; i++) {
		if (ports->readers[i]->listed)
			ports->readers[kept++] = ports->readers[i];
		else
			port_reader_free(ports->readers[i]);
	}
	ports->count = kept;
	if (kept)
		qsort(ports->readers, kept, sizeof(struct port_reader *), compare_readers);
}

static double read_all(struct ports *ports)
{
	uint64_t former_ns = ports->read_ns;

	if (!former_ns || clock_ns() >= ports->listed_ns + LISTING_PERIOD_NS) {
		ports->listed_ns = clock_ns();
		list_ports(ports);
	}
	ports->read_ns = clock_ns();
	schedule_read(&ports->schedule, ports->readers, ports->count, ports->read_ns);
	return (double)(ports->read_ns - former_ns) / NS_PER_SECOND;
}

double ports_read(struct ports *ports, struct snapshot *snapshot)
{
	double seconds = read_all(ports);

	for (size_t i = 0; i < ports->count; i++) {
		snapshot_add_port(snapshot, &ports->readers[i]->port);
		port_reader_report(ports->readers[i], &snapshot->ports[snapshot->port_count - 1]);
	}
	return seconds;
}

void ports_make_due(struct ports *ports)
{
	for (size_t i = 0; i < ports->count; i++) {
		struct port_reader *reader = ports->readers[i];

		reader->health_due_ns = reader->interfaces_due_ns = reader->next_interface = 0;
		reader->port.is_final = true;
	}
	ports->schedule.is_final = true;
}

void ports_finish(struct ports *ports, struct snapshot *snapshot)
{
	if (!ports || !ports->schedule.is_final)
		return;
	schedule_finish(&ports->schedule, ports->readers, ports->count,
			clock_ns() + READ_TIMEOUT_NS);
	for (size_t i = 0; i < ports->count; i++) {
		struct port *port = &snapshot->ports[i];
		struct port_account account = port->account;

		port_free(port);
		*port = port_copy(&ports->readers[i]->port);
		port_reader_report(ports->readers[i], port);
		port->account = account;
	}
}

unsigned int ports_demand(const struct ports *ports)
{
	return ports ? ports->schedule.demand : 0;
}

/* With no counters to read there is only one reading, so it waits for every port. */
static void read_first(struct ports *ports)
{
	const struct port_settings *settings = ports->sources.settings;
	bool once = settings->wants == PORTS_STATE && !settings->chosen_count;

	ports->schedule.wait_until_ns = once ? UINT64_MAX : clock_ns() + READ_TIMEOUT_NS;
	read_all(ports);
	ports->schedule.wait_until_ns = 0;
	if (ports->has_deferred)
		log_line("more ports will follow, as --max-queries allows; -d chooses one device");
	if (!once && !ports->schedule.shares_with_qps)
		firmware_await_report(ports->schedule.demand);
}

static int refuse_filter(const struct ports *ports)
{
	struct sysfs_list list = sysfs_list(ports_sysfs(ports), SYSFS_RDMA, ".");
	const struct filter *filter = ports->filter;
	char names[512] = "";
	bool exists = false;

	for (size_t i = 0; i < list.count; i++) {
		exists |= !strcasecmp(list.names[i], filter->device);
		text_append(names, sizeof(names), " %s", list.names[i]);
	}
	if (exists)
		log_line("%s has no port %u; leave the port out to see those that it has",
			 filter->device, filter->port);
	else if (list.count)
		log_line("no RDMA device is named '%s'; choose from:%s", filter->device, names);
	else
		ports_require_one(ports);
	free(list.names);
	return -ENODEV;
}

int ports_require_one(const struct ports *ports)
{
	if (ports->count)
		return 0;
	if (ports->sources.settings->sysfs)
		log_line("no RDMA port under %s/" SYSFS_RDMA
			 "; a copy needs the directories that its links lead to",
			 ports_sysfs(ports)->path);
	else
		log_line(DEVICES_NONE_FOUND);
	return -ENODEV;
}

static int check_chosen(const struct ports *ports, const char *name)
{
	for (size_t i = 0; i < ports->count; i++)
		if (port_find_counter(&ports->readers[i]->port, name))
			return 0;
	log_line("no port has a counter named '%s'; `rdmasnoop ports -j 1 1` lists them%s", name,
		 ports->sources.settings->sysfs ? ", and ethtool's are not in a copy of /sys" :
						  ", and `ethtool -S IFACE` the interface's");
	return -ENOENT;
}

static void warn_of_cache(const struct ports *ports)
{
	const struct port_reader *slowest = NULL;
	uint64_t cache_ns = 0;

	for (size_t i = 0; i < ports->count; i++) {
		const struct port_reader *reader = ports->readers[i];
		uint64_t its_ns = port_reader_cache_ns(reader);

		/* Prefer to name a port whose counters really are read through the cache. */
		if (its_ns > ports->sources.settings->interval_ns &&
		    (!slowest || (slowest->by_netlink && !reader->by_netlink))) {
			slowest = reader;
			cache_ns = its_ns;
		}
	}
	if (slowest)
		log_line(
			"the kernel caches the hw_counters of %s for %llu ms, longer than the interval; %s",
			slowest->port.device, cache_ns / NS_PER_MS,
			slowest->by_netlink ?
				"they are read past the cache, over netlink, but a card may itself count in steps" :
				"they will move in steps, unless you lower hw_counters/lifespan");
}

/* Not while tracing: in `top` the message would stay, and take the room of the histograms. */
static void warn_of_period(const struct ports *ports)
{
	const struct port_settings *settings = ports->sources.settings;
	bool uses_ethtool = false;

	for (size_t i = 0; i < ports->count; i++)
		uses_ethtool |= bond_uses_ethtool(ports->readers[i]);
	if (uses_ethtool && ports->devices == &ports->own_devices && !settings->health_period_ns &&
	    settings->interval_ns < INTERFACE_PERIOD_NS)
		log_line("pauses and link errors are read only once a second, and count in the "
			 "interval of that reading");
}

int ports_open(struct ports **opened, const struct port_settings *settings,
	       const struct filter *filter, const char *host_root, struct devices *devices)
{
	struct ports *ports = must_alloc(sizeof(*ports));
	int err = sysfs_open(&ports->sources.sysfs, settings->sysfs, host_root);

	ports->filter = filter;
	ports->devices = devices ?: &ports->own_devices;
	ports->own_devices.wanted = filter->device;
	/* Without netlink, sysfs will do. */
	if (!devices && !settings->sysfs)
		nldev_open(&ports->own_devices.nldev, host_root);
	ports->sources.settings = settings;
	ports->sources.nldev = ports->devices->nldev;
	ports->schedule.shares_with_qps = devices;
	if (!err)
		read_first(ports);
	if (!err && filter->device && !ports->count)
		err = refuse_filter(ports);
	for (size_t i = 0; !err && ports->count && i < settings->chosen_count; i++)
		err = check_chosen(ports, settings->chosen[i]);
	if (err) {
		ports_close(ports);
		return err;
	}
	warn_of_cache(ports);
	warn_of_period(ports);
	*opened = ports;
	return 0;
}

void ports_close(struct ports *ports)
{
	if (!ports)
		return;
	for (size_t i = 0; i < ports->count; i++)
		port_reader_free(ports->readers[i]);
	free(ports->readers);
	devices_clear(&ports->own_devices);
	sysfs_close(&ports->sources.sysfs);
	free(ports);
}
