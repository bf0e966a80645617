// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reads an Ethernet interface's pauses and link errors, and a bond member's link and traffic.
 * `ethtool -S` is dear, so the traffic comes from there only if there is no other source.
 */
#include "collect/ports/interface.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/firmware.h"
#include "util/util.h"

/* In Mb/s. No link comes near it. */
#define MAX_SPEED 1000000000
#define LINK_DOWNS "carrier_down_count"

static const char *const traffic_files[TRAFFIC_SUMS] = { "tx_bytes", "rx_bytes", "tx_packets",
							 "rx_packets" };

static void add_counter(struct interface *interface, const char *name, enum counter_origin origin)
{
	struct counter counter = counter_new(name, origin);
	struct port *port = &interface->port;

	if (!counter_classify(&counter,
			      origin == ORIGIN_ETHTOOL ? interface->rules : interface_rules) ||
	    port_find_counter(port, name))
		return;
	if (counter.sum < TRAFFIC_SUMS ? port->is_member && origin == interface->traffic :
					 origin != ORIGIN_IEEE || !interface->rules)
		port_add_counter(port, &counter);
}

static bool counts_link_downs(const struct interface *interface)
{
	struct counter own = counter_new("link_down_events", ORIGIN_ETHTOOL);

	return interface->has_ethtool && interface->rules &&
	       counter_classify(&own, interface->rules);
}

struct interface *interface_new(const struct port_reader *reader, const char *path, bool is_member)
{
	struct interface *interface = must_alloc(sizeof(*interface));
	const struct sysfs *sysfs = &reader->sources->sysfs;
	bool is_live = !reader->sources->settings->sysfs;
	struct port *port = &interface->port;
	char device[SYSFS_PATH_SIZE], address[PORT_WORD_SIZE];

	*port = (struct port){ .number = reader->port.number,
			       .rate_bps = UNKNOWN,
			       .is_member = is_member,
			       .sum_count = PORT_SUMS };
	string_copy(port->device, reader->port.device);
	string_copy(port->netdev, basename(path));
	string_copy(interface->path, path);
	interface->index = sysfs_number(sysfs, path, "ifindex");
	interface->is_physical = sysfs_resolve(sysfs, device, path, "device");
	sysfs_link_name(sysfs, port->driver, sizeof(port->driver), device, "driver");
	interface->rules = ethtool_rules(port->driver);
	sysfs_read(sysfs, address, sizeof(address), path, "address");
	interface->has_ethtool =
		interface->is_physical && is_live &&
		ethtool_locate(&interface->ethtool, port->netdev, interface->index, address);
	port->lacks_ethtool = interface->is_physical && !interface->has_ethtool;
	interface->traffic = reader->is_software ? ORIGIN_NETDEV : ORIGIN_IEEE;
	for (int sum = 0; sum < TRAFFIC_SUMS; sum++)
		add_counter(interface, traffic_files[sum], ORIGIN_NETDEV);
	if (!counts_link_downs(interface) && sysfs_has(sysfs, path, LINK_DOWNS))
		add_counter(interface, LINK_DOWNS, ORIGIN_NETDEV);
	return interface;
}

void interface_free(struct interface *interface)
{
	if (interface)
		port_free(&interface->port);
	free(interface);
}

/* A bond with no link monitor takes every member to be up. */
static const char *read_state(const struct sysfs *sysfs, const char *path)
{
	char operstate[PORT_WORD_SIZE], link[PORT_WORD_SIZE], role[PORT_WORD_SIZE];

	sysfs_read(sysfs, operstate, sizeof(operstate), path, "operstate");
	sysfs_read(sysfs, link, sizeof(link), path, "bonding_slave/mii_status");
	sysfs_read(sysfs, role, sizeof(role), path, "bonding_slave/state");
	if (strstr(operstate, "down") || (link[0] && strcmp(link, "up") != 0))
		return "DOWN";
	return !strcmp(role, "active") ? "ACTIVE" : !strcmp(role, "backup") ? "BACKUP" : "";
}

void interface_watch_link(const struct port_reader *reader, struct interface *interface)
{
	const struct sysfs *sysfs = &reader->sources->sysfs;
	int64_t changes;
	const char *state;

	if (!interface->port.is_member)
		return;
	changes = sysfs_number(sysfs, interface->path, "carrier_changes");
	state = read_state(sysfs, interface->path);
	if (changes != interface->carrier_changes || strcmp(state, interface->port.state) != 0) {
		interface->rate_is_due = true;
		interface->port.rate_bps = UNKNOWN;
	}
	interface->carrier_changes = changes;
	string_copy(interface->port.state, state);
}

static void read_rate(const struct port_reader *reader, struct interface *interface)
{
	int64_t speed = sysfs_number(&reader->sources->sysfs, interface->path, "speed");

	if (speed > 0 && speed < MAX_SPEED && !port_has_no_link(&interface->port))
		interface->port.rate_bps = speed * 1000000;
	interface->rate_is_due = false;
}

static enum tier tier_of(const struct counter *counter)
{
	return counter->sum < TRAFFIC_SUMS && counter->origin != ORIGIN_ETHTOOL ? TIER_MEMBERS :
										  TIER_INTERFACES;
}

/* The origin that is read all at once in that tier. ORIGIN_NETDEV stands for none. */
static enum counter_origin origin_to_fetch(const struct interface *interface, enum tier tier)
{
	if (!interface->has_ethtool)
		return ORIGIN_NETDEV;
	if (tier == TIER_INTERFACES)
		return interface->rules ? ORIGIN_ETHTOOL : ORIGIN_IEEE;
	return interface->port.is_member && interface->traffic == ORIGIN_IEEE ? ORIGIN_IEEE :
										ORIGIN_NETDEV;
}

