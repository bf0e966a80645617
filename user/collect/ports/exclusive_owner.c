// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every queue is in a protection domain, DEVX queues too, and the kernel lists those. */
#include "collect/ports/exclusive_owner.h"

#include <stdlib.h>
#include <string.h>

#include "collect/registry/device.h"
#include "host/proc.h"
#include "util/util.h"

/* Modules that hold one on every such device, used or not. */
static bool is_resident(const char *module)
{
	static const char *const residents[] = { "ib_core", "ib_mad", "mlx5_ib", "mlx4_ib",
						 "ib_ipoib" };

	for (size_t i = 0; i < ARRAY_SIZE(residents); i++)
		if (!strcmp(module, residents[i]))
			return true;
	return false;
}

static int64_t process_of(struct nldev *nldev, uint32_t device, const struct nldev_resource *pd)
{
	int64_t thread = nldev_pd_holder(nldev, device, pd), uid;
	pid_t pid;

	return thread == UNKNOWN || proc_thread_group((pid_t)thread, &pid, &uid) ? UNKNOWN : pid;
}

int64_t exclusive_owner(void *context, const char *name)
{
	struct devices *devices = context;
	const struct device *device = devices_find_name(devices, name);
	struct nldev_resource *pds = NULL;
	int64_t found = UNKNOWN;
	size_t count = 0;
	bool shared = !device || nldev_pds(devices->nldev, device->info.index, &pds, &count);

	for (size_t i = 0; i < count && !shared; i++) {
		int64_t pid;

		/* A ULP such as ib_srpt has a PD on every device, long before it has a QP there. */
		if (is_resident(pds[i].kernel_name) || (pds[i].kernel_name[0] && !pds[i].users))
			continue;
		pid = process_of(devices->nldev, device->info.index, &pds[i]);
		shared = pid == UNKNOWN || (found != UNKNOWN && pid != found);
		found = pid;
	}
	free(pds);
	return shared ? UNKNOWN : found;
}
