// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The `ring` source: reads the queues of mlx5 QPs out of their owners' memory, so it costs them no
 * trap, and sees WQEs whoever wrote them. It cannot see DEVX queues or queues in GPU memory.
 */
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collect/source/mlx5/cqe.h"
#include "collect/source/mlx5/mlx5_qp.h"
#include "collect/source/source.h"
#include "host/system.h"
#include "util/thread.h"

/* How soon a send queue whose WQEs fail validation is given up. */
#define REVIEW_NS (100 * NS_PER_MS)
/* A QP that was in use this long before the last report is counted from now, not its start. */
#define LATE_NS NS_PER_SECOND

struct mlx5_source {
	struct registry *registry;
	const struct trace_settings *settings;
	unsigned int slot; /* a QP has a struct mlx5_qp there, and an owner its address space */
	struct reader reader;
	size_t qp_count; /* QPs */
	uint64_t collected_ns;
	uint64_t review_ns;
};

static struct mlx5_qp *state_of(const struct mlx5_source *self, struct qp *qp)
{
	struct mlx5_qp *mqp = extension_get(&qp->extensions, self->slot, sizeof(*mqp));

	if (!mqp->qp) {
		mqp->qp = qp;
		mqp->current.times = (struct qp_epoch){ .serial = 1, .resets = qp->binding.resets };
		mqp->rejected =
			self->settings->source == SOURCE_PROBE || !self->settings->wants.sends;
		memcpy(mqp->dbrecs, qp->binding.dbrecs, sizeof(mqp->dbrecs));
	}
	return mqp;
}

/* Without BTF, a QP's device shows only once libibverbs has finished creating it. */
static bool may_be_mlx5(const struct qp *qp)
{
	return qp->binding.by_handle.scope &&
	       (!qp->device || qp->device->driver == RDMA_DRIVER_MLX5);
}

/* A failed CQE that the kernel found as its QP ended, which may have been reported already. */
static void take_final_cqe(const struct registry *registry, const struct raw_event *raw)
{
	struct qp *qp = registry_find_live(registry, qp_key_of_address(raw->final_cqe.qp));
	uint8_t bytes[CQE_SIZE] = {};
	struct cqe cqe;

	/* Of the QPs that had one address, the newest comes first. */
	if (!qp)
		LIST_FOREACH(qp, &registry->qps, link)
			if (qp->key.address == raw->final_cqe.qp)
				break;
	memcpy(bytes + CQE_SIZE - CQE_END_SIZE, raw->final_cqe.end, CQE_END_SIZE);
	if (!qp || qp->errors.past_error ||
	    !cqe_decode(&cqe, bytes, bytes, cqe_is_of_lap(bytes, true)) || cqe.kind != CQE_FAILED)
		return;
	qp->errors.final = error_index(cqe.status, cqe.vendor_error);
	/* It came before the end, if only just. */
	qp->errors.final_ns = raw->time_ns - NS_PER_MS;
}

static void updated(void *context, const struct update *update)
{
	const struct mlx5_source *self = context;
	const struct registry *registry = self->registry;
	struct qp *qp = update->qp;
	struct mlx5_qp *mqp = qp && may_be_mlx5(qp) ? state_of(self, qp) : NULL;

	if (update->kind == UPDATE_RAW_EVENT && update->raw->kind == RAW_EVENT_FINAL_CQE)
		take_final_cqe(registry, update->raw);
	if (mqp && update_from_hook(update))
		mlx5_qp_update(mqp, update->kernel);
	/* The memory of a QP that has been destroyed meanwhile says nothing. */
	if (mqp && update->kind == UPDATE_ANSWER && !registry->has_btf &&
	    mlx5_qp_cqs_were_resized(mqp)) {
		struct generation generation =
			generation_take(registry->maps, &qp->binding.id, qp->epoch.resets);

		mqp->lost_cqs |= generation_is_current(&generation);
	}
}

