// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The `kernel` source: hooks on drivers' own post and completion functions. Counts kernel ULPs, and
 * on rxe processes too. Of a module that has no BTF, it counts only the ULPs (nobtf.c).
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>
#include <string.h>

#include "collect/source/kernel/busy.h"
#include "collect/source/kernel/clients.h"
#include "collect/source/kernel/nobtf.h"
#include "collect/source/kernel/objects.h"
#include "collect/source/source.h"
#include "host/bpf/object.h"
#include "host/system.h"
#include "kernel.skel.h"
#include "model/driver.h"
#include "rxe_sample.skel.h"
#include "util/util.h"

static const struct driver drivers[] = {
	{ RDMA_DRIVER_MLX5, 1, "mlx5_ib", "mlx5_ib_post_send", "mlx5_ib_poll_cq" },
	{ RDMA_DRIVER_RXE, 0, "rdma_rxe", "rxe_post_send", "rxe_poll_cq" },
	{ RDMA_DRIVER_MLX4, 0, "mlx4_ib", "mlx4_ib_post_send", "mlx4_ib_poll_cq" },
	{ RDMA_DRIVER_BNXT_RE, 0, "bnxt_re", "bnxt_re_post_send", "bnxt_re_poll_cq" },
	{ RDMA_DRIVER_CXGB4, 0, "iw_cxgb4", "c4iw_post_send", "c4iw_poll_cq" },
	{ DRIVER_ID_ERDMA, 0, "erdma", "erdma_post_send", "erdma_poll_cq" },
	{ RDMA_DRIVER_HFI1, 0, "rdmavt", "rvt_post_send", "rvt_poll_cq" },
	{ RDMA_DRIVER_HNS, 0, "hns_roce_hw_v2", "hns_roce_v2_post_send", "hns_roce_v2_poll_cq" },
	{ RDMA_DRIVER_IRDMA, 0, "irdma", "irdma_post_send", "irdma_poll_cq" },
	{ RDMA_DRIVER_QEDR, 0, "qedr", "qedr_post_send", "qedr_poll_cq" },
	{ RDMA_DRIVER_SIW, 0, "siw", "siw_post_send", "siw_poll_cq" },
};

struct hooks {
	struct kernel_bpf *object;
	uint64_t since_ns;
	reason_set reasons;
	bool reads_queues; /* the send queues of processes, on rxe */
};

struct kernel {
	struct registry *registry;
	const struct trace_settings *settings;
	struct hooks hooks[ARRAY_SIZE(drivers)];
	struct nobtf_hooks nobtf[ARRAY_SIZE(drivers)]; /* attached once there is a ULP to count */
	uint64_t past_skips;			       /* of drivers that have been unhooked */
	struct rxe_sample_bpf *rxe_sampler;	       /* loaded once there is a QP to sample */
	bool has_tried_sampler;
	struct busy_ulps busy;
};

static int load(const struct driver *driver, struct kernel_bpf *object, const struct maps *maps)
{
	const struct hook_targets targets = { driver->module,
					      { { object->progs.post_send, driver->post_send },
						{ object->progs.post_send_done, driver->post_send },
						{ object->progs.poll_cq_done, driver->poll_cq } } };

	return object_load_for(object->skeleton, maps, &targets);
}

/* Return hooks are attached first, so that every call that is seen to begin is seen to end. */
static int start_kprobes(const struct driver *driver, struct kernel_bpf *object,
			 const struct maps *maps, enum hook_method method)
{
	bool fexit_polls =
		method == HOOK_MIXED && bpf_program__autoload(object->progs.poll_cq_done);
	int err;

	if (fexit_polls)
		bpf_program__set_autoload(object->progs.poll_cq_done, false);
	object_use_kprobes(object->obj);
	bpf_program__set_autoload(object->progs.poll_cq_done, fexit_polls);
	err = load(driver, object, maps) ?: ATTACH(poll_cq_done);
	err = err ?: KPROBE(post_send_done_out, true, driver->post_send);
	err = err ?: KPROBE(post_send_done_in, false, driver->post_send);
	err = err ?: KPROBE(post_send_in, false, driver->post_send);
	err = err ?: KPROBE(poll_cq_done_out, true, driver->poll_cq);
	err = err ?: KPROBE(poll_cq_done_in, false, driver->poll_cq);
	err = err ?: ATTACH(rxe_complete_done_out) ?: ATTACH(rxe_complete_done_in);
	err = err ?: ATTACH(rxe_complete_in) ?: ATTACH(rxe_doorbell_in);
	return err ?: ATTACH(rxe_cq_post_done_out) ?: ATTACH(rxe_cq_post_done_in);
}

