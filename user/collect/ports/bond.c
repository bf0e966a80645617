// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds a port's interfaces in sysfs. It reads only links and files that take no lock: those under
 * bonding/ take the RTNL.
 */
#include "collect/ports/interface.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "util/util.h"

/* A macvlan on a VLAN on a VLAN on a bond. */
#define MAX_DEPTH 4

struct paths {
	char items[MAX_MEMBERS][SYSFS_PATH_SIZE];
	size_t count;
};

/* The members of a bond, or the one interface that a VLAN or a macvlan is on. */
static void list_lower(const struct sysfs *sysfs, struct paths *lower, const char *path)
{
	struct sysfs_list list = sysfs_list(sysfs, path, ".");

	lower->count = 0;
	for (size_t i = 0; i < list.count && lower->count < MAX_MEMBERS; i++)
		if (text_after(list.names[i], "lower_"))
			lower->count += sysfs_resolve(sysfs, lower->items[lower->count], path,
						      list.names[i]);
	free(list.names);
}

/* Replaces the path of a VLAN or a macvlan with that of the bond or the NIC under it. */
static void descend(const struct sysfs *sysfs, char path[SYSFS_PATH_SIZE], struct paths *lower)
{
	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		if (sysfs_has(sysfs, path, "bonding") || sysfs_has(sysfs, path, "device"))
			return;
		list_lower(sysfs, lower, path);
		if (lower->count != 1)
			return;
		string_copy_sized(path, SYSFS_PATH_SIZE, lower->items[0]);
	}
}

/*
 * A NIC that offloads a bond leaves one RDMA device, on its first function, for all the members.
 * Otherwise each member keeps a device or a port, whose traffic takes only that member's link.
 */
static bool is_offloaded(const struct port_reader *reader, const struct paths *members)
{
	char own[SYSFS_PATH_SIZE], other[SYSFS_PATH_SIZE], drivers[2][PORT_WORD_SIZE];
	const struct sysfs *sysfs = &reader->sources->sysfs;
	size_t on_own = 0, on_others = 0;

	sysfs_resolve(sysfs, own, reader->device_path, "device");
	sysfs_link_name(sysfs, drivers[0], PORT_WORD_SIZE, own, "driver");
	for (size_t i = 0; i < members->count; i++) {
		struct sysfs_list devices;

		if (!sysfs_resolve(sysfs, other, members->items[i], "device"))
			continue;
		sysfs_link_name(sysfs, drivers[1], PORT_WORD_SIZE, other, "driver");
		devices = sysfs_list(sysfs, other, "infiniband");
		on_own += !strcmp(own, other);
		on_others += !devices.count && !strcmp(drivers[0], drivers[1]);
		free(devices.names);
	}
	/* Both ports of an mlx4 card are on one function. */
	return on_own &&
	       (on_others || (on_own > 1 && !sysfs_has(sysfs, reader->device_path, "ports/2")));
}

/* Returns whether those that it found are the members of a bond. */
static bool find_paths(const struct port_reader *reader, struct paths *found)
{
	const struct sysfs *sysfs = &reader->sources->sysfs;
	char path[SYSFS_PATH_SIZE], master[SYSFS_PATH_SIZE];

	sysfs_resolve(sysfs, path, "class/net", reader->port.netdev);
	descend(sysfs, path, found);
	if (sysfs_has(sysfs, path, "bonding")) {
		list_lower(sysfs, found, path);
		if (reader->is_software || is_offloaded(reader, found))
			return true;
	} else if (!reader->is_software && sysfs_resolve(sysfs, master, path, "master") &&
		   sysfs_has(sysfs, master, "bonding")) {
		list_lower(sysfs, found, master);
		if (is_offloaded(reader, found))
			return true;
	}
	/* A link's counters belong to its physical function, and no copy of /sys has them. */
	string_copy(found->items[0], path);
	found->count = sysfs_has(sysfs, path, "device") &&
		       !sysfs_has(sysfs, path, "device/physfn") &&
		       !sysfs_has(sysfs, path, "device/sfnum") && !reader->sources->settings->sysfs;
	return false;
}

/* Takes it from the reader's list, unless it is new, or has been made again under the same name. */
static struct interface *take_interface(struct port_reader *reader, const char *path,
					bool is_member)
{
	int64_t index = sysfs_number(&reader->sources->sysfs, path, "ifindex");

	for (size_t i = 0; i < reader->interface_count; i++) {
		struct interface *known = reader->interfaces[i];

		if (known && known->index == index && known->port.is_member == is_member &&
		    !strcmp(known->path, path)) {
			reader->interfaces[i] = NULL;
			return known;
		}
	}
	reader->interfaces_due_ns = 0;
	return interface_new(reader, path, is_member);
}

void bond_find_interfaces(struct port_reader *reader)
{
	struct interface *interfaces[MAX_MEMBERS];
	struct paths found;
	bool is_bond;

	if (reader->sources->settings->wants < PORTS_HEALTH || !reader->port.netdev[0] ||
	    reader->port.is_representor || strcmp(reader->port.link_layer, "Ethernet") != 0)
		return;
	is_bond = find_paths(reader, &found);
	for (size_t i = 0; i < found.count; i++) {
		interfaces[i] = take_interface(reader, found.items[i], is_bond);
		interface_watch_link(reader, interfaces[i]);
	}
	for (size_t i = 0; i < reader->interface_count; i++)
		interface_free(reader->interfaces[i]);
	memcpy(reader->interfaces, interfaces, found.count * sizeof(struct interface *));
	reader->interface_count = found.count;
}

bool bond_uses_ethtool(const struct port_reader *reader)
{
	for (size_t i = 0; i < reader->interface_count; i++)
		if (reader->interfaces[i]->has_ethtool)
			return true;
	return false;
}
