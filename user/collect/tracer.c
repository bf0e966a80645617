// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/tracer.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collect/counts.h"
#include "collect/discovery/children.h"
#include "collect/discovery/discovery.h"
#include "collect/discovery/query.h"
#include "collect/events/describe.h"
#include "collect/events/hooks.h"
#include "collect/interval.h"
#include "collect/modules.h"
#include "collect/ports/exclusive_owner.h"
#include "collect/ports/ports.h"
#include "collect/preflight.h"
#include "collect/registry/psn.h"
#include "collect/source/mlx5/cqe.h"
#include "host/bpf/object.h"
#include "host/firmware.h"
#include "util/util.h"

/* How soon the end of the -p processes is noticed. */
#define TICK_NS (100 * NS_PER_MS)
/* How long start-up waits for the limit on firmware commands: to list QPs, and to query them. */
#define LISTING_PATIENCE_NS (3 * NS_PER_SECOND)
#define QUERY_PATIENCE_NS (1100 * NS_PER_MS)

struct tracer {
	struct registry registry;
	struct maps *maps;
	struct control control;
	struct discovery discovery;
	struct queries queries;
	struct children_bpf *children;
	struct sources sources;
	struct calls calls;
	struct async_bpf *async;
	struct event_log event_log;
	struct interval interval;
	struct ports *ports; /* NULL if they are not wanted */
	struct carry carry;
	struct modules modules;
	uint64_t next_tick_ns;
};

static void look_at(struct tracer *tracer, struct qp *qp)
{
	struct registry *registry = &tracer->registry;
	uint64_t again_ns = sources_watch(&tracer->sources, qp);

	registry_schedule(registry, qp, 0);
	if (again_ns)
		registry_schedule(registry, qp, again_ns);
	/* With no query to spare, the one for the report will do. */
	if (psn_query_due(qp) && psn_query_due(qp) <= clock_ns() &&
	    !queries_ask(&tracer->queries, qp))
		return;
	if (psn_query_due(qp))
		registry_schedule(registry, qp, psn_query_due(qp));
}

/* Does whatever is due, and returns when more will be. */
static uint64_t work(struct tracer *tracer)
{
	struct registry *registry = &tracer->registry;
	uint64_t next_ns, now_ns;
	struct qp *qp, *next;

	control_drain(&tracer->control);
	next_ns = discovery_advance(&tracer->discovery);
	next_ns = source_earlier(next_ns, sources_poll(&tracer->sources));
	now_ns = clock_ns();
	/* What becomes due meanwhile joins the list at its head, and waits for the next round. */
	for (qp = LIST_FIRST(&registry->due); qp; qp = next) {
		next = LIST_NEXT(qp, due_link);
		if (qp->due_ns <= now_ns)
			look_at(tracer, qp);
	}
	if (registry->owners.has_newcomers)
		owners_name_tenants(&registry->owners);
	LIST_FOREACH(qp, &registry->due, due_link)
		next_ns = MIN(next_ns, qp->due_ns);
	return next_ns;
}

static bool named_have_ended(struct tracer *tracer)
{
	struct owners *owners = &tracer->registry.owners;

	if (!owners->filter->pid_count || clock_ns() < tracer->next_tick_ns)
		return false;
	tracer->next_tick_ns = clock_ns() + TICK_NS;
	if (!owners_named_have_ended(owners))
		return false;
	/* The last of them may have forked just before. */
	control_drain(&tracer->control);
	return owners_named_have_ended(owners);
}

enum wake_reason tracer_wait(struct tracer *tracer, uint64_t deadline_ns, int interrupt_fd)
{
	struct pollfd fds[] = { { interrupt_fd, POLLIN, 0 },
				{ control_fd(&tracer->control), POLLIN, 0 } };

	do {
		uint64_t query_ns = queries_keep_up(&tracer->queries);
		uint64_t wake_ns = work(tracer), now_ns;
		struct timespec delay;

		if (named_have_ended(tracer))
			return WAKE_ENDED;
		wake_ns = MIN(MIN(wake_ns, query_ns), deadline_ns);
		if (tracer->registry.filter->pid_count)
			wake_ns = MIN(wake_ns, tracer->next_tick_ns);
		now_ns = clock_ns();
		delay = timespec_of(wake_ns > now_ns ? wake_ns - now_ns : 0);
		if (ppoll(fds, ARRAY_SIZE(fds), &delay, NULL) > 0 && fds[0].revents)
			return WAKE_INTERRUPTED;
	} while (clock_ns() < deadline_ns);
	return WAKE_DEADLINE;
}

/* A query reads events, which may end a QP after its turn. It gets no other report. */
static void look_at_ended(struct tracer *tracer)
{
	struct qp *qp;

	LIST_FOREACH(qp, &tracer->registry.qps, link)
		if (qp->ended && qp->due_ns)
			look_at(tracer, qp);
}