static int attach(const struct kernel *self, const struct driver *driver, struct kernel_bpf *object,
		  enum hook_method method, bool reads_queues)
{
	const struct registry *registry = self->registry;
	/* Where no kernel ULP can match, their data path is left alone. */
	bool ulps = filter_admits_ulps(registry->filter);
	bool sends = ulps && self->settings->wants.sends;

	object->rodata->post_send_arguments += driver->extra_arguments;
	bpf_program__set_autoload(object->progs.rxe_cq_post_done, driver->id == RDMA_DRIVER_RXE);
	object->rodata->hooked_ns = clock_ns();
	bpf_program__set_autoload(object->progs.rxe_doorbell, reads_queues);
	bpf_program__set_autoload(object->progs.rxe_complete, reads_queues);
	bpf_program__set_autoload(object->progs.rxe_complete_done,
				  reads_queues && maps_can_time(registry->maps));
	bpf_program__set_autoload(object->progs.rxe_skip_to_end, reads_queues);
	bpf_program__set_autoload(object->progs.post_send, sends);
	bpf_program__set_autoload(object->progs.post_send_done, sends);
	bpf_program__set_autoload(object->progs.poll_cq_done, ulps);
	if (method != HOOK_FENTRY)
		return start_kprobes(driver, object, registry->maps, method);
	return load(driver, object, registry->maps) ?: kernel_bpf__attach(object);
}

static int try_hooks(const struct kernel *self, const struct driver *driver, struct hooks *hooks,
		     bool reads_queues)
{
	enum hook_use use =
		driver->id == RDMA_DRIVER_RXE ? HOOK_FOR_SOFT_DATA_PATH : HOOK_FOR_NIC_DATA_PATH;
	enum hook_method method = HOOK_NONE;
	int err = -EAGAIN;

	while (hook_next_method(use, self->registry->hooked_by, &method)) {
		bool uncounted = method == HOOK_KPROBES && system_kernel_is_before(6, 7);
		struct kernel_bpf *object = kernel_object_open(self->registry->maps);

		err = object ? attach(self, driver, object, method, reads_queues) : -errno;
		if (!err) {
			log_debug("hooked %s", driver->module);
			*hooks = (struct hooks){ object, clock_ns(),
						 uncounted ? REASON(kprobe_misses) : 0,
						 reads_queues };
			break;
		}
		kernel_bpf__destroy(object);
	}
	return err;
}

static struct hooks start_hooks(const struct kernel *self, const struct driver *driver)
{
	const struct trace_settings *settings = self->settings;
	struct hooks hooks = { .reasons = REASON(hook_failed) };
	int err;

	if (settings->source == SOURCE_RING)
		return (struct hooks){ .reasons = REASON(data_path_not_hooked) };
	if (!self->registry->has_btf || system_module_lacks_btf(driver->module))
		return (struct hooks){ .reasons = REASON(no_module_btf) };
	/* Without BPF's compare-and-swap (Linux 5.12; 5.18 on arm64), uprobes count instead. */
	if (driver->id == RDMA_DRIVER_RXE && settings->source == SOURCE_AUTO &&
	    wants_send_queues(&settings->wants) && !try_hooks(self, driver, &hooks, true)) {
		self->registry->maps->state->reads_rxe_queues = true;
		return hooks;
	}
	err = try_hooks(self, driver, &hooks, false);
	if (err)
		log_line("cannot hook %s: %s; -v says more", driver->module, strerror(-err));
	return hooks;
}

/* Hooks the driver on first use. */
static const struct hooks *hooks_of(struct kernel *self, size_t index)
{
	struct hooks *hooks = &self->hooks[index];

	if (!hooks->object && !hooks->reasons)
		*hooks = start_hooks(self, &drivers[index]);
	return hooks;
}

static bool has_device(const struct kernel *self, uint32_t driver)
{
	const struct device *device;

	LIST_FOREACH(device, &self->registry->devices.list, link)
		if (device->listed && device->wanted && device->driver == driver)
			return true;
	return false;
}

static bool has_qps(const struct kernel *self, uint32_t driver)
{
	const struct qp *qp;

	LIST_FOREACH(qp, &self->registry->qps, link)
		if (qp->device && qp->device->driver == driver)
			return true;
	return false;
}

static void stop_sampler(struct kernel *self)
{
	rxe_sample_bpf__destroy(self->rxe_sampler);
	self->rxe_sampler = NULL;
	self->has_tried_sampler = false;
}

