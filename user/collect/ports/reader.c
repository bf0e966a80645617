// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/ports/reader.h"

#include <stdlib.h>
#include <string.h>

#include "collect/ports/interface.h"
#include "host/ethtool.h"
#include "host/firmware.h"
#include "util/util.h"

/* Several times what any driver has. */
#define MAX_COUNTERS 1024
/* The file among a driver's counters that says for how many milliseconds they are cached. */
#define LIFESPAN "lifespan"
#define MAX_LIFESPAN 10000

static bool is_chosen(const struct port_settings *settings, const char *name)
{
	for (size_t i = 0; i < settings->chosen_count; i++)
		if (!strcasecmp(settings->chosen[i], name))
			return true;
	return false;
}

static enum port_wants level_of(const struct counter *counter)
{
	if (counter->chosen)
		return PORTS_STATE;
	if (counter->sum < TRAFFIC_SUMS)
		return PORTS_TRAFFIC;
	if (counter->role == ROLE_EXCESS || counter_is_unclassified(counter))
		return PORTS_HEALTH;
	return counter->sum == SUM_NONE ? PORTS_ALL : PORTS_HEALTH;
}

static void add_if_wanted(struct port_reader *reader, const char *name, enum counter_origin origin)
{
	const struct port_settings *settings = reader->sources->settings;
	struct counter counter = counter_new(name, origin);
	struct port *port = &reader->port;

	counter.chosen = is_chosen(settings, name);
	if ((origin == ORIGIN_ETHTOOL && !counter.chosen) || level_of(&counter) > settings->wants ||
	    !strcmp(name, LIFESPAN) || strlen(name) >= COUNTER_NAME_SIZE ||
	    port->counter_count == MAX_COUNTERS || port_find_counter(port, name))
		return;
	reader->backoffs = must_grow(reader->backoffs, port->counter_count, sizeof(struct backoff));
	reader->backoffs[port->counter_count] = (struct backoff){};
	port_add_counter(port, &counter);
}

static void add_files(struct port_reader *reader, enum counter_origin origin)
{
	struct sysfs_list list = sysfs_list(&reader->sources->sysfs, reader->paths[origin], ".");

	for (size_t i = 0; i < list.count; i++)
		add_if_wanted(reader, list.names[i], origin);
	free(list.names);
}

/* The list is empty if netlink fails, or has failed recently. */
static struct nldev_counters ask_netlink(struct port_reader *reader, uint64_t now_ns)
{
	struct nldev_counters list = {};

	if (reader->device && backoff_allows(&reader->netlink_backoff, now_ns))
		backoff_note(&reader->netlink_backoff, now_ns,
			     !nldev_counters(reader->sources->nldev, reader->device->info.index,
					     reader->port.number, &list));
	return list;
}

static void ask_ethtool(struct port_reader *reader, uint64_t now_ns)
{
	bool ours = !reader->sources->settings->sysfs &&
		    !(reader->device && reader->device->info.netns);
	struct ethtool_device device = {};

	string_copy(device.name, reader->port.netdev);
	if (!ours || !reader->port.netdev[0] || !backoff_allows(&reader->ethtool_backoff, now_ns))
		ethtool_clear(&reader->ethtool);
	else if (ethtool_read(&reader->ethtool, &device, ETHTOOL_SET_DRIVER))
		backoff_note(&reader->ethtool_backoff, now_ns, reader->ethtool.count);
}

/* Another namespace's sysfs has a port without its counters. InfiniBand's always have some. */
static bool is_out_of_sight(const struct port_reader *reader)
{
	bool has_none = !reader->paths[ORIGIN_STANDARD][0] && !reader->paths[ORIGIN_DRIVER][0];

	return !reader->path[0] ||
	       (has_none && (reader->by_netlink || !strcmp(reader->port.link_layer, "InfiniBand")));
}

