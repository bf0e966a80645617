// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "port/meter.h"

#include <stdlib.h>
#include <string.h>

#include "host/firmware.h"
#include "util/util.h"

/* Several times what any driver has. */
#define MOST_COUNTERS 1024
/* The file among a driver's counters that says for how many milliseconds they are cached. */
#define LIFESPAN "lifespan"
#define LONGEST_LIFESPAN 10000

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
	return counter->sum == SUM_NONE ? PORTS_ALL : PORTS_HEALTH;
}

static void offer(struct port_meter *meter, const char *name, enum counter_origin origin)
{
	const struct port_settings *settings = meter->sources->settings;
	struct counter counter = counter_new(name, origin);
	struct port *port = &meter->port;

	counter.chosen = is_chosen(settings, name);
	if ((origin == ORIGIN_ETHTOOL && !counter.chosen) || level_of(&counter) > settings->wants ||
	    !strcmp(name, LIFESPAN) || strlen(name) >= COUNTER_NAME_SIZE ||
	    port->counter_count == MOST_COUNTERS || port_find_counter(port, name))
		return;
	port->counters = must_grow(port->counters, port->counter_count, sizeof(counter));
	meter->backoffs = must_grow(meter->backoffs, port->counter_count, sizeof(struct backoff));
	meter->backoffs[port->counter_count] = (struct backoff){};
	port->counters[port->counter_count++] = counter;
}

static void offer_files(struct port_meter *meter, enum counter_origin origin)
{
	struct sysfs_list list = sysfs_list(&meter->sources->sysfs, meter->paths[origin], ".");

	for (size_t i = 0; i < list.count; i++)
		offer(meter, list.names[i], origin);
	sysfs_list_free(&list);
}

/* The list is empty if netlink failed, or is being left alone. */
static struct nldev_counters ask_netlink(struct port_meter *meter, uint64_t now_ns)
{
	struct nldev_counters list = {};

	if (meter->device && backoff_allows(&meter->of_netlink, now_ns))
		backoff_note(&meter->of_netlink, now_ns,
			     !nldev_counters(meter->sources->nldev, meter->device->info.index,
					     meter->port.number, &list));
	return list;
}

static void ask_ethtool(struct port_meter *meter, uint64_t now_ns)
{
	bool ours =
		!meter->sources->settings->sysfs && !(meter->device && meter->device->info.netns);

	if (ours && meter->port.netdev[0] && backoff_allows(&meter->of_ethtool, now_ns))
		backoff_note(&meter->of_ethtool, now_ns,
			     !ethtool_read(&meter->ethtool, meter->port.netdev));
	else
		ethtool_clear(&meter->ethtool);
}

/* Another namespace's sysfs has a port without its counters. InfiniBand's always have some. */
static bool is_out_of_sight(const struct port_meter *meter)
{
	bool has_none = !meter->paths[ORIGIN_STANDARD][0] && !meter->paths[ORIGIN_DRIVER][0];

	return !meter->path[0] ||
	       (has_none && (meter->by_netlink || !strcmp(meter->port.link_layer, "InfiniBand")));
}

static void find_drivers_counters(struct port_meter *meter, uint64_t now_ns)
{
	const struct sysfs *sysfs = &meter->sources->sysfs;
	struct nldev_counters list = ask_netlink(meter, now_ns);
	char *path = meter->paths[ORIGIN_DRIVER];

	/* Some drivers keep those of their only port with the device. */
	if (!sysfs_resolve(sysfs, path, meter->path, "hw_counters") && meter->port.number == 1 &&
	    !sysfs_has(sysfs, meter->device_path, "ports/2"))
		sysfs_resolve(sysfs, path, meter->device_path, "hw_counters");
	meter->by_netlink = list.count;
	meter->port.out_of_sight = is_out_of_sight(meter);
	for (size_t i = 0; i < list.count; i++)
		offer(meter, list.items[i].name, ORIGIN_DRIVER);
	if (!list.count)
		offer_files(meter, ORIGIN_DRIVER);
	free(list.items);
}

