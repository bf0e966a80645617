// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recording/encode.h"

#include <stdlib.h>
#include <string.h>

#include "model/names.h"
#include "util/util.h"
#include "view/events.h"
#include "view/json.h"
#include "view/json_put.h"
#include "view/port_data.h"

static bool says_nothing(json_object *value)
{
	return !value ||
	       (json_object_is_type(value, json_type_array) && !json_object_array_length(value));
}

static json_object *without_nulls(json_object *object)
{
	struct lh_entry *entry, *next;

	lh_foreach_safe(json_object_get_object(object), entry,
			next) if (says_nothing(lh_entry_v(entry)))
		json_object_object_del(object, lh_entry_k(entry));
	return object;
}

static void put_histograms(json_object *object, const struct row *row)
{
	json_object *histograms = new_object();
	char name[UCX_OP_SIZE];

	for (int op = 0; op < OP_COUNT; op++)
		if (row->ops[op].wrs)
			put(histograms, name_of_op(op), new_buckets(row->buckets[op]));
	for (int function = 0; row->ucx && function < UCX_FUNCTIONS; function++)
		if (row->ucx->calls[function].wrs)
			put_named(histograms, ucx_op(name, function),
				  new_buckets(row->ucx->buckets[function]));
	for (int measure = MEASURE_MR_SIZE; row->control.buckets && measure < MEASURES; measure++)
		put(histograms, name_of_measure(measure),
		    new_buckets(row->control.buckets[measure]));
	put(object, "histograms", histograms);
}

static void put_unless_zero(json_object *object, const char *name, uint64_t count)
{
	put_count(object, name, count, count);
}

json_object *encode_row(const struct row *row)
{
	json_object *object = json_interval_object(row);

	put_number(object, "start", row->owner.start);
	put_number(object, "serial", row->qp.serial);
	put_flag(object, "aside", true, row->aside);
	put_flag(object, "within_port", true, row->within_port);
	put_unless_zero(object, "unread_sends", row->unread_sends);
	put_unless_zero(object, "unread_receives", row->unread_receives);
	put_unless_zero(object, "sq_psns_least", row->sq_psns.whole ? 0 : row->sq_psns.count);
	put_unless_zero(object, "rq_psns_least", row->rq_psns.whole ? 0 : row->rq_psns.count);
	put_unless_zero(object, "reg_mr_ns", row->control.reg_ns);
	put_histograms(object, row);
	return without_nulls(object);
}

json_object *encode_origin(const struct origin *origin)
{
	char *text = origin->cgroup ? must_have(strdup(origin->cgroup)) : NULL, *rest = text;
	json_object *object = new_object(), *list;

	put_number(object, "pid", origin->pid);
	put_number(object, "start", origin->start);
	list = origin->ancestors[0] ? put_array(object, "ancestors") : NULL;
	for (int i = 0; i < MAX_ANCESTORS && origin->ancestors[i]; i++)
		json_object_array_add(list, new_count(origin->ancestors[i], true));
	list = text ? put_array(object, "cgroups") : NULL;
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (line[0])
			append_text(list, line);
	free(text);
	return object;
}

json_object *encode_event(const struct rdma_event *event, const char *host)
{
	json_object *object = events_json(event, host);

	put_number(object, "start", event->owner.start);
	return object;
}

static bool was_held(const struct port *port)
{
	for (size_t i = 0; i < port->counter_count; i++)
		if (port->counters[i].state == COUNTER_HELD)
			return true;
	return false;
}

json_object *encode_ports(const struct snapshot *snapshot)
{
	json_object *ports = must_have(json_object_new_array());

	for (size_t i = 0; i < snapshot->port_count; i++) {
		struct port port = snapshot->ports[i];

		/* What is read less often counts in the interval of its next reading. */
		for (int sum = TRAFFIC_SUMS; was_held(&port) && sum < PORT_SUMS; sum++)
			port.sums[sum] = (struct port_figure){ 0, port.totals[sum].known,
							       port.totals[sum].partial };
		port_data_put_account(append_object(ports), &port);
	}
	return ports;
}
