// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The `probe` source: uprobes on the functions that a process's own QP objects point to, so on any
 * vendor's provider. Every call costs the process a trap. Uprobes are attached to each process
 * alone, never to a library as a whole, so a process that lies about its pointers can slow nobody
 * else. Unless --source probe was given, they are on a budget.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/registry/cells.h"
#include "collect/source/uprobe/process.h"
#include "host/bpf/maps.h"
#include "host/proc.h"
#include "host/system.h"
#include "util/thread.h"
#include "util/util.h"

/* A provider finishes its objects within this many retries, or they are not a provider's. */
#define MAX_RETRIES 8
/* How soon a cycle begins, once it is due and has something to do. */
#define TICK_NS (100 * NS_PER_MS)

/* A QP's extension. */
struct uprobe_qp {
	struct verbs_qp verbs; /* as of the latest update that had it */
	unsigned int retries;  /* since the QP last changed */
};

static struct uprobe_qp *state_of(const struct processes *self, struct qp *qp)
{
	return extension_get(&qp->extensions, self->slot, sizeof(struct uprobe_qp));
}

static void updated(void *context, const struct update *update)
{
	const struct processes *self = context;

	if (update_from_hook(update) && update->kernel->verbs.post_send)
		state_of(self, update->qp)->verbs = update->kernel->verbs;
	if (update->kind == UPDATE_UCX_LOADED) {
		struct process *process = process_of(self, update->owner);

		process->ucx_is_examined = false;
		process->ucx_was_loaded = true;
	}
}

static void release_owner(void *context, struct owner *owner)
{
	struct processes *self = context;
	struct process *process = process_of(self, owner);
	struct attached_functions *attached = process->attached;

	if (process->ucx)
		ucx_forget(self, process);
	if (!attached)
		return;
	thread_lock(&self->budget.thread);
	budget_close(&self->budget, &attached->budget);
	uprobes_detach(self->uprobes, &attached->target, false);
	uprobes_forget_addresses(self->uprobes, &attached->target);
	thread_unlock(&self->budget.thread);
	functions_forget(attached);
	free(attached->functions);
	free(attached);
}

static int uprobe_start(void **started, struct registry *registry,
			const struct trace_settings *settings)
{
	struct processes *self = must_alloc(sizeof(*self));
	double share = settings->source == SOURCE_AUTO ? settings->overhead : 0;
	int err;

	*self = (struct processes){ .registry = registry, .settings = settings };
	*started = self;
	if (settings->source == SOURCE_RING || !settings->wants.sends)
		return 0;
	err = uprobes_open(&self->uprobes, registry->maps, settings->wants.ucx, share);
	if (err) {
		log_line("cannot load the uprobe programs, which need Linux 5.10: %s; -v says more",
			 strerror(-err));
		return err;
	}
	self->slot =
		registry_observe(registry, (struct observer){ self, updated, NULL, release_owner });
	err = budget_start(&self->budget, self->uprobes, registry->maps, share);
	if (!err && settings->held_pid && !uprobes_need_addresses(self->uprobes))
		processes_preload(self);
	if (!err && settings->wants.ucx)
		err = ucx_start(self);
	return err;
}

/* Freed memory, or an address that never was an ibv_qp, does not have the QP's number. */
static bool describes(const struct verbs_qp *verbs, const struct qp *qp)
{
	bool being_made = !verbs->qpn && verbs->state == QP_STATE_RESET;

	return verbs->post_send &&
	       (being_made || qp->evidence.unverified || verbs->qpn == qp->identity.local.qpn);
}

static reason_set explain(int err, const struct qp *qp)
{
	char byte;

	/* Memory that may not be read looks like memory that holds no QP. */
	if (proc_read_memory(qp->owner->thread, &byte, 1, qp->binding.by_handle.name) == -EPERM)
		err = -EPERM;
	switch (err) {
	case -EFAULT:
		return REASON(provider_not_found);
	case -ENOEXEC:
		return REASON(no_unwind_table);
	case -EPERM:
	case -EACCES:
		return REASON(no_access);
	default:
		return REASON(uprobe_failed);
	}
}