static void forget_owner(void *context, struct owner *owner)
{
	struct tracer *tracer = context;

	sources_forget(&tracer->sources, owner);
	children_forget(tracer->children, owner);
}

/* Frees what has ended and been reported. */
static void sweep(struct tracer *tracer)
{
	const struct qp *qp;

	LIST_FOREACH(qp, &tracer->registry.qps, link)
		if (qp->ended)
			counts_release(&tracer->registry, qp);
	registry_sweep(&tracer->registry, forget_owner, tracer);
}

static void restart_calls(struct tracer *tracer)
{
	struct calls_settings settings = tracer->calls.settings;

	calls_stop(&tracer->calls);
	calls_start(&tracer->calls, &tracer->registry, &settings);
}

/*
 * Programs are fitted to the modules' types as they load, and kprobes die with their module. So
 * a module that is loaded later, or again, needs new ones. Call it just after a report.
 */
static int follow_modules(struct tracer *tracer)
{
	unsigned int news = modules_take_news(&tracer->modules);
	struct hooks_missing missing;
	int err = news & NEWS_FOR_QPS ? control_restart(&tracer->control) : 0;

	if (err) {
		log_line(
			"cannot start the BPF programs for a module that was loaded: %s; -v says more",
			strerror(-err));
		return err;
	}
	if (news & NEWS_FOR_CALLS && tracer->interval.calls)
		restart_calls(tracer);
	if (news & NEWS_FOR_EVENTS && tracer->async) {
		hooks_stop(tracer->async);
		tracer->async = hooks_start(&tracer->registry, &missing);
	}
	if (news & NEWS_FOR_QPS) {
		tracer->interval.restarted = true;
		tracer->registry.rescan_wanted = tracer->registry.lost_qps = true;
		discover_devx_doubts(&tracer->registry);
	}
	return 0;
}

int tracer_snapshot(struct tracer *tracer, struct snapshot *snapshot, bool last)
{
	struct registry *registry = &tracer->registry;
	bool is_baseline = !tracer->interval.start_ns;
	int err;

	/* Owners first: the events of one that has ended by now are all in the ring. */
	owners_scan(&registry->owners);
	registry_refresh_devices(registry);
	control_drain(&tracer->control);
	registry_review(registry);
	tracer->interval.closing_ns = clock_ns();
	tracer->queries.reserve = ports_demand(tracer->ports);
	queries_round(&tracer->queries);
	work(tracer);
	/* A look at a QP that was freed meanwhile failed. Its last event says what it held. */
	work(tracer);
	look_at_ended(tracer);
	discover_the_rest(registry, &tracer->control);
	children_hint(&registry->owners);
	if (tracer->ports && last && !is_baseline)
		ports_make_due(tracer->ports);
	if (tracer->ports)
		ports_read(tracer->ports, snapshot);
	err = interval_close(&tracer->interval, snapshot, last);
	if (tracer->ports && !is_baseline)
		reconcile_ports(&tracer->carry, snapshot, exclusive_owner, &registry->devices);
	sweep(tracer);
	return err || last ? err : follow_modules(tracer);
}

static void take_step(void *context, struct qp *qp, const struct kernel_update *update)
{
	struct tracer *tracer = context;

	calls_take_step(qp, update);
	if (tracer->event_log.wanted)
		describe_step(&tracer->event_log, qp, update);
}

static void take_final_cqe(struct tracer *tracer, const struct raw_event *raw)
{
	uint8_t entry[CQE_SIZE] = {};
	struct cqe cqe;

	memcpy(entry + CQE_SIZE - CQE_END_SIZE, raw->final_cqe.end, CQE_END_SIZE);
	if (cqe_decode(&cqe, entry, entry, cqe_is_of_lap(entry, true)) && cqe.kind == CQE_FAILED)
		describe_final_cqe(&tracer->event_log, raw,
				   error_index(cqe.status, cqe.vendor_error));
}

static void take_raw_event(void *context, const struct raw_event *raw)
{
	struct tracer *tracer = context;

	if (raw->kind == RAW_EVENT_PORT) {
		struct device *device = devices_find_key(&tracer->registry.devices, raw->device);

		if (device)
			device_note_port_event(device);
	}
	if (raw->kind == RAW_EVENT_CALL)
		describe_call(&tracer->event_log, raw);
	else if (raw->kind == RAW_EVENT_FINAL_CQE)
		take_final_cqe(tracer, raw);
	else
		describe_async(&tracer->event_log, raw);
}

