// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/inventory.h"

#include <errno.h>

#include "host/bpf/object.h"
#include "host/firmware.h"

void inventory_init(struct inventory *inventory, const struct filter *filter)
{
	*inventory = (struct inventory){ .queue = { &inventory->registry },
					 .discovery.route = { &inventory->registry,
							      &inventory->queue } };
	registry_init(&inventory->registry, filter);
	queries_init(&inventory->queries, &inventory->discovery.route);
	devx_init(&inventory->devx, &inventory->discovery.route);
}

static void stop_programs(struct inventory *inventory)
{
	discovery_stop(&inventory->discovery);
	update_queue_clear(&inventory->queue);
	maps_destroy(inventory->maps);
	inventory->registry.maps = inventory->maps = NULL;
}

int inventory_start_programs(struct inventory *inventory, uint32_t max_qps)
{
	int err;

	object_setup();
	err = maps_create(&inventory->maps, max_qps);
	inventory->registry.maps = inventory->maps;
	if (!err)
		err = discovery_start(&inventory->discovery) ?:
			      update_queue_open_ring(&inventory->queue, inventory->maps);
	if (err)
		stop_programs(inventory);
	return err;
}

void inventory_clear(struct inventory *inventory)
{
	stop_programs(inventory);
	registry_clear(&inventory->registry);
}

void inventory_update(struct inventory *inventory)
{
	update_queue_read(&inventory->queue);
}

void inventory_refresh(struct inventory *inventory)
{
	/* Owners first: the updates of one that has ended by now are all in the ring buffer. */
	owners_scan(&inventory->registry.owners);
	registry_refresh_devices(&inventory->registry);
	inventory_update(inventory);
	registry_review(&inventory->registry);
}

uint64_t inventory_scan(struct inventory *inventory, bool waits)
{
	uint64_t start_ns = clock_ns(), next_ns;

	do {
		inventory_update(inventory);
		next_ns = discovery_scan(&inventory->discovery, start_ns, waits);
	} while (!next_ns);
	if (inventory->queue.count)
		inventory_update(inventory);
	return next_ns;
}

int inventory_await_scan(struct inventory *inventory, uint64_t deadline_ns)
{
	int err;

	do {
		inventory_scan(inventory, true);
		err = discovery_result(&inventory->discovery);
	} while (err == -EINPROGRESS && firmware_pause(deadline_ns));
	return err;
}

void inventory_query_round(struct inventory *inventory)
{
	queries_read_verbs(&inventory->queries);
	inventory_update(inventory);
	queries_round(&inventory->queries);
	inventory_update(inventory);
	queries_confirm(&inventory->queries);
	inventory_update(inventory);
}

void inventory_query_stale(struct inventory *inventory, uint64_t deadline_ns)
{
	struct qp *qp;

	queries_read_verbs(&inventory->queries);
	inventory_update(inventory);
	/* Updates add QPs at the head of the list, and only those of a scan remove any. */
	LIST_FOREACH(qp, &inventory->registry.qps, link) {
		if (qp->selected && !qp->ended && qp->evidence.stale) {
			queries_await(&inventory->queries, qp, deadline_ns);
			inventory_update(inventory);
		}
	}
}
