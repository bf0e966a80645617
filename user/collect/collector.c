// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The collector loop. To count traffic, its tracer ties discovery, the registry and the sources
 * together. The other modes read only the ports and a listing.
 */
#include "collect/collect.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collect/discovery/children.h"
#include "collect/events/events.h"
#include "collect/interval.h"
#include "collect/inventory.h"
#include "collect/ports/ports.h"
#include "collect/registry/psn.h"
#include "host/bpf/object.h"
#include "host/firmware.h"
#include "host/system.h"
#include "util/util.h"

/* How soon the end of the -p processes is noticed. */
#define TICK_NS (100 * NS_PER_MS)
/* How long start-up waits for the limit on firmware commands: to list QPs, and to query them. */
#define LISTING_TIMEOUT_NS (3 * NS_PER_SECOND)
#define QUERY_TIMEOUT_NS (1100 * NS_PER_MS)

/* Which programs have to be restarted when a module is loaded. */
enum {
	RESTART_DISCOVERY = 1 << 0,
	RESTART_CALLS = 1 << 1,
	RESTART_EVENTS = 1 << 2,
};

/* The modules that are hooked, but for ib_core, which our netlink socket keeps loaded. */
static const struct {
	const char *name;
	unsigned int restarts;
} modules[] = {
	{ "ib_uverbs", RESTART_DISCOVERY | RESTART_CALLS | RESTART_EVENTS },
	{ "mlx5_ib", RESTART_DISCOVERY | RESTART_EVENTS },
	{ "rdma_rxe", RESTART_DISCOVERY },
	{ "rdma_cm", RESTART_EVENTS },
	{ "rdma_ucm", RESTART_EVENTS },
	{ "mlx5_core", RESTART_EVENTS },
};

struct tracer {
	const struct trace_settings *settings;
	struct inventory inventory;
	struct registry *registry; /* the inventory's */
	struct children_bpf *children;
	struct sources sources;
	struct calls calls;
	struct async_bpf *async;
	struct event_log event_log;
	struct interval interval;
	struct ports *ports; /* NULL if they are not wanted */
	ino_t module_inodes[ARRAY_SIZE(modules)];
	uint64_t next_tick_ns;
};

struct collector {
	struct tracer *tracer;
	/* Without a tracer: */
	struct ports *ports;
	struct listing *listing; /* or NULL */
	struct snapshot listed;
};

static void assign(struct tracer *tracer, struct qp *qp)
{
	uint64_t again_ns = sources_assign(&tracer->sources, qp);

	registry_schedule(tracer->registry, qp, 0);
	registry_schedule(tracer->registry, qp, again_ns);
}

/* If the rate limit allows no query now, the query for the report serves instead. */
static void check_first_psn(struct tracer *tracer, struct qp *qp)
{
	uint64_t due_ns = psn_query_due(qp);

	if (due_ns > clock_ns())
		registry_schedule(tracer->registry, qp, due_ns);
	else if (due_ns)
		queries_ask(&tracer->inventory.queries, qp);
}

/* Does whatever is due, and returns when more will be. */
static uint64_t work(struct tracer *tracer)
{
	struct registry *registry = tracer->registry;
	uint64_t next_ns = inventory_scan(&tracer->inventory, false), now_ns;
	struct qp *qp, *next;

	next_ns = source_earlier(next_ns, sources_poll(&tracer->sources));
	now_ns = clock_ns();
	/* What becomes due meanwhile joins the list at its head, and waits for the next round. */
	for (qp = LIST_FIRST(&registry->due); qp; qp = next) {
		next = LIST_NEXT(qp, due.link);
		if (qp->due.ns <= now_ns) {
			assign(tracer, qp);
			check_first_psn(tracer, qp);
		}
	}
	if (registry->owners.has_new_owners)
		owners_name_tenants(&registry->owners);
	if (tracer->inventory.queue.count)
		inventory_update(&tracer->inventory);
	LIST_FOREACH(qp, &registry->due, due.link)
		next_ns = MIN(next_ns, qp->due.ns);
	return next_ns;
}

