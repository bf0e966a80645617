// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The collector loop. To count traffic, it ties discovery, the registry and the sources together.
 * The other modes read only the ports and a listing.
 */
#include "collect/collect.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collect/comparison.h"
#include "collect/connections/connections.h"
#include "collect/discovery/children.h"
#include "collect/events/events.h"
#include "collect/gpu/gpus.h"
#include "collect/gpu/reader.h"
#include "collect/interval.h"
#include "collect/inventory.h"
#include "collect/ports/ports.h"
#include "collect/registry/psn.h"
#include "collect/survey.h"
#include "host/bpf/object.h"
#include "host/firmware.h"
#include "host/system.h"
#include "host/teardown.h"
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

struct collector {
	struct ports *ports;	 /* NULL if they are not wanted */
	struct gpus *gpus;	 /* likewise, or if there are none */
	uint64_t taken_ns;	 /* only with no ports */
	struct listing *listing; /* only for COLLECT_QP_LIST */
	struct snapshot listed;
	/* The rest is only for COLLECT_TRAFFIC. */
	const struct trace_settings *settings;
	struct inventory inventory;
	struct registry *registry; /* the inventory's; NULL in the other modes */
	struct children_bpf *children;
	struct sources sources;
	struct connections *connections; /* NULL if they are not wanted */
	struct comparer *comparer;	 /* NULL unless their attributes or events are */
	struct calls calls;
	struct async_bpf *async;
	struct event_log event_log;
	struct interval interval;
	ino_t module_inodes[ARRAY_SIZE(modules)];
	uint64_t next_tick_ns;
};

static void assign(struct collector *self, struct qp *qp)
{
	uint64_t again_ns = sources_assign(&self->sources, qp);

	registry_schedule(self->registry, qp, 0);
	registry_schedule(self->registry, qp, again_ns);
	if (self->connections)
		connections_follow(self->connections, qp);
}

/* If the rate limit allows no query now, the query for the report serves instead. */
static void check_first_psn(struct collector *self, struct qp *qp)
{
	uint64_t due_ns = psn_query_due(qp);

	if (due_ns > clock_ns())
		registry_schedule(self->registry, qp, due_ns);
	else if (due_ns)
		queries_ask(&self->inventory.queries, qp);
}

/* Does whatever is due, and returns when more will be. */
static uint64_t work(struct collector *self)
{
	struct registry *registry = self->registry;
	uint64_t next_ns = inventory_scan(&self->inventory, false), now_ns;
	struct qp *qp, *next;

	next_ns = source_earlier(next_ns, sources_poll(&self->sources));
	now_ns = clock_ns();
	/* What becomes due meanwhile joins the list at its head, and waits for the next round. */
	for (qp = LIST_FIRST(&registry->due); qp; qp = next) {
		next = LIST_NEXT(qp, due.link);
		if (qp->due.ns <= now_ns) {
			assign(self, qp);
			check_first_psn(self, qp);
		}
	}
	if (registry->owners.has_new_owners)
		owners_name_tenants(&registry->owners);
	if (self->inventory.queue.count)
		inventory_update(&self->inventory);
	LIST_FOREACH(qp, &registry->due, due.link)
		next_ns = MIN(next_ns, qp->due.ns);
	return next_ns;
}

static bool named_have_ended(struct collector *self)
{
	struct owners *owners = &self->registry->owners;

	if (!owners->filter->pid_count || clock_ns() < self->next_tick_ns)
		return false;
	self->next_tick_ns = clock_ns() + TICK_NS;
	if (!owners_named_have_ended(owners))
		return false;
	/* The last of them may have forked just before. */
	inventory_update(&self->inventory);
	return owners_named_have_ended(owners);
}

/* The last updates before a report may have brought a QP, or ended one that gets no other. */
static void assign_latest(struct collector *self)
{
	struct qp *qp;

	LIST_FOREACH(qp, &self->registry->qps, link) {
		if (qp->due.ns == LONG_AGO || (qp->ended && qp->due.ns)) {
			assign(self, qp);
			if (psn_query_due(qp))
				registry_schedule(self->registry, qp, psn_query_due(qp));
		}
	}
}

