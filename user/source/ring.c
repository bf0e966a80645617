// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The `ring` source: reads the queues of mlx5 QPs out of their owners' memory, so it costs them
 * no trap, and sees entries whoever wrote them. Blind to DEVX queues and to queues in GPU memory.
 */
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>
#include <sys/param.h>

#include "host/system.h"
#include "source/backlog.h"
#include "source/source.h"
#include "util/util.h"

/* How soon a send queue that does not check out is left to the probes. */
#define REVIEW_NS (100 * NS_PER_MS)
/* A QP that was in use this long before the last report is counted from now, not its start. */
#define LATE_NS NS_PER_SECOND

struct ring {
	struct source_settings settings;
	struct reader *reader;
	LIST_HEAD(, followed) followed;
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
	return qp->device ? qp->device->driver == RDMA_DRIVER_MLX5 : qp->rings.known;
}

/* Only a queue that never checked out is given up, so none of its requests has been counted. */
static bool review(struct followed *followed, bool caught_up)
{
	const struct sq *sq = &followed->sq;
	struct qp *qp = followed->qp;

	if (!followed->has_sq || sq->trusted)
		return false;
	/* Packets that went before the latest look would have left entries for it. */
	if (!sq_is_discredited(sq) && sq->queue.error != -EFAULT && sq->queue.error != -EPERM &&
	    !(caught_up && qp->psn_moved && !sq->queue.error && !sq->queue.ended))
		return false;
	log_debug("pid %d: the send queue of QP %u does not check out", qp->owner->thread,
		  sq->shape.qpn);
	followed_drop_sq(followed);
	followed->rejected = true;
	return true;
}

static const struct qp_life *life_of(const struct followed *followed)
{
	const struct qp *qp = followed->qp;

	if (followed->life == qp->life.serial)
		return &qp->life;
	return followed->life == qp->past_life.serial ? &qp->past_life : NULL;
}

static void take_up(struct ring *self, struct followed *followed, bool sends)
{
	struct qp *qp = followed->qp;
	bool recent = !qp->ready_ns ||
		      MAX(qp->life.began_ns, qp->ready_ns) + LATE_NS > self->collected_ns;
	bool whole = qp->life.first.known && recent;
	bool unbroken = whole && qp->life.serial == followed->life + 1;
	uint64_t since_ns;

	followed_begin(followed, self->reader, self->settings.registry->maps, sends, whole);
	since_ns = unbroken ? qp->life.began_ns : clock_ns();
	if (unbroken && qp->life.serial > 1)
		return;
	if (sends)
		qp->sends.since_ns = since_ns;
	qp->receives.since_ns = since_ns;
}

static void follow(struct ring *self, struct followed *followed, bool sends)
{
	struct qp *qp = followed->qp;
	bool identified = qp->device && qp->identity.local.qpn != UNKNOWN && qp->type != UNKNOWN;

	if (!qp->owner->space)
		qp->owner->space = reader_open_space(self->reader);
	reader_set_thread(qp->owner->space, qp->owner->thread);
	if (followed->active && followed->life != qp->life.serial)
		followed_end(followed, life_of(followed));
	if (followed->life != qp->life.serial && identified && qp->bound_ns && !qp->awaits_cqs)
		take_up(self, followed, sends);
	if (followed->active && (qp->ended || qp->life.ended_ns))
		followed_end(followed, &qp->life);
	followed->sq.mtu = qp->mtu;
	review(followed, false);
}

static void disown(struct watch *watch)
{
	if (watch->source == &ring_source)
		*watch = (struct watch){ .told_ns = watch->told_ns };
}

static uint64_t ring_watch(void *context, struct qp *qp)
{
	struct followed *followed = qp->followed;
	struct ring *self = context;
	bool sends;

	if (!qp->binding.by_handle.scope || qp->provisional || !may_be_mlx5(qp)) {
		disown(&qp->sends);
		disown(&qp->receives);
		return 0;
	}
	if (!followed) {
		followed = must_alloc(sizeof(*followed));
		followed->qp = qp;
		followed->rejected = self->settings.choice == SOURCE_PROBE || !self->settings.sends;
		qp->followed = followed;
		LIST_INSERT_HEAD(&self->followed, followed, link);
	}
	followed->rejected |= !followed_can_read_sends(qp);
	reader_lock(self->reader);
	follow(self, followed, !followed->rejected);
	sends = !followed->rejected;
	reader_unlock(self->reader);

	if (sends) {
		qp->sends.source = &ring_source;
		qp->sends.sees_all = true;
	} else {
		disown(&qp->sends);
	}
	qp->receives.source = &ring_source;
	qp->receives.blind = followed_why_no_receives(qp) ?: qp->receives.blind;
	return 0;
}

static struct ability ring_ability(void *context, const struct device *device)
{
	const struct ring *self = context;

	if (device->driver != RDMA_DRIVER_MLX5)
		return (struct ability){ "does not apply; it reads only mlx5's queues", NULL };
	if (!self->settings.registry->typed || !system_module_has_types("mlx5_ib"))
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
	struct followed *followed;

	reader_lock(self->reader);
	LIST_FOREACH(followed, &self->followed, link) {
		if (review(followed, caught_up)) {
			disown(&followed->qp->sends);
			registry_changed(self->settings.registry, followed->qp);
		}
	}
	reader_unlock(self->reader);
}

static uint64_t ring_tend(void *context)
{
	struct ring *self = context;

	if (LIST_EMPTY(&self->followed))
		return 0;
	if (self->review_ns <= clock_ns()) {
		if (reader_take_trouble(self->reader))
			review_all(self, false);
		self->review_ns = clock_ns() + REVIEW_NS;
	}
	return self->review_ns;
}

static void let_go(struct followed *followed)
{
	if (followed->active)
		followed_end(followed, life_of(followed));
	followed->qp->followed = NULL;
	LIST_REMOVE(followed, link);
	free(followed);
}

static void ring_collect(void *context, bool last)
{
	struct ring *self = context;
	struct followed *followed, *next;

	reader_catch_up(self->reader);
	review_all(self, true);
	self->collected_ns = clock_ns();
	for (followed = LIST_FIRST(&self->followed); followed; followed = next) {
		struct qp *qp = followed->qp;

		next = LIST_NEXT(followed, link);
		reader_lock(self->reader);
		if (qp->ended) {
			let_go(followed);
		} else if (followed->active) {
			qp->receives.blind = followed_why_no_receives(qp);
			followed_collect(followed, last);
			if (self->settings.backlogs)
				backlog_read(followed);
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
	struct followed *followed, *next;
	struct owner *owner;

	reader_lock(self->reader);
	for (followed = LIST_FIRST(&self->followed); followed; followed = next) {
		next = LIST_NEXT(followed, link);
		let_go(followed);
	}
	reader_unlock(self->reader);
	LIST_FOREACH(owner, &self->settings.registry->owners.list, link)
		ring_forget(self, owner);
	reader_stop(self->reader);
	free(self);
}

const struct source ring_source = {
	.name = "ring",
	.start = ring_start,
	.watch = ring_watch,
	.ability = ring_ability,
	.tend = ring_tend,
	.collect = ring_collect,
	.forget = ring_forget,
	.stop = ring_stop,
};