static bool named_have_ended(struct tracer *tracer)
{
	struct owners *owners = &tracer->registry->owners;

	if (!owners->filter->pid_count || clock_ns() < tracer->next_tick_ns)
		return false;
	tracer->next_tick_ns = clock_ns() + TICK_NS;
	if (!owners_named_have_ended(owners))
		return false;
	/* The last of them may have forked just before. */
	inventory_update(&tracer->inventory);
	return owners_named_have_ended(owners);
}

static enum wake_reason tracer_wait(struct tracer *tracer, uint64_t deadline_ns, int interrupt_fd)
{
	struct pollfd fds[] = { { interrupt_fd, POLLIN, 0 },
				{ ring_buffer__epoll_fd(tracer->inventory.queue.ring), POLLIN,
				  0 } };

	do {
		uint64_t query_ns = inventory_query_due(&tracer->inventory);
		uint64_t wake_ns = work(tracer), now_ns;
		struct timespec delay;

		if (named_have_ended(tracer))
			return WAKE_ENDED;
		wake_ns = MIN(MIN(wake_ns, query_ns), deadline_ns);
		if (tracer->registry->filter->pid_count)
			wake_ns = MIN(wake_ns, tracer->next_tick_ns);
		now_ns = clock_ns();
		delay = timespec_of(wake_ns > now_ns ? wake_ns - now_ns : 0);
		if (ppoll(fds, ARRAY_SIZE(fds), &delay, NULL) > 0 && fds[0].revents)
			return WAKE_INTERRUPTED;
	} while (clock_ns() < deadline_ns);
	return WAKE_DEADLINE;
}

/* The last updates before a report may have brought a QP, or ended one that gets no other. */
static void assign_latest(struct tracer *tracer)
{
	struct qp *qp;

	LIST_FOREACH(qp, &tracer->registry->qps, link) {
		if (qp->due.ns == LONG_AGO || (qp->ended && qp->due.ns)) {
			assign(tracer, qp);
			if (psn_query_due(qp))
				registry_schedule(tracer->registry, qp, psn_query_due(qp));
		}
	}
}

/* Frees what has ended and been reported. */
static void remove_ended(struct tracer *tracer)
{
	const struct owner *owner;
	const struct qp *qp;

	LIST_FOREACH(qp, &tracer->registry->qps, link)
		if (qp->ended)
			sources_release_cells(&tracer->sources, qp);
	LIST_FOREACH(owner, &tracer->registry->owners.list, link)
		if (owner->ended)
			children_forget(tracer->children, owner);
	registry_remove_ended(tracer->registry);
}

/* Returns the restarts that the modules loaded since the last call need. */
static unsigned int find_new_modules(struct tracer *tracer)
{
	unsigned int restarts = 0;

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		if (system_module_is_new(modules[i].name, &tracer->module_inodes[i]))
			restarts |= modules[i].restarts;
	return restarts;
}

/*
 * Programs are relocated against the modules' BTF as they load, and kprobes die with their module.
 * So a module that is loaded later, or again, needs new programs. Call this just after a report.
 */
static int follow_modules(struct tracer *tracer)
{
	unsigned int restarts = find_new_modules(tracer);
	struct hooks_missing missing;
	int err = restarts & RESTART_DISCOVERY ? discovery_start(&tracer->inventory.discovery) : 0;

	if (err) {
		log_line(
			"cannot start the BPF programs for a module that was loaded: %s; -v says more",
			strerror(-err));
		return err;
	}
	if (restarts & RESTART_CALLS && tracer->interval.calls) {
		calls_stop(&tracer->calls);
		calls_start(&tracer->calls, tracer->registry, tracer->settings);
	}
	if (restarts & RESTART_EVENTS && tracer->async) {
		hooks_stop(tracer->async);
		tracer->async = hooks_start(tracer->registry, &missing);
	}
	if (restarts & RESTART_DISCOVERY) {
		tracer->interval.restarted = true;
		tracer->registry->rescan_wanted = tracer->registry->lost_qps = true;
		devx_find_older(&tracer->inventory.devx);
	}
	return 0;
}

