// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/port.h"

#include <stdio.h>
#include <string.h>

#include "util/text.h"
#include "util/util.h"

/* A note names no more counters than this for one reason. */
#define MAX_NAMED 4
#define OVER_THE_LIMIT "to keep within --max-queries"

/* A driver that counts traffic itself may have InfiniBand's counters too, always zero. */
static enum counter_origin origin_of(const struct port *port, enum port_sum sum)
{
	enum counter_origin origin = ORIGIN_STANDARD;

	for (size_t i = 0; i < port->counter_count; i++)
		if (port->counters[i].sum == sum && port->counters[i].origin == ORIGIN_DRIVER)
			origin = ORIGIN_DRIVER;
	return origin;
}

static bool is_summed(const struct port *port, const struct counter *counter)
{
	return (int)counter->sum < port->sum_count &&
	       (counter->sum >= TRAFFIC_SUMS || counter->origin == origin_of(port, counter->sum));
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

void port_sum_up(struct port *port)
{
	bool has_bytes = false;

	memset(port->sums, 0, sizeof(port->sums));
	memset(port->totals, 0, sizeof(port->totals));
	for (size_t i = 0; i < port->counter_count; i++) {
		const struct counter *counter = &port->counters[i];

		if (!is_summed(port, counter))
			continue;
		has_bytes |= counter->sum < DIRECTIONS;
		add(&port->sums[counter->sum], counter->change * counter->scale,
		    counter->state == COUNTER_GOOD);
		add(&port->totals[counter->sum], counter->value * counter->scale,
		    counter_is_usable(counter));
	}

	port->note[0] = '\0';
	if (port->sum_count && !has_bytes)
		string_copy(
			port->note,
			port->is_representor ?
				"it is a representor, whose counters would only repeat port 1's" :
			port->out_of_sight ?
				"its byte counters, if any, are in another network namespace's /sys" :
				"the driver has no byte counter");
	note_counters(port, COUNTER_FAILED, "cannot be read");
	note_counters(port, COUNTER_SKIPPED, "not read, " OVER_THE_LIMIT);
	if (port->health_is_late)
		add_note(port, "drops, errors and congestion are read less often, " OVER_THE_LIMIT);
	note_counters(port, COUNTER_STUCK, "stuck at the maximum (`perfquery -R` resets counters)");
	note_counters(port, COUNTER_WENT_BACK, "went back, by a reset or a wrap");
	note_counters(port, COUNTER_FIRST, "had no reading at the interval's start");
}

static void add_figure(struct port_figure *figure, const struct port_figure *earlier)
{
	figure->partial |= earlier->partial || figure->known != earlier->known;
	if (earlier->known)
		add(figure, earlier->value, true);
}

void port_add_earlier(struct port *port, const struct port *earlier)
{
	for (int sum = 0; sum < PORT_SUMS; sum++)
		add_figure(&port->sums[sum], &earlier->sums[sum]);
	for (int way = 0; way < DIRECTIONS; way++) {
		port->account.owned[way] += earlier->account.owned[way];
		add_figure(&port->account.unaccounted[way], &earlier->account.unaccounted[way]);
	}
	for (size_t i = 0; i < port->counter_count; i++) {
		struct counter *counter = &port->counters[i];

		if (i < earlier->counter_count && earlier->counters[i].state == COUNTER_GOOD &&
		    !strcmp(counter->name, earlier->counters[i].name))
			counter->change += earlier->counters[i].change;
		else if (counter->state == COUNTER_GOOD)
			counter->state = COUNTER_FIRST;
	}
}

void port_mark_partial(struct port *port, const char *why)
{
	for (int sum = 0; sum < PORT_SUMS; sum++)
		port->sums[sum].partial = true;
	add_note(port, why);
}

const struct counter *port_find_counter(const struct port *port, const char *name)
{
	for (size_t i = 0; i < port->counter_count; i++)
		if (!strcasecmp(port->counters[i].name, name))
			return &port->counters[i];
	return NULL;
}

int port_compare(const void *first, const void *second)
{
	const struct port *a = first, *b = second;

	return strverscmp(a->device, b->device) ?: COMPARE(a->number, b->number);
}

int port_compare_on_hosts(const void *a, const void *b)
{
	return strverscmp(((const struct port *)a)->host, ((const struct port *)b)->host) ?:
		       port_compare(a, b);
}

/* ACTIVE_DEFER too. */
bool port_is_active(const struct port *port)
{
	return text_after(port->state, "ACTIVE");
}

const char *port_name(char text[PORT_NAME_SIZE], const struct port *port)
{
	snprintf(text, PORT_NAME_SIZE, "%s/%u", port->device, port->number);
	return text;
}
