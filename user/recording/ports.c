// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Writes and reads the ports of a recording's interval. */
#include <string.h>

#include "recording/reader.h"
#include "recording/writer.h"
#include "view/json.h"
#include "view/json_put.h"

static bool was_held(const struct port *port)
{
	for (size_t i = 0; i < port->counter_count; i++)
		if (port->counters[i].state == COUNTER_HELD)
			return true;
	return false;
}

json_object *encode_ports(const struct snapshot *snapshot)
{
	json_object *ports = new_array();

	for (size_t i = 0; i < snapshot->port_count; i++) {
		struct port port = snapshot->ports[i];

		/* Counters that are read less often count in the interval of their next reading. */
		for (int sum = TRAFFIC_SUMS; was_held(&port) && sum < PORT_SUMS; sum++)
			port.sums[sum] = (struct port_figure){ 0, port.totals[sum].known,
							       port.totals[sum].partial };
		port_data_put_account(append_object(ports), &port);
	}
	return ports;
}

static struct port_figure get_figure(struct json_reader *json, json_object *object,
				     enum port_sum sum)
{
	return (struct port_figure){ get_count(json, object, name_of_sum(sum)),
				     get_has(object, name_of_sum(sum)), false };
}

void decode_port(struct json_reader *json, struct snapshot *snapshot, json_object *object)
{
	json_object *partial = get_typed(json, object, "partial", json_type_array);
	json_object *owned = get_inner(json, object, "accounted");
	json_object *rest = get_inner(json, object, "unaccounted");
	struct port port = { .number = get_count(json, object, "port"),
			     .rate_bps = get_number(json, object, "rate_bps"),
			     .sum_count = PORT_SUMS };

	get_into(json, object, "device", port.device);
	get_into(json, object, "state", port.state);
	get_into(json, object, "note", port.note);
	for (int sum = 0; sum < PORT_SUMS; sum++) {
		port.sums[sum] = get_figure(json, object, sum);
		for (size_t i = 0; i < get_length(partial); i++)
			port.sums[sum].partial |=
				!strcmp(get_string(json, partial, i), name_of_sum(sum));
	}
	for (int way = 0; way < DIRECTIONS; way++) {
		port.account.owned[way] = get_figure(json, owned, way).value;
		port.account.unaccounted[way] = get_figure(json, rest, way);
		port.account.has_owners |= port.account.owned[way] > 0;
	}
	snapshot_add_port(snapshot, &port);
}
