// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds the connections whose WRs are slow to be acknowledged, and the ports behind a bad path. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "model/why/rules.h"
#include "util/text.h"

/* A path that costs less than this share of the watch holds nobody up much. */
#define MIN_LOST_SHARE 0.2
/* Sampling can miss this share of the watch. */
#define SAMPLING_ERROR 0.01
/* How much slower than the median is slow: where the others are few or differ, and at the least. */
#define SURE_FACTOR 4
#define MIN_FACTOR 1.5
#define MIN_SAMPLE 6
#define SPREADS 6
/* With nothing to compare it with, a path is slow if it is worse than both of these. */
#define CRAWL_SECONDS_PER_WR 0.005
#define CRAWL_SHARE_OF_RATE 0.001

bool port_is_down(const struct nic_port *port)
{
	return port->facts && port->facts->state[0] && !port_is_active(port->facts);
}

static void add_partner(struct nic_port *port, const struct nic_port *partner)
{
	port->has_many_partners |= port->partner && port->partner != partner;
	port->partner = partner;
}

static bool stands_out(const struct nic_port *port)
{
	return port_is_down(port) || port->has_many_partners;
}

/* The end whose side the fault is more likely on. */
static struct end *likelier_side(struct end *end)
{
	struct end *peer = end->peer;
	int order;

	if (!peer)
		return end;
	order = COMPARE(port_is_down(peer->port), port_is_down(end->port))		     ?:
			COMPARE(peer->port->has_many_partners, end->port->has_many_partners) ?:
			COMPARE(peer->process->path_count, end->process->path_count);
	return order > 0 ? peer : end;
}

static struct party party_of(const struct end *end)
{
	return (struct party){ *end->process->owner, end->now->qp.device, end->now->qp.port };
}

static void blame_path(struct diagnosis *diagnosis, const struct end *end, const struct end *side,
		       path_evidence_fn *describe)
{
	const struct nic_port *port = side->port;
	struct suspect *suspect =
		findings_blame(diagnosis, CAUSE_PATH, side->process->owner, "%s", "");

	suspect->party = party_of(side);
	if (!stands_out(port) && side->peer)
		suspect->peer = party_of(side->peer);
	describe(suspect->evidence, end);
	if (port_is_down(port))
		text_append(suspect->evidence, EVIDENCE_SIZE, ", and the port is %s",
			    port->facts->state);
	else if (port->has_many_partners)
		text_append(suspect->evidence, EVIDENCE_SIZE,
			    ", and this port has the same trouble with other ports");
}

void paths_blame(struct diagnosis *diagnosis, struct end **ends, size_t count,
		 path_evidence_fn *describe)
{
	for (size_t i = 0; i < count; i++) {
		struct end *end = ends[i], *peer = end->peer;

		end->process->path_count++;
		if (!peer)
			continue;
		peer->process->path_count++;
		add_partner(end->port, peer->port);
		add_partner(peer->port, end->port);
	}
	for (size_t i = 0; i < count; i++) {
		struct end *side = likelier_side(ends[i]);

		if (side->port->is_named ||
		    (!stands_out(side->port) && side->peer && side->peer->port->is_named))
			continue;
		side->port->is_named = true;
		blame_path(diagnosis, ends[i], side, describe);
	}
	/* Another job may use the same ports. */
	for (size_t i = 0; i < count; i++)
		likelier_side(ends[i])->port->is_named = false;
}

/*
 * The time in flight for each WR, and for each byte, that passes the busier of a connection's two
 * ports. Counting the port's whole load keeps a connection that shares its port from seeming slow.
 * Small messages have a high cost for each byte and large ones for each WR, so a path is slow only
 * if both are high.
 */
enum cost {
	COST_OF_WR,
	COST_OF_BYTE,
	COSTS,
};

static double flight_share(const struct end *end)
{
	return end->activity.flight_seconds / end->seconds;
}