static int tracer_snapshot(struct tracer *tracer, struct snapshot *snapshot, bool last)
{
	bool is_baseline = !tracer->interval.start_ns;
	int err;

	inventory_refresh(&tracer->inventory);
	tracer->interval.closing_ns = clock_ns();
	tracer->inventory.queries.reserve = ports_demand(tracer->ports);
	inventory_query_round(&tracer->inventory);
	work(tracer);
	discovery_ask_addresses(&tracer->inventory.discovery);
	/* A poll of a QP that was freed meanwhile failed. Its last update says what it held. */
	work(tracer);
	assign_latest(tracer);
	children_hint(&tracer->registry->owners);
	if (tracer->ports && last && !is_baseline)
		ports_make_due(tracer->ports);
	if (tracer->ports)
		ports_read(tracer->ports, snapshot);
	err = interval_close(&tracer->interval, snapshot, last);
	remove_ended(tracer);
	return err || last ? err : follow_modules(tracer);
}

static void start_calls(struct tracer *tracer)
{
	struct registry *registry = tracer->registry;
	struct hooks_missing missing = {};

	registry_observe(registry, (struct observer){ tracer, .updated = calls_take_update });
	calls_start(&tracer->calls, registry, tracer->settings);
	tracer->interval.calls = &tracer->calls;
	if (!tracer->settings->wants.events)
		return;
	tracer->event_log.slot = registry_observe(
		registry, (struct observer){ &tracer->event_log, .updated = describe_update });
	tracer->async = hooks_start(registry, &missing);
	if (missing.text[0])
		log_line("these events cannot be seen here: %s; `rdmasnoop doctor` says why",
			 missing.text);
}

static int start_programs(struct tracer *tracer, const struct trace_settings *settings)
{
	int err;

	find_new_modules(tracer);
	err = inventory_start_programs(&tracer->inventory, settings->max_qps);
	if (err) {
		log_line("cannot start the BPF programs: %s; %s", strerror(-err),
			 object_memlock_fix(err) ?: "is the kernel locked down? -v says more");
		return err;
	}
	if (!tracer->registry->has_btf)
		log_line(
			"%s, so kernel ULPs, older QPs' peers, and most receives and errors are unseen; `rdmasnoop doctor` has the fix",
			tracer->registry->why_no_btf);
	if (settings->wants.calls)
		start_calls(tracer);
	if (settings->filter.children)
		err = children_follow(&tracer->children, &tracer->registry->owners,
				      tracer->inventory.maps);
	return err ?: sources_start(&tracer->sources, tracer->registry, settings);
}

static void say_matches(const struct registry *registry)
{
	const struct owner *owner;
	size_t count = 0;

	LIST_FOREACH(owner, &registry->owners.list, link)
		count += owner->selected && !owner->ended;
	if (filter_names_tenants(registry->filter))
		log_line("%zu process%s now; later ones are included too", count,
			 count == 1 ? " matches" : "es match");
	else
		log_line("%zu process%s named '%s' now; later ones are included too", count,
			 count == 1 ? " is" : "es are", registry->filter->comm);
}

static void find_older_qps(struct tracer *tracer, const struct trace_settings *settings)
{
	/* The fork updates so far decide whose QPs are wanted. */
	inventory_update(&tracer->inventory);
	/* A command that has yet to start has none. */
	if (!settings->held_pid)
		discovery_begin(&tracer->inventory.discovery);
	inventory_await_scan(&tracer->inventory, settings->awaits_listing ?
							 UINT64_MAX :
							 clock_ns() + LISTING_TIMEOUT_NS);
	devx_find_older(&tracer->inventory.devx);
	work(tracer);
	inventory_query_stale(&tracer->inventory, clock_ns() + QUERY_TIMEOUT_NS);
	firmware_await_report(ports_demand(tracer->ports) +
			      queries_demand(&tracer->inventory.queries));
}

static void tracer_stop(struct tracer *tracer)
{
	ports_close(tracer->ports);
	sources_stop(&tracer->sources);
	hooks_stop(tracer->async);
	calls_stop(&tracer->calls);
	event_log_clear(&tracer->event_log);
	children_stop(tracer->children);
	inventory_clear(&tracer->inventory);
	free(tracer);
}

