// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The `ring` source: reads the queues of mlx5 QPs out of their owners' memory, so it costs them
 * no trap, and sees entries whoever wrote them. Blind to DEVX queues and to queues in GPU memory.
 */
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>
#include <sys/param.h>

#include "collect/source/mlx5/outstanding.h"
#include "collect/source/source.h"
#include "host/system.h"
#include "util/util.h"

/* How soon a send queue that does not check out is left to the probes. */
#define REVIEW_NS (100 * NS_PER_MS)
/* A QP that was in use this long before the last report is counted from now, not its start. */
#define LATE_NS NS_PER_SECOND

struct ring {
	struct source_settings settings;
	struct reader *reader;
	LIST_HEAD(, mlx5_qp) mqp;
	uint64_t collected_ns;
	uint64_t review_ns;
};

static int ring_start(void **started, const struct source_settings *settings)
{
	struct ring *self = must_alloc(sizeof(*self));
	int err = reader_start(&self->reader);

	if (err) {
		free(self);
		return err;
	}
	self->settings = *settings;
	*started = self;
	return 0;
}

/* Without kernel types, a QP's device shows only once libibverbs has finished making it. */
static bool may_be_mlx5(const struct qp *qp)
{
	return qp->device ? qp->device->driver == RDMA_DRIVER_MLX5 : qp->queues.known;
}

/* Only a queue that never checked out is given up, so none of its requests has been counted. */
static bool review(struct mlx5_qp *mqp, bool caught_up)
{
	const struct sq *sq = &mqp->sq;
	struct qp *qp = mqp->qp;

	if (!mqp->has_sq || sq->trusted)
		return false;
	/* Packets that went before the latest look would have left entries for it. */
	if (!sq_is_discredited(sq) && sq->queue.error != -EFAULT && sq->queue.error != -EPERM &&
	    !(caught_up && qp->psn_moved && !sq->queue.error && !sq->queue.ended))
		return false;
	log_debug("pid %d: the send queue of QP %u does not check out", qp->owner->thread,
		  sq->shape.qpn);
	mlx5_qp_drop_sq(mqp);
	mqp->rejected = true;
	return true;
}

static const struct qp_epoch *epoch_of(const struct mlx5_qp *mqp)
{
	const struct qp *qp = mqp->qp;

	if (mqp->epoch == qp->epoch.serial)
		return &qp->epoch;
	return mqp->epoch == qp->past_epoch.serial ? &qp->past_epoch : NULL;
}

static void take_up(struct ring *self, struct mlx5_qp *mqp, bool sends)
{
	struct qp *qp = mqp->qp;
	bool recent = !qp->ready_ns ||
		      MAX(qp->epoch.began_ns, qp->ready_ns) + LATE_NS > self->collected_ns;
	bool whole = qp->epoch.first.known && recent;
	bool unbroken = whole && qp->epoch.serial == mqp->epoch + 1;
	uint64_t since_ns;

	mlx5_qp_begin(mqp, self->reader, self->settings.registry->maps, sends, whole);
	since_ns = unbroken ? qp->epoch.began_ns : clock_ns();
	if (unbroken && qp->epoch.serial > 1)
		return;
	if (sends)
		qp->sends.since_ns = since_ns;
	qp->receives.since_ns = since_ns;
}

static void follow(struct ring *self, struct mlx5_qp *mqp, bool sends)
{
	struct qp *qp = mqp->qp;
	bool identified = qp->device && qp->identity.local.qpn != UNKNOWN && qp->type != UNKNOWN;

	if (!qp->owner->space)
		qp->owner->space = reader_open_space(self->reader);
	reader_set_thread(qp->owner->space, qp->owner->thread);
	if (mqp->active && mqp->epoch != qp->epoch.serial)
		mlx5_qp_end(mqp, epoch_of(mqp));
	if (mqp->epoch != qp->epoch.serial && identified && qp->bound_ns && !qp->awaits_cqs)
		take_up(self, mqp, sends);
	if (mqp->active && (qp->ended || qp->epoch.ended_ns))
		mlx5_qp_end(mqp, &qp->epoch);
	mqp->sq.mtu = qp->mtu;
	review(mqp, false);
}

static void disown(struct coverage *coverage)
{
	if (coverage->source == &mlx5_source)
		*coverage = (struct coverage){ .reported_ns = coverage->reported_ns };
}