static uint64_t again(struct qp *qp, struct uprobe_qp *state)
{
	if (qp->ended || !process_is_running(qp->owner))
		return 0;
	return process_back_off(&state->retries);
}

/* A QP that has its uprobes keeps them meanwhile. */
static uint64_t wait_for(struct processes *self, const struct process *process, struct qp *qp,
			 int err)
{
	reason_set reason = process_delay(self, process, err);

	if (!qp->sends.since_ns)
		qp->sends.standing |= reason;
	return clock_ns() + PROCESS_RETRY_NS;
}

static int attach_qp(struct processes *self, struct process *process, const struct verbs_qp *verbs,
		     uint64_t *since_ns)
{
	struct provider_function functions[PROVIDER_MAX_FUNCTIONS];
	size_t count = provider_functions(verbs, functions);
	int err = process_admit(self, process);

	if (err)
		return err;
	functions_recognise(process->attached, verbs);
	return functions_attach(process->attached, self->uprobes, functions, count, since_ns);
}

static uint64_t follow_locked(struct processes *self, struct qp *qp)
{
	struct process *process = process_of(self, qp->owner);
	struct uprobe_qp *state = state_of(self, qp);
	struct verbs_qp verbs = state->verbs;
	uint64_t since_ns = 0;
	int err = -EFAULT;

	process_follow_thread(self, process);
	if (qp->due.ns == LONG_AGO)
		state->retries = 0;
	qp->sends.standing &= ~REASON(uprobes_delayed);
	if (process->attached && process->attached->budget.off)
		return 0;

	if (!provider_is_final(&verbs) && !qp->ended) {
		int unread = verbs_read(&verbs, qp->owner, qp->binding.by_handle.name);

		if (unread == -EAGAIN)
			return wait_for(self, process, qp, unread);
		if (unread)
			verbs = state->verbs;
	}
	if (describes(&verbs, qp) && (process->attached || process_is_running(qp->owner)))
		err = attach_qp(self, process, &verbs, &since_ns);
	if (process_must_wait(err))
		return wait_for(self, process, qp, err);
	if (err) {
		/* A QP that ended first was merely missed. One that is new may yet be fine. */
		if (qp->ended || !process_is_running(qp->owner) || qp->sends.since_ns)
			return 0;
		if (state->retries < MAX_RETRIES && qp->created_ns != LONG_AGO)
			return again(qp, state);
		log_debug("pid %d: no uprobes for a QP: %s", qp->owner->thread, strerror(-err));
		qp->sends.standing = explain(err, qp);
		return 0;
	}

	qp->sends.standing = process->attached->target.return_probes ? 0 : REASON(no_return_probes);
	if (provider_is_final(&verbs)) {
		qp->sends.since_ns = since_ns;
		return 0;
	}
	return qp->ready_ns || qp->state == UNKNOWN ? again(qp, state) : 0;
}

static unsigned int uprobe_claims(void *context, struct qp *qp)
{
	const struct processes *self = context;

	return qp->binding.user && !qp->identity.is_devx && self->uprobes ? COUNT_SENDS : 0;
}

static uint64_t uprobe_follow(void *context, struct qp *qp, unsigned int directions)
{
	struct processes *self = context;
	uint64_t again_ns;

	(void)directions;
	if (qp->evidence.unresolved)
		return 0;
	if (!qp->binding.by_handle.scope) {
		qp->sends.standing = REASON(qp_object_not_found);
		return 0;
	}
	thread_lock(&self->budget.thread);
	again_ns = follow_locked(self, qp);
	thread_unlock(&self->budget.thread);
	return again_ns;
}

static struct ability uprobe_ability(void *context, const struct device *device)
{
	const struct processes *self = context;

	(void)device;
	if (!self->uprobes)
		return (struct ability){ "is off, under --source ring", NULL };
	if (self->settings->no_return_probes || !system_return_probes_are_safe(getpid()))
		return (struct ability){
			"counts the sends of processes, but refused posts too, as return probes are off",
			"leave out --no-return-probes, and use Linux 6.12.14, 6.14 or later, or one before 6.11"
		};
	return (struct ability){ "counts the sends of processes, at a trap for each post", NULL };
}