static void start_calls(struct tracer *tracer, const struct trace_settings *settings)
{
	const struct calls_settings for_calls = {
		.spare_data_path = settings->source == SOURCE_RING,
		.mrs = settings->wants.mrs,
		.events = settings->wants.events,
		.max_qps = settings->max_qps,
	};
	struct hooks_missing missing = {};

	tracer->control.listener = (struct control_listener){ tracer, take_step, take_raw_event };
	calls_start(&tracer->calls, &tracer->registry, &for_calls);
	tracer->interval.calls = &tracer->calls;
	if (settings->wants.events)
		tracer->async = hooks_start(&tracer->registry, &missing);
	if (missing.text[0])
		log_line("these events cannot be seen here: %s; `rdmasnoop doctor` says why",
			 missing.text);
}

static int start_programs(struct tracer *tracer, const struct trace_settings *settings)
{
	struct source_settings for_sources = {
		.registry = &tracer->registry,
		.sends = settings->wants.sends,
		.outstanding = settings->wants.outstanding,
		.ucx = settings->wants.ucx,
		.held_pid = settings->held_pid,
		.no_return_probes = settings->no_return_probes,
		.choice = settings->source,
		.overhead = settings->overhead,
	};
	int err;

	object_setup();
	modules_take_news(&tracer->modules);
	err = maps_create(&tracer->maps, settings->max_qps);
	tracer->registry.maps = tracer->maps;
	if (!err)
		err = control_start(&tracer->control, &tracer->registry);
	if (err) {
		log_line("cannot start the BPF programs: %s; %s", strerror(-err),
			 object_memlock_fix(err) ?: "is the kernel locked down? -v says more");
		return err;
	}
	if (!tracer->registry.has_btf)
		log_line(
			"%s, so kernel users, older QPs' peers, and most receives and errors are unseen; `rdmasnoop doctor` has the fix",
			tracer->registry.why_no_btf);
	if (settings->wants.calls)
		start_calls(tracer, settings);
	if (settings->filter.children)
		err = children_follow(&tracer->children, &tracer->registry.owners, tracer->maps);
	return err ?: sources_start(&tracer->sources, &for_sources);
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
	/* The fork events so far decide whose QPs are wanted. */
	control_drain(&tracer->control);
	/* A command that has yet to start has none. */
	if (!settings->held_pid)
		discovery_begin(&tracer->discovery);
	discovery_finish(&tracer->discovery,
			 settings->awaits_listing ? UINT64_MAX : clock_ns() + LISTING_PATIENCE_NS);
	discover_devx_doubts(&tracer->registry);
	work(tracer);
	queries_introduce(&tracer->queries, clock_ns() + QUERY_PATIENCE_NS);
	firmware_await_report(ports_demand(tracer->ports) + queries_demand(&tracer->queries));
}

int tracer_start(struct tracer **started, const struct trace_settings *settings)
{
	struct tracer *tracer = must_alloc(sizeof(*tracer));
	struct snapshot baseline = {};
	int err;

	registry_init(&tracer->registry, &settings->filter);
	tracer->registry.owners.wants_ancestors = settings->wants.origins;
	queries_init(&tracer->queries, &tracer->registry, &tracer->control);
	tracer->discovery =
		(struct discovery){ .registry = &tracer->registry, .control = &tracer->control };
	event_log_init(&tracer->event_log, &tracer->registry, settings->wants.events,
		       settings->max_events);
	tracer->interval = (struct interval){ &tracer->control, &tracer->sources,
					      .event_log = &tracer->event_log };
	err = preflight(&tracer->registry, settings->host_root, true);
	if (!err && settings->ports.wants)
		err = ports_open(&tracer->ports, &settings->ports, &settings->filter,
				 settings->host_root, &tracer->registry.devices);
	if (!err)
		err = start_programs(tracer, settings);
	if (!err) {
		find_older_qps(tracer, settings);
		err = tracer_snapshot(tracer, &baseline, true);
		snapshot_clear(&baseline);
	}
	if (err) {
		tracer_stop(tracer);
		return err;
	}
	if (settings->filter.comm || filter_names_tenants(&settings->filter))
		say_matches(&tracer->registry);
	*started = tracer;
	return 0;
}

void tracer_stop(struct tracer *tracer)
{
	ports_close(tracer->ports);
	carry_clear(&tracer->carry);
	sources_stop(&tracer->sources);
	hooks_stop(tracer->async);
	calls_stop(&tracer->calls);
	event_log_clear(&tracer->event_log);
	children_stop(tracer->children);
	discovery_stop(&tracer->discovery);
	control_stop(&tracer->control);
	registry_clear(&tracer->registry);
	maps_destroy(tracer->maps);
	free(tracer);
}

const struct devices *tracer_devices(const struct tracer *tracer)
{
	return &tracer->registry.devices;
}
