// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The `ring` source: BPF programs read the queues of mlx5 QPs in their pinned pages, so it costs
 * the owners no trap, and sees WQEs whoever wrote them. It cannot see queues in GPU memory.
 * The programs start on a new QP by themselves; this file names the older ones.
 */
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>
#include <sys/param.h>

#include "collect/registry/cells.h"
#include "collect/source/mlx5/cells.h"
#include "collect/source/mlx5/depth_sampler.h"
#include "collect/source/mlx5/older.h"
#include "collect/source/mlx5/reader.h"
#include "collect/source/source.h"
#include "host/system.h"
#include "util/util.h"

/* A new QP's owner has this long to come to match the filter, before the QP is no longer read. */
#define MATCH_TIMEOUT_NS NS_PER_SECOND

/* How soon a process is searched again that was stalled, or was resizing a CQ. */
#define SEARCH_RETRY_NS (100 * NS_PER_MS)

/* After these the send queue is of no use, and is not tried again. */
#define FATAL_FAULTS (FAULT(NO_ROOM) | FAULT(SQ_UNREADABLE) | FAULT(SQ_INVALID))

struct mlx5_source {
	struct registry *registry;
	const struct trace_settings *settings;
	unsigned int slot;
	struct reader *reader;	      /* NULL until there is a device, or if it cannot start */
	reason_set why_not;	      /* why it cannot */
	struct depth_sampler *depths; /* with the reader, if latency is wanted */
	struct older older;
	ino_t module;
	bool has_btf; /* so the queues of every QP are found, if the maps have room */
	uint64_t started_ns;
	uint64_t collected_ns;
	uint64_t past_skips; /* of readers that have been stopped */
};

/* A QP's extension. */
struct mlx5_qp {
	struct mlx5_summary queues;
	bool awaits_cqs;    /* without BTF, they are found as it leaves RESET */
	bool was_searched;  /* for the queues of an older QP, likewise */
	unsigned int epoch; /* the latest in which the reader has said that it is reading it */
	bool ignored;	    /* the reader has been told that no filter matches it */
	uint32_t faults;    /* of those that rule the reader out */
};

extern const struct source mlx5_source;

static struct mlx5_qp *state_of(const struct mlx5_source *self, struct qp *qp)
{
	return extension_get(&qp->extensions, self->slot, sizeof(struct mlx5_qp));
}

/* Without BTF, a QP's device shows only once libibverbs has finished creating it. */
static bool may_be_mlx5(const struct qp *qp)
{
	return (qp->binding.by_handle.scope || qp->identity.is_devx) &&
	       (!qp->device || qp->device->driver == RDMA_DRIVER_MLX5);
}

static bool is_needed(const struct mlx5_source *self)
{
	const struct qp *qp;

	if (devices_want_driver(&self->registry->devices, RDMA_DRIVER_MLX5))
		return true;
	LIST_FOREACH(qp, &self->registry->qps, link)
		if (qp->selected && qp->device && qp->device->driver == RDMA_DRIVER_MLX5)
			return true;
	return false;
}

static void stop_reader(struct mlx5_source *self)
{
	self->past_skips += self->reader ? reader_skipped(self->reader) : 0;
	depth_sampler_stop(self->depths);
	self->depths = NULL;
	reader_stop(self->reader);
	self->reader = NULL;
	self->started_ns = 0;
}

/* The reader runs while there is a device. A kprobe dies with its module, as every QP does. */
static void follow_module(struct mlx5_source *self)
{
	int err;

	if (!is_needed(self)) {
		stop_reader(self);
		return;
	}
	if (!system_module_is_new("mlx5_ib", &self->module) && self->started_ns)
		return;
	stop_reader(self);
	err = reader_start(&self->reader, self->registry, self->settings);
	if (!err && self->settings->wants.latency)
		self->depths = depth_sampler_start(self->reader, self->settings->polls_finely);
	self->started_ns = clock_ns();
	self->has_btf = self->registry->has_btf && system_module_has_btf("mlx5_ib");
	self->why_not = !err ? 0 : err == -ENXIO ? REASON(no_direct_map) : REASON(hook_failed);
	if (err)
		log_line("mlx5's queues cannot be read, so uprobes count sends instead: %s",
			 reasons_note(self->why_not));
}

static void ignore(struct mlx5_source *self, struct qp *qp)
{
	struct mlx5_qp *mqp = state_of(self, qp);

	if (self->reader && mqp->queues.known && !mqp->ignored && !qp->ended)
		reader_ask(self->reader, READER_IGNORE, &qp->binding.id, 0);
	mqp->ignored = true;
}