unsigned int meter_search_cost(const struct port_meter *meter)
{
	const struct port_settings *settings = meter->sources->settings;

	if (settings->chosen_count)
		return meter_charge(meter, COST_DRIVER_COUNTERS + COST_ETHTOOL_COUNTERS);
	return settings->wants < PORTS_TRAFFIC ? 0 : meter_charge(meter, COST_DRIVER_COUNTERS);
}

void meter_find_counters(struct port_meter *meter, uint64_t now_ns)
{
	const struct port_settings *settings = meter->sources->settings;
	bool missing = false;

	if (settings->wants >= PORTS_TRAFFIC)
		meter->port.sum_count = settings->wants == PORTS_TRAFFIC ? TRAFFIC_SUMS : PORT_SUMS;
	if (settings->wants < PORTS_TRAFFIC && !settings->chosen_count)
		return;
	sysfs_resolve(&meter->sources->sysfs, meter->paths[ORIGIN_STANDARD], meter->path,
		      "counters");
	if (!meter->port.is_representor)
		offer_files(meter, ORIGIN_STANDARD);
	find_drivers_counters(meter, now_ns);
	for (size_t i = 0; i < settings->chosen_count; i++)
		missing |= !port_find_counter(&meter->port, settings->chosen[i]);
	if (missing)
		ask_ethtool(meter, now_ns);
	for (size_t i = 0; i < meter->ethtool.count; i++)
		offer(meter, meter->ethtool.names[i], ORIGIN_ETHTOOL);
}

static const uint64_t *look_up(const struct port_meter *meter, const struct nldev_counters *list,
			       const struct counter *counter)
{
	for (size_t i = 0; counter->origin == ORIGIN_DRIVER && i < list->count; i++)
		if (!strcmp(list->items[i].name, counter->name))
			return &list->items[i].value;
	for (size_t i = 0; counter->origin == ORIGIN_ETHTOOL && i < meter->ethtool.count; i++)
		if (!strcmp(meter->ethtool.names[i], counter->name))
			return &meter->ethtool.values[i];
	return NULL;
}

static void read_file(struct port_meter *meter, size_t index, uint64_t now_ns)
{
	struct counter *counter = &meter->port.counters[index];
	struct backoff *backoff = &meter->backoffs[index];
	uint64_t value;
	bool known = backoff_allows(backoff, now_ns) &&
		     backoff_note(backoff, now_ns,
				  sysfs_read_count(&meter->sources->sysfs, &value,
						   meter->paths[counter->origin], counter->name));

	counter_advance(counter, known ? &value : NULL);
}

static enum tier tier_of(const struct counter *counter)
{
	if (counter->chosen || counter->sum < DIRECTIONS)
		return TIER_BYTES;
	return counter->sum < TRAFFIC_SUMS ? TIER_PACKETS : TIER_HEALTH;
}

static bool is_due(const struct port_meter *meter, enum tier tier, uint64_t now_ns)
{
	return tier != TIER_HEALTH || now_ns >= meter->health_due_ns;
}

/* Where no byte has moved, no packet has, and a card need not be asked. */
static bool is_implied(const struct port_meter *meter, const struct counter *counter)
{
	bool idle = false;

	if (tier_of(counter) != TIER_PACKETS || counter->origin != ORIGIN_STANDARD ||
	    !counter_is_usable(counter) || !meter_charge(meter, COST_STANDARD_COUNTER))
		return false;
	for (size_t i = 0; i < meter->port.counter_count; i++) {
		const struct counter *bytes = &meter->port.counters[i];

		if (bytes->origin == ORIGIN_STANDARD && bytes->sum == counter->sum - DIRECTIONS)
			idle = bytes->state == COUNTER_GOOD && !bytes->change;
	}
	return idle;
}