static uint64_t keep_cycle(struct processes *self)
{
	struct links *links = uprobes_links(self->uprobes);

	if (self->tick_ns > clock_ns())
		return self->tick_ns;
	if (links_cycle_is_due(links))
		links_begin_cycle(links, processes_resume(self));
	self->tick_ns = clock_ns() + TICK_NS;
	return self->tick_ns;
}

static uint64_t uprobe_poll(void *context)
{
	struct processes *self = context;
	uint64_t again_ns;

	if (!self->uprobes)
		return 0;
	thread_lock(&self->budget.thread);
	again_ns = keep_cycle(self);
	if (self->are_attaching)
		again_ns = source_earlier(again_ns, processes_finish_jobs(self));
	thread_unlock(&self->budget.thread);
	return self->ucx ? source_earlier(again_ns, ucx_poll(self)) : again_ns;
}

static void uprobe_collect(void *context, bool last)
{
	struct processes *self = context;
	struct registry *registry = self->registry;
	struct owner *owner, *asked = NULL;
	bool in_post = false;
	struct qp *qp;

	(void)last;
	if (!self->uprobes)
		return;
	uprobes_end_start_up(self->uprobes);
	thread_lock(&self->budget.thread);
	LIST_FOREACH(qp, &registry->qps, link) {
		const struct attached_functions *attached = process_of(self, qp->owner)->attached;

		if (qp->sends.source != &uprobe_source || !attached)
			continue;
		qp->sends.sampled = attached->budget.was_off;
		/* This comes after the queries, and before the counts are read. */
		if (!qp->psns.moved)
			continue;
		if (asked != qp->owner)
			in_post =
				uprobes_are_in_post(self->uprobes, (pid_t)qp->owner->identity.pid);
		asked = qp->owner;
		qp->sends.in_post = in_post;
		qp->sends.out_of_post = !in_post;
	}
	if (self->ucx)
		ucx_collect(self);
	LIST_FOREACH(owner, &registry->owners.list, link) {
		struct attached_functions *attached = process_of(self, owner)->attached;

		if (attached)
			attached->budget.was_off = attached->budget.off;
	}
	thread_unlock(&self->budget.thread);
}

/* A process is an owner before it has uprobes, so the cells of one that is not were reported. */
static bool uprobe_take_cell(void *context, const struct cell_key *key, struct cell cell)
{
	const struct process_info info = { .start_ns = key->qp.born_ns, .pid = key->qp.address };
	const struct processes *self = context;
	const struct registry *registry = self->registry;
	struct owner *owner;

	if (key->kind < CELL_UCX || key->kind >= CELL_OF_READER || !self->ucx)
		return false;
	owner = owners_find(&registry->owners, &info);
	if (owner && process_of(self, owner)->ucx)
		ucx_usage_take(process_of(self, owner)->ucx, key, cell);
	else
		entries_remove(registry->maps->fds[MAP_COUNTS], key);
	return true;
}

static void uprobe_report_owner(void *context, struct owner *owner, reason_set lost,
				struct row *row)
{
	const struct processes *self = context;
	struct ucx_usage *usage = self->ucx ? process_of(self, owner)->ucx : NULL;

	if (usage)
		row->ucx = ucx_usage_report(usage, owner->ended, lost);
}

static void uprobe_stop(void *context)
{
	struct processes *self = context;

	if (self->uprobes)
		registry_stop_observing(self->registry, self->slot);
	ucx_stop(self);
	budget_stop(&self->budget);
	if (self->uprobes)
		uprobes_close(self->uprobes);
	free(self);
}

const struct source uprobe_source = {
	.name = "probe",
	.start = uprobe_start,
	.claims = uprobe_claims,
	.follow = uprobe_follow,
	.ability = uprobe_ability,
	.poll = uprobe_poll,
	.collect = uprobe_collect,
	.take_cell = uprobe_take_cell,
	.report_owner = uprobe_report_owner,
	.stop = uprobe_stop,
};