/* More of a DEVX QP's queues have been found, so the reader starts it anew. */
static void restart(struct mlx5_source *self, struct qp *qp)
{
	struct mlx5_qp *mqp = state_of(self, qp);

	mqp->ignored = false;
	ignore(self, qp);
	mqp->epoch = mqp->faults = 0;
	qp->sends.since_ns = qp->receives.since_ns = 0;
	registry_qp_updated(self->registry, qp);
}

static void updated(void *context, const struct update *update)
{
	const struct kernel_update *kernel = update_from_hook(update);
	struct mlx5_source *self = context;
	const struct filter *filter = self->registry->filter;
	struct qp *qp = update->qp;
	struct mlx5_qp *mqp;

	if (!kernel || !kernel->queues.known)
		return;
	mqp = state_of(self, qp);
	if (mqp->queues.lacks_sq > kernel->queues.lacks_sq ||
	    mqp->queues.lacks_cqs > kernel->queues.lacks_cqs)
		restart(self, qp);
	mqp->queues = kernel->queues;
	mqp->awaits_cqs = kernel->kind == UPDATE_CREATE && !(kernel->has & HAS_IDENTITY);
	if (!may_be_mlx5(qp) || (filter->pid_count && !filter->children && !qp->owner->named))
		ignore(self, qp);
	else if (self->reader)
		reader_wake(self->reader);
}

static int mlx5_start(void **started, struct registry *registry,
		      const struct trace_settings *settings)
{
	struct mlx5_source *self = must_alloc(sizeof(*self));

	self->registry = registry;
	self->settings = settings;
	self->slot = registry_observe(registry, (struct observer){ self, .updated = updated });
	*started = self;
	follow_module(self);
	return 0;
}

static void mlx5_stop(void *context)
{
	struct mlx5_source *self = context;

	registry_stop_observing(self->registry, self->slot);
	stop_reader(self);
	older_stop(&self->older);
	free(self);
}

static struct ability mlx5_ability(void *context, const struct device *device)
{
	const struct mlx5_source *self = context;

	if (device->driver != RDMA_DRIVER_MLX5)
		return (struct ability){ "does not apply; it reads only mlx5's queues", NULL };
	if (self->why_not)
		return (struct ability){ reasons_note(self->why_not),
					 "uprobes count the sends instead" };
	if (self->registry->has_btf && !system_module_has_btf("mlx5_ib"))
		return (struct ability){
			"counts the sends of processes with no uprobe, but not the receives and errors of new QPs",
			"use an mlx5_ib that has BTF"
		};
	return (struct ability){
		"counts the sends, receives and errors of processes, with no uprobe", NULL
	};
}

/* The QP is kept from the uprobes until it is known that its queues cannot be found. */
static bool awaits_search(const struct mlx5_source *self, const struct qp *qp,
			  const struct mlx5_qp *mqp)
{
	return self->reader && !self->has_btf && !mqp->queues.known && !mqp->was_searched &&
	       qp->created_ns == LONG_AGO && qp->bound_ns && !qp->identity.is_devx;
}

/* Returns when to try again, or zero. */
static uint64_t search(struct mlx5_source *self, const struct qp *qp, struct mlx5_qp *mqp)
{
	if (qp->ended || qp->identity.local.qpn == UNKNOWN)
		return 0;
	/*
	 * A QP whose destruction began before it was in the maps is in them still, until that
	 * update is applied. The reader would get no warning before its pages are released.
	 */
	if (self->registry->updated_ns < qp->bound_ns)
		return clock_ns();
	if (older_find_queues(&self->older, self->registry, qp, &mqp->queues))
		return clock_ns() + SEARCH_RETRY_NS;
	mqp->was_searched = true;
	return 0;
}

static unsigned int mlx5_claims(void *context, struct qp *qp)
{
	struct mlx5_source *self = context;
	struct mlx5_qp *mqp;

	if (!may_be_mlx5(qp) || qp->evidence.unresolved)
		return 0;
	mqp = state_of(self, qp);
	if (!qp->device && !mqp->queues.known)
		return 0;
	if (!self->started_ns)
		follow_module(self);
	if (qp->identity.is_devx && wants_send_queues(&self->settings->wants))
		return COUNT_SENDS | COUNT_RECEIVES;
	if (self->why_not || !(mqp->queues.known || awaits_search(self, qp, mqp)) || mqp->faults ||
	    self->settings->source == SOURCE_PROBE || !wants_send_queues(&self->settings->wants))
		return COUNT_RECEIVES;
	return COUNT_SENDS | COUNT_RECEIVES;
}