unsigned int meter_cost(const struct port_meter *meter, enum tier tier, uint64_t now_ns)
{
	bool wanted[ARRAY_SIZE(meter->fetched)] = {};
	unsigned int files = 0;

	for (size_t i = 0; is_due(meter, tier, now_ns) && i < meter->port.counter_count; i++) {
		const struct counter *counter = &meter->port.counters[i];

		if (tier_of(counter) != tier || meter->fetched[counter->origin] ||
		    is_implied(meter, counter) || !backoff_allows(&meter->backoffs[i], now_ns))
			continue;
		wanted[counter->origin] = true;
		files += counter->origin == ORIGIN_STANDARD;
	}
	return meter_charge(meter, files * COST_STANDARD_COUNTER +
					   wanted[ORIGIN_DRIVER] * COST_DRIVER_COUNTERS +
					   wanted[ORIGIN_ETHTOOL] * COST_ETHTOOL_COUNTERS);
}

/* Through sysfs too the driver is asked once for all its counters, which the kernel then caches. */
static void fetch(struct port_meter *meter, enum counter_origin origin, uint64_t now_ns)
{
	if (origin == ORIGIN_STANDARD || meter->fetched[origin])
		return;
	meter->fetched[origin] = true;
	if (origin == ORIGIN_ETHTOOL)
		ask_ethtool(meter, now_ns);
	else if (meter->by_netlink)
		meter->driver_counters = ask_netlink(meter, now_ns);
}

static void read_counter(struct port_meter *meter, size_t index, uint64_t now_ns)
{
	struct counter *counter = &meter->port.counters[index];

	fetch(meter, counter->origin, now_ns);
	if (counter->origin == ORIGIN_STANDARD ||
	    (counter->origin == ORIGIN_DRIVER && !meter->by_netlink))
		read_file(meter, index, now_ns);
	else
		counter_advance(counter, look_up(meter, &meter->driver_counters, counter));
}

void meter_read(struct port_meter *meter, enum tier tier, uint64_t now_ns, bool allowed)
{
	bool due = is_due(meter, tier, now_ns);

	for (size_t i = 0; i < meter->port.counter_count; i++) {
		struct counter *counter = &meter->port.counters[i];

		if (tier_of(counter) != tier)
			continue;
		if (is_implied(meter, counter))
			counter_advance(counter, &counter->value);
		else if (due && allowed)
			read_counter(meter, i, now_ns);
		else if (tier == TIER_HEALTH)
			counter_hold(counter);
		else
			counter_skip(counter);
	}
	if (tier != TIER_HEALTH)
		return;
	meter->port.health_is_late = due && !allowed;
	if (due && allowed)
		meter->health_due_ns = now_ns + meter->sources->settings->health_period_ns;
}

void meter_finish(struct port_meter *meter)
{
	free(meter->driver_counters.items);
	meter->driver_counters = (struct nldev_counters){};
	memset(meter->fetched, 0, sizeof(meter->fetched));
	port_sum_up(&meter->port);
}

/* What has a period of its own is not read at each interval. */
static bool reads_driver_each_time(const struct port_meter *meter)
{
	for (const struct counter *counter = meter->port.counters;
	     counter < meter->port.counters + meter->port.counter_count; counter++)
		if (counter->origin == ORIGIN_DRIVER &&
		    (tier_of(counter) != TIER_HEALTH ||
		     !meter->sources->settings->health_period_ns))
			return true;
	return false;
}

void meter_forgive(struct port_meter *meter)
{
	for (size_t i = 0; i < meter->port.counter_count; i++)
		meter->backoffs[i].next_ns = 0;
	meter->of_netlink.next_ns = 0;
	meter->of_ethtool.next_ns = 0;
}

uint64_t meter_cache_ns(const struct port_meter *meter)
{
	int64_t lifespan =
		sysfs_number(&meter->sources->sysfs, meter->paths[ORIGIN_DRIVER], LIFESPAN);

	if (lifespan <= 0 || lifespan > LONGEST_LIFESPAN || !reads_driver_each_time(meter))
		return 0;
	return lifespan * NS_PER_MS;
}

void meter_free(struct port_meter *meter)
{
	ethtool_clear(&meter->ethtool);
	free(meter->port.counters);
	free(meter->backoffs);
	free(meter);
}