static void find_drivers_counters(struct port_reader *reader, uint64_t now_ns)
{
	const struct sysfs *sysfs = &reader->sources->sysfs;
	struct nldev_counters list = ask_netlink(reader, now_ns);
	char *path = reader->paths[ORIGIN_DRIVER];

	/* Some drivers keep those of their only port with the device. */
	if (!sysfs_resolve(sysfs, path, reader->path, "hw_counters") && reader->port.number == 1 &&
	    !sysfs_has(sysfs, reader->device_path, "ports/2"))
		sysfs_resolve(sysfs, path, reader->device_path, "hw_counters");
	reader->by_netlink = list.count;
	reader->port.out_of_sight = is_out_of_sight(reader);
	for (size_t i = 0; i < list.count; i++)
		add_if_wanted(reader, list.items[i].name, ORIGIN_DRIVER);
	if (!list.count)
		add_files(reader, ORIGIN_DRIVER);
	free(list.items);
}

unsigned int port_reader_search_cost(const struct port_reader *reader)
{
	const struct port_settings *settings = reader->sources->settings;

	if (settings->chosen_count)
		return port_reader_charge(reader, COST_DRIVER_COUNTERS + COST_ETHTOOL_COUNTERS);
	return settings->wants < PORTS_TRAFFIC ? 0 :
						 port_reader_charge(reader, COST_DRIVER_COUNTERS);
}

void port_reader_find_counters(struct port_reader *reader, uint64_t now_ns)
{
	const struct port_settings *settings = reader->sources->settings;
	bool missing = false;

	if (settings->wants >= PORTS_TRAFFIC)
		reader->port.sum_count =
			settings->wants == PORTS_TRAFFIC ? TRAFFIC_SUMS : PORT_SUMS;
	if (settings->wants < PORTS_TRAFFIC && !settings->chosen_count)
		return;
	sysfs_resolve(&reader->sources->sysfs, reader->paths[ORIGIN_STANDARD], reader->path,
		      "counters");
	if (!reader->port.is_representor)
		add_files(reader, ORIGIN_STANDARD);
	find_drivers_counters(reader, now_ns);
	for (size_t i = 0; i < settings->chosen_count; i++)
		missing |= !port_find_counter(&reader->port, settings->chosen[i]);
	if (missing)
		ask_ethtool(reader, now_ns);
	for (size_t i = 0; i < reader->ethtool.count; i++)
		add_if_wanted(reader, reader->ethtool.items[i].name, ORIGIN_ETHTOOL);
}

static const uint64_t *find_fetched(const struct port_reader *reader, const struct counter *counter)
{
	return ethtool_find(counter->origin == ORIGIN_ETHTOOL ? &reader->ethtool :
								&reader->driver_counters,
			    counter->name);
}

static enum tier tier_of(const struct counter *counter)
{
	if (counter->chosen || counter->sum < DIRECTIONS)
		return TIER_BYTES;
	return counter->sum < TRAFFIC_SUMS ? TIER_PACKETS : TIER_HEALTH;
}

static bool is_due(const struct port_reader *reader, enum tier tier, uint64_t now_ns)
{
	return tier != TIER_HEALTH || now_ns >= reader->health_due_ns;
}

/* If no byte has moved then no packet has, and the NIC need not be asked. */
static bool is_implied(const struct port_reader *reader, const struct counter *counter)
{
	bool idle = false;

	if (tier_of(counter) != TIER_PACKETS || counter->origin != ORIGIN_STANDARD ||
	    !counter_is_usable(counter) || !port_reader_charge(reader, COST_STANDARD_COUNTER))
		return false;
	for (size_t i = 0; i < reader->port.counter_count; i++) {
		const struct counter *bytes = &reader->port.counters[i];

		if (bytes->origin == ORIGIN_STANDARD && bytes->sum == counter->sum - DIRECTIONS)
			idle = bytes->state == COUNTER_GOOD && !bytes->change;
	}
	return idle;
}

unsigned int port_reader_cost(const struct port_reader *reader, enum tier tier, uint64_t now_ns)
{
	bool wanted[ARRAY_SIZE(reader->fetched)] = {};
	unsigned int files = 0;

	for (size_t i = 0; is_due(reader, tier, now_ns) && i < reader->port.counter_count; i++) {
		const struct counter *counter = &reader->port.counters[i];

		if (tier_of(counter) != tier || reader->fetched[counter->origin] ||
		    is_implied(reader, counter) || !backoff_allows(&reader->backoffs[i], now_ns))
			continue;
		wanted[counter->origin] = true;
		files += counter->origin == ORIGIN_STANDARD;
	}
	return port_reader_charge(reader, files * COST_STANDARD_COUNTER +
						  wanted[ORIGIN_DRIVER] * COST_DRIVER_COUNTERS +
						  wanted[ORIGIN_ETHTOOL] * COST_ETHTOOL_COUNTERS);
}

