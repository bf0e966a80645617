// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The `port` source: a process that is unseen, and has a device to itself, is given the bytes of
 * the port that no other row explains. The ports also check estimates from uprobes.
 * See model/reconcile.h.
 */

#include <stdlib.h>
#include <string.h>

#include "collect/source/source.h"
#include "host/proc.h"
#include "model/reconcile.h"

struct port_source {
	struct devices *devices;
	struct carry carry;
	bool is_wanted;
	bool has_baseline;
};

/* Modules that hold a PD on every such device, used or not. */
static bool always_holds_pd(const char *module)
{
	static const char *const modules[] = { "ib_core", "ib_mad", "mlx5_ib", "mlx4_ib",
					       "ib_ipoib" };

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		if (!strcmp(module, modules[i]))
			return true;
	return false;
}

static int64_t process_of(struct nldev *nldev, uint32_t device, const struct nldev_resource *pd)
{
	int64_t thread = nldev_creator(nldev, device, pd), uid;
	pid_t pid;

	return thread == UNKNOWN || proc_thread_group((pid_t)thread, &pid, &uid) ? UNKNOWN : pid;
}

/* Every queue is in a PD, DEVX queues too, and the kernel lists those whatever the filters are. */
static int64_t exclusive_owner(void *context, const char *name)
{
	struct devices *devices = context;
	const struct device *device = devices_find_name(devices, name);
	struct nldev_resources pds =
		device ? nldev_dump(devices->nldev, device->info.index, NLDEV_PDS) :
			 (struct nldev_resources){};
	int64_t found = 0;
	bool shared = !device || pds.error;

	for (const struct nldev_resource *pd = pds.items; pd < pds.items + pds.count && !shared;
	     pd++) {
		int64_t pid;

		/* A ULP such as ib_srpt has a PD on every device, long before it has a QP there. */
		if (always_holds_pd(pd->kernel_name) || (pd->kernel_name[0] && !pd->users))
			continue;
		pid = process_of(devices->nldev, device->info.index, pd);
		shared = pid == UNKNOWN || (found && pid != found);
		found = pid;
	}
	free(pds.items);
	return shared ? UNKNOWN : found;
}

static int port_start(void **started, struct registry *registry,
		      const struct trace_settings *settings)
{
	struct port_source *self = must_alloc(sizeof(*self));

	*self = (struct port_source){ &registry->devices, .is_wanted = settings->ports.wants };
	*started = self;
	return 0;
}

static void port_finish(void *context, struct snapshot *snapshot)
{
	struct port_source *self = context;

	reconcile_samples(&self->carry, snapshot);
	if (self->is_wanted && self->has_baseline)
		reconcile_ports(&self->carry, snapshot, exclusive_owner, self->devices);
	self->has_baseline = true;
}

static void port_stop(void *self)
{
	carry_clear(&((struct port_source *)self)->carry);
	free(self);
}

const struct source port_source = {
	.name = SOURCE_NAME_PORT,
	.start = port_start,
	.stop = port_stop,
	.finish = port_finish,
};
