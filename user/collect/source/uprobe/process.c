// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/uprobe/process.h"

#include <rdma/ib_user_ioctl_verbs.h>
#include <sys/param.h>

#include "collect/source/uprobe/preload_offsets.h"
#include "collect/source/uprobe/ucx_usage.h"
#include "host/proc.h"
#include "host/system.h"
#include "util/util.h"

#define MAX_BACKOFF 10

int prober_admit(const struct prober *prober, struct owner *owner)
{
	if (!owner->probed) {
		owner->probed = must_alloc(sizeof(*owner->probed));
		owner->probed->target = (struct uprobe_target){
			.pid = (pid_t)owner->identity.pid,
			.thread = owner->thread,
			.return_probes = !prober->settings.no_return_probes &&
					 system_return_probes_are_safe(owner->thread),
		};
	}
	return budget_open(prober->budget, &owner->probed->account, &owner->probed->target);
}

static void forget_functions(struct owner *owner)
{
	owner->probed->count = 0;
	if (owner->ucx)
		owner->ucx->due_ns = LONG_AGO;
}

/* Every QP has had a gap since. */
void prober_follow_thread(const struct prober *prober, struct owner *owner)
{
	bool lost = owner->lost_thread && owner->probed;
	struct qp *qp;

	owner->lost_thread = false;
	if (!lost)
		return;
	uprobes_detach(prober->uprobes, &owner->probed->target, true);
	owner->probed->target.thread = owner->thread;
	forget_functions(owner);
	LIST_FOREACH(qp, &prober->settings.registry->qps, link)
		if (qp->owner == owner && qp->due_ns && qp->sends.source == &uprobe_source)
			qp->sends.since_ns = 0;
}

void prober_resume(const struct prober *prober)
{
	struct registry *registry = prober->settings.registry;
	struct owner *owner;
	bool any = false;
	struct qp *qp;

	LIST_FOREACH(owner, &registry->owners.list, link) {
		if (owner->probed && budget_resume(prober->budget, &owner->probed->account)) {
			forget_functions(owner);
			any = true;
		}
	}
	for (qp = any ? LIST_FIRST(&registry->qps) : NULL; qp; qp = LIST_NEXT(qp, link)) {
		const struct probed *probed = qp->owner->probed;

		if (qp->sends.source == &uprobe_source && probed && !probed->account.off &&
		    !probed->count) {
			qp->sends.since_ns = 0;
			registry_changed(registry, qp);
		}
	}
}

static void take_preloaded(void *context, pid_t actor, const struct verbs_qp *verbs)
{
	const struct prober *prober = context;
	struct owner *owner =
		owners_get_thread(&prober->settings.registry->owners, prober->settings.held_pid);
	struct provider_function functions[PROVIDER_MAX_FUNCTIONS];
	size_t count = provider_functions(verbs, functions);

	budget_lock(prober->budget);
	if (owner && !prober_admit(prober, owner))
		probed_anticipate(owner->probed, prober->uprobes, functions, count, actor);
	budget_unlock(prober->budget);
}

static bool gets_probes(const struct prober *prober, const struct device *device)
{
	return device->listed && device->wanted && !device->info.netns &&
	       (device->driver != RDMA_DRIVER_MLX5 || prober->settings.choice == SOURCE_PROBE);
}

void prober_anticipate(const struct prober *prober)
{
	const struct devices *devices = &prober->settings.registry->devices;
	const struct device *device, *first;

	LIST_FOREACH(device, &devices->list, link) {
		LIST_FOREACH(first, &devices->list, link)
			if (first->driver == device->driver && gets_probes(prober, first))
				break;
		if (first == device)
			preload_offsets_find(device, take_preloaded, (void *)prober);
	}
}

bool prober_is_running(const struct owner *owner)
{
	return owner->thread && !owner->ended && proc_is_running(owner->thread);
}

uint64_t prober_back_off(unsigned int *retries)
{
	*retries = MIN(*retries + 1, MAX_BACKOFF);
	return clock_ns() + (NS_PER_MS << *retries);
}
