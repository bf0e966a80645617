// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The latency of WRs that pass through the kernel: those of kernel ULPs, and of processes on rxe.
 * This source counts no QP and hooks nothing. It makes the maps in which the `kernel` source's
 * hooks then time WRs (bpf/source/timing/), and reads those.
 */
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>
#include <string.h>

#include "collect/source/source.h"
#include "collect/source/timing/tally.h"
#include "util/util.h"

/* How often the maps are read for one report, at most. */
#define MAX_READS 3

struct timing {
	struct registry *registry;
	const struct trace_settings *settings;
	unsigned int slot;
	struct interval_span span; /* of the latest report */
	bool has_qps;		   /* in `timed_qps`, without which there are no posts either */
	bool is_torn;		   /* one of its WRs completed while the maps were read */
};

static int fd_of(const struct timing *self, enum map_name name)
{
	return self->registry->maps->fds[name];
}

static struct tally *tally_of(const struct timing *self, struct qp *qp)
{
	return extension_get(&qp->extensions, self->slot, sizeof(struct tally));
}

static void release_qp(void *context, struct qp *qp)
{
	const struct timing *self = context;
	struct tally *tally = tally_of(self, qp);

	for (size_t i = 0; i < tally->cell_count; i++) {
		struct cell_key key = { qp->binding.id, CELL_LATENCY + tally->cells[i].op,
					tally->cells[i].bucket };

		entries_remove(fd_of(self, MAP_COUNTS), &key);
	}
	entries_remove(fd_of(self, MAP_TIMED_QPS), &qp->binding.id);
	tally_clear(tally);
}

static int timing_start(void **started, struct registry *registry,
			const struct trace_settings *settings)
{
	struct timing *self;
	int err = 0;

	if (!settings->wants.kernel_timing)
		return 0;
	self = must_alloc(sizeof(*self));
	*self = (struct timing){ .registry = registry, .settings = settings };
	self->slot =
		registry_observe(registry, (struct observer){ self, .release_qp = release_qp });
	*started = self;
	if (settings->source != SOURCE_RING)
		err = maps_add_timing(registry->maps, settings->max_qps);
	if (err)
		log_line("cannot make the maps for latency: %s; lower --max-qps", strerror(-err));
	return err;
}

static void timing_stop(void *context)
{
	struct timing *self = context;

	registry_stop_observing(self->registry, self->slot);
	free(self);
}

static void take_qp(void *context, const void *key, const void *timed)
{
	struct timing *self = context;
	struct qp *qp = registry_find_id(self->registry, key);

	self->has_qps = true;
	if (qp)
		tally_take_qp(tally_of(self, qp), qp, timed, self->span);
	else if (source_is_orphan(key))
		entries_remove(fd_of(self, MAP_TIMED_QPS), key);
}

static void take_post(void *context, const void *map_key, const void *post)
{
	const struct post_key *key = map_key;
	const struct timing *self = context;
	struct qp *qp = registry_find_id(self->registry, &key->qp);

	if (qp)
		tally_take_post(tally_of(self, qp), qp, key->name, post, self->span);
	else if (source_is_orphan(&key->qp))
		entries_remove(fd_of(self, MAP_POSTS), key);
}

static void check_qp(void *context, const void *key, const void *value)
{
	const struct timed_qp *timed = value;
	struct timing *self = context;
	struct qp *qp = registry_find_id(self->registry, key);
	const struct timed_qp *taken = qp ? &tally_of(self, qp)->timed : timed;

	self->is_torn |= timed->late_for_ns != taken->late_for_ns ||
			 timed->late_depth_ns != taken->late_depth_ns;
}

static void each_qp(struct timing *self, void (*take)(void *, const void *, const void *))
{
	entries_each(fd_of(self, MAP_TIMED_QPS), sizeof(struct qp_id), sizeof(struct timed_qp),
		     take, self);
}

static void each_post(struct timing *self, void (*take)(void *, const void *, const void *))
{
	entries_each(fd_of(self, MAP_POSTS), sizeof(struct post_key), sizeof(struct post), take,
		     self);
}

/*
 * A WR that is outstanding as the interval ends is then in `posts`, or else in its QP's late depth.
 * One that completes between the reads of those two is in neither, so they are read again.
 */
static void timing_collect(void *context, bool last)
{
	struct timing *self = context;
	uint32_t zero = 0;

	(void)last;
	if (!self || !maps_can_time(self->registry->maps))
		return;
	self->span = (struct interval_span){ self->span.end_ns, clock_ns() };
	entries_put(fd_of(self, MAP_LAST_INTERVAL), &zero, &self->span, BPF_ANY);
	self->is_torn = true;
	for (int i = 0; i < MAX_READS && self->is_torn; i++) {
		self->has_qps = false;
		each_qp(self, take_qp);
		if (!self->has_qps)
			break;
		each_post(self, take_post);
		self->is_torn = false;
		each_qp(self, check_qp);
	}
}

static bool timing_take_cell(void *context, const struct cell_key *key, struct cell cell)
{
	const struct timing *self = context;
	struct qp *qp;

	if (key->kind < CELL_LATENCY || key->kind >= CELL_LATENCY + OP_COUNT)
		return false;
	qp = registry_find_id(self->registry, &key->qp);
	if (qp)
		tally_take_cell(tally_of(self, qp), key, cell);
	return qp;
}

static reason_set why_unread(const struct timing *self)
{
	if (self->settings->source == SOURCE_RING)
		return REASON(data_path_not_hooked);
	return REASON(rxe_queue_not_read);
}

static bool timing_report(void *context, struct qp *qp, const struct row *row, reason_set lost,
			  struct latency *latency)
{
	const struct timing *self = context;

	(void)lost;
	if (qp->binding.user && (!qp->device || qp->device->driver != RDMA_DRIVER_RXE))
		return false;
	if (!self)
		latency->quality = quality_judge(false, REASON(timing_not_asked));
	else if (qp->binding.user && !self->registry->maps->state->reads_rxe_queues)
		latency->quality = quality_judge(false, why_unread(self));
	else
		tally_report(tally_of(self, qp), qp, row, self->span, latency);
	return true;
}

static void remove_leftover(void *context, const void *map_key, const void *post)
{
	const struct post_key *key = map_key;
	const struct timing *self = context;
	struct qp *qp = registry_find_id(self->registry, &key->qp);

	if (qp && tally_is_leftover(tally_of(self, qp), qp, key->name, post))
		entries_remove(fd_of(self, MAP_POSTS), key);
}

static void timing_finish(void *context, struct snapshot *snapshot)
{
	struct timing *self = context;
	bool has_leftovers = false;
	struct qp *qp;

	(void)snapshot;
	if (!self)
		return;
	LIST_FOREACH(qp, &self->registry->qps, link) {
		struct tally *tally = qp->extensions.of[self->slot];

		if (tally) {
			has_leftovers |= tally->has_leftovers;
			tally->has_leftovers = false;
		}
	}
	if (has_leftovers)
		each_post(self, remove_leftover);
}

const struct source timing_source = {
	.name = "timing",
	.start = timing_start,
	.collect = timing_collect,
	.take_cell = timing_take_cell,
	.report_latency = timing_report,
	.finish = timing_finish,
	.stop = timing_stop,
};