static reason_set why_no_receives(const struct mlx5_source *self, const struct qp *qp,
				  const struct mlx5_qp *mqp)
{
	if (self->why_not)
		return self->why_not;
	if (mqp->faults & FAULT(NO_ROOM) || (self->has_btf && !mqp->queues.known))
		return REASON(no_room_for_qp);
	/* The CQEs of frames do not bear the number that the kernel lists. */
	if (mqp->queues.separate_sq || qp->type == QP_TYPE_RAW_PACKET)
		return REASON(cqe_without_qpn);
	if (qp->type == QP_TYPE_XRC_TGT)
		return REASON(xrc_target);
	return mqp->queues.has_cqs || mqp->awaits_cqs || awaits_search(self, qp, mqp) ?
		       0 :
		       REASON(cq_not_found);
}

/* `is_found` is whether the queues for that direction are. */
static reason_set why_not_devx(const struct mlx5_source *self, const struct mlx5_qp *mqp,
			       bool is_found)
{
	if (self->why_not || (self->reader && !reader_hooks_devx(self->reader)))
		return self->why_not ?: REASON(hook_failed);
	if (mqp->faults & FAULT(NO_ROOM) || !mqp->queues.known)
		return REASON(no_room_for_qp);
	return is_found ? 0 : REASON(devx_not_found);
}

static void cover_devx(const struct mlx5_source *self, struct qp *qp, const struct mlx5_qp *mqp)
{
	qp->receives.standing = why_not_devx(self, mqp, !mqp->queues.lacks_cqs);
	qp->sends.standing = why_not_devx(
		self, mqp, !mqp->queues.lacks_sq && !(mqp->faults & FAULT(SQ_INVALID)));
	if (!qp->sends.standing && mqp->faults & FAULT(SQ_UNREADABLE))
		qp->sends.standing = REASON(sq_unreadable);
}

/* Whether the hooks have started the QP by themselves, or will. */
static bool is_hooked(const struct mlx5_source *self, const struct qp *qp,
		      const struct mlx5_qp *mqp)
{
	return qp->bound_ns == qp->binding.id.born_ns && qp->created_ns > self->started_ns &&
	       !mqp->ignored;
}

/* Returns since when the QP is read, or zero. A new one is asked about once it is connected. */
static uint64_t begin(struct mlx5_source *self, struct qp *qp, struct mlx5_qp *mqp)
{
	uint64_t since_ns = qp->receives.since_ns ?: is_hooked(self, qp, mqp) ? qp->created_ns : 0;
	bool is_connected = qp->ready_ns || qp->state >= QP_STATE_RTR;
	struct reader_request answer;

	if (mqp->epoch == qp->epoch.serial || qp->ended || qp->epoch.ended_ns || !qp->bound_ns ||
	    mqp->awaits_cqs || qp->identity.local.qpn == UNKNOWN || (since_ns && !is_connected))
		return since_ns;
	reader_wake(self->reader);
	answer = reader_ask(self->reader, since_ns ? READER_CHECK : READER_FOLLOW, &qp->binding.id,
			    qp->identity.local.qpn);
	if (answer.since_ns)
		mqp->epoch = qp->epoch.serial;
	mqp->faults |= answer.faults & FATAL_FAULTS;
	if (since_ns)
		return MAX(since_ns, answer.since_ns);
	return answer.since_ns ? clock_ns() : 0;
}

static uint64_t mlx5_follow(void *context, struct qp *qp, unsigned int directions)
{
	struct mlx5_source *self = context;
	struct mlx5_qp *mqp = state_of(self, qp);
	uint64_t again_ns = awaits_search(self, qp, mqp) ? search(self, qp, mqp) : 0;

	if (self->reader && mqp->queues.known)
		qp->receives.since_ns = begin(self, qp, mqp);
	if (qp->identity.is_devx) {
		cover_devx(self, qp, mqp);
	} else {
		qp->receives.standing = why_no_receives(self, qp, mqp);
		if (qp->owner->has_unlisted_targets)
			qp->receives.standing |= REASON(targets_unlisted);
		qp->sends.is_fallback = !mqp->queues.known && !self->has_btf;
	}
	if (directions & COUNT_SENDS) {
		qp->sends.since_ns = qp->receives.since_ns;
		qp->sends.queue_wqebbs = mqp->queues.sq_wqebbs;
	}
	return again_ns;
}

