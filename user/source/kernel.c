// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The `kernel` source: hooks on drivers' own post and completion functions. Counts kernel users,
 * and on rxe the receives and errors of processes. Blind where a module has no BTF.
 */
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>
#include <string.h>

#include "host/system.h"
#include "kernel.skel.h"
#include "loader/object.h"
#include "source/source.h"
#include "util/util.h"

static const struct driver {
	uint32_t id;
	const char *module;
	const char *post_send;
	const char *poll_cq;
} drivers[] = {
	{ RDMA_DRIVER_MLX5, "mlx5_ib", "mlx5_ib_post_send", "mlx5_ib_poll_cq" },
	{ RDMA_DRIVER_RXE, "rdma_rxe", "rxe_post_send", "rxe_poll_cq" },
	{ RDMA_DRIVER_MLX4, "mlx4_ib", "mlx4_ib_post_send", "mlx4_ib_poll_cq" },
	{ RDMA_DRIVER_BNXT_RE, "bnxt_re", "bnxt_re_post_send", "bnxt_re_poll_cq" },
	{ RDMA_DRIVER_CXGB4, "iw_cxgb4", "c4iw_post_send", "c4iw_poll_cq" },
	{ RDMA_DRIVER_ERDMA, "erdma", "erdma_post_send", "erdma_poll_cq" },
	{ RDMA_DRIVER_HFI1, "rdmavt", "rvt_post_send", "rvt_poll_cq" },
	{ RDMA_DRIVER_HNS, "hns_roce_hw_v2", "hns_roce_v2_post_send", "hns_roce_v2_poll_cq" },
	{ RDMA_DRIVER_IRDMA, "irdma", "irdma_post_send", "irdma_poll_cq" },
	{ RDMA_DRIVER_QEDR, "qedr", "qedr_post_send", "qedr_poll_cq" },
	{ RDMA_DRIVER_SIW, "siw", "siw_post_send", "siw_poll_cq" },
};

struct hooks {
	struct kernel_bpf *object;
	uint64_t since_ns;
	const char *blind;
};

struct kernel {
	struct source_settings settings;
	struct hooks hooks[ARRAY_SIZE(drivers)];
};

static const char no_btf[] =
	"the driver has no BTF, so what passes through the kernel is not counted; a build with BTF would be";

static int aim(struct bpf_program *program, const char *function, bool wanted)
{
	bpf_program__set_autoload(program, wanted);
	return wanted ? bpf_program__set_attach_target(program, 0, function) : 0;
}

static int attach(const struct kernel *self, const struct driver *driver, struct kernel_bpf *object)
{
	/* Where no kernel user can match, their data path is left alone. */
	bool users = filter_admits_kernel_users(self->settings.registry->filter);
	bool sends = users && self->settings.sends;
	int err;

	/* mlx5's takes one more, and is hooked in place of the wrappers that supply it. */
	if (driver->id == RDMA_DRIVER_MLX5)
		object->rodata->post_send_arguments++;
	bpf_program__set_autoload(object->progs.rxe_cq_post_done, driver->id == RDMA_DRIVER_RXE);
	err = aim(object->progs.post_send, driver->post_send, sends);
	if (!err)
		err = aim(object->progs.post_send_done, driver->post_send, sends);
	if (!err)
		err = aim(object->progs.poll_cq_done, driver->poll_cq, users);
	return err ?: object_start(object->skeleton, self->settings.registry->maps);
}

/* Hooks the driver on first use. */
static const struct hooks *hooks_of(struct kernel *self, size_t index)
{
	const struct driver *driver = &drivers[index];
	struct hooks *hooks = &self->hooks[index];
	int err;

	if (hooks->object || hooks->blind)
		return hooks;
	if (self->settings.choice == SOURCE_RING) {
		hooks->blind =
			"--source ring puts no hook on a driver's data path; use --source auto";
		return hooks;
	}
	if (!self->settings.registry->typed || system_module_lacks_btf(driver->module)) {
		hooks->blind = no_btf;
		return hooks;
	}
	hooks->object = kernel_bpf__open();
	err = hooks->object ? attach(self, driver, hooks->object) : -errno;
	if (err) {
		log_line("cannot hook %s: %s; -v says more", driver->module, strerror(-err));
		kernel_bpf__destroy(hooks->object);
		*hooks = (struct hooks){
			.blind = "the driver's functions could not be hooked; -v says why"
		};
		return hooks;
	}
	hooks->since_ns = clock_ns();
	log_debug("hooked %s", driver->module);
	return hooks;
}

static int kernel_start(void **started, const struct source_settings *settings)
{
	struct kernel *self = must_alloc(sizeof(*self));
	const struct filter *filter = settings->registry->filter;
	const struct device *device;

	self->settings = *settings;
	*started = self;
	/* Hooked now, a driver's later QPs are counted from their first request. */
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		bool likely = !filter_names_processes(filter) && !filter->device;

		LIST_FOREACH(device, &settings->registry->devices.list, link)
			if (device->wanted && device->driver == drivers[i].id)
				likely |= device->driver == RDMA_DRIVER_RXE ||
					  !filter_names_processes(filter);
		if (likely && system_has_module(drivers[i].module))
			hooks_of(self, i);
	}
	return 0;
}

static void set_watch(struct watch *watch, const struct hooks *hooks, const char *exception)
{
	watch->source = &kernel_source;
	watch->since_ns = hooks->since_ns;
	watch->blind = hooks->blind ?: exception;
}

static const struct hooks *hooks_for(struct kernel *self, uint32_t driver)
{
	static const struct hooks none = {
		.blind = "there are no hooks for this driver's kernel users"
	};

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (drivers[i].id == driver)
			return hooks_of(self, i);
	return &none;
}

static struct ability kernel_ability(void *self, const struct device *device)
{
	const char *blind = hooks_for(self, device->driver)->blind;

	if (blind)
		return (struct ability){ blind,
					 blind == no_btf ?
						 "use modules that have BTF" :
						 "kernel users' QPs are still listed, as unseen" };
	return (struct ability){
		device->driver == RDMA_DRIVER_RXE ?
			"counts kernel users, and the receives and errors of processes" :
			"counts kernel users",
		NULL
	};
}

static uint64_t kernel_watch(void *self, struct qp *qp)
{
	uint32_t driver = qp->device ? qp->device->driver : RDMA_DRIVER_UNKNOWN;
	bool mlx5_gsi = driver == RDMA_DRIVER_MLX5 && qp->type == QP_TYPE_GSI;
	const struct hooks *hooks;

	if (qp->binding.user && driver != RDMA_DRIVER_RXE)
		return 0;
	hooks = hooks_for(self, driver);
	set_watch(&qp->receives, hooks,
		  mlx5_gsi ? "mlx5 receives for this QP on a hidden one" : NULL);
	if (!qp->binding.user)
		set_watch(&qp->sends, hooks,
			  qp->type >= QP_TYPE_DRIVER ?
				  "the driver posts to this QP by private means" :
				  NULL);
	return 0;
}

static uint64_t kernel_skipped(void *context)
{
	const struct kernel *self = context;
	uint64_t skipped = 0;

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (self->hooks[i].object)
			skipped += object_misses(self->hooks[i].object->obj);
	return skipped;
}

static void kernel_stop(void *context)
{
	struct kernel *self = context;

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		kernel_bpf__destroy(self->hooks[i].object);
	free(self);
}

const struct source kernel_source = {
	.name = "kernel",
	.start = kernel_start,
	.watch = kernel_watch,
	.ability = kernel_ability,
	.skipped = kernel_skipped,
	.stop = kernel_stop,
};
