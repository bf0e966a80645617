// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/collect.h"

#include <stdlib.h>
#include <sys/param.h>

#include "collect/discovery/children.h"
#include "collect/discovery/discovery.h"
#include "collect/discovery/query.h"
#include "collect/preflight.h"
#include "collect/rows.h"
#include "host/bpf/object.h"
#include "host/firmware.h"
#include "host/system.h"
#include "util/thread.h"
#include "util/util.h"

/* Between two listings it rests this many times as long as one ran, and at least the second. */
#define REST_FACTOR 4
#define MIN_REST_NS (50 * NS_PER_MS)
/* One that waits for the limit leaves this part of it, as `serve` may be running too. */
#define LEFT_FOR_OTHERS 8
#define SLOW_SECONDS 5

struct listing {
	struct registry registry;
	struct control control;
	struct discovery discovery;
	struct queries queries;
	struct maps *maps;
	uint64_t next_ns;
	uint64_t lost;
};

/* BPF adds to what netlink says. Where it cannot run, the listing does without. */
static void try_programs(struct listing *listing, uint32_t max_qps)
{
	if (!system_is_privileged() || !system_has_kernel_btf() || system_has_ftrace_off())
		return;
	object_setup();
	if (maps_create(&listing->maps, max_qps))
		return;
	listing->registry.maps = listing->maps;
	if (control_start(&listing->control, &listing->registry)) {
		control_stop(&listing->control);
		listing->registry.maps = NULL;
	}
}

int listing_open(struct listing **opened, const struct trace_settings *settings)
{
	struct listing *listing = must_alloc(sizeof(*listing));
	int err;

	registry_init(&listing->registry, &settings->filter);
	err = preflight(&listing->registry, settings->host_root, false);
	if (err) {
		listing_close(listing);
		return err;
	}
	try_programs(listing, settings->max_qps);
	queries_init(&listing->queries, &listing->registry, &listing->control);
	listing->discovery =
		(struct discovery){ .registry = &listing->registry, .control = &listing->control };
	*opened = listing;
	return 0;
}

void listing_close(struct listing *listing)
{
	if (!listing)
		return;
	discovery_stop(&listing->discovery);
	control_stop(&listing->control);
	registry_clear(&listing->registry);
	maps_destroy(listing->maps);
	free(listing);
}

/* Forgets what has ended. A card may have put any of the rest in ERR, with no event. */
static void catch_up(struct listing *listing)
{
	struct registry *registry = &listing->registry;
	struct qp *qp;

	owners_scan(&registry->owners);
	registry_refresh_devices(registry);
	control_drain(&listing->control);
	registry_review(registry);
	registry_sweep(registry, NULL, NULL);
	LIST_FOREACH(qp, &registry->qps, link)
		qp->stale = true;
	discovery_check_counts(&listing->discovery);
}

/* A QP that only netlink knows is found afresh each time, and would get a new serial. */
static int64_t lasting_serial(const struct qp *qp)
{
	return (int64_t)(qp->device->info.index % INT16_MAX + 1) << 40 |
	       (qp->identity.port & UINT16_MAX) << 24 | qp->identity.local.qpn;
}

static void say_if_slow(const struct listing *listing)
{
	const struct devices *devices = &listing->registry.devices;
	unsigned int cost = queries_demand(&listing->queries);
	const struct device *device;

	LIST_FOREACH(device, &devices->list, link)
		if (device->wanted && !listing->control.has_btf)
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
		discovery_begin(&listing->discovery);
	if (!deadline_ns) {
		discovery_advance(&listing->discovery);
		queries_round(&listing->queries);
		return 0;
	}
	if (!listing->next_ns)
		say_if_slow(listing);
	listing->queries.reserve = firmware_limit() / LEFT_FOR_OTHERS;
	err = discovery_finish(&listing->discovery, deadline_ns);
	queries_introduce(&listing->queries, deadline_ns);
	return err;
}

int listing_take(struct listing *listing, struct snapshot *snapshot, uint64_t deadline_ns)
{
	struct registry *registry = &listing->registry;
	uint64_t start_ns = thread_cpu_ns();
	const struct qp *qp;
	int err;

	if (listing->next_ns)
		catch_up(listing);
	if (registry->filter->children)
		children_follow(NULL, &registry->owners, NULL);
	err = find_qps(listing, deadline_ns);
	discover_the_rest(registry, &listing->control);
	children_hint(&registry->owners);
	owners_name_tenants(&registry->owners);
	if (listing->control.ring && control_lost(&listing->control) > listing->lost) {
		listing->lost = control_lost(&listing->control);
		registry->rescan_wanted = true;
		log_line("some QPs may be missing; raise --max-qps");
	}

	snapshot->time = clock_wall();
	LIST_FOREACH(qp, &registry->qps, link) {
		struct row *row;

		if (qp->ended || !registry_is_shown(registry, qp))
			continue;
		row = rows_add_qp(snapshot, qp);
		if (qp->unresolved && qp->device)
			row->qp.serial = lasting_serial(qp);
	}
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
	return listing->registry.filter->pid_count &&
	       owners_named_have_ended(&listing->registry.owners);
}
