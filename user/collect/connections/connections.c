// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which QPs are followed, and the rounds in which they are sampled. */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "collect/connections/state.h"
#include "util/thread.h"

#define DEFAULT_PERIOD_NS (10 * NS_PER_MS)
/* The rounds' share of one CPU. Unused time is saved, so that a short run is sampled in full. */
#define CPU_SHARE 0.01
#define MAX_SAVED_NS (200.0 * NS_PER_MS)
#define QUIET_IN_ROUND 32
/* The period while every QP is quiet. Waking up costs more than such a round. */
#define QUIET_PERIOD_NS (50 * NS_PER_MS)
/* Just shorter than the default interval. */
#define MAX_QUIET_GAP_NS (900 * NS_PER_MS)

struct shared_cq {
	struct nccl_cq nccl; /* first, since a tracker points to it */
	const struct owner *owner;
	uint64_t name;
	size_t users;
};

struct batch {
	const struct source *source;
	size_t count;
	struct followed_qp *of[SAMPLES_IN_RUN];
	struct qp_sample samples[SAMPLES_IN_RUN];
};

static int compare_serials(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static int compare_cqs(const void *first, const void *second)
{
	const struct shared_cq *a = first, *b = second;

	return COMPARE((uintptr_t)a->owner, (uintptr_t)b->owner) ?: COMPARE(a->name, b->name);
}

static void join_cq(struct connections *self, struct followed_qp *followed, uint64_t name)
{
	struct shared_cq like = { .owner = followed->qp->owner, .name = name };
	struct shared_cq *cq = index_keep(&self->cqs, &like, sizeof(like));

	cq->users++;
	followed->tracker.cq = &cq->nccl;
}

static void leave_cq(struct connections *self, struct followed_qp *followed)
{
	struct shared_cq *cq = (struct shared_cq *)followed->tracker.cq;

	followed->tracker.cq = NULL;
	if (cq && !--cq->users) {
		index_remove(&self->cqs, cq);
		free(cq);
	}
}

static void followed_move(struct followed_qp *followed, struct followed_list *list)
{
	if (followed->list)
		TAILQ_REMOVE(followed->list, followed, link);
	if (list)
		TAILQ_INSERT_TAIL(list, followed, link);
	followed->list = list;
}

static void release_qp(void *context, struct qp *qp)
{
	struct connections *self = context;
	struct followed_qp *followed = qp->extensions.of[self->slot];

	followed_move(followed, NULL);
	leave_cq(self, followed);
	index_remove(&self->by_serial, followed);
}

struct connections *connections_start(struct registry *registry,
				      const struct trace_settings *settings, struct sampler sampler)
{
	struct connections *self = must_alloc(sizeof(*self));

	self->registry = self->peers.registry = registry;
	self->slot =
		registry_observe(registry, (struct observer){ self, .release_qp = release_qp });
	self->sampler = sampler;
	self->by_serial.compare = compare_serials;
	self->cqs.compare = compare_cqs;
	TAILQ_INIT(&self->busy);
	TAILQ_INIT(&self->quiet);
	self->period_ns = settings->sample_period_ns ?: DEFAULT_PERIOD_NS;
	self->round_ns = clock_ns();
	self->cpu = token_bucket_new(CPU_SHARE * NS_PER_SECOND, MAX_SAVED_NS, self->round_ns);
	self->seed = self->round_ns ^ getpid();
	sysfs_open(&self->sysfs, NULL, settings->host_root);
	return self;
}

void connections_stop(struct connections *self)
{
	if (!self)
		return;
	registry_stop_observing(self->registry, self->slot);
	local_peers_clear(&self->peers);
	sysfs_close(&self->sysfs);
	free(self);
}

/* Without BTF, a QP's state is known only from the next query. */
static bool has_reached_rtr(const struct qp *qp)
{
	if (verbs_is_datagram(qp->type) || qp->type == QP_TYPE_RAW_PACKET)
		return false;
	return qp->state >= QP_STATE_RTR ||
	       (qp->evidence.stale && qp->evidence.modifies && qp->ready_ns);
}

static struct followed_qp *add(struct connections *self, struct qp *qp)
{
	struct followed_qp *followed =
		extension_get(&qp->extensions, self->slot, sizeof(*followed));

	followed->serial = qp->identity.serial;
	followed->qp = qp;
	followed->owner =
		extension_get(&qp->owner->extensions, self->slot, sizeof(*followed->owner));
	index_add(&self->by_serial, followed);
	return followed;
}

static void begin(struct connections *self, struct followed_qp *followed)
{
	/* No round has been taken while there was nothing to sample. */
	if (TAILQ_EMPTY(&self->busy) && TAILQ_EMPTY(&self->quiet))
		self->round_ns = clock_ns();
	leave_cq(self, followed);
	followed->tracker = (struct tracker){};
	followed->epoch = followed->qp->epoch.serial;
	followed->has_ended = followed->peer_is_gone = false;
	followed_move(followed, &self->busy);
}

void connections_follow(struct connections *self, struct qp *qp)
{
	struct followed_qp *followed = qp->extensions.of[self->slot];
	bool is_over = qp->ended || qp->epoch.ended_ns;

	if (!followed && (!qp->selected || !has_reached_rtr(qp)))
		return;
	if (!followed)
		begin(self, followed = add(self, qp));
	else if (followed->epoch != qp->epoch.serial && has_reached_rtr(qp))
		begin(self, followed);
	followed->tracker.may_be_nccl = qp->type == QP_TYPE_RC && qp->binding.user;
	if (followed->list && (is_over || followed->epoch != qp->epoch.serial)) {
		followed->has_ended = true;
		followed_move(followed, NULL);
	}
}

static void flush(struct connections *self, struct batch *batch)
{
	uint64_t now_ns;

	if (!batch->count)
		return;
	if (batch->source)
		self->sampler.take(self->sampler.context, batch->source, batch->samples,
				   batch->count);
	now_ns = clock_ns();
	for (size_t i = 0; i < batch->count; i++) {
		struct followed_qp *followed = batch->of[i];

		if (batch->samples[i].cq && !followed->tracker.cq)
			join_cq(self, followed, batch->samples[i].cq);
		tracker_learn(&followed->tracker, &batch->samples[i], now_ns);
	}
	batch->count = 0;
}

static void ask(struct connections *self, struct batch *batch, struct followed_qp *followed)
{
	const struct qp *qp = followed->qp;
	const struct source *source = qp->binding.user && qp->bound_ns ? qp->receives.source : NULL;

	if (source != batch->source || batch->count == SAMPLES_IN_RUN)
		flush(self, batch);
	batch->source = source;
	batch->of[batch->count] = followed;
	batch->samples[batch->count++] =
		(struct qp_sample){ .qp = qp->binding.id,
				    .wants_profile = tracker_wants_profile(&followed->tracker) };
}

static void count_waiter(const struct connections *self, const struct followed_qp *followed)
{
	struct followed_owner *owner = followed->owner;

	if (owner->round != self->rounds)
		owner->waiters = 0;
	owner->round = self->rounds;
	owner->waiters += tracker_waits(&followed->tracker);
}

/* The quiet QPs whose turn it is join the busy ones for the round. */
static void take_round(struct connections *self)
{
	uint64_t now_ns = clock_ns();
	double seconds = (double)(now_ns - self->round_ns) / NS_PER_SECOND;
	struct followed_qp *followed, *next;
	struct batch batch = {};

	self->round_ns = now_ns;
	self->rounds++;
	for (int i = 0; i < QUIET_IN_ROUND && !TAILQ_EMPTY(&self->quiet); i++)
		followed_move(TAILQ_FIRST(&self->quiet), &self->busy);
	TAILQ_FOREACH(followed, &self->busy, link)
		ask(self, &batch, followed);
	flush(self, &batch);
	TAILQ_FOREACH(followed, &self->busy, link) {
		tracker_advance(&followed->tracker, now_ns, seconds);
		count_waiter(self, followed);
	}
	for (followed = TAILQ_FIRST(&self->busy); followed; followed = next) {
		next = TAILQ_NEXT(followed, link);
		tracker_share(&followed->tracker, followed->owner->waiters, seconds);
		if (!tracker_is_busy(&followed->tracker, now_ns))
			followed_move(followed, &self->quiet);
	}
}

uint64_t connections_poll(struct connections *self)
{
	uint64_t period_ns = self->period_ns, cpu_ns, affordable_ns;

	if (TAILQ_EMPTY(&self->busy) && TAILQ_EMPTY(&self->quiet))
		return UINT64_MAX;
	if (clock_ns() < self->next_ns)
		return self->next_ns;
	cpu_ns = thread_cpu_ns();
	take_round(self);
	cpu_ns = thread_cpu_ns() - cpu_ns;
	/* One round can be slow by chance, as when it waits for a CPU that a hypervisor has taken.
	 */
	affordable_ns = (uint64_t)((double)MIN(cpu_ns, self->round_cpu_ns) / CPU_SHARE);
	self->round_cpu_ns = cpu_ns;
	if (TAILQ_EMPTY(&self->busy))
		period_ns = MAX(period_ns, QUIET_PERIOD_NS);
	if (token_bucket_spend(&self->cpu, (double)cpu_ns, self->round_ns) < 0)
		period_ns = MAX(period_ns, affordable_ns);
	/* Jitter keeps the rounds out of step with the job. */
	self->next_ns = self->round_ns + (uint64_t)((double)period_ns *
						    (0.5 + rand_r(&self->seed) / (double)RAND_MAX));
	return self->next_ns;
}

void connections_wake(struct connections *self, struct followed_qp *followed)
{
	if (followed->list == &self->quiet)
		followed_move(followed, &self->busy);
}

void connections_catch_up(struct connections *self)
{
	uint64_t now_ns = clock_ns();
	struct qp *qp;

	LIST_FOREACH(qp, &self->registry->qps, link) {
		struct followed_qp *followed;

		/* A query can show a QP's state without making it due for the sources. */
		connections_follow(self, qp);
		followed = qp->extensions.of[self->slot];
		if (followed && (followed->tracker.unpolled.pending.count > 0 ||
				 followed->tracker.sampled_ns + MAX_QUIET_GAP_NS < now_ns))
			connections_wake(self, followed);
	}
	take_round(self);
}
