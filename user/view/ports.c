// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ports as text. */
#include "view/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"
#include "view/grid.h"

static bool has_counter_for(const struct port *port, enum port_sum sum)
{
	for (size_t i = 0; i < port->counter_count; i++)
		if (port->counters[i].sum == sum)
			return true;
	return false;
}

/* A counter that the port does not have needs no explanation, unless it is of its bytes. */
static char mark_of_sum(const struct port *port, enum port_sum sum)
{
	const struct port_figure *figure = &port->sums[sum];

	if (figure->known)
		return mark_of_figure(!figure->value,
				      figure->partial ? ACCURACY_PARTIAL : ACCURACY_EXACT);
	if (port->note[0] && (sum < DIRECTIONS || figure->partial || has_counter_for(port, sum)))
		return MARK_UNKNOWN;
	return '\0';
}

const char *ports_format_figure(char text[UNITS_SIZE], const struct port *port, enum port_sum sum,
				enum unit unit, double seconds)
{
	const struct port_figure *figure = &port->sums[sum];

	if (mark_of_sum(port, sum) == MARK_UNKNOWN)
		return memcpy(text, "?", sizeof("?"));
	return column_format(text, figure->known ? (double)figure->value : UNKNOWN,
			     figure->partial ? ACCURACY_PARTIAL : ACCURACY_EXACT, unit, seconds);
}

const char *ports_format_sum(char text[UNITS_SIZE], const struct port *port, enum port_sum sum,
			     double seconds)
{
	enum unit unit = sum < TRAFFIC_SUMS ? UNIT_RATE : UNIT_COUNT;

	return ports_format_figure(text, port, sum, sum < DIRECTIONS ? UNIT_BIT_RATE : unit,
				   port_seconds(port, seconds));
}

const char *ports_format_rate(char text[UNITS_SIZE], const struct port *port)
{
	if (port->rate_bps == UNKNOWN)
		return memcpy(text, "-", sizeof("-"));
	snprintf(text, UNITS_SIZE, "%gGb/s", (double)port->rate_bps / 1e9);
	return text;
}

const char *ports_format_other(char text[UNITS_SIZE], const struct port *port, int way,
			       double seconds)
{
	return column_format(text, (double)port_other_bytes(port, way), ACCURACY_ESTIMATED,
			     UNIT_BIT_RATE, seconds);
}

const char *ports_format_other_share(char text[UNITS_SIZE], const struct port *port, int way)
{
	uint64_t other = port_other_bytes(port, way);

	if (!other)
		return memcpy(text, "-", sizeof("-"));
	snprintf(text, UNITS_SIZE, "~%.0f%%", 100 * (double)other / (double)port->sums[way].value);
	return text;
}

static char mark_of_counter(const struct counter *counter)
{
	if (counter->state == COUNTER_STUCK)
		return MARK_AT_LEAST;
	return counter->chosen && !counter_has_value(counter) ? MARK_UNKNOWN : '\0';
}

void ports_add_mark(struct notes *notes, const struct port *port, char mark)
{
	struct mark_cause cause = { .text = port->note[0] ? port->note :
							    "some counters are missing" };
	char name[PORT_NAME_SIZE];

	if (mark)
		notes_add(notes, mark, cause, NULL, port, port_name(name, port));
}