/* Frees what has ended and been reported. */
static void remove_ended(struct collector *self)
{
	const struct owner *owner;
	const struct qp *qp;

	LIST_FOREACH(qp, &self->registry->qps, link)
		if (qp->ended)
			sources_release_cells(&self->sources, qp);
	LIST_FOREACH(owner, &self->registry->owners.list, link)
		if (owner->ended)
			children_forget(self->children, owner);
	registry_remove_ended(self->registry);
}

/* Returns the restarts that the modules loaded since the last call need. */
static unsigned int find_new_modules(struct collector *self)
{
	unsigned int restarts = 0;

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		if (system_module_is_new(modules[i].name, &self->module_inodes[i]))
			restarts |= modules[i].restarts;
	return restarts;
}

/*
 * Programs are relocated against the modules' BTF as they load, and kprobes die with their module.
 * So a module that is loaded later, or again, needs new programs. Call this just after a report.
 */
static int follow_modules(struct collector *self)
{
	unsigned int restarts = find_new_modules(self);
	struct hooks_missing missing;
	int err = restarts & RESTART_DISCOVERY ? discovery_start(&self->inventory.discovery) : 0;

	if (err) {
		log_line(
			"cannot start the BPF programs for a module that was loaded: %s; -v says more",
			strerror(-err));
		return err;
	}
	if (restarts & RESTART_CALLS && self->interval.calls) {
		calls_stop(&self->calls);
		calls_start(&self->calls, self->registry, self->settings);
	}
	if (restarts & RESTART_EVENTS && self->async) {
		hooks_stop(self->async);
		self->async = hooks_start(self->registry, &missing);
	}
	if (restarts & RESTART_DISCOVERY) {
		self->interval.restarted = true;
		self->registry->rescan_wanted = self->registry->lost_qps = true;
	}
	devx_follow_devices(&self->inventory.devx);
	return 0;
}

static int take_traffic(struct collector *self, struct snapshot *snapshot, bool last)
{
	bool is_baseline = !self->interval.start_ns;
	int err;

	object_forget_btf();
	inventory_refresh(&self->inventory);
	/* A PSN counts only if it is read after the sample that last found its QP changed. */
	if (self->connections && is_baseline)
		connections_catch_up(self->connections);
	self->interval.closing_ns = clock_ns();
	self->inventory.queries.reserve = ports_demand(self->ports);
	inventory_query_round(&self->inventory);
	if (self->settings->wants.events)
		comparer_query_peers(self->comparer);
	work(self);
	discovery_ask_addresses(&self->inventory.discovery);
	/* A poll of a QP that was freed meanwhile failed. Its last update says what it held. */
	work(self);
	assign_latest(self);
	children_hint(&self->registry->owners);
	if (self->ports && last && !is_baseline)
		ports_make_due(self->ports);
	if (self->ports)
		ports_read(self->ports, snapshot);
	err = interval_close(&self->interval, snapshot, last);
	if (self->connections && !err)
		connections_report(self->connections, snapshot, self->interval.closing_ns,
				   !devx_is_pending(&self->inventory.devx));
	if (self->comparer)
		comparer_report(self->comparer, snapshot);
	owners_mark_stalled(&self->registry->owners, snapshot);
	remove_ended(self);
	return err || last ? err : follow_modules(self);
}

static void start_calls(struct collector *self)
{
	struct registry *registry = self->registry;
	struct hooks_missing missing = {};

	registry_observe(registry, (struct observer){ self, .updated = calls_take_update });
	calls_start(&self->calls, registry, self->settings);
	self->interval.calls = &self->calls;
	if (!self->settings->wants.events)
		return;
	self->event_log.slot = registry_observe(
		registry, (struct observer){ &self->event_log, .updated = describe_update });
	self->async = hooks_start(registry, &missing);
	if (missing.text[0])
		log_line("these events cannot be seen here: %s; `rdmasnoop doctor` says why",
			 missing.text);
}

static void sample(void *sources, const struct source *source, struct qp_sample *samples,
		   size_t count)
{
	sources_sample(sources, source, samples, count);
}

