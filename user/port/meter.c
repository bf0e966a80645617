// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "port/meter.h"

#include <stdlib.h>
#include <string.h>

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

static bool is_due(const struct port_meter *meter, const struct counter *counter, uint64_t now_ns)
{
	return level_of(counter) <= PORTS_TRAFFIC || now_ns >= meter->health_due_ns;
}

static bool has_due(const struct port_meter *meter, enum counter_origin origin, uint64_t now_ns)
{
	for (size_t i = 0; i < meter->port.counter_count; i++)
		if (meter->port.counters[i].origin == origin &&
		    is_due(meter, &meter->port.counters[i], now_ns))
			return true;
	return false;
}

void meter_read_counters(struct port_meter *meter, uint64_t now_ns)
{
	const struct port_settings *settings = meter->sources->settings;
	struct nldev_counters list = {};

	if (meter->by_netlink && has_due(meter, ORIGIN_DRIVER, now_ns))
		list = ask_netlink(meter, now_ns);
	if (has_due(meter, ORIGIN_ETHTOOL, now_ns))
		ask_ethtool(meter, now_ns);
	for (size_t i = 0; i < meter->port.counter_count; i++) {
		struct counter *counter = &meter->port.counters[i];

		if (!is_due(meter, counter, now_ns))
			counter_hold(counter);
		else if (counter->origin == ORIGIN_STANDARD ||
			 (counter->origin == ORIGIN_DRIVER && !meter->by_netlink))
			read_file(meter, i, now_ns);
		else
			counter_advance(counter, look_up(meter, &list, counter));
	}
	if (now_ns >= meter->health_due_ns)
		meter->health_due_ns = now_ns + settings->health_period_ns;
	free(list.items);
	port_sum_up(&meter->port);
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

	/* What has a period of its own is not read at each interval. */
	if (lifespan <= 0 || lifespan > LONGEST_LIFESPAN ||
	    !has_due(meter, ORIGIN_DRIVER,
		     meter->sources->settings->health_period_ns ? 0 : UINT64_MAX))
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