/* On return every QP is being counted, unless listing them is slow: then reports say so. */
static int tracer_start(struct tracer *tracer, const struct trace_settings *settings)
{
	struct snapshot baseline = {};
	int err;

	tracer->settings = settings;
	tracer->registry = &tracer->inventory.registry;
	inventory_init(&tracer->inventory, &settings->filter);
	tracer->registry->owners.wants_ancestors = settings->wants.origins;
	event_log_init(&tracer->event_log, tracer->registry, settings->wants.events,
		       settings->max_events);
	interval_init(&tracer->interval, &tracer->inventory, &tracer->sources, &tracer->event_log);
	err = preflight(tracer->registry, settings->host_root, true);
	if (!err && settings->ports.wants)
		err = ports_open(&tracer->ports, &settings->ports, &settings->filter,
				 settings->host_root, &tracer->registry->devices);
	if (!err)
		err = start_programs(tracer, settings);
	if (!err) {
		find_older_qps(tracer, settings);
		err = tracer_snapshot(tracer, &baseline, true);
		snapshot_clear(&baseline);
	}
	if (!err && (settings->filter.comm || filter_names_tenants(&settings->filter)))
		say_matches(tracer->registry);
	return err;
}

int collector_start(struct collector **started, enum collector_mode mode,
		    const struct trace_settings *settings)
{
	struct collector *collector = must_alloc(sizeof(*collector));
	int err = 0;

	if (mode == COLLECT_TRAFFIC) {
		collector->tracer = must_alloc(sizeof(*collector->tracer));
		err = tracer_start(collector->tracer, settings);
	} else {
		if (mode == COLLECT_QP_LIST)
			err = listing_open(&collector->listing, settings);
		if (!err)
			err = ports_open(&collector->ports, &settings->ports, &settings->filter,
					 settings->host_root, NULL);
		err = err ?: ports_require_one(collector->ports);
	}
	if (err)
		collector_stop(collector);
	else
		*started = collector;
	return err;
}

void collector_stop(struct collector *collector)
{
	if (!collector)
		return;
	if (collector->tracer)
		tracer_stop(collector->tracer);
	ports_close(collector->ports);
	listing_close(collector->listing);
	snapshot_clear(&collector->listed);
	free(collector);
}

size_t collector_devices(const struct collector *collector, struct device_summary **summaries)
{
	const struct devices *devices = &collector->tracer->registry->devices;
	const struct device *device;
	size_t count = 0;

	*summaries = NULL;
	LIST_FOREACH(device, &devices->list, link) {
		struct device_summary *summary;

		if (!device->listed)
			continue;
		*summaries = must_grow(*summaries, count, sizeof(*summary));
		summary = &(*summaries)[count++];
		*summary = (struct device_summary){ .driver = device->driver,
						    .ports = MIN(device->info.ports,
								 SUMMARY_MAX_PORTS) };
		string_copy(summary->name, device->info.name);
		for (uint32_t i = 0; i < summary->ports && !device->info.addressed_by_ip; i++)
			summary->lids[i] = devices_await_port(devices, device, i + 1).lid;
	}
	return count;
}

enum wake_reason collector_wait(struct collector *collector, uint64_t deadline_ns, int interrupt_fd)
{
	struct pollfd interrupt = { interrupt_fd, POLLIN, 0 };

	if (collector->tracer)
		return tracer_wait(collector->tracer, deadline_ns, interrupt_fd);
	do {
		uint64_t now_ns = clock_ns();
		struct timespec delay =
			timespec_of(deadline_ns > now_ns ? deadline_ns - now_ns : 0);

		if (ppoll(&interrupt, 1, &delay, NULL) > 0)
			return WAKE_INTERRUPTED;
	} while (clock_ns() < deadline_ns);
	return collector->listing && listing_has_ended(collector->listing) ? WAKE_ENDED :
									     WAKE_DEADLINE;
}

static void add_listed(struct collector *collector, struct snapshot *snapshot)
{
	if (clock_ns() >= listing_next_ns(collector->listing)) {
		snapshot_clear(&collector->listed);
		/*
		 * A listing that failed midway has logged why, and its rows are still worth
		 * showing.
		 */
		listing_take(collector->listing, &collector->listed, 0);
	}
	for (size_t i = 0; i < collector->listed.count; i++)
		snapshot_copy_row(snapshot, &collector->listed.rows[i]);
}

int collector_take(struct collector *collector, struct snapshot *snapshot, bool last)
{
	if (collector->tracer)
		return tracer_snapshot(collector->tracer, snapshot, last);
	snapshot->seconds = ports_read(collector->ports, snapshot);
	snapshot->time = clock_wall();
	if (collector->listing)
		add_listed(collector, snapshot);
	return 0;
}