static int start_programs(struct collector *self, const struct trace_settings *settings)
{
	int err;

	find_new_modules(self);
	err = inventory_start_programs(&self->inventory, settings);
	if (err) {
		log_line("cannot start the BPF programs: %s; %s", strerror(-err),
			 object_memlock_fix(err) ?: "is the kernel locked down? -v says more");
		return err;
	}
	if (!self->registry->has_btf)
		log_line(
			"%s, so a few figures are unseen, such as QP 1's traffic and kernel ULPs' calls; `rdmasnoop doctor` has the fix",
			self->registry->why_no_btf);
	if (settings->wants.calls)
		start_calls(self);
	if (settings->wants.events || settings->wants.attributes)
		self->interval.comparer = self->comparer = comparer_start(&self->inventory);
	if (settings->wants.connections)
		self->connections = connections_start(self->registry, settings,
						      (struct sampler){ sample, &self->sources });
	if (settings->filter.children)
		err = children_follow(&self->children, &self->registry->owners,
				      self->registry->maps);
	return err ?: sources_start(&self->sources, self->registry, settings);
}

static const char *name_owners(size_t count, size_t ulps)
{
	if (count && ulps == count)
		return count == 1 ? "kernel ULP is" : "kernel ULPs are";
	if (count && !ulps)
		return count == 1 ? "process is" : "processes are";
	return "processes or kernel ULPs are";
}

static void say_matches(const struct registry *registry)
{
	const struct owner *owner;
	size_t count = 0, ulps = 0;

	LIST_FOREACH(owner, &registry->owners.list, link) {
		count += owner->selected && !owner->ended;
		ulps += owner->selected && !owner->ended && !owner_is_process(owner);
	}
	if (filter_names_tenants(registry->filter))
		log_line("%zu process%s now; later ones are included too", count,
			 count == 1 ? " matches" : "es match");
	else
		log_line("%zu %s named '%s' now; later ones are included too", count,
			 name_owners(count, ulps), registry->filter->comm);
}

static void find_older_qps(struct collector *self, const struct trace_settings *settings)
{
	/* The fork updates so far decide whose QPs are wanted. */
	inventory_update(&self->inventory);
	/* A command that has yet to start has none. */
	if (settings->held_pid)
		self->inventory.devx.wants_walk = false;
	else
		discovery_begin(&self->inventory.discovery);
	inventory_await_scan(&self->inventory, settings->awaits_listing ?
						       UINT64_MAX :
						       clock_ns() + LISTING_TIMEOUT_NS);
	work(self);
	inventory_query_stale(&self->inventory, clock_ns() + QUERY_TIMEOUT_NS);
	firmware_await_report(ports_demand(self->ports) + queries_demand(&self->inventory.queries));
}

/* It comes before the ports, since their first interval would include the wait for NVML. */
static int open_gpus(struct collector *self, const struct trace_settings *settings)
{
	struct topology topology = {};
	struct sysfs sysfs;
	int err;

	if (!settings->gpus.wanted)
		return 0;
	err = sysfs_open(&sysfs, settings->ports.sysfs, settings->host_root);
	if (err)
		return err;
	survey_add_gpus(&topology, &sysfs);
	self->gpus = gpus_open(&topology, &sysfs, settings);
	topology_clear(&topology);
	return 0;
}

int collector_serve_gpus(char *const *arguments)
{
	return arguments[0] && arguments[1] ? gpu_reader_serve(arguments[0], arguments[1]) :
					      -EINVAL;
}

/* On return every QP is being counted, unless listing them is slow: then reports say so. */
static int start_traffic(struct collector *self, const struct trace_settings *settings)
{
	struct snapshot baseline = {};
	int err;

	self->settings = settings;
	self->registry = &self->inventory.registry;
	inventory_init(&self->inventory, &settings->filter);
	self->inventory.devx.locates = true;
	self->registry->owners.wants_ancestors = settings->wants.origins;
	event_log_init(&self->event_log, self->registry, settings->wants.events,
		       settings->max_events);
	interval_init(&self->interval, &self->inventory, &self->sources, &self->event_log);
	err = preflight(self->registry, settings->host_root, true) ?: open_gpus(self, settings);
	if (!err && settings->ports.wants)
		err = ports_open(&self->ports, &settings->ports, &settings->filter,
				 settings->host_root, &self->registry->devices);
	if (!err)
		err = start_programs(self, settings);
	object_forget_btf();
	if (!err) {
		find_older_qps(self, settings);
		err = take_traffic(self, &baseline, true);
		snapshot_clear(&baseline);
	}
	if (!err && (settings->filter.comm || filter_names_tenants(&settings->filter)))
		say_matches(self->registry);
	return err;
}

