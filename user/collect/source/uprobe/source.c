// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The `probe` source: uprobes on the functions that a process's own QP objects point to, so on
 * any vendor's provider. Every call costs the process a trap. Probes go on each process alone,
 * never on a library as a whole: one that lies about its pointers can slow nobody else.
 * Unless --source probe was given, they are on a budget.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/registry/cells.h"
#include "collect/registry/verbs.h"
#include "collect/source/uprobe/ucx.h"
#include "host/proc.h"
#include "host/system.h"
#include "util/util.h"

/* A provider finishes its objects within this many looks, or they are not a provider's. */
#define PATIENCE 8
/* How soon a process that has saved up for a sample gets it. */
#define RESUME_TICK_NS (100 * NS_PER_MS)

struct probe {
	struct prober prober;
	struct ucx *ucx; /* NULL unless it is wanted */
	uint64_t tick_ns;
};

static int probe_start(void **started, const struct source_settings *settings)
{
	const struct maps *maps = settings->registry->maps;
	struct probe *self = must_alloc(sizeof(*self));
	int err;

	self->prober.settings = *settings;
	*started = self;
	if (settings->choice == SOURCE_RING || !settings->sends)
		return 0;
	err = uprobes_open(&self->prober.uprobes, maps, settings->ucx);
	if (err) {
		log_line("cannot load the uprobe programs, which need Linux 5.10: %s; -v says more",
			 strerror(-err));
		return err;
	}
	err = budget_start(&self->prober.budget, self->prober.uprobes, maps,
			   settings->choice == SOURCE_AUTO ? settings->overhead : 0);
	if (!err && settings->held_pid && !uprobes_need_addresses(self->prober.uprobes))
		prober_anticipate(&self->prober);
	if (!err && settings->ucx)
		err = ucx_start(&self->ucx, &self->prober);
	return err;
}