static double cost_of(const struct end *end, enum cost cost)
{
	const struct nic_port *from = end->port, *to = end->peer->port;
	double load = cost == COST_OF_WR ? MAX(from->wrs[SUM_TX_BYTES], to->wrs[SUM_RX_BYTES]) :
					   MAX(from->bytes[SUM_TX_BYTES], to->bytes[SUM_RX_BYTES]);

	return (flight_share(end) + SAMPLING_ERROR) / load;
}

static bool carries_data(const struct end *end)
{
	return end->now->role == NCCL_SENDER && end->peer && end->activity.wrs >= 1 &&
	       end->activity.bytes >= 1;
}

static int compare_costs(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

struct norm {
	double median;
	double limit;
};

static struct norm find_norm(struct end *const *ends, size_t count, enum cost cost)
{
	double *costs = must_alloc(count * sizeof(double)), median, spread, factor;

	for (size_t i = 0; i < count; i++)
		costs[i] = cost_of(ends[i], cost);
	qsort(costs, count, sizeof(double), compare_costs);
	median = costs[(count - 1) / 2];
	/* The slow ones may be nearly half, so the spread is taken from the faster half. */
	spread = (median - costs[(count - 1) / 4]) / median;
	factor = count < MIN_SAMPLE ? SURE_FACTOR : MIN(MIN_FACTOR + SPREADS * spread, SURE_FACTOR);
	free(costs);
	return (struct norm){ median, median * factor };
}

static bool crawls(const struct end *end)
{
	const struct port *facts = end->port->facts;

	return facts && facts->rate_bps > 0 && cost_of(end, COST_OF_WR) > CRAWL_SECONDS_PER_WR &&
	       8 / cost_of(end, COST_OF_BYTE) < CRAWL_SHARE_OF_RATE * (double)facts->rate_bps;
}

static bool is_slow(const struct end *end, const struct norm norms[COSTS])
{
	double least = MAX(MIN_LOST_SHARE, end_sampling_error(end, flight_share(end)));

	if (flight_share(end) >= least && crawls(end))
		return true;
	for (int cost = 0; cost < COSTS; cost++)
		if (cost_of(end, cost) < norms[cost].limit ||
		    flight_share(end) * (1 - norms[cost].median / cost_of(end, cost)) < least)
			return false;
	return true;
}

static void describe_delay(char evidence[EVIDENCE_SIZE], const struct end *end)
{
	const struct activity *activity = &end->activity;
	char rate[UNITS_SIZE], peer[OWNER_LABEL_SIZE];

	text_append(
		evidence, EVIDENCE_SIZE,
		"WRs from %s to %s were in flight for about %.0f%% of the time, at %s each or %s",
		LABEL(end), peer_label(peer, end), 100 * flight_share(end),
		DURATION(activity->flight_seconds / activity->wrs),
		units_bit_rate(rate, activity->bytes / activity->flight_seconds));
}

/* Appends the slow ones. Connections within a host are not compared with those that leave it. */
static size_t find_slow(const struct job *job, bool local, struct end **slow)
{
	struct norm norms[COSTS];
	size_t count = 0, kept = 0;

	FOR_EACH_END(end, job)
		if (carries_data(end) && local == (end->port->host == end->peer->port->host))
			slow[count++] = end;
	for (int cost = 0; count && cost < COSTS; cost++)
		norms[cost] = find_norm(slow, count, cost);
	for (size_t i = 0; i < count; i++)
		if (is_slow(slow[i], norms))
			slow[kept++] = slow[i];
	return kept;
}

bool judge_slow_paths(struct diagnosis *diagnosis, struct job *job)
{
	struct end **slow = must_alloc(job->end_count * sizeof(struct end *));
	size_t count = find_slow(job, false, slow);

	count += find_slow(job, true, slow + count);
	paths_blame(diagnosis, slow, count, describe_delay);
	free(slow);
	if (count)
		findings_raise(diagnosis, VERDICT_STRAGGLER);
	return count;
}
