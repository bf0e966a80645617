// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/comparison.h"

#include <stdlib.h>
#include <string.h>

#include "host/firmware.h"
#include "model/mismatch.h"
#include "model/names.h"

/* A peer that is not connected yet is asked for again at so many reports. */
#define MAX_PEER_QUERIES 3
/* In one report. */
#define MAX_QUERIES 64

struct comparer *comparer_start(struct inventory *inventory)
{
	struct comparer *comparer = must_alloc(sizeof(*comparer));

	comparer->inventory = inventory;
	comparer->local.registry = &inventory->registry;
	attributes_start(&comparer->attributes, &inventory->registry);
	return comparer;
}

void comparer_stop(struct comparer *comparer)
{
	if (!comparer)
		return;
	attributes_stop(&comparer->attributes);
	local_peers_clear(&comparer->local);
	free(comparer);
}

/* Fills `ends` on first use. */
static bool find_other(struct comparer *comparer, struct qp_ends *ends, const struct kept_end *kept,
		       uint64_t time_ns, bool is_lenient, struct comparison *comparison)
{
	const struct local_peers *local = &comparer->local;
	uint64_t since_ns = kept->seen.since_ns;

	if (!ends->numbers.count) {
		attributes_list(&comparer->attributes, ends);
		local_peers_read_addresses(&comparer->local);
		for (size_t i = 0; i < local->address_count; i++)
			qp_ends_add_address(
				ends,
				(struct site){ THIS_HOST, local->addresses[i].device->info.name },
				&local->addresses[i].address);
	}
	*comparison = (struct comparison){ kept->seen.end,
					   since_ns ? (int64_t)(time_ns - since_ns) : UNKNOWN,
					   .other = qp_end_unknown };
	return qp_ends_find(ends, (struct site){ THIS_HOST, kept->device->info.name }, time_ns,
			    is_lenient, comparison);
}

/*
 * With BTF, the hook on the query reports the QP. Without, the registry has no older QP that is not
 * selected, so the answer is kept with the one that is connected to it.
 */
static bool query_peer(struct comparer *comparer, struct kept_end *kept,
		       const struct device *device)
{
	struct netlink_answer answer;

	if (!firmware_take(device_cost(device, COST_QP_QUERY),
			   comparer->inventory->queries.reserve))
		return false;
	route_query(&comparer->inventory->discovery.route, device, 0, kept->seen.end.peer.qpn,
		    &answer);
	if (answer.path.is_known && !kept->stranger) {
		struct seen_end seen = { .end = attributes_of_answer(device, &answer) };

		kept->stranger = must_copy(&seen, sizeof(seen));
		kept->strangers_device = device;
	}
	return true;
}

/* Netlink knows no DEVX QP and no XRC target, and must not be asked for QP 0 or QP 1. */
static bool may_need_query(const struct qp *qp, const struct kept_end *kept)
{
	return kept && kept->device && kept->peer_queries < MAX_PEER_QUERIES && qp->selected &&
	       !qp->identity.is_devx && qp->type == QP_TYPE_RC && kept->seen.end.peer.qpn > 1;
}

void comparer_query_peers(struct comparer *comparer)
{
	const struct registry *registry = &comparer->inventory->registry;
	struct qp_ends ends = {};
	unsigned int queries = 0;
	struct qp *qp;

	if (!filter_names_processes(registry->filter) && !registry->filter->device)
		return;
	LIST_FOREACH(qp, &registry->qps, link) {
		struct kept_end *kept = attributes_of(&comparer->attributes, qp);
		const struct device *device;
		struct comparison known;

		if (!may_need_query(qp, kept))
			continue;
		device = local_peer_device(&comparer->local, qp);
		if (!device || (find_other(comparer, &ends, kept, clock_ns(), false, &known) &&
				known.other.attributes.access != UNKNOWN))
			kept->peer_queries = MAX_PEER_QUERIES;
		else if (queries++ < MAX_QUERIES && query_peer(comparer, kept, device))
			kept->peer_queries++;
	}
	qp_ends_clear(&ends);
}

/* A flush only follows from another failure, and a command that fails is about one end alone. */
static bool is_failure_of_connection(const struct rdma_event *event)
{
	return event->error[0] && strcmp(event->error, name_of_status(STATUS_FLUSHED)) != 0 &&
	       (!strcmp(event->name, "completion_error") || !strcmp(event->name, "async"));
}

void comparer_explain(struct comparer *comparer, struct event_log *event_log)
{
	struct qp_ends ends = {};

	for (size_t i = 0; i < event_log->count; i++) {
		struct logged_event *item = &event_log->items[i];
		struct rdma_event *event = &item->event;
		const struct qp *qp = is_failure_of_connection(event) ?
					      registry_find_id(event_log->registry, &item->qp) :
					      NULL;
		const struct kept_end *kept =
			qp ? attributes_at(&comparer->attributes, qp, item->meta.time_ns) : NULL;

		if (!kept || !kept->device)
			continue;
		event->qp.local = kept->seen.end.local;
		event->qp.peer = kept->seen.end.peer;
		event->comparison = must_alloc(sizeof(*event->comparison));
		if (find_other(comparer, &ends, kept, item->meta.time_ns,
			       mismatch_may_be_of_numbers(event->error), event->comparison))
			mismatch_explain(event);
	}
	qp_ends_clear(&ends);
}

/* The connections are in the registry's order. */
void comparer_report(struct comparer *comparer, struct snapshot *snapshot)
{
	size_t next = 0;
	struct qp *qp;

	LIST_FOREACH(qp, &comparer->inventory->registry.qps, link) {
		const struct kept_end *latest =
			attributes_at(&comparer->attributes, qp, UINT64_MAX);
		struct kept_end *kept = attributes_of(&comparer->attributes, qp);
		bool is_second = kept && kept == latest && kept->was_reset;
		struct connection *connection;

		if (kept)
			kept->was_reset = false;
		if (next == snapshot->connection_count ||
		    snapshot->connections[next].qp.serial != qp->identity.serial)
			continue;
		connection = &snapshot->connections[next++];
		if (latest)
			connection->attributes = latest->seen.end.attributes;
		/* A failure in this interval may be that of the connection before. */
		if (is_second)
			connection->attributes.first_rq_psn = UNKNOWN;
	}
}
