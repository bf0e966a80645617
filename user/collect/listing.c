// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/collect.h"

#include <stdlib.h>
#include <sys/param.h>

#include "collect/discovery/children.h"
#include "collect/ends.h"
#include "collect/inventory.h"
#include "collect/rows.h"
#include "host/firmware.h"
#include "host/system.h"
#include "util/thread.h"
#include "util/util.h"

/* The pause between listings is this multiple of the CPU time of one, or MIN_REST_NS if longer. */
#define REST_FACTOR 4
#define MIN_REST_NS (50 * NS_PER_MS)
/* A listing that waits leaves this fraction of the rate limit, as `serve` may be running too. */
#define LEFT_FOR_OTHERS 8
#define SLOW_SECONDS 5

struct listing {
	struct inventory inventory;
	uint64_t next_ns;
	uint64_t lost;
};

int listing_open(struct listing **opened, const struct trace_settings *settings)
{
	struct listing *listing = must_alloc(sizeof(*listing));
	int err;

	inventory_init(&listing->inventory, &settings->filter);
	err = preflight(&listing->inventory.registry, settings->host_root, false);
	if (err) {
		listing_close(listing);
		return err;
	}
	/* BPF adds to what netlink says. Where it cannot run, the listing does without. */
	if (system_is_privileged() && system_has_kernel_btf() && !system_has_ftrace_off())
		inventory_start_programs(&listing->inventory, settings);
	*opened = listing;
	return 0;
}

void listing_close(struct listing *listing)
{
	if (!listing)
		return;
	inventory_clear(&listing->inventory);
	free(listing);
}

/* Forgets what has ended. A NIC may have put any of the rest in ERR, with no update. */
static void catch_up(struct listing *listing)
{
	struct registry *registry = &listing->inventory.registry;
	struct qp *qp;

	inventory_refresh(&listing->inventory);
	registry_remove_ended(registry);
	LIST_FOREACH(qp, &registry->qps, link)
		qp->evidence.stale = true;
	discovery_check_counts(&listing->inventory.discovery);
}

static void say_if_slow(const struct listing *listing)
{
	const struct devices *devices = &listing->inventory.registry.devices;
	unsigned int cost = queries_demand(&listing->inventory.queries);
	const struct device *device;

	LIST_FOREACH(device, &devices->list, link)
		if (device->wanted && !listing->inventory.registry.has_btf)
			cost += device_cost(
				device, MAX(nldev_qp_count(devices->nldev, device->info.index), 0));
	if (cost > SLOW_SECONDS * firmware_limit())
		log_line(
			"querying %u QPs takes over %u s, at %u firmware commands a second; choose with -d, or raise --max-queries",
			cost, cost / firmware_limit(), firmware_limit());
}

static int find_qps(struct listing *listing, uint64_t deadline_ns)
{
	int err;

	if (!listing->next_ns)
		discovery_begin(&listing->inventory.discovery);
	if (!deadline_ns) {
		inventory_scan(&listing->inventory, false);
		inventory_query_round(&listing->inventory);
		return 0;
	}
	if (!listing->next_ns)
		say_if_slow(listing);
	listing->inventory.queries.reserve = firmware_limit() / LEFT_FOR_OTHERS;
	err = inventory_await_scan(&listing->inventory, deadline_ns);
	inventory_query_stale(&listing->inventory, deadline_ns);
	return err;
}

static uint64_t lost_updates(const struct maps *maps)
{
	uint64_t sum = 0;

	for (int cause = LOSS_DISCOVERY_MAP; maps && cause < LOSS_RAW_EVENT; cause++)
		sum += maps->state->lost[cause];
	return sum;
}

int listing_take(struct listing *listing, struct snapshot *snapshot, uint64_t deadline_ns)
{
	struct registry *registry = &listing->inventory.registry;
	uint64_t start_ns = thread_cpu_ns();
	const struct qp *qp;
	int err;

	if (listing->next_ns)
		catch_up(listing);
	if (registry->filter->children)
		children_follow(NULL, &registry->owners, NULL);
	err = find_qps(listing, deadline_ns);
	discovery_ask_addresses(&listing->inventory.discovery);
	inventory_update(&listing->inventory);
	children_hint(&registry->owners);
	owners_name_tenants(&registry->owners);
	if (lost_updates(registry->maps) > listing->lost) {
		listing->lost = lost_updates(registry->maps);
		registry->rescan_wanted = true;
		log_line("some QPs may be missing; raise --max-qps");
	}

	snapshot->time = clock_wall();
	LIST_FOREACH(qp, &registry->qps, link)
		if (!qp->ended && registry_is_shown(registry, qp))
			rows_add_qp(snapshot, qp);
	ends_join(registry, snapshot);
	listing->next_ns =
		clock_ns() + MAX(REST_FACTOR * (thread_cpu_ns() - start_ns), MIN_REST_NS);
	return err;
}

uint64_t listing_next_ns(const struct listing *listing)
{
	return listing->next_ns;
}

bool listing_has_ended(struct listing *listing)
{
	return listing->inventory.registry.filter->pid_count &&
	       owners_named_have_ended(&listing->inventory.registry.owners);
}
