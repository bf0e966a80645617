// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ports as JSON and CSV. Field names never change. */
#include "view/json.h"

#include "view/csv.h"
#include "view/json_put.h"

static void put_figure(json_object *object, enum port_sum sum, const struct port_figure *figure)
{
	put_count(object, name_of_sum(sum), figure->value, figure->known);
}

static void put_link(json_object *object, const struct port *port)
{
	put_text(object, "device", port->device);
	put_number(object, "port", port->number);
	put_text(object, "state", port->state);
	put_number(object, "rate_bps", port->rate_bps);
}

static void put_sums(json_object *object, const struct port *port, int count)
{
	json_object *partial;

	for (int sum = 0; sum < count; sum++)
		put_figure(object, sum, &port->sums[sum]);
	partial = put_array(object, "partial");
	for (int sum = 0; sum < count; sum++)
		if ((port->sums[sum].known && port->sums[sum].partial) ||
		    (port->totals[sum].known && port->totals[sum].partial))
			append_text(partial, name_of_sum(sum));
	put_text(object, "note", port->note);
}

static void put_counters(json_object *object, const struct port *port)
{
	json_object *values = put(object, "counters", new_object());
	json_object *changes = put(object, "changes", new_object());

	for (size_t i = 0; i < port->counter_count; i++) {
		const struct counter *counter = &port->counters[i];
		bool good = counter->state == COUNTER_GOOD;

		put_named(values, counter->name,
			  new_count(counter->value, counter_has_value(counter)));
		if (counter->change || !good || counter->chosen)
			put_named(changes, counter->name, new_count(counter->change, good));
	}
}

static void put_port(json_object *object, const struct port *port)
{
	json_object *total;

	put_link(object, port);
	put_text(object, "phys_state", port->phys_state);
	put_text(object, "link_layer", port->link_layer);
	put_text(object, "driver", port->driver);
	put_text(object, "netdev", port->netdev);
	put_sums(object, port, PORT_SUMS);
	total = put(object, "total", new_object());
	for (int sum = 0; sum < PORT_SUMS; sum++)
		put_figure(total, sum, &port->totals[sum]);
	put_counters(object, port);
}

/* Ports differ in their counters, so CSV has a line for each chosen one, and not a column. */
static void put_chosen(json_object *chosen, const struct port *port, const char *name)
{
	static const struct counter unread;
	const struct counter *counter = port_find_counter(port, name) ?: &unread;

	put_text(chosen, "name", counter == &unread ? name : counter->name);
	put_count(chosen, "value", counter->value, counter_has_value(counter));
	put_count(chosen, "change", counter->change, counter->state == COUNTER_GOOD);
}

void port_data_print(const struct view *view, const struct snapshot *snapshot)
{
	json_object *report = new_report("ports", snapshot->time, view->host), *rows;

	put_seconds(report, "seconds", snapshot->seconds);
	rows = put_array(report, "rows");
	for (size_t i = 0; i < snapshot->port_count; i++) {
		json_object *row = append_object(rows), *chosen;

		put_port(row, &snapshot->ports[i]);
		chosen = view->format == FORMAT_CSV ? put_array(row, "counter") : NULL;
		for (size_t k = 0; chosen && k < view->counter_count; k++)
			put_chosen(append_object(chosen), &snapshot->ports[i], view->counters[k]);
	}
	json_print_report(view, report, csv_port_columns);
}

void port_data_put_account(json_object *object, const struct port *port)
{
	json_object *owned, *rest;

	put_link(object, port);
	put_sums(object, port, port->sum_count);
	owned = put(object, "accounted", new_object());
	rest = put(object, "unaccounted", new_object());
	for (int way = 0; way < DIRECTIONS; way++) {
		put_count(owned, name_of_sum(way), port->account.owned[way], true);
		put_figure(rest, way, &port->account.unaccounted[way]);
	}
}

void port_data_put_all(json_object *heading, const struct snapshot *snapshot)
{
	json_object *ports = put_array(heading, "ports");

	for (size_t i = 0; i < snapshot->port_count; i++) {
		const struct port *port = &snapshot->ports[i];
		json_object *object = append_object(ports);

		if (snapshot->has_accounts) {
			port_data_put_account(object, port);
		} else {
			put_text(object, "host", port->host);
			put_link(object, port);
			put_sums(object, port, PORT_SUMS);
		}
	}
}
