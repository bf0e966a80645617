// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Writes and reads the ports of a recording's interval. */
#include <string.h>

#include "recording/reader.h"
#include "recording/writer.h"
#include "util/util.h"
#include "view/json.h"
#include "view/json_put.h"

/* Counters that are read less often count in the interval of their next reading. */
static void count_held_as_unchanged(struct port *copy)
{
	bool any = false;

	for (size_t i = 0; i <= copy->member_count; i++) {
		struct port *part = port_or_member(copy, i);

		for (size_t k = 0; k < part->counter_count; k++) {
			if (part->counters[k].state == COUNTER_HELD) {
				part->counters[k].state = COUNTER_GOOD;
				any = true;
			}
		}
	}
	if (any)
		port_sum_up(copy);
}

json_object *encode_ports(const struct snapshot *snapshot)
{
	json_object *ports = new_array();

	for (size_t i = 0; i < snapshot->port_count; i++) {
		struct port port = port_copy(&snapshot->ports[i]);

		count_held_as_unchanged(&port);
		port_data_put_account(append_object(ports), &port);
		port_free(&port);
	}
	return ports;
}

static struct port_figure get_figure(struct json_reader *json, json_object *object,
				     enum port_sum sum)
{
	return (struct port_figure){ get_count(json, object, name_of_sum(sum)),
				     get_has(object, name_of_sum(sum)), false };
}

/* What a port and a member both have. */
static struct port get_link(struct json_reader *json, json_object *object)
{
	json_object *partial = get_typed(json, object, "partial", json_type_array);
	struct port port = { .rate_bps = get_number(json, object, "rate_bps"),
			     .sum_count = PORT_SUMS };

	get_into(json, object, "state", port.state);
	get_into(json, object, "note", port.note);
	for (int sum = 0; sum < PORT_SUMS; sum++) {
		port.sums[sum] = get_figure(json, object, sum);
		for (size_t i = 0; i < get_length(partial); i++)
			port.sums[sum].partial |=
				!strcmp(get_string(json, partial, i), name_of_sum(sum));
	}
	return port;
}

static void get_member(struct json_reader *json, struct port *port, json_object *object)
{
	struct port member = get_link(json, object);

	member.is_member = true;
	member.number = port->number;
	string_copy(member.device, port->device);
	get_into(json, object, "netdev", member.netdev);
	port_add_member(port, &member);
}

void decode_port(struct json_reader *json, struct snapshot *snapshot, json_object *object)
{
	json_object *members = get_typed(json, object, "members", json_type_array);
	json_object *owned = get_inner(json, object, "accounted");
	json_object *rest = get_inner(json, object, "unaccounted");
	struct port port = get_link(json, object);

	port.number = get_count(json, object, "port");
	get_into(json, object, "device", port.device);
	for (int way = 0; way < DIRECTIONS; way++) {
		port.account.owned[way] = get_figure(json, owned, way).value;
		port.account.unaccounted[way] = get_figure(json, rest, way);
	}
	for (size_t i = 0; i < get_length(members); i++)
		get_member(json, &port, get_item(json, members, i, json_type_object));
	snapshot_add_port(snapshot, &port);
	port_free(&port);
}