static void start_sampler(struct kernel *self)
{
	int err;

	if (self->has_tried_sampler)
		return;
	self->has_tried_sampler = true;
	if (!self->registry->has_btf || system_module_lacks_btf("rdma_rxe"))
		return;
	self->rxe_sampler = rxe_sample_bpf__open_opts(object_options());
	err = self->rxe_sampler ? object_load(self->rxe_sampler->skeleton, self->registry->maps) :
				  -errno;
	if (!err)
		return;
	log_line("cannot sample rxe's queues: %s; -v says more", strerror(-err));
	rxe_sample_bpf__destroy(self->rxe_sampler);
	self->rxe_sampler = NULL;
}

static void unhook(struct kernel *self, size_t index)
{
	struct hooks *hooks = &self->hooks[index];

	if (hooks->object) {
		self->past_skips += object_misses(hooks->object->skeleton, NULL);
		log_debug("unhooked %s", drivers[index].module);
	}
	if (drivers[index].id == RDMA_DRIVER_RXE)
		stop_sampler(self);
	if (hooks->reads_queues)
		self->registry->maps->state->reads_rxe_queues = false;
	kernel_bpf__destroy(hooks->object);
	*hooks = (struct hooks){};
	self->past_skips += nobtf_hooks_skipped(&self->nobtf[index]);
	nobtf_hooks_stop(&self->nobtf[index]);
}

/*
 * A driver is hooked as soon as it has a device, so that its later QPs are counted from their first
 * WR. It is unhooked when its last device goes, so that it can be unloaded.
 */
static void follow_devices(struct kernel *self)
{
	const struct filter *filter = self->registry->filter;

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		const struct hooks *hooks = &self->hooks[i];

		if (!has_device(self, drivers[i].id)) {
			if ((hooks->object || hooks->reasons) && !has_qps(self, drivers[i].id))
				unhook(self, i);
		} else if ((drivers[i].id == RDMA_DRIVER_RXE || !filter_names_processes(filter)) &&
			   system_has_module(drivers[i].module)) {
			hooks_of(self, i);
		}
	}
}

static int kernel_start(void **started, struct registry *registry,
			const struct trace_settings *settings)
{
	struct kernel *self = must_alloc(sizeof(*self));

	self->registry = registry;
	self->settings = settings;
	*started = self;
	follow_devices(self);
	return 0;
}

/*
 * Without BTF, the address of QP 0 or QP 1 is not known, since they are never queried. An XRC
 * target only seems to be the kernel's.
 */
static bool is_ulp_data_qp(const struct qp *qp)
{
	return !qp->binding.user && qp->device && !verbs_is_special(qp->type) &&
	       qp->type != QP_TYPE_XRC_TGT;
}

static void add_doubts(struct kernel *self, size_t index)
{
	struct layout_doubts doubts = nobtf_hooks_collect(&self->nobtf[index]);
	struct qp *qp;

	if (!doubts.sends && !doubts.receives)
		return;
	LIST_FOREACH(qp, &self->registry->qps, link) {
		if (is_ulp_data_qp(qp) && qp->device->driver == drivers[index].id) {
			qp->sends.reasons |= doubts.sends;
			qp->receives.reasons |= doubts.receives;
		}
	}
}

static void kernel_collect(void *self, bool last)
{
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		add_doubts(self, i);
	if (!last)
		follow_devices(self);
}

static const struct hooks *hooks_for(struct kernel *self, uint32_t driver)
{
	static const struct hooks none = { .reasons = REASON(unsupported_driver) };

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (drivers[i].id == driver)
			return hooks_of(self, i);
	return &none;
}

static struct ability kernel_ability(void *self, const struct device *device)
{
	const struct hooks *hooks = hooks_for(self, device->driver);

	if (hooks->reasons == REASON(no_module_btf))
		return (struct ability){
			device->driver == RDMA_DRIVER_RXE ?
				"counts kernel ULPs by kprobes, but not QP 1, nor the receives and errors of processes" :
				"counts kernel ULPs by kprobes, but not QP 0 and QP 1",
			"use modules that have BTF"
		};
	if (!hooks->object)
		return (struct ability){ reasons_note(hooks->reasons),
					 "the QPs of kernel ULPs are still listed, as unseen" };
	if (hooks->reads_queues)
		return (struct ability){ "counts kernel ULPs and processes", NULL };
	return (struct ability){
		device->driver == RDMA_DRIVER_RXE ?
			"counts kernel ULPs, and the receives and errors of processes" :
			"counts kernel ULPs",
		NULL
	};
}

