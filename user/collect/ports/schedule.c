// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Chooses which links and counters each report reads, within its share of the firmware rate limit.
 * Every port's bytes come before any port's packets. Links, and counters of drops, errors and
 * congestion, have a smaller part of their own, and are read less often when that runs out.
 * Ethernet interfaces get what those leave, and at least a third.
 */
#include "collect/ports/interface.h"

#include <math.h>
#include <sys/param.h>

#include "host/firmware.h"
#include "util/util.h"

/*
 * Parts of a report's share. Traffic gets at most the first, which fits eight ports' bytes into
 * each interval of a recording. Links and health counters get at least the second.
 */
#define TRAFFIC_PART 0.8
#define SLOW_PART 0.125
/* Of that second part. */
#define INTERFACE_PART (1.0 / 3)
/* They save up for their period, so that a bond's members can be read together. */
#define INTERFACE_SAVINGS (3 * COST_ETHTOOL_COUNTERS)
/* A rate takes two readings in a row, so when ports take turns, each turn has this many. */
#define READINGS_PER_TURN 5

#define LINKS TIERS

/* One report's reading. */
struct reading {
	struct schedule *schedule;
	struct port_reader **readers;
	size_t count;
	uint64_t now_ns;
	unsigned int traffic_cost;
	bool slow_was_refused;
};

bool schedule_take(const struct schedule *schedule, unsigned int cost)
{
	if (schedule->wait_until_ns)
		return firmware_await(cost, 0, schedule->wait_until_ns);
	return firmware_take(cost, schedule->demand);
}

static bool take_for_traffic(struct reading *reading, unsigned int cost)
{
	const struct schedule *schedule = reading->schedule;
	bool fits = reading->traffic_cost + cost <= firmware_share() * TRAFFIC_PART;

	if (schedule->wait_until_ns) {
		reading->traffic_cost += cost;
		return schedule_take(schedule, cost);
	}
	/* One read may cost more than the whole part, and must not wait for ever. */
	if (cost && reading->traffic_cost && !fits && !schedule->is_final)
		return false;
	reading->traffic_cost += cost;
	return firmware_take(cost, 0);
}

static bool take_for_slow(struct reading *reading, unsigned int cost, int tier)
{
	struct schedule *schedule = reading->schedule;
	double *credit = tier == TIER_INTERFACES ? &schedule->interface_credit : &schedule->credit;

	if (!cost)
		return true;
	if (schedule->wait_until_ns) {
		bool allowed = schedule_take(schedule, cost);

		reading->now_ns = clock_ns();
		return allowed;
	}
	if (schedule->is_final)
		return firmware_take(cost, 0);
	if (*credit <= 0 || !firmware_take(cost, reading->traffic_cost)) {
		reading->slow_was_refused = true;
		return false;
	}
	*credit -= cost;
	return true;
}

/* A bond's members are read together, so that their traffic can be compared. */
static bool read_members(struct reading *reading, struct port_reader *reader)
{
	unsigned int cost = 0;
	bool allowed;

	for (size_t i = 0; i < reader->interface_count; i++)
		cost += interface_cost(reader, reader->interfaces[i], TIER_MEMBERS,
				       reading->now_ns);
	allowed = take_for_traffic(reading, cost);
	for (size_t i = 0; i < reader->interface_count; i++) {
		interface_read(reader, reader->interfaces[i], TIER_MEMBERS, reading->now_ns,
			       allowed);
		reader->interfaces[i]->port.ethtool_is_late = !allowed;
	}
	return allowed;
}

/* Half an interval early, so that a period of whole intervals is kept whatever their jitter. */
static uint64_t next_due_ns(const struct port_settings *settings, uint64_t now_ns)
{
	uint64_t period_ns =
		settings->health_period_ns ? LONG_INTERFACE_PERIOD_NS : INTERFACE_PERIOD_NS;

	return now_ns + period_ns - MIN(settings->interval_ns / 2, period_ns);
}

