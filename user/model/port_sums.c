// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sums a port's counters into its figures, and says why any is missing or partial. */
#include "model/port.h"

#include <string.h>
#include <sys/param.h>

#include "model/bounds.h"
#include "util/text.h"
#include "util/util.h"

/* A note names no more counters than this for one reason. */
#define MAX_NAMED 4
#define OVER_THE_LIMIT "to keep within --max-queries"

/* A driver that counts traffic itself may have InfiniBand's counters too, always zero. */
static bool has_own_traffic(const struct port *port, enum port_sum sum)
{
	for (size_t i = 0; i < port->counter_count; i++)
		if (port->counters[i].sum == sum && port->counters[i].origin == ORIGIN_DRIVER)
			return true;
	return false;
}

static bool has_interface_counter(const struct port *port, enum port_sum sum)
{
	for (size_t i = 0; i <= port->member_count; i++) {
		const struct port *part = port_or_member(port, i);

		for (size_t k = 0; k < part->counter_count; k++)
			if (part->counters[k].origin >= ORIGIN_ETHTOOL &&
			    part->counters[k].sum == sum && !part->counters[k].chosen &&
			    counter_is_usable(&part->counters[k]))
				return true;
	}
	return false;
}

/* On Ethernet, InfiniBand's counters of the link can only repeat the interface's. */
static bool is_repeated(const struct port *port, const struct counter *counter)
{
	static const char *const of_link[] = { "symbol_error", "port_rcv_errors", "link_downed",
					       "port_xmit_discards", NULL };

	return text_is_among(counter->name, of_link) && has_interface_counter(port, counter->sum);
}

static bool is_summed(const struct port *port, const struct counter *counter)
{
	if ((int)counter->sum >= port->sum_count || counter->role == ROLE_DETAIL)
		return false;
	if (counter->sum >= TRAFFIC_SUMS)
		return !is_repeated(port, counter);
	return counter->origin != ORIGIN_STANDARD || !has_own_traffic(port, counter->sum);
}

static void add(struct port_figure *figure, uint64_t value, bool known)
{
	uint64_t sum;

	known = known && !__builtin_add_overflow(figure->value, value, &sum);
	if (known)
		figure->value = sum;
	figure->known |= known;
	figure->partial |= !known;
}

static void add_note(struct port *port, const char *text)
{
	text_append(port->note, sizeof(port->note), "%s%s", port->note[0] ? "; " : "", text);
}

static void note_counters(struct port *port, enum counter_state state, const char *what)
{
	size_t count = 0;

	for (size_t i = 0; i < port->counter_count; i++) {
		const struct counter *counter = &port->counters[i];

		if (counter->state != state || !(counter->chosen || is_summed(port, counter)))
			continue;
		if (!count++)
			add_note(port, counter->name);
		else if (count <= MAX_NAMED)
			text_append(port->note, sizeof(port->note), ", %s", counter->name);
	}
	if (count > MAX_NAMED)
		text_append(port->note, sizeof(port->note), " and %zu more", count - MAX_NAMED);
	if (count)
		text_append(port->note, sizeof(port->note), " %s", what);
}

/* Its change or its value, if that is known; else zero. */
static uint64_t amount_of(const struct counter *counter, bool total)
{
	if (!total)
		return counter->change * counter->scale;
	return counter_is_usable(counter) ? counter->value * counter->scale : 0;
}

/* What the counters of one role under one rule come to. */
static uint64_t sum_of_role(const struct port *port, const struct counter *like,
			    enum counter_role role, bool total)
{
	struct port_figure sum = {};

	for (const struct counter *counter = port->counters;
	     counter < port->counters + port->counter_count; counter++)
		if (counter->rule == like->rule && counter->role == role &&
		    (role == ROLE_EXCESS || is_summed(port, counter)))
			add(&sum, amount_of(counter, total), true);
	return sum.value;
}

static bool is_first_of_rule(const struct port *port, const struct counter *counter)
{
	const struct counter *first = port->counters;

	while (first->rule != counter->rule || !is_summed(port, first))
		first++;
	return first == counter;
}

/* The first of the counters that overlap stands for them all. */
static uint64_t share_of(const struct port *port, const struct counter *counter, bool total)
{
	uint64_t wholes, excess, parts;

	if (counter->role != ROLE_WHOLE && counter->role != ROLE_PART)
		return amount_of(counter, total);
	if (!is_first_of_rule(port, counter))
		return 0;
	wholes = sum_of_role(port, counter, ROLE_WHOLE, total);
	excess = sum_of_role(port, counter, ROLE_EXCESS, total);
	parts = sum_of_role(port, counter, ROLE_PART, total);
	return MAX(wholes - MIN(excess, wholes), parts);
}

static void add_share(struct port_figure *figure, uint64_t share, bool known)
{
	add(figure, share, known);
	if (share && !known)
		add(figure, share, true);
}