static unsigned int kernel_claims(void *self, struct qp *qp)
{
	if (!qp->binding.user)
		return COUNT_SENDS | COUNT_RECEIVES;
	if (!qp->device || qp->device->driver != RDMA_DRIVER_RXE)
		return 0;
	return COUNT_RECEIVES | (hooks_for(self, RDMA_DRIVER_RXE)->reads_queues ? COUNT_SENDS : 0);
}

/* Returns since when every WQE of a process's QP on rxe is counted, or zero. */
static uint64_t begin_queue(const struct hooks *hooks, const struct qp *qp)
{
	const struct qp_id *id = &qp->binding.id;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = id, .ctx_size_in = sizeof(*id));

	if (!hooks->object)
		return 0;
	if (qp->bound_ns == id->born_ns && qp->created_ns != LONG_AGO &&
	    id->born_ns >= hooks->since_ns)
		return hooks->since_ns;
	if (bpf_prog_test_run_opts(bpf_program__fd(hooks->object->progs.rxe_skip_to_end), &run))
		return 0;
	return run.retval ? 0 : clock_ns();
}

/* Only its time and its reasons are of use for a ULP's QP on a driver that has no BTF. */
static struct hooks hooks_for_qp(struct kernel *self, const struct qp *qp)
{
	const struct hooks *hooks =
		hooks_for(self, qp->device ? qp->device->driver : RDMA_DRIVER_UNKNOWN);
	size_t index;

	if (hooks->reasons != REASON(no_module_btf) || !is_ulp_data_qp(qp))
		return *hooks;
	index = hooks - self->hooks;
	nobtf_hooks_start(&self->nobtf[index], &drivers[index], self->registry->maps,
			  self->settings->wants.sends);
	return (struct hooks){ .since_ns = self->nobtf[index].since_ns,
			       .reasons = self->nobtf[index].reasons };
}

static uint64_t kernel_follow(void *context, struct qp *qp, unsigned int directions)
{
	struct kernel *self = context;
	const struct hooks hooks = hooks_for_qp(self, qp);

	if (self->settings->wants.connections && qp->binding.user)
		start_sampler(self);
	if (directions & COUNT_RECEIVES) {
		qp->receives.since_ns = hooks.since_ns;
		qp->receives.standing = hooks.reasons;
	}
	/* A doorbell interrupts nothing, so `kprobe_misses` does not apply to it. */
	if (directions & COUNT_SENDS && qp->binding.user) {
		qp->sends.since_ns = qp->sends.since_ns ?: begin_queue(&hooks, qp);
		qp->sends.sees_all = true;
	} else if (directions & COUNT_SENDS) {
		qp->sends.since_ns = hooks.since_ns;
		qp->sends.registers_io = client_registers_io(qp->owner->identity.comm);
		qp->sends.standing = hooks.reasons |
				     (qp->type >= QP_TYPE_DRIVER ? REASON(driver_private_qp) : 0);
	}
	return 0;
}

/* The QPs of processes that it is assigned are all on rxe. */
static void kernel_sample(void *context, struct qp_sample *samples, size_t count)
{
	const struct rxe_sample_bpf *sampler = ((struct kernel *)context)->rxe_sampler;

	if (sampler)
		object_run_on(sampler->progs.sample, sampler->bss->samples, samples, count,
			      sizeof(*samples));
}

static uint64_t kernel_skipped(void *context)
{
	const struct kernel *self = context;
	uint64_t skipped = self->past_skips;

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		if (self->hooks[i].object)
			skipped += object_misses(self->hooks[i].object->skeleton, NULL);
		skipped += nobtf_hooks_skipped(&self->nobtf[i]);
	}
	return skipped;
}

static void kernel_finish(void *context, struct snapshot *snapshot)
{
	struct kernel *self = context;

	if (filter_names_processes(self->registry->filter))
		busy_ulps_note(&self->busy, &self->registry->devices, snapshot);
}

static void kernel_stop(void *context)
{
	struct kernel *self = context;

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		kernel_bpf__destroy(self->hooks[i].object);
		nobtf_hooks_stop(&self->nobtf[i]);
	}
	stop_sampler(self);
	busy_ulps_clear(&self->busy);
	free(self);
}

const struct source kernel_source = {
	.name = "kernel",
	.start = kernel_start,
	.claims = kernel_claims,
	.follow = kernel_follow,
	.sample = kernel_sample,
	.ability = kernel_ability,
	.collect = kernel_collect,
	.skipped = kernel_skipped,
	.finish = kernel_finish,
	.stop = kernel_stop,
};
