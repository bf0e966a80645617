// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The `probe` source: uprobes on the functions that a process's own QP objects point to, so on
 * any vendor's provider. Every call costs the process a trap. Probes go on each process alone,
 * never on a library as a whole: one that lies about its pointers can slow nobody else.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "host/proc.h"
#include "host/system.h"
#include "qp/verbs.h"
#include "source/probed.h"
#include "source/source.h"
#include "util/util.h"

/* Looks at a QP that is not ready come 2, 4, 8... ms apart, up to a second. */
#define MAX_BACKOFF 10
/* A provider finishes its objects within this many looks, or they are not a provider's. */
#define PATIENCE 8

struct probe {
	struct source_settings settings;
	struct uprobes *uprobes;
};

static int probe_start(void **started, const struct source_settings *settings)
{
	struct probe *self = must_alloc(sizeof(*self));
	int err = uprobes_open(&self->uprobes, settings->registry->maps);

	if (err) {
		log_line("cannot load the uprobe programs, which need Linux 5.15: %s; -v says more",
			 strerror(-err));
		free(self);
		return err;
	}
	self->settings = *settings;
	*started = self;
	return 0;
}

static void release(struct probe *self, struct owner *owner, bool wait)
{
	if (!owner->probed)
		return;
	uprobes_detach(self->uprobes, &owner->probed->target, wait);
	free(owner->probed->functions);
	free(owner->probed);
	owner->probed = NULL;
}

/* The probes went with the thread that they were tied to. Every QP has had a gap since. */
static void start_over(struct probe *self, struct owner *owner)
{
	struct qp *qp;

	release(self, owner, true);
	owner->lost_thread = false;
	LIST_FOREACH(qp, &self->settings.registry->qps, link)
		if (qp->owner == owner && qp->due_ns)
			qp->sends.since_ns = 0;
}

static struct probed *probed_of(const struct probe *self, struct owner *owner)
{
	if (!owner->probed) {
		owner->probed = must_alloc(sizeof(*owner->probed));
		owner->probed->target = (struct uprobe_target){
			.pid = (pid_t)owner->identity.pid,
			.thread = owner->thread,
			.return_probes = !self->settings.no_return_probes &&
					 system_return_probes_are_safe(owner->thread),
		};
	}
	return owner->probed;
}

/* Freed memory, or an address that never was an ibv_qp, does not have the QP's number. */
static bool describes(const struct verbs_qp *verbs, const struct qp *qp)
{
	bool being_made = !verbs->qpn && verbs->state == QP_STATE_RESET;

	return verbs->post_send &&
	       (being_made || qp->claimed || verbs->qpn == qp->identity.local.qpn);
}

static const char *explain(int err)
{
	switch (err) {
	case -EFAULT:
		return "the process's QP object does not lead to a provider's functions, so it got no probes";
	case -ENOEXEC:
		return "the provider has no unwind table to check a probe's place against; link it with --eh-frame-hdr";
	case -EPERM:
	case -EACCES:
		return "the process cannot be inspected; rdmasnoop needs CAP_SYS_PTRACE and CAP_SYS_ADMIN";
	default:
		return "probes could not be placed on the provider; -v says why";
	}
}

static bool is_running(const struct owner *owner)
{
	return owner->thread && !owner->ended && proc_is_running(owner->thread);
}

static uint64_t again(struct qp *qp)
{
	if (qp->ended || !is_running(qp->owner))
		return 0;
	qp->retries = MIN(qp->retries + 1, MAX_BACKOFF);
	return clock_ns() + (NS_PER_MS << qp->retries);
}

static uint64_t probe_watch(void *context, struct qp *qp)
{
	struct verbs_qp verbs = qp->verbs;
	struct probe *self = context;
	uint64_t since_ns = 0;
	int err = -EFAULT;

	if (!qp->binding.user)
		return 0;
	qp->sends.source = &probe_source;
	if (qp->provisional)
		return 0;
	if (!qp->binding.by_handle.scope) {
		qp->sends.blind =
			"the QP's process or its QP object was not found; run rdmasnoop in the host's pid namespace";
		return 0;
	}
	if (qp->owner->lost_thread)
		start_over(self, qp->owner);

	if (!provider_is_settled(&verbs) && !qp->ended &&
	    !verbs_read(&verbs, qp->owner, qp->binding.by_handle.name))
		verbs = qp->verbs;
	if (describes(&verbs, qp) && (qp->owner->probed || is_running(qp->owner)))
		err = probed_cover(probed_of(self, qp->owner), self->uprobes, &verbs, &since_ns);
	if (err) {
		/* One that ended first was merely missed, and one that is starting may yet be fine.
		 */
		if (qp->ended || !is_running(qp->owner) || qp->sends.since_ns)
			return 0;
		if (qp->retries < PATIENCE && qp->created_ns != LONG_AGO)
			return again(qp);
		log_debug("pid %d: no probes for a QP: %s", qp->owner->thread, strerror(-err));
		qp->sends.blind = explain(err);
		return 0;
	}

	qp->sends.blind = NULL;
	if (!qp->owner->probed->target.return_probes)
		qp->sends.doubt =
			"without return probes, posts that the provider refused are counted too; see \"Return probes\" in the manual";
	if (provider_is_settled(&verbs)) {
		qp->sends.since_ns = since_ns;
		return 0;
	}
	return qp->ready_ns || qp->state == UNKNOWN ? again(qp) : 0;
}

static void probe_forget(void *self, struct owner *owner)
{
	release(self, owner, false);
}

static void probe_stop(void *context)
{
	struct probe *self = context;
	struct owner *owner;

	LIST_FOREACH(owner, &self->settings.registry->owners.list, link)
		release(self, owner, false);
	uprobes_close(self->uprobes);
	free(self);
}

const struct source probe_source = {
	.name = "probe",
	.start = probe_start,
	.watch = probe_watch,
	.forget = probe_forget,
	.stop = probe_stop,
};
