// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ports as JSON and CSV. Field names never change. */
#include "view/json.h"

#include "view/csv.h"
#include "view/json_gpus.h"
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

static void put_readings(json_object *object, const struct port *port)
{
	json_object *total = put(object, "total", new_object());

	for (int sum = 0; sum < PORT_SUMS; sum++)
		put_figure(total, sum, &port->totals[sum]);
	put_counters(object, port);
}

/* They are inside their port, so that a sum over ports counts nothing twice. */
static void put_members(json_object *object, const struct port *port, bool with_readings)
{
	json_object *members = port->member_count ? put_array(object, "members") : NULL;

	for (size_t i = 0; i < port->member_count; i++) {
		const struct port *member = &port->members[i];
		json_object *item = append_object(members);

		put_text(item, "netdev", member->netdev);
		put_text(item, "state", member->state);
		put_number(item, "rate_bps", member->rate_bps);
		put_sums(item, member, PORT_SUMS);
		if (with_readings) {
			put_seconds(item, "seconds", member->seconds);
			put_readings(item, member);
		}
	}
}

/* A line for each member would be summed with the ports', so each field lists all the members'. */
static json_object *new_member_lists(json_object *members)
{
	json_object *lists = new_object();
	struct json_object_iter field;

	for (size_t i = 0; i < json_object_array_length(members); i++) {
		json_object_object_foreachC(json_object_array_get_idx(members, i), field)
		{
			json_object *list = json_object_object_get(lists, field.key) ?:
						    put_named(lists, field.key, new_array());

			append_text(list, json_object_get_string(field.val) ?: "-");
		}
	}
	return lists;
}

static void put_port(json_object *object, const struct port *port, enum format format)
{
	put_link(object, port);
	put_text(object, "phys_state", port->phys_state);
	put_text(object, "link_layer", port->link_layer);
	put_text(object, "driver", port->driver);
	put_text(object, "netdev", port->netdev);
	put_sums(object, port, PORT_SUMS);
	put_readings(object, port);
	put_members(object, port, true);
	if (format == FORMAT_CSV && port->member_count)
		put(object, "member", new_member_lists(json_object_object_get(object, "members")));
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

		put_port(row, &snapshot->ports[i], view->format);
		chosen = view->format == FORMAT_CSV ? put_array(row, "counter") : NULL;
		for (size_t k = 0; chosen && k < view->counter_count; k++)
			put_chosen(append_object(chosen), &snapshot->ports[i], view->counters[k]);
	}
	json_put_gpus(report, &snapshot->gpus, false);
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
	put_members(object, port, false);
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
			put_members(object, port, false);
		}
	}
}
