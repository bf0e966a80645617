// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds out where an address is, and who has a port, for the connection manager's hints. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/events/cm.h"
#include "host/proc.h"

/* The namespaces other than ours, which are listed only if they are needed. */
struct search {
	ino_t ours;
	const char *host_root;
	bool is_listed;
	struct netns_list others;
};

static const struct netns_list *others(struct search *search)
{
	if (!search->is_listed)
		search->others = netns_list_all(search->host_root);
	search->is_listed = true;
	return &search->others;
}

static struct netif look_in(struct search *search, ino_t netns, const void *address)
{
	if (netns == search->ours)
		return netif_look_up(NULL, address);
	for (size_t i = 0; i < others(search)->count; i++)
		if (search->others.items[i].inode == netns)
			return netif_look_up(&search->others.items[i], address);
	return (struct netif){};
}

static void look_elsewhere(struct search *search, ino_t own, const void *address,
			   struct cm_host_facts *facts)
{
	facts->place = PLACE_NOWHERE;
	for (size_t i = 0; i <= others(search)->count && facts->place == PLACE_NOWHERE; i++) {
		ino_t netns = i ? search->others.items[i - 1].inode : search->ours;
		struct netif netif =
			netns == own ? (struct netif){} : look_in(search, netns, address);

		if (!netif.has_address)
			continue;
		facts->place = PLACE_ELSEWHERE;
		facts->netns = netns;
		string_copy(facts->netdev, netif.name);
	}
}

static bool clashes(const struct nldev_resource *other, const struct cm_id_facts *id,
		    const struct cm_address *address, ino_t ours)
{
	bool overlaps = address->is_any || !other->local_address[0] ||
			!strcmp(other->local_address, address->host);

	if (other->local_port != address->port || other->port_space != id->port_space || !overlaps)
		return false;
	if (other->thread == UNKNOWN)
		return other->kernel_name[0] && id->netns == ours;
	return proc_namespace((pid_t)other->thread, "net") == id->netns;
}

static void name_holder(struct registry *registry, const struct nldev_resource *other,
			struct cm_host_facts *facts)
{
	const struct owner *owner;

	if (other->thread == UNKNOWN) {
		snprintf(facts->holder, sizeof(facts->holder), "[%s]", other->kernel_name);
		return;
	}
	owner = owners_get_thread(&registry->owners, (pid_t)other->thread);
	if (owner)
		snprintf(facts->holder, sizeof(facts->holder), "%s (pid %d)", owner->identity.comm,
			 (int)owner->identity.pid);
}

/* Netlink lists only the IDs that have a device, which a listener on any address has too. */
static void find_holder(struct registry *registry, const struct cm_id_facts *id,
			const struct cm_address *address, ino_t ours, struct cm_host_facts *facts)
{
	const struct device *device;

	LIST_FOREACH(device, &registry->devices.list, link) {
		struct nldev_resources ids = {};

		if (device->listed && !facts->holder[0])
			ids = nldev_dump(registry->devices.nldev, device->info.index, NLDEV_CM_IDS);
		for (size_t i = 0; i < ids.count && !facts->holder[0]; i++)
			if (clashes(&ids.items[i], id, address, ours))
				name_holder(registry, &ids.items[i], facts);
		free(ids.items);
	}
}

struct cm_host_facts cm_look_up(struct event_log *event_log, const struct cm_id_facts *id,
				const uint8_t address[SOCKET_ADDRESS_SIZE], int error)
{
	struct registry *registry = event_log->registry;
	struct cm_address parsed = cm_address_of(address);
	struct search search = { .host_root = nldev_host_root(registry->devices.nldev) };
	struct cm_host_facts facts = {};
	struct netif netif = {};

	if (!parsed.is_ip || (error != ENODEV && error != EADDRNOTAVAIL && error != EADDRINUSE) ||
	    token_bucket_spend(&event_log->look_ups, 0, clock_ns()) < 1)
		return facts;
	token_bucket_spend(&event_log->look_ups, 1, clock_ns());
	search.ours = proc_namespace(getpid(), "net");
	if (!parsed.is_any)
		netif = look_in(&search, id->netns, address);
	if (netif.has_address || error == ENODEV)
		string_copy(facts.netdev, netif.name);
	if (netif.has_address)
		facts.place = PLACE_HERE;
	else if (netif.is_known && error == EADDRNOTAVAIL)
		look_elsewhere(&search, id->netns, address, &facts);
	if (error != ENODEV && parsed.port && facts.place <= PLACE_HERE)
		find_holder(registry, id, &parsed, search.ours, &facts);
	free(search.others.items);
	return facts;
}