void ports_add_marks(struct notes *notes, const struct snapshot *snapshot, int sums)
{
	size_t count;
	const struct port **list = snapshot_list_ports(snapshot, &count);

	for (size_t i = 0; i < count; i++) {
		for (int sum = 0; sum < sums; sum++)
			ports_add_mark(notes, list[i], mark_of_sum(list[i], sum));
		for (size_t k = 0; !sums && k < list[i]->counter_count; k++)
			ports_add_mark(notes, list[i], mark_of_counter(&list[i]->counters[k]));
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
		print_moved(view, list[i], "*", ", not classified:", counter_is_unclassified);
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
		grid_add(grid, counter && mark_of_counter(counter) ? "?" : "-");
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

/* A port may have a note and no mark, as when its counters are read less often. */
static void print_unmarked_notes(const struct view *view, const struct snapshot *snapshot,
				 const struct notes *marked)
{
	const char *said = "";
	size_t count;
	const struct port **list = snapshot_list_ports(snapshot, &count);

	for (size_t i = 0; i < count; i++) {
		const char *note = list[i]->note;
		char name[PORT_NAME_SIZE];
		size_t others = 0;

		if (!note[0] || notes_have_text(marked, note) || !strcmp(note, said))
			continue;
		said = note;
		for (size_t k = i + 1;
		     k < count && !strcmp(list[k]->note[0] ? list[k]->note : note, note); k++)
			others += list[k]->note[0] != 0;
		port_name(name, list[i]);
		if (others)
			notes_print_wrapped(view, "*", "%s and %zu more: %s", name, others, note);
		else
			notes_print_wrapped(view, "*", "%s: %s", name, note);
	}
	free(list);
}

void ports_print(const struct view *view, const struct snapshot *snapshot)
{
	struct notes notes = {};

	view_print_clock(view, snapshot, "");
	if (view->counter_count) {
		ports_print_counters(view, snapshot, "");
	} else {
		print_sums(view, snapshot);
		print_changes(view, snapshot);
	}
	ports_add_marks(&notes, snapshot, view->counter_count ? 0 : PORT_SUMS);
	print_unmarked_notes(view, snapshot, &notes);
	notes_print(&notes, view);
	if (view->show_idle && !view->counter_count) {
		fputc('\n', view->out);
		ports_print_counters(view, snapshot, "");
	}
}

static bool has_other_traffic(const struct port *port)
{
	return port_other_bytes(port, SUM_TX_BYTES) || port_other_bytes(port, SUM_RX_BYTES);
}

void ports_add_other_traffic_mark(struct notes *notes, const struct port *port, bool is_filtered)
{
	static const struct mark_cause causes[] = {
		{ .text = "OTHER is what the port's counters show and no row has: traffic that is unseen, or that was sent again" },
		{ .text = "OTHER is what the port's counters show and no row has, such as the traffic of owners that the filters leave out",
		  .brief = "port counters" },
	};
	char name[PORT_NAME_SIZE];

	if (has_other_traffic(port))
		notes_add(notes, MARK_ESTIMATE, causes[is_filtered], NULL, port,
			  port_name(name, port));
}

/* Under a filter, other traffic is only to be expected. */
static bool is_worth_a_line(const struct view *view, const struct port *port)
{
	if (view->is_verbose)
		return port->sums[SUM_TX_BYTES].value || port->sums[SUM_RX_BYTES].value;
	return !view->is_filtered && has_other_traffic(port);
}

void ports_lay_out_other_traffic(struct grid *grid, struct notes *notes, const struct view *view,
				 const struct snapshot *snapshot)
{
	char name[PORT_NAME_SIZE], text[UNITS_SIZE];

	*grid = (struct grid){ .aligns = "lrrrrrr" };
	for (size_t i = 0; i < snapshot->port_count; i++) {
		const struct port *port = &snapshot->ports[i];

		if (!is_worth_a_line(view, port))
			continue;
		if (!grid->count)
			grid_add_all(grid, "PORT\t      TX\t    OTHER\tSHARE\t"
					   "        RX\t    OTHER\tSHARE");
		grid_add(grid, "%s", port_name(name, port));
		for (int way = 0; way < DIRECTIONS; way++) {
			grid_add(grid, "%s", ports_format_sum(text, port, way, snapshot->seconds));
			grid_add(grid, "%s",
				 ports_format_other(text, port, way, snapshot->seconds));
			grid_add(grid, "%s", ports_format_other_share(text, port, way));
			ports_add_mark(notes, port, mark_of_sum(port, way));
		}
		ports_add_other_traffic_mark(notes, port, view->is_filtered);
	}
}