int collector_start(struct collector **started, enum collector_mode mode,
		    const struct trace_settings *settings)
{
	struct collector *self = must_alloc(sizeof(*self));
	int err = 0;

	if (mode == COLLECT_TRAFFIC) {
		err = start_traffic(self, settings);
	} else if (settings->gpus.choice == GPUS_ONLY) {
		err = open_gpus(self, settings) ?: gpus_require_one(self->gpus);
		self->taken_ns = clock_ns();
	} else {
		if (mode == COLLECT_QP_LIST)
			err = listing_open(&self->listing, settings);
		err = err ?: open_gpus(self, settings);
		if (!err)
			err = ports_open(&self->ports, &settings->ports, &settings->filter,
					 settings->host_root, NULL);
		err = err ?: ports_require_one(self->ports);
	}
	if (err)
		collector_stop(self);
	else
		*started = self;
	return err;
}

void collector_stop(struct collector *self)
{
	if (!self)
		return;
	gpus_close(self->gpus);
	ports_close(self->ports);
	if (self->registry) {
		struct teardown teardown = teardown_begin();

		comparer_stop(self->comparer);
		connections_stop(self->connections);
		sources_stop(&self->sources);
		hooks_stop(self->async);
		calls_stop(&self->calls);
		event_log_clear(&self->event_log);
		children_stop(self->children);
		inventory_clear(&self->inventory);
		teardown_finish(&teardown);
	}
	listing_close(self->listing);
	snapshot_clear(&self->listed);
	free(self);
}

size_t collector_devices(const struct collector *self, struct device_summary **summaries)
{
	const struct devices *devices = &self->registry->devices;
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

enum wake_reason collector_wait(struct collector *self, uint64_t deadline_ns, int interrupt_fd)
{
	struct pollfd fds[1 + RECORDS_FDS] = { { interrupt_fd, POLLIN, 0 } };

	if (self->registry)
		records_watch(self->inventory.queue.records, &fds[1]);
	do {
		uint64_t wake_ns = gpus_poll(self->gpus, deadline_ns), now_ns;
		struct timespec delay;

		wake_ns = MIN(wake_ns, deadline_ns);
		if (self->registry) {
			uint64_t query_ns = inventory_query_due(&self->inventory);
			uint64_t work_ns = work(self);

			if (named_have_ended(self))
				return WAKE_ENDED;
			wake_ns = MIN(MIN(work_ns, query_ns), wake_ns);
			if (self->connections)
				wake_ns = MIN(wake_ns, connections_poll(self->connections));
			if (self->registry->filter->pid_count)
				wake_ns = MIN(wake_ns, self->next_tick_ns);
		}
		now_ns = clock_ns();
		delay = timespec_of(wake_ns > now_ns ? wake_ns - now_ns : 0);
		if (ppoll(fds, self->registry ? ARRAY_SIZE(fds) : 1, &delay, NULL) > 0 &&
		    fds[0].revents)
			return WAKE_INTERRUPTED;
	} while (clock_ns() < deadline_ns);
	return self->listing && listing_has_ended(self->listing) ? WAKE_ENDED : WAKE_DEADLINE;
}

static void add_listed(struct collector *self, struct snapshot *snapshot)
{
	if (clock_ns() >= listing_next_ns(self->listing)) {
		snapshot_clear(&self->listed);
		/*
		 * A listing that failed midway has logged why, and its rows are still worth
		 * showing.
		 */
		listing_take(self->listing, &self->listed, 0);
	}
	for (size_t i = 0; i < self->listed.count; i++)
		snapshot_copy_row(snapshot, &self->listed.rows[i]);
}

static void take_ports(struct collector *self, struct snapshot *snapshot, bool last)
{
	if (self->ports) {
		if (last)
			ports_make_due(self->ports);
		snapshot->seconds = ports_read(self->ports, snapshot);
	} else {
		snapshot->seconds = (double)(clock_ns() - self->taken_ns) / NS_PER_SECOND;
		self->taken_ns = clock_ns();
	}
	snapshot->time = clock_wall();
	if (self->listing)
		add_listed(self, snapshot);
}

int collector_take(struct collector *self, struct snapshot *snapshot, bool last)
{
	int err = 0;

	if (self->registry)
		err = take_traffic(self, snapshot, last);
	else
		take_ports(self, snapshot, last);
	gpus_read(self->gpus, snapshot, last);
	if (!err)
		ports_finish(self->ports, snapshot);
	return err;
}