/*
 * If the firmware refuses an mlx5 function its port's counters, ethtool gives zeros for them, and
 * logs a line in dmesg for each.
 */
static bool is_restricted(const struct port_reader *reader)
{
	const struct counter *counter = port_find_counter(&reader->port, "symbol_error");

	return counter && counter->state == COUNTER_FAILED &&
	       !strcmp(reader->port.driver, "mlx5_ib");
}

static bool may_fetch(const struct port_reader *reader, const struct interface *interface,
		      enum tier tier, uint64_t now_ns)
{
	return origin_to_fetch(interface, tier) != ORIGIN_NETDEV && !is_restricted(reader) &&
	       backoff_allows(tier == TIER_MEMBERS ? &interface->traffic_backoff :
						     &interface->health_backoff,
			      now_ns);
}

unsigned int interface_cost(const struct port_reader *reader, const struct interface *interface,
			    enum tier tier, uint64_t now_ns)
{
	bool fetches = may_fetch(reader, interface, tier, now_ns);

	if (!interface->is_physical || reader->sources->settings->sysfs)
		return 0;
	if (tier == TIER_INTERFACES)
		return fetches * (interface->rules ? COST_ETHTOOL_COUNTERS : COST_IEEE_COUNTERS);
	if (!interface->port.is_member)
		return 0;
	return interface->rate_is_due * COST_INTERFACE_SPEED +
	       (interface->traffic == ORIGIN_NETDEV ? COST_NETDEV_COUNTERS :
						      fetches * COST_STANDARD_COUNTER);
}

static struct nldev_counters fetch(struct interface *interface, enum tier tier, uint64_t now_ns)
{
	enum counter_origin origin = origin_to_fetch(interface, tier);
	enum ethtool_set standard = tier == TIER_MEMBERS ? ETHTOOL_SET_MAC : ETHTOOL_SET_STANDARD;
	struct nldev_counters list = {};

	if (!ethtool_read(&list, &interface->ethtool,
			  origin == ORIGIN_ETHTOOL ? ETHTOOL_SET_DRIVER : standard))
		return list;
	backoff_note(tier == TIER_MEMBERS ? &interface->traffic_backoff :
					    &interface->health_backoff,
		     now_ns, list.count);
	/* Some drivers, and all before Linux 5.13, have no standard statistic of bytes. */
	if (tier == TIER_MEMBERS && !interface->traffic_ns &&
	    !ethtool_find(&list, "OctetsTransmittedOK")) {
		interface->traffic = ORIGIN_ETHTOOL;
		ethtool_clear(&list);
	}
	/* Names come and go with the pause settings. */
	for (size_t i = 0; i < list.count; i++)
		add_counter(interface, list.items[i].name, origin);
	return list;
}

static void read_file(const struct port_reader *reader, const struct interface *interface,
		      struct counter *counter)
{
	char name[SYSFS_PATH_SIZE];
	uint64_t value;
	bool known;

	snprintf(name, sizeof(name), "%s%s", counter->sum < TRAFFIC_SUMS ? "statistics/" : "",
		 counter->name);
	known = sysfs_read_count(&reader->sources->sysfs, &value, interface->path, name);
	counter_advance(counter, known ? &value : NULL);
}

/* Returns false if the driver no longer has the counter. */
static bool read_counter(const struct port_reader *reader, struct interface *interface,
			 struct counter *counter, const struct nldev_counters *list)
{
	const uint64_t *value = ethtool_find(list, counter->name);

	if (counter->origin == ORIGIN_NETDEV)
		read_file(reader, interface, counter);
	else if (value || !list->count)
		counter_advance(counter, value);
	else
		return false;
	return true;
}

static void read_counters(const struct port_reader *reader, struct interface *interface,
			  enum tier tier, uint64_t now_ns)
{
	uint64_t *read_ns = tier == TIER_MEMBERS ? &interface->traffic_ns : &interface->health_ns;
	double seconds = *read_ns ? (double)(now_ns - *read_ns) / NS_PER_SECOND : 0;
	struct port *port = &interface->port;
	struct nldev_counters list = {};
	size_t kept = 0;

	if (may_fetch(reader, interface, tier, now_ns))
		list = fetch(interface, tier, now_ns);
	for (size_t i = 0; i < port->counter_count; i++) {
		struct counter *counter = &port->counters[i];

		if (tier_of(counter) == tier) {
			if (!read_counter(reader, interface, counter, &list))
				continue;
			counter->seconds = seconds;
			if (counter->sum < TRAFFIC_SUMS)
				port->seconds = seconds;
		}
		port->counters[kept++] = *counter;
	}
	port->counter_count = kept;
	*read_ns = now_ns;
	ethtool_clear(&list);
}

void interface_read(const struct port_reader *reader, struct interface *interface, enum tier tier,
		    uint64_t now_ns, bool allowed)
{
	struct port *port = &interface->port;

	if (tier == TIER_MEMBERS)
		port->seconds = 0;
	if (tier == TIER_MEMBERS && allowed && interface->rate_is_due)
		read_rate(reader, interface);
	if (allowed)
		read_counters(reader, interface, tier, now_ns);
	for (size_t i = 0; !allowed && i < port->counter_count; i++)
		if (tier_of(&port->counters[i]) == tier)
			counter_hold(&port->counters[i]);
}