/* If there is no room for all of a port's interfaces, the next reading goes on with the rest. */
static bool read_interfaces(struct reading *reading, struct port_reader *reader)
{
	bool due = reading->now_ns >= reader->interfaces_due_ns || !bond_uses_ethtool(reader);
	bool refused = false;

	for (size_t i = 0; i < reader->interface_count; i++) {
		struct interface *interface = reader->interfaces[i];
		bool waits = due && i >= reader->next_interface;

		if (waits && !refused) {
			refused = !take_for_slow(
				reading,
				interface_cost(reader, interface, TIER_INTERFACES, reading->now_ns),
				TIER_INTERFACES);
			reader->next_interface = i;
		}
		interface_read(reader, interface, TIER_INTERFACES, reading->now_ns,
			       waits && !refused);
		interface->port.ethtool_is_late |= refused;
	}
	if (due && !refused) {
		reader->interfaces_due_ns = next_due_ns(reader->sources->settings, reading->now_ns);
		reader->next_interface = 0;
	}
	return !refused;
}

static bool read_one(struct reading *reading, struct port_reader *reader, int tier)
{
	unsigned int cost;
	bool allowed;

	if (tier == TIER_MEMBERS)
		return read_members(reading, reader);
	if (tier == TIER_INTERFACES)
		return read_interfaces(reading, reader);
	if (tier == LINKS) {
		allowed = take_for_slow(reading, port_reader_link_cost(reader, reading->now_ns),
					tier);
		if (allowed && port_reader_read_link(reader, reading->now_ns))
			port_reader_retry(reader);
		return allowed;
	}
	cost = port_reader_cost(reader, tier, reading->now_ns);
	allowed = tier == TIER_HEALTH ? take_for_slow(reading, cost, tier) :
					take_for_traffic(reading, cost);
	port_reader_read(reader, tier, reading->now_ns, allowed);
	return allowed;
}

/* The first port that is refused goes first next time, or for traffic when the turn is over. */
static void read_tier(struct reading *reading, int tier)
{
	struct schedule *schedule = reading->schedule;
	bool turn_is_over = tier >= TIER_HEALTH || schedule->readings % READINGS_PER_TURN == 0;
	size_t first = schedule->first[tier];

	for (size_t i = 0; i < reading->count; i++) {
		size_t at = (first + i) % reading->count;

		if (!read_one(reading, reading->readers[at], tier) && turn_is_over) {
			schedule->first[tier] = at;
			turn_is_over = false;
		}
	}
}

/* Moves up to that much of the credit to the interfaces, if any of them costs something. */
static void save_for_interfaces(const struct reading *reading, double most)
{
	struct schedule *schedule = reading->schedule;
	double room = MAX(INTERFACE_SAVINGS, firmware_share()) - schedule->interface_credit;
	double amount = MAX(MIN(most, room), 0);

	for (size_t i = 0; i < reading->count; i++) {
		if (bond_uses_ethtool(reading->readers[i])) {
			schedule->credit -= amount;
			schedule->interface_credit += amount;
			return;
		}
	}
}

static void read_faults(struct reading *reading)
{
	read_tier(reading, TIER_HEALTH);
	save_for_interfaces(reading, reading->schedule->credit);
	read_tier(reading, TIER_INTERFACES);
	for (size_t i = 0; i < reading->count; i++)
		port_reader_finish(reading->readers[i]);
}

void schedule_read(struct schedule *schedule, struct port_reader **readers, size_t count,
		   uint64_t now_ns)
{
	struct reading reading = { schedule, readers, count, now_ns, 0, false };
	double share = firmware_share(), income, credit;

	schedule->readings++;
	read_tier(&reading, TIER_BYTES);
	read_tier(&reading, TIER_PACKETS);
	read_tier(&reading, TIER_MEMBERS);

	income = MAX((share - reading.traffic_cost) / (schedule->shares_with_qps ? 2 : 1),
		     share * SLOW_PART);
	credit = schedule->credit = MIN(schedule->credit + income, income);
	save_for_interfaces(&reading, income * INTERFACE_PART);
	read_tier(&reading, LINKS);
	if (!schedule->is_final)
		read_faults(&reading);

	if (!reading.slow_was_refused)
		income = MIN(income, credit - schedule->credit);
	schedule->demand = (unsigned int)ceil(MIN(reading.traffic_cost + income, share));
}

void schedule_finish(struct schedule *schedule, struct port_reader **readers, size_t count,
		     uint64_t until_ns)
{
	schedule->wait_until_ns = until_ns;
	read_faults(&(struct reading){ schedule, readers, count, clock_ns(), 0, false });
}