/* The epoch that was begun, or NULL if it is no longer remembered. */
static const struct mlx5_epoch *epoch_of(const struct mlx5_qp *mqp)
{
	if (mqp->epoch == mqp->current.times.serial)
		return &mqp->current;
	return mqp->epoch == mqp->past.times.serial ? &mqp->past : NULL;
}

static void release_qp(void *context, struct qp *qp)
{
	struct mlx5_source *self = context;
	struct mlx5_qp *mqp = state_of(self, qp);

	if (!mqp->space)
		return;
	thread_lock(&self->reader.thread);
	if (mqp->active)
		mlx5_qp_end(mqp, epoch_of(mqp));
	thread_unlock(&self->reader.thread);
	mqp->space = NULL;
	self->qp_count--;
}

/* Its QPs have been released, so its address space has no queues left. */
static void release_owner(void *context, struct owner *owner)
{
	struct mlx5_source *self = context;
	struct address_space *space = owner->extensions.of[self->slot];

	thread_lock(&self->reader.thread);
	LIST_REMOVE(space, link);
	thread_unlock(&self->reader.thread);
}

static int mlx5_start(void **started, struct registry *registry,
		      const struct trace_settings *settings)
{
	struct mlx5_source *self = must_alloc(sizeof(*self));
	int err = reader_start(&self->reader);

	if (err) {
		free(self);
		return err;
	}
	self->registry = registry;
	self->settings = settings;
	self->slot = registry_observe(
		registry, (struct observer){ self, updated, release_qp, release_owner });
	*started = self;
	return 0;
}

static void mlx5_stop(void *context)
{
	struct mlx5_source *self = context;

	registry_stop_observing(self->registry, self->slot);
	thread_stop(&self->reader.thread);
	free(self);
}

static struct ability mlx5_ability(void *context, const struct device *device)
{
	const struct mlx5_source *self = context;

	if (device->driver != RDMA_DRIVER_MLX5)
		return (struct ability){ "does not apply; it reads only mlx5's queues", NULL };
	if (!self->registry->has_btf || !system_module_has_btf("mlx5_ib"))
		return (struct ability){
			"counts only the QPs that are created while tracing; older ones get uprobes",
			"use an mlx5_ib and an ib_core that have BTF"
		};
	return (struct ability){
		"counts the sends, receives and errors of processes, with no uprobe", NULL
	};
}

static unsigned int mlx5_claims(void *context, struct qp *qp)
{
	struct mlx5_qp *mqp =
		may_be_mlx5(qp) && !qp->evidence.unresolved ? state_of(context, qp) : NULL;

	if (!mqp || (!qp->device && !mqp->queues.known))
		return 0;
	mqp->rejected |= !mlx5_qp_can_read_sends(mqp);
	return COUNT_RECEIVES | (mqp->rejected ? 0 : COUNT_SENDS);
}

/* Only a queue that never passed validation is given up, so none of its WQEs has been counted. */
static bool review(struct mlx5_qp *mqp, bool caught_up)
{
	const struct sq *sq = &mqp->sq;
	struct qp *qp = mqp->qp;

	if (!mqp->has_sq || sq->validated)
		return false;
	/* Packets that went before the latest poll would have left WQEs for it. */
	if (!sq_is_invalid(sq) && sq->queue.error != -EFAULT && sq->queue.error != -EPERM &&
	    !(caught_up && qp->psns.moved && !sq->queue.error && !sq->queue.ended))
		return false;
	log_debug("pid %d: the send queue of QP %u does not check out", qp->owner->thread,
		  sq->shape.qpn);
	mlx5_qp_drop_sq(mqp);
	mqp->rejected = true;
	return true;
}

