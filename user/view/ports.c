// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ports as text. */
#include "view/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"
#include "view/grid.h"

const char *ports_format_figure(char text[UNITS_SIZE], const struct port_figure *figure,
				enum unit unit, double seconds)
{
	return column_format(text, figure->known ? (double)figure->value : UNKNOWN,
			     figure->partial ? ACCURACY_PARTIAL : ACCURACY_EXACT, unit, seconds);
}

const char *ports_format_sum(char text[UNITS_SIZE], const struct port *port, enum port_sum sum,
			     double seconds)
{
	enum unit unit = sum < TRAFFIC_SUMS ? UNIT_RATE : UNIT_COUNT;

	return ports_format_figure(text, &port->sums[sum], sum < DIRECTIONS ? UNIT_BIT_RATE : unit,
				   port_seconds(port, seconds));
}

const char *ports_format_rate(char text[UNITS_SIZE], const struct port *port)
{
	if (port->rate_bps == UNKNOWN)
		return memcpy(text, "-", sizeof("-"));
	snprintf(text, UNITS_SIZE, "%gGb/s", (double)port->rate_bps / 1e9);
	return text;
}

const char *ports_format_unaccounted(char text[UNITS_SIZE], const struct port *port, int way,
				     double seconds)
{
	const struct port_figure *rest = &port->account.unaccounted[way];

	return column_format(text, rest->known ? (double)rest->value : UNKNOWN,
			     port->sums[way].value ? ACCURACY_ESTIMATED : ACCURACY_EXACT,
			     UNIT_BIT_RATE, seconds);
}

const char *ports_format_unaccounted_share(char text[UNITS_SIZE], const struct port *port, int way)
{
	const struct port_figure *rest = &port->account.unaccounted[way];

	if (!rest->known || !port->sums[way].value)
		return memcpy(text, "-", sizeof("-"));
	snprintf(text, UNITS_SIZE, "%.0f%%",
		 100 * (double)rest->value / (double)port->sums[way].value);
	return text;
}

void ports_print_notes(const struct view *view, const struct snapshot *snapshot)
{
	size_t count;
	const struct port **list = snapshot_list_ports(snapshot, &count);

	for (size_t i = 0; i < count; i++) {
		const struct port *port = list[i];
		char name[PORT_NAME_SIZE];
		size_t first = 0, others = 0;

		if (!port->note[0])
			continue;
		while (strcmp(list[first]->note, port->note) != 0)
			first++;
		if (first < i)
			continue;
		for (size_t k = i + 1; k < count; k++)
			others += !strcmp(list[k]->note, port->note);
		port_name(name, port);
		if (others)
			notes_print_wrapped(view, "-", "%s and %zu more: %s", name, others,
					    port->note);
		else
			notes_print_wrapped(view, "-", "%s: %s", name, port->note);
	}
	free(list);
}

static bool is_of_health(const struct counter *counter)
{
	return counter->sum >= TRAFFIC_SUMS && counter->sum != SUM_NONE;
}

static void print_moved(const struct view *view, const struct port *port, const char *mark,
			const char *heading, bool (*is_wanted)(const struct counter *))
{
	char line[NOTE_SIZE] = "", name[PORT_NAME_SIZE];

	for (size_t i = 0; i < port->counter_count; i++) {
		const struct counter *counter = &port->counters[i];

		if (counter->change && is_wanted(counter))
			text_append(line, sizeof(line), "%s%s %s=+%" PRIu64,
				    line[0] ? "" : port_name(name, port), line[0] ? "," : heading,
				    counter->name, counter->change);
	}
	notes_print_wrapped(view, mark, "%s", line);
}

/* Names the counters behind DROP, ERR and CONG, and those that are not classified. */
static void print_changes(const struct view *view, const struct snapshot *snapshot)
{
	size_t count;
	const struct port **list = snapshot_list_ports(snapshot, &count);

	for (size_t i = 0; i < count; i++) {
		print_moved(view, list[i], "!", ":", is_of_health);
		print_moved(view, list[i], "?", ", not classified:", counter_is_unclassified);
	}
	free(list);
}

static void print_sums(const struct view *view, const struct snapshot *snapshot)
{
	struct grid grid = { .aligns = "llrrrrrrrr" };
	char name[PORT_NAME_SIZE], text[UNITS_SIZE];
	size_t count;
	const struct port **list = snapshot_list_ports(snapshot, &count);

	grid_add_all(&grid, "DEVICE\tSTATE\tRATE\t      TX\t      RX\tTX PKT/s\tRX PKT/s\tDROP");
	/* The padding keeps the columns still, but the names of members may need its room. */
	grid_add_all(&grid, count > snapshot->port_count ? "ERR\tCONG" : " ERR\t CONG");
	for (size_t i = 0; i < count; i++) {
		const struct port *port = list[i];

		grid_add(&grid, "%s", port_label(name, port));
		grid_add(&grid, "%s", port->state);
		grid_add(&grid, "%s", ports_format_rate(text, port));
		for (int sum = 0; sum < PORT_SUMS; sum++)
			grid_add(&grid, "%s", ports_format_sum(text, port, sum, snapshot->seconds));
	}
	grid_print(&grid, view->out);
	free(list);
}

