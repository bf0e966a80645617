// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/uprobe/process.h"

#include <sys/param.h>

#include "host/proc.h"
#include "host/system.h"
#include "util/util.h"

#define MAX_BACKOFF 10

struct process *process_of(const struct processes *processes, struct owner *owner)
{
	struct process *process =
		extension_get(&owner->extensions, processes->slot, sizeof(*process));

	process->owner = owner;
	return process;
}

int process_admit(struct processes *processes, struct process *process)
{
	const struct owner *owner = process->owner;

	if (!process->attached) {
		process->thread_changes = owner->thread_changes;
		process->attached = must_alloc(sizeof(*process->attached));
		process->attached->target = (struct uprobe_target){
			.pid = (pid_t)owner->identity.pid,
			.thread = owner->thread,
			.return_probes = !processes->settings->no_return_probes &&
					 system_return_probes_are_safe(owner->thread),
		};
	}
	return budget_open(&processes->budget, &process->attached->budget,
			   &process->attached->target);
}

static void forget_functions(struct process *process)
{
	process->attached->count = 0;
	if (process->ucx)
		process->ucx->due_ns = LONG_AGO;
}

/* Each QP that was counted through the old thread has had a gap since that ended. */
void process_follow_thread(const struct processes *processes, struct process *process)
{
	const struct owner *owner = process->owner;
	struct qp *qp;

	if (!process->attached || process->thread_changes == owner->thread_changes)
		return;
	process->thread_changes = owner->thread_changes;
	uprobes_detach(processes->uprobes, &process->attached->target, true);
	process->attached->target.thread = owner->thread;
	forget_functions(process);
	LIST_FOREACH(qp, &processes->registry->qps, link)
		if (qp->owner == owner && qp->due.ns && qp->sends.source == &uprobe_source)
			qp->sends.since_ns = 0;
}

void processes_resume(struct processes *processes)
{
	struct registry *registry = processes->registry;
	struct owner *owner;
	bool any = false;
	struct qp *qp;

	LIST_FOREACH(owner, &registry->owners.list, link) {
		struct process *process = process_of(processes, owner);

		if (process->attached &&
		    budget_resume(&processes->budget, &process->attached->budget)) {
			forget_functions(process);
			any = true;
		}
	}
	for (qp = any ? LIST_FIRST(&registry->qps) : NULL; qp; qp = LIST_NEXT(qp, link)) {
		const struct attached_functions *attached =
			process_of(processes, qp->owner)->attached;

		if (qp->sends.source == &uprobe_source && attached && !attached->budget.off &&
		    !attached->count) {
			qp->sends.since_ns = 0;
			registry_qp_updated(registry, qp);
		}
	}
}

bool process_is_running(const struct owner *owner)
{
	return owner->thread && !owner->ended && proc_is_running(owner->thread);
}

uint64_t process_back_off(unsigned int *retries)
{
	*retries = MIN(*retries + 1, MAX_BACKOFF);
	return clock_ns() + (NS_PER_MS << *retries);
}