/* Reads a whole origin at once. In sysfs too that is one query, whose result the kernel caches. */
static void fetch(struct port_reader *reader, enum counter_origin origin, uint64_t now_ns)
{
	if (origin == ORIGIN_STANDARD || reader->fetched[origin])
		return;
	reader->fetched[origin] = true;
	if (origin == ORIGIN_ETHTOOL)
		ask_ethtool(reader, now_ns);
	else if (reader->by_netlink)
		reader->driver_counters = ask_netlink(reader, now_ns);
}

static void read_counter(struct port_reader *reader, size_t index, uint64_t now_ns)
{
	struct counter *counter = &reader->port.counters[index];
	struct backoff *backoff = &reader->backoffs[index];
	uint64_t value;
	bool known;

	fetch(reader, counter->origin, now_ns);
	if (counter->origin == ORIGIN_ETHTOOL ||
	    (counter->origin == ORIGIN_DRIVER && reader->by_netlink)) {
		counter_advance(counter, find_fetched(reader, counter));
		return;
	}
	known = backoff_allows(backoff, now_ns) &&
		backoff_note(backoff, now_ns,
			     sysfs_read_count(&reader->sources->sysfs, &value,
					      reader->paths[counter->origin], counter->name));
	counter_advance(counter, known ? &value : NULL);
}

void port_reader_read(struct port_reader *reader, enum tier tier, uint64_t now_ns, bool allowed)
{
	bool due = is_due(reader, tier, now_ns);

	for (size_t i = 0; i < reader->port.counter_count; i++) {
		struct counter *counter = &reader->port.counters[i];

		if (tier_of(counter) != tier)
			continue;
		if (is_implied(reader, counter))
			counter_advance(counter, &counter->value);
		else if (due && allowed)
			read_counter(reader, i, now_ns);
		else if (tier == TIER_HEALTH)
			counter_hold(counter);
		else
			counter_skip(counter);
	}
	if (tier != TIER_HEALTH)
		return;
	reader->port.health_is_late = due && !allowed;
	if (due && allowed)
		reader->health_due_ns = now_ns + reader->sources->settings->health_period_ns;
}

void port_reader_finish(struct port_reader *reader)
{
	free(reader->driver_counters.items);
	reader->driver_counters = (struct nldev_counters){};
	memset(reader->fetched, 0, sizeof(reader->fetched));
}

void port_reader_report(const struct port_reader *reader, struct port *copy)
{
	for (size_t i = 0; i < reader->interface_count; i++) {
		const struct port *interface = &reader->interfaces[i]->port;

		if (interface->is_member)
			port_add_member(copy, interface);
		else
			port_add_interface(copy, interface);
	}
	port_sum_up(copy);
}

/* Health counters that have a period of their own are not read at every interval. */
static bool reads_driver_each_time(const struct port_reader *reader)
{
	for (const struct counter *counter = reader->port.counters;
	     counter < reader->port.counters + reader->port.counter_count; counter++)
		if (counter->origin == ORIGIN_DRIVER &&
		    (tier_of(counter) != TIER_HEALTH ||
		     !reader->sources->settings->health_period_ns))
			return true;
	return false;
}

void port_reader_retry(struct port_reader *reader)
{
	for (size_t i = 0; i < reader->port.counter_count; i++)
		reader->backoffs[i].next_ns = 0;
	reader->netlink_backoff.next_ns = 0;
	reader->ethtool_backoff.next_ns = 0;
}

uint64_t port_reader_cache_ns(const struct port_reader *reader)
{
	int64_t lifespan =
		sysfs_number(&reader->sources->sysfs, reader->paths[ORIGIN_DRIVER], LIFESPAN);

	if (lifespan <= 0 || lifespan > MAX_LIFESPAN || !reads_driver_each_time(reader))
		return 0;
	return lifespan * NS_PER_MS;
}

void port_reader_free(struct port_reader *reader)
{
	ethtool_clear(&reader->ethtool);
	for (size_t i = 0; i < reader->interface_count; i++)
		interface_free(reader->interfaces[i]);
	port_free(&reader->port);
	free(reader->backoffs);
	free(reader);
}
