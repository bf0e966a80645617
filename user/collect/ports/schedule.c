// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Chooses which links and counters each report reads, within its share of the firmware rate limit.
 * Every port's bytes come before any port's packets. Links, and counters of drops, errors and
 * congestion, have a smaller part of their own, and are read less often when that runs out.
 */
#include "collect/ports/reader.h"

#include <math.h>
#include <sys/param.h>

#include "host/firmware.h"

/*
 * Parts of a report's share. Traffic gets at most the first, which fits eight ports' bytes into
 * each interval of a recording. Links and health counters get at least the second.
 */
#define TRAFFIC_PART 0.8
#define SLOW_PART 0.125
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

static bool take_for_slow(struct reading *reading, unsigned int cost)
{
	struct schedule *schedule = reading->schedule;

	if (!cost || schedule->wait_until_ns)
		return schedule_take(schedule, cost);
	if (schedule->is_final)
		return firmware_take(cost, 0);
	if (schedule->credit <= 0 || !firmware_take(cost, reading->traffic_cost)) {
		reading->slow_was_refused = true;
		return false;
	}
	schedule->credit -= cost;
	return true;
}

static bool read_one(struct reading *reading, struct port_reader *reader, int tier)
{
	unsigned int cost;
	bool allowed;

	if (tier == LINKS) {
		allowed = take_for_slow(reading, port_reader_link_cost(reader, reading->now_ns));
		if (allowed && port_reader_read_link(reader, reading->now_ns))
			port_reader_retry(reader);
		return allowed;
	}
	cost = port_reader_cost(reader, tier, reading->now_ns);
	allowed = tier == TIER_HEALTH ? take_for_slow(reading, cost) :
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

void schedule_read(struct schedule *schedule, struct port_reader **readers, size_t count,
		   uint64_t now_ns)
{
	struct reading reading = { schedule, readers, count, now_ns, 0, false };
	double share = firmware_share(), income, credit;

	schedule->readings++;
	read_tier(&reading, TIER_BYTES);
	read_tier(&reading, TIER_PACKETS);

	income = MAX((share - reading.traffic_cost) / (schedule->shares_with_qps ? 2 : 1),
		     share * SLOW_PART);
	credit = schedule->credit = MIN(schedule->credit + income, income);
	read_tier(&reading, LINKS);
	read_tier(&reading, TIER_HEALTH);
	for (size_t i = 0; i < count; i++) {
		struct port *port = &readers[i]->port;

		port_reader_finish(readers[i]);
		/* No later reading will make up for this one. */
		for (int sum = TRAFFIC_SUMS; sum < PORT_SUMS; sum++)
			port->totals[sum].partial |= schedule->is_final && port->health_is_late;
	}

	if (!reading.slow_was_refused)
		income = MIN(income, credit - schedule->credit);
	schedule->demand = (unsigned int)ceil(MIN(reading.traffic_cost + income, share));
}