/* Freed memory, or an address that never was an ibv_qp, does not have the QP's number. */
static bool describes(const struct verbs_qp *verbs, const struct qp *qp)
{
	bool being_made = !verbs->qpn && verbs->state == QP_STATE_RESET;

	return verbs->post_send &&
	       (being_made || qp->unverified || verbs->qpn == qp->identity.local.qpn);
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

static uint64_t again(struct qp *qp)
{
	if (qp->ended || !prober_is_running(qp->owner))
		return 0;
	return prober_back_off(&qp->retries);
}

static int cover(struct probe *self, struct owner *owner, const struct verbs_qp *verbs,
		 uint64_t *since_ns)
{
	struct provider_function functions[PROVIDER_MAX_FUNCTIONS];
	size_t count = provider_functions(verbs, functions);
	int err = prober_admit(&self->prober, owner);

	if (err)
		return err;
	probed_recognise(owner->probed, verbs);
	return probed_cover(owner->probed, self->prober.uprobes, functions, count, since_ns);
}

static uint64_t watch_locked(struct probe *self, struct qp *qp)
{
	struct verbs_qp verbs = qp->verbs;
	uint64_t since_ns = 0;
	int err = -EFAULT;

	prober_follow_thread(&self->prober, qp->owner);
	if (qp->owner->probed && qp->owner->probed->account.off)
		return 0;

	if (!provider_is_settled(&verbs) && !qp->ended &&
	    !verbs_read(&verbs, qp->owner, qp->binding.by_handle.name))
		verbs = qp->verbs;
	if (describes(&verbs, qp) && (qp->owner->probed || prober_is_running(qp->owner)))
		err = cover(self, qp->owner, &verbs, &since_ns);
	if (err) {
		/* One that ended first was merely missed. One that is starting may be fine. */
		if (qp->ended || !prober_is_running(qp->owner) || qp->sends.since_ns)
			return 0;
		if (qp->retries < PATIENCE && qp->created_ns != LONG_AGO)
			return again(qp);
		log_debug("pid %d: no probes for a QP: %s", qp->owner->thread, strerror(-err));
		qp->sends.standing = explain(err, qp);
		return 0;
	}

	qp->sends.standing = qp->owner->probed->target.return_probes ? 0 : REASON(no_return_probes);
	if (provider_is_settled(&verbs)) {
		qp->sends.since_ns = since_ns;
		return 0;
	}
	return qp->ready_ns || qp->state == UNKNOWN ? again(qp) : 0;
}

static uint64_t probe_watch(void *context, struct qp *qp)
{
	struct probe *self = context;
	uint64_t again_ns;

	if (!qp->binding.user || qp->sends.source == &mlx5_source)
		return 0;
	qp->sends.source = self->prober.uprobes ? &uprobe_source : NULL;
	if (qp->unresolved)
		return 0;
	if (!qp->binding.by_handle.scope) {
		qp->sends.standing = REASON(qp_object_not_found);
		return 0;
	}
	if (!self->prober.uprobes) {
		qp->sends.standing = REASON(no_source);
		return 0;
	}
	budget_lock(self->prober.budget);
	again_ns = watch_locked(self, qp);
	budget_unlock(self->prober.budget);
	return again_ns;
}

static struct ability probe_ability(void *context, const struct device *device)
{
	const struct probe *self = context;

	(void)device;
	if (!self->prober.uprobes)
		return (struct ability){ "is off, under --source ring", NULL };
	if (self->prober.settings.no_return_probes || !system_return_probes_are_safe(getpid()))
		return (struct ability){
			"counts the sends of processes, but refused posts too, as return probes are off",
			"leave out --no-return-probes, and use Linux 6.12.14, 6.14 or later, or one before 6.11"
		};
	return (struct ability){ "counts the sends of processes, at a trap for each post", NULL };
}

static struct account *account_of(const struct qp *qp)
{
	return qp->sends.source == &uprobe_source && qp->owner->probed ?
		       &qp->owner->probed->account :
		       NULL;
}

static uint64_t keep_budget(struct probe *self)
{
	if (self->prober.settings.choice != SOURCE_AUTO || !self->prober.budget)
		return 0;
	if (self->tick_ns <= clock_ns()) {
		budget_lock(self->prober.budget);
		prober_resume(&self->prober);
		budget_unlock(self->prober.budget);
		self->tick_ns = clock_ns() + RESUME_TICK_NS;
	}
	return self->tick_ns;
}

static uint64_t probe_poll(void *context)
{
	struct probe *self = context;
	uint64_t again_ns = keep_budget(self);

	return self->ucx ? source_earlier(again_ns, ucx_poll(self->ucx)) : again_ns;
}

static void probe_collect(void *context, bool last)
{
	struct probe *self = context;
	struct registry *registry = self->prober.settings.registry;
	struct owner *owner, *asked = NULL;
	bool in_post = false;
	struct qp *qp;

	(void)last;
	if (!self->prober.budget)
		return;
	budget_lock(self->prober.budget);
	LIST_FOREACH(qp, &registry->qps, link) {
		qp->sends.sampled = account_of(qp) && account_of(qp)->was_off;
		/* This comes after the queries and before the counts are read; see
		 * collect/analysis/accuracy.c.
		 */
		if (!account_of(qp) || !qp->psn_moved || qp->psn_had_moved || cells_have_posts(qp))
			continue;
		if (asked != qp->owner)
			in_post = uprobes_are_in_post(self->prober.uprobes,
						      (pid_t)qp->owner->identity.pid);
		asked = qp->owner;
		qp->sends.in_post = in_post;
	}
	if (self->ucx)
		ucx_collect(self->ucx);
	LIST_FOREACH(owner, &registry->owners.list, link)
		if (owner->probed)
			owner->probed->account.was_off = owner->probed->account.off;
	budget_unlock(self->prober.budget);
}

static void probe_forget(void *context, struct owner *owner)
{
	struct probe *self = context;

	if (self->ucx)
		ucx_forget(self->ucx, owner);
	if (!owner->probed)
		return;
	budget_lock(self->prober.budget);
	budget_close(self->prober.budget, &owner->probed->account);
	uprobes_detach(self->prober.uprobes, &owner->probed->target, false);
	uprobes_forget_addresses(self->prober.uprobes, &owner->probed->target);
	budget_unlock(self->prober.budget);
	free(owner->probed->functions);
	free(owner->probed);
	owner->probed = NULL;
}

static void probe_stop(void *context)
{
	struct probe *self = context;
	struct owner *owner;

	LIST_FOREACH(owner, &self->prober.settings.registry->owners.list, link)
		probe_forget(self, owner);
	if (self->ucx)
		ucx_stop(self->ucx);
	if (self->prober.budget)
		budget_stop(self->prober.budget);
	if (self->prober.uprobes)
		uprobes_close(self->prober.uprobes);
	free(self);
}

const struct source uprobe_source = {
	.name = "probe",
	.start = probe_start,
	.watch = probe_watch,
	.ability = probe_ability,
	.poll = probe_poll,
	.collect = probe_collect,
	.forget = probe_forget,
	.stop = probe_stop,
};