static uint64_t ring_watch(void *context, struct qp *qp)
{
	struct mlx5_qp *mqp = qp->mqp;
	struct ring *self = context;
	bool sends;

	if (!qp->binding.by_handle.scope || qp->unresolved || !may_be_mlx5(qp)) {
		disown(&qp->sends);
		disown(&qp->receives);
		return 0;
	}
	if (!mqp) {
		mqp = must_alloc(sizeof(*mqp));
		mqp->qp = qp;
		mqp->rejected = self->settings.choice == SOURCE_PROBE || !self->settings.sends;
		qp->mqp = mqp;
		LIST_INSERT_HEAD(&self->mqp, mqp, link);
	}
	mqp->rejected |= !mlx5_qp_can_read_sends(qp);
	reader_lock(self->reader);
	follow(self, mqp, !mqp->rejected);
	sends = !mqp->rejected;
	reader_unlock(self->reader);

	if (sends) {
		qp->sends.source = &mlx5_source;
		qp->sends.sees_all = true;
	} else {
		disown(&qp->sends);
	}
	qp->receives.source = &mlx5_source;
	qp->receives.standing = mlx5_qp_why_no_receives(qp);
	return 0;
}

static struct ability ring_ability(void *context, const struct device *device)
{
	const struct ring *self = context;

	if (device->driver != RDMA_DRIVER_MLX5)
		return (struct ability){ "does not apply; it reads only mlx5's queues", NULL };
	if (!self->settings.registry->has_btf || !system_module_has_types("mlx5_ib"))
		return (struct ability){
			"counts only the QPs that are made while tracing; older ones get probes",
			"use an mlx5_ib and an ib_core that have BTF"
		};
	return (struct ability){
		"counts the sends, receives and errors of processes, with no probe", NULL
	};
}

static void review_all(struct ring *self, bool caught_up)
{
	struct mlx5_qp *mqp;

	reader_lock(self->reader);
	LIST_FOREACH(mqp, &self->mqp, link) {
		if (review(mqp, caught_up)) {
			mqp->qp->sends.reasons |= REASON(sq_mismatch);
			registry_changed(self->settings.registry, mqp->qp);
		}
	}
	reader_unlock(self->reader);
}

static uint64_t ring_poll(void *context)
{
	struct ring *self = context;

	if (LIST_EMPTY(&self->mqp))
		return 0;
	if (self->review_ns <= clock_ns()) {
		if (reader_take_trouble(self->reader))
			review_all(self, false);
		self->review_ns = clock_ns() + REVIEW_NS;
	}
	return self->review_ns;
}

static void let_go(struct mlx5_qp *mqp)
{
	if (mqp->active)
		mlx5_qp_end(mqp, epoch_of(mqp));
	mqp->qp->mqp = NULL;
	LIST_REMOVE(mqp, link);
	free(mqp);
}

static void ring_collect(void *context, bool last)
{
	struct ring *self = context;
	struct mlx5_qp *mqp, *next;

	reader_catch_up(self->reader);
	review_all(self, true);
	self->collected_ns = clock_ns();
	for (mqp = LIST_FIRST(&self->mqp); mqp; mqp = next) {
		struct qp *qp = mqp->qp;

		next = LIST_NEXT(mqp, link);
		reader_lock(self->reader);
		if (qp->ended) {
			let_go(mqp);
		} else if (mqp->active) {
			qp->receives.standing = mlx5_qp_why_no_receives(qp);
			mlx5_qp_collect(mqp, last);
			if (self->settings.outstanding)
				outstanding_read(mqp);
		}
		reader_unlock(self->reader);
	}
}

static void ring_forget(void *context, struct owner *owner)
{
	struct ring *self = context;

	if (!owner->space)
		return;
	reader_lock(self->reader);
	reader_close_space(owner->space);
	reader_unlock(self->reader);
	owner->space = NULL;
}

static void ring_stop(void *context)
{
	struct ring *self = context;
	struct mlx5_qp *mqp, *next;
	struct owner *owner;

	reader_lock(self->reader);
	for (mqp = LIST_FIRST(&self->mqp); mqp; mqp = next) {
		next = LIST_NEXT(mqp, link);
		let_go(mqp);
	}
	reader_unlock(self->reader);
	LIST_FOREACH(owner, &self->settings.registry->owners.list, link)
		ring_forget(self, owner);
	reader_stop(self->reader);
	free(self);
}

const struct source mlx5_source = {
	.name = "ring",
	.start = ring_start,
	.watch = ring_watch,
	.ability = ring_ability,
	.poll = ring_poll,
	.collect = ring_collect,
	.forget = ring_forget,
	.stop = ring_stop,
};