static void begin_epoch(struct mlx5_source *self, struct mlx5_qp *mqp, bool sends)
{
	struct qp *qp = mqp->qp;
	bool recent = !qp->ready_ns ||
		      MAX(qp->epoch.began_ns, qp->ready_ns) + LATE_NS > self->collected_ns;
	bool whole = mqp->current.first.known && recent;
	bool unbroken = whole && qp->epoch.serial == mqp->epoch + 1;
	uint64_t since_ns;

	mlx5_qp_begin(mqp, &self->reader, self->registry->maps, sends, whole);
	since_ns = unbroken ? qp->epoch.began_ns : clock_ns();
	if (unbroken && qp->epoch.serial > 1)
		return;
	if (sends)
		qp->sends.since_ns = since_ns;
	qp->receives.since_ns = since_ns;
}

static uint64_t mlx5_follow(void *context, struct qp *qp, unsigned int directions)
{
	bool identified = qp->device && qp->identity.local.qpn != UNKNOWN && qp->type != UNKNOWN;
	struct mlx5_source *self = context;
	struct mlx5_qp *mqp = state_of(self, qp);

	thread_lock(&self->reader.thread);
	self->qp_count += !mqp->space;
	mqp->space = extension_get(&qp->owner->extensions, self->slot, sizeof(*mqp->space));
	reader_open_space(&self->reader, mqp->space, qp->owner->thread);
	if (mqp->active && mqp->epoch != qp->epoch.serial)
		mlx5_qp_end(mqp, epoch_of(mqp));
	if (mqp->epoch != qp->epoch.serial && identified && qp->bound_ns && !mqp->awaits_cqs)
		begin_epoch(self, mqp, directions & COUNT_SENDS);
	if (mqp->active && (qp->ended || qp->epoch.ended_ns))
		mlx5_qp_end(mqp, &mqp->current);
	mqp->sq.mtu = qp->mtu;
	review(mqp, false);
	thread_unlock(&self->reader.thread);
	qp->sends.is_fallback = !mqp->queues.known;
	qp->receives.standing = mlx5_qp_why_no_receives(mqp);
	return 0;
}

static void review_all(struct mlx5_source *self, bool caught_up)
{
	struct qp *qp;

	thread_lock(&self->reader.thread);
	LIST_FOREACH(qp, &self->registry->qps, link) {
		if (qp->extensions.of[self->slot] && review(state_of(self, qp), caught_up)) {
			/* At other times, another source takes it before the report. */
			if (caught_up)
				qp->sends.reasons |= REASON(sq_mismatch);
			registry_qp_updated(self->registry, qp);
		}
	}
	thread_unlock(&self->reader.thread);
}

static uint64_t mlx5_poll(void *context)
{
	struct mlx5_source *self = context;

	if (!self->qp_count)
		return 0;
	if (self->review_ns <= clock_ns()) {
		if (reader_needs_review(&self->reader))
			review_all(self, false);
		self->review_ns = clock_ns() + REVIEW_NS;
	}
	return self->review_ns;
}

static void mlx5_collect(void *context, bool last)
{
	struct mlx5_source *self = context;
	struct qp *qp;

	reader_poll_all(&self->reader);
	review_all(self, true);
	self->collected_ns = clock_ns();
	LIST_FOREACH(qp, &self->registry->qps, link) {
		struct mlx5_qp *mqp = qp->extensions.of[self->slot];

		if (mqp && qp->ended)
			release_qp(self, qp);
		if (!mqp || !mqp->active)
			continue;
		thread_lock(&self->reader.thread);
		qp->receives.standing = mlx5_qp_why_no_receives(mqp);
		mlx5_qp_collect(mqp, last);
		if (self->settings->wants.outstanding)
			outstanding_read(mqp);
		thread_unlock(&self->reader.thread);
	}
}

const struct source mlx5_source = {
	.name = "ring",
	.sees_all = true,
	.start = mlx5_start,
	.stop = mlx5_stop,
	.ability = mlx5_ability,
	.claims = mlx5_claims,
	.follow = mlx5_follow,
	.poll = mlx5_poll,
	.collect = mlx5_collect,
};