static void add_counter(struct grid *grid, const struct port *port, const char *name,
			const struct counter *counter, double seconds)
{
	char text[PORT_NAME_SIZE];

	grid_add(grid, "%s", port_name(text, port));
	grid_add(grid, "%s", counter ? counter->name : name);
	if (counter && counter_has_value(counter))
		grid_add(grid, "%s%" PRIu64, counter->state == COUNTER_STUCK ? ">" : "",
			 counter->value);
	else
		grid_add(grid, "-");
	if (counter && counter->state == COUNTER_GOOD) {
		grid_add(grid, "%" PRIu64, counter->change);
		grid_add(grid, "%s",
			 units_count(text,
				     (double)counter->change /
					     (counter->seconds > 0 ? counter->seconds : seconds)));
	} else {
		grid_add_all(grid, "-\t-");
	}
}

void ports_print_counters(const struct view *view, const struct snapshot *snapshot,
			  const char *part)
{
	struct grid grid = { .aligns = "llrrr" };
	char name[PORT_NAME_SIZE];
	size_t count;
	const struct port **list = snapshot_list_ports(snapshot, &count);

	grid_add_all(&grid, "DEVICE\tCOUNTER\tVALUE\t      CHANGE\tPER SECOND");
	for (size_t i = 0; i < count; i++) {
		const struct port *port = list[i];

		for (size_t k = 0; !port->is_member && k < view->counter_count; k++)
			add_counter(&grid, port, view->counters[k],
				    port_find_counter(port, view->counters[k]), snapshot->seconds);
		for (size_t k = 0; !view->counter_count && k < port->counter_count; k++) {
			const struct counter *counter = &port->counters[k];

			if ((counter->value || !counter_has_value(counter)) &&
			    (strcasestr(counter->name, part) ||
			     strcasestr(port_name(name, port), part)))
				add_counter(&grid, port, NULL, counter, snapshot->seconds);
		}
	}
	grid_print(&grid, view->out);
	free(list);
}

void ports_print(const struct view *view, const struct snapshot *snapshot)
{
	view_print_clock(view, snapshot);
	if (view->counter_count) {
		ports_print_counters(view, snapshot, "");
	} else {
		print_sums(view, snapshot);
		print_changes(view, snapshot);
	}
	ports_print_notes(view, snapshot);
	if (view->show_idle && !view->counter_count) {
		fputc('\n', view->out);
		ports_print_counters(view, snapshot, "");
	}
}

static bool is_worth_a_line(const struct view *view, const struct port *port)
{
	return (port->sums[SUM_TX_BYTES].value || port->sums[SUM_RX_BYTES].value) &&
	       (port->account.has_owners || !view->is_filtered);
}

void ports_print_accounts(const struct view *view, const struct snapshot *snapshot)
{
	struct grid grid = { .aligns = "lrrrrrr" };
	char name[PORT_NAME_SIZE], text[UNITS_SIZE];

	for (size_t i = 0; i < snapshot->port_count; i++) {
		const struct port *port = &snapshot->ports[i];

		if (!is_worth_a_line(view, port))
			continue;
		if (!grid.count)
			grid_add_all(&grid, "PORT\t      TX\tUNACCOUNTED\tSHARE\t"
					    "        RX\tUNACCOUNTED\tSHARE");
		grid_add(&grid, "%s", port_name(name, port));
		for (int way = 0; way < DIRECTIONS; way++) {
			grid_add(&grid, "%s", ports_format_sum(text, port, way, snapshot->seconds));
			grid_add(&grid, "%s",
				 ports_format_unaccounted(text, port, way, snapshot->seconds));
			grid_add(&grid, "%s", ports_format_unaccounted_share(text, port, way));
		}
	}
	if (!grid.count)
		return;
	grid_print(&grid, view->out);
	ports_explain_accounts(view);
}

void ports_explain_accounts(const struct view *view)
{
	notes_print_wrapped(
		view, "~",
		view->is_filtered ?
			"unaccounted: other owners, headers, peers' reads and writes, what is unseen" :
			"unaccounted: headers, peers' reads and writes, and what is unseen");
}