/* An interface's faults have a period of their own, and count when they are next read. */
static bool counts_later(const struct counter *counter)
{
	return counter->origin >= ORIGIN_ETHTOOL && counter->state == COUNTER_HELD;
}

static bool has_gap(const struct port *port)
{
	return port->lacks_ethtool ||
	       (port->is_final && (port->health_is_late || port->ethtool_is_late));
}

static void add_counters(struct port *port, const struct port *part)
{
	for (const struct counter *counter = part->counters;
	     counter < part->counters + part->counter_count; counter++) {
		if (!is_summed(part, counter) || (part != port && counter->sum < TRAFFIC_SUMS))
			continue;
		if (!counts_later(counter))
			add_share(&port->sums[counter->sum], share_of(part, counter, false),
				  counter->state == COUNTER_GOOD);
		add_share(&port->totals[counter->sum], share_of(part, counter, true),
			  counter_is_usable(counter));
	}
	for (int sum = TRAFFIC_SUMS; has_gap(part) && sum < PORT_SUMS; sum++)
		port->sums[sum].partial = port->totals[sum].partial = true;
}

static const char *why_no_bytes(const struct port *port)
{
	for (size_t i = 0; i < port->counter_count; i++)
		if (port->counters[i].sum < DIRECTIONS)
			return NULL;
	if (!port->sum_count || port->ethtool_is_late || (port->is_member && port->lacks_ethtool))
		return NULL;
	if (port->is_member)
		return "the driver has no counter of the link's bytes";
	if (port->is_representor)
		return "it is a representor, whose counters would only repeat port 1's";
	if (port->out_of_sight)
		return "its byte counters, if any, are in another network namespace's /sys";
	return "the driver has no byte counter";
}

static void write_note(struct port *port)
{
	string_copy(port->note, why_no_bytes(port) ?: "");
	if (port->lacks_ethtool)
		add_note(port, "ethtool's counters of the link cannot be read in another network "
			       "namespace, or in a copy of /sys");
	note_counters(port, COUNTER_FAILED, "cannot be read");
	note_counters(port, COUNTER_SKIPPED, "not read, " OVER_THE_LIMIT);
	if (port->health_is_late)
		add_note(port, "drops, errors and congestion are read less often, " OVER_THE_LIMIT);
	else if (port->ethtool_is_late)
		add_note(port,
			 "ethtool's counters of the link are read less often, " OVER_THE_LIMIT);
	note_counters(port, COUNTER_STUCK, "stuck at the maximum (`perfquery -R` resets counters)");
	note_counters(port, COUNTER_WENT_BACK, "went back, by a reset or a wrap");
	note_counters(port, COUNTER_FIRST, "had no reading at the interval's start");
}

void port_sum_up(struct port *port)
{
	for (size_t i = 0; i <= port->member_count; i++) {
		struct port *part = port_or_member(port, i);

		memset(part->sums, 0, sizeof(part->sums));
		memset(part->totals, 0, sizeof(part->totals));
		part->is_final = port->is_final;
		add_counters(part, part);
		if (part != port)
			add_counters(port, part);
		write_note(part);
	}
}

static void add_figure(struct port_figure *figure, const struct port_figure *earlier)
{
	figure->partial |= earlier->partial || figure->known != earlier->known;
	if (earlier->known)
		add(figure, earlier->value, true);
}

static void add_earlier(struct port *port, const struct port *earlier)
{
	port->seconds += earlier->seconds;
	for (int sum = 0; sum < PORT_SUMS; sum++)
		add_figure(&port->sums[sum], &earlier->sums[sum]);
	for (int way = 0; way < DIRECTIONS; way++) {
		port->account.owned[way] += earlier->account.owned[way];
		port->account.of_peers[way] =
			add_capped(port->account.of_peers[way], earlier->account.of_peers[way]);
		add_figure(&port->account.unaccounted[way], &earlier->account.unaccounted[way]);
	}
	for (size_t i = 0; i < port->counter_count; i++) {
		struct counter *counter = &port->counters[i];
		const struct counter *former =
			i < earlier->counter_count ? &earlier->counters[i] : NULL;

		if (!former || strcmp(counter->name, former->name) != 0 ||
		    (former->state != COUNTER_GOOD && !counts_later(former))) {
			if (counter->state == COUNTER_GOOD)
				counter->state = COUNTER_FIRST;
			continue;
		}
		counter->change += former->change;
		counter->seconds += former->seconds;
		if (counts_later(counter))
			counter->state = former->state;
	}
}

void port_add_earlier(struct port *port, const struct port *earlier)
{
	add_earlier(port, earlier);
	for (size_t i = 0; i < port->member_count; i++) {
		const struct port *member = port_find_member(earlier, port->members[i].netdev);

		if (member)
			add_earlier(&port->members[i], member);
	}
}

void port_mark_partial(struct port *port, const char *why)
{
	for (size_t i = 0; i <= port->member_count; i++)
		for (int sum = 0; sum < PORT_SUMS; sum++)
			port_or_member(port, i)->sums[sum].partial = true;
	add_note(port, why);
}
