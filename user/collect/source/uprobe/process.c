// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/uprobe/process.h"

#include <errno.h>
#include <sys/param.h>

#include "host/proc.h"
#include "host/system.h"
#include "util/util.h"

#define MAX_BACKOFF 10
#define JOB_POLL_NS (5 * NS_PER_MS)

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
			.number = links_new_target(uprobes_links(processes->uprobes)),
		};
	}
	return budget_open(&processes->budget, &process->attached->budget,
			   &process->attached->target);
}

static void forget_functions(struct process *process)
{
	functions_forget(process->attached);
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

bool processes_resume(struct processes *processes)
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
	return any;
}

static void follow_again(struct registry *registry, struct process *process)
{
	struct qp *qp;

	if (process->ucx && process->ucx->due_ns)
		process->ucx->due_ns = LONG_AGO;
	LIST_FOREACH(qp, &registry->due, due.link)
		if (qp->owner == process->owner)
			registry_schedule(registry, qp, clock_ns());
}

uint64_t processes_finish_jobs(struct processes *processes)
{
	struct links *links = uprobes_links(processes->uprobes);
	uint64_t pause_ns = PROCESS_RETRY_NS;
	struct owner *owner;

	processes->are_attaching = false;
	LIST_FOREACH(owner, &processes->registry->owners.list, link) {
		struct process *process = process_of(processes, owner);

		if (!process->attached || !process->attached->job)
			continue;
		if (functions_finish(process->attached)) {
			follow_again(processes->registry, process);
			continue;
		}
		processes->are_attaching = true;
		if (!links_are_held_back(links, process->attached->target.number))
			pause_ns = JOB_POLL_NS;
	}
	return processes->are_attaching ? clock_ns() + pause_ns : 0;
}

bool process_must_wait(int err)
{
	return err == -EAGAIN || err == -EINPROGRESS;
}

reason_set process_delay(struct processes *processes, const struct process *process, int err)
{
	processes->are_attaching |= err == -EINPROGRESS;
	return err == -EAGAIN || links_are_held_back(uprobes_links(processes->uprobes),
						     process->attached->target.number) ?
		       REASON(uprobes_delayed) :
		       0;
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