static void mlx5_sample(void *context, struct qp_sample *samples, size_t count)
{
	struct mlx5_source *self = context;

	if (self->reader)
		reader_sample(self->reader, samples, count);
}

static void mlx5_collect(void *context, bool last)
{
	struct mlx5_source *self = context;
	uint64_t now_ns, before_ns = self->collected_ns;
	struct qp *qp;

	if (!last)
		follow_module(self);
	if (!self->reader)
		return;
	reader_report(self->reader);
	now_ns = self->collected_ns = clock_ns();
	if (self->depths)
		depth_sampler_collect(self->depths, self->registry);
	LIST_FOREACH(qp, &self->registry->qps, link) {
		if (qp->extensions.of[self->slot] && !qp->selected && qp->created_ns != LONG_AGO &&
		    qp->created_ns + MATCH_TIMEOUT_NS < now_ns)
			ignore(self, qp);
		if (qp->receives.source != &mlx5_source || !qp->receives.since_ns)
			continue;
		qp->receives.span_ns = now_ns - MAX(before_ns, qp->ready_ns);
		if (qp->sends.source == &mlx5_source)
			qp->sends.span_ns = qp->receives.span_ns;
		if (self->settings->wants.outstanding)
			reader_cells_begin(qp, now_ns);
	}
}

static bool mlx5_take_cell(void *context, const struct cell_key *key, struct cell cell)
{
	struct mlx5_source *self = context;
	struct qp *qp = registry_find_id(self->registry, &key->qp);
	uint32_t faults;

	if (!qp || key->kind < CELL_OF_READER)
		return false;
	faults = reader_cell_take(qp, key, cell, qp->sends.source == &mlx5_source,
				  qp->receives.source == &mlx5_source);
	if (faults & FATAL_FAULTS & ~state_of(self, qp)->faults && !qp->ended) {
		log_debug("pid %d: the send queue of QP %lld cannot be read", qp->owner->thread,
			  (long long)qp->identity.local.qpn);
		state_of(self, qp)->faults |= faults;
		registry_qp_updated(self->registry, qp);
	}
	return true;
}

static bool has_posted(const struct qp *qp)
{
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if (cell_is_sent(cell) && cell_fresh(cell).count)
			return true;
	return qp->sends.unread_entries;
}

/* It takes both the send queue and its CQ, whichever source counts the sends. */
static reason_set why_not_timed(const struct mlx5_source *self, const struct qp *qp,
				const struct mlx5_qp *mqp)
{
	reason_set reasons = qp->receives.standing | qp->receives.reasons;

	if (qp->sends.source == &mlx5_source)
		reasons |= qp->sends.standing;
	if (!self->depths || mqp->faults || !mqp->queues.known || mqp->queues.lacks_sq)
		reasons |= REASON(not_timed);
	return reasons_have_effect(reasons, EFFECT_UNSEEN) ? reasons : 0;
}

static bool mlx5_report_latency(void *context, struct qp *qp, const struct row *row,
				reason_set lost, struct latency *latency)
{
	struct mlx5_source *self = context;
	const struct mlx5_qp *mqp;
	reason_set reasons;

	(void)row;
	if (qp->receives.source != &mlx5_source)
		return false;
	mqp = state_of(self, qp);
	/* A DCT or an XRC target has no send queue. */
	if (mqp->queues.known && !mqp->queues.sq_wqebbs && !mqp->queues.lacks_sq)
		return true;
	reasons = why_not_timed(self, qp, mqp);
	if (!reasons && !depth_sampler_take(self->depths, &qp->binding.id, latency))
		reasons = REASON(last_cqe_unknown);
	if (!reasons && (latency_is_busy(latency) || has_posted(qp)))
		reasons = REASON(latency_polled) | lost;
	latency->quality = quality_judge(true, reasons);
	return true;
}

static uint64_t mlx5_skipped(void *context)
{
	const struct mlx5_source *self = context;

	return self->past_skips + (self->reader ? reader_skipped(self->reader) : 0);
}

const struct source mlx5_source = {
	.name = "ring",
	.sees_all = true,
	.start = mlx5_start,
	.stop = mlx5_stop,
	.ability = mlx5_ability,
	.claims = mlx5_claims,
	.follow = mlx5_follow,
	.sample = mlx5_sample,
	.collect = mlx5_collect,
	.take_cell = mlx5_take_cell,
	.skipped = mlx5_skipped,
	.report_latency = mlx5_report_latency,
};
