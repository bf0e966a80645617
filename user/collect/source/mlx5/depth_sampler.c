// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/mlx5/depth_sampler.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "collect/source/mlx5/latency_estimator.h"
#include "collect/source/source.h"
#include "util/thread.h"
#include "util/token_bucket.h"
#include "util/util.h"

/* The mean time between rounds, and their share of one CPU, which can make that longer. */
struct pace_limits {
	uint64_t period_ns;
	double cpu_share;
};

static const struct pace_limits for_means = { 2 * NS_PER_MS, 0.01 };
static const struct pace_limits for_histograms = { 100000, 0.1 };

/* So much CPU time is saved up, so that a short burst is sampled at the full rate. */
#define MAX_SAVED_NS (20.0 * NS_PER_MS)
/* The thread's CPU time takes a system call to read, so that is done only this often. */
#define ACCOUNTING_ROUNDS 8
/* Once no queue has moved for this long, the rounds slow down, or stop if none has WRs. */
#define QUIET_NS (5 * NS_PER_SECOND)
#define QUIET_PERIOD_NS (50 * NS_PER_MS)

struct sampled_qp {
	struct qp_id id; /* first, for the index */
	LIST_ENTRY(sampled_qp) link;
	struct latency_estimator estimator;
	/* Of the interval that was closed last. Only the main thread uses these. */
	struct latency closed;
	bool is_unknown;
};

struct depth_sampler {
	struct reader *reader;
	struct pace_limits limits;
	/* Its lock guards the rest. */
	struct thread thread;
	struct index by_id;
	LIST_HEAD(, sampled_qp) qps;

	uint64_t rounds;
	uint64_t before_ns; /* when the latest began, or a later time when nothing had moved */
	uint64_t moved_ns;
	bool has_outstanding;
	bool is_asleep;

	struct token_bucket cpu;
	uint64_t cpu_ns;
	unsigned int unaccounted; /* rounds since that was read */
	uint64_t period_ns;
	unsigned int seed;

	/* The time that was spent on rounds at the full pace in this interval, and their number. */
	uint64_t paced_ns;
	uint64_t paced_rounds;
};

static int compare_ids(const void *first, const void *second)
{
	const struct qp_id *a = first, *b = second;

	return COMPARE(a->address, b->address) ?: COMPARE(a->born_ns, b->born_ns);
}

static void take_sample(void *context, const struct depth_sample *sample)
{
	struct depth_sampler *self = context;
	struct sampled_qp *qp = index_find(&self->by_id, &sample->qp);
	bool has_completed = false;

	for (int op = 0; op < OP_COUNT; op++)
		has_completed |=
			sample->completed[op] != (qp ? qp->estimator.latest.completed[op] : 0);
	/* Most QPs of a large job are idle, and get no memory. */
	if (!qp && !has_completed && !sample->signaled && !(sample->flags & DEPTH_IS_UNKNOWN))
		return;
	if (!qp) {
		qp = index_keep(&self->by_id, &(struct sampled_qp){ .id = sample->qp },
				sizeof(*qp));
		LIST_INSERT_HEAD(&self->qps, qp, link);
	}
	if (has_completed || sample->signaled != qp->estimator.latest.signaled)
		self->moved_ns = sample->time_ns;
	self->has_outstanding |= sample->signaled > 0;
	latency_estimator_add(&qp->estimator, sample, self->rounds, self->before_ns);
}

static bool is_quiet(const struct depth_sampler *self, uint64_t now_ns)
{
	return !self->moved_ns || now_ns > self->moved_ns + QUIET_NS;
}

static void take_round(struct depth_sampler *self)
{
	uint64_t now_ns = clock_ns();

	if (!is_quiet(self, now_ns)) {
		self->paced_ns += now_ns - self->before_ns;
		self->paced_rounds++;
	}
	self->rounds++;
	self->has_outstanding = false;
	reader_sample_depths(self->reader, take_sample, self);
	self->before_ns = now_ns;
}

/* The period depends on what rounds cost, and never on what the latest found. */
static void account(struct depth_sampler *self)
{
	uint64_t cpu_ns, used_ns;

	if (++self->unaccounted < ACCOUNTING_ROUNDS && self->period_ns < QUIET_PERIOD_NS)
		return;
	cpu_ns = thread_cpu_ns();
	used_ns = cpu_ns - self->cpu_ns;
	self->period_ns = self->limits.period_ns;
	if (token_bucket_spend(&self->cpu, (double)used_ns, self->before_ns) < 0) {
		self->cpu.balance = 0;
		self->period_ns =
			MAX(self->period_ns, (uint64_t)((double)used_ns / self->unaccounted /
							self->limits.cpu_share));
	}
	self->cpu_ns = cpu_ns;
	self->unaccounted = 0;
}

static uint64_t work(void *context)
{
	struct depth_sampler *self = context;
	uint64_t period_ns;

	take_round(self);
	account(self);
	period_ns = self->period_ns;
	self->is_asleep = is_quiet(self, self->before_ns);
	if (self->is_asleep && !self->has_outstanding)
		return UINT64_MAX;
	if (self->is_asleep)
		period_ns = MAX(period_ns, QUIET_PERIOD_NS);
	return self->before_ns +
	       (uint64_t)((double)period_ns * (0.5 + rand_r(&self->seed) / (double)RAND_MAX));
}

static void wake(struct depth_sampler *self)
{
	if (self->is_asleep && !is_quiet(self, clock_ns())) {
		self->is_asleep = false;
		thread_wake(&self->thread);
	}
}

static void on_pass(void *context, uint64_t began_ns, bool has_moved)
{
	struct depth_sampler *self = context;

	/* A round is under way then, and the reader must not wait for it. */
	if (!thread_try_lock(&self->thread))
		return;
	if (has_moved)
		self->moved_ns = began_ns;
	else if (self->is_asleep && !self->has_outstanding)
		self->before_ns = MAX(self->before_ns, began_ns);
	wake(self);
	thread_unlock(&self->thread);
}

struct depth_sampler *depth_sampler_start(struct reader *reader, bool polls_finely)
{
	struct depth_sampler *self = must_alloc(sizeof(*self));

	self->reader = reader;
	self->limits = polls_finely ? for_histograms : for_means;
	self->by_id.compare = compare_ids;
	self->before_ns = clock_ns();
	self->cpu = token_bucket_new(self->limits.cpu_share * NS_PER_SECOND, MAX_SAVED_NS,
				     self->before_ns);
	self->period_ns = self->limits.period_ns;
	self->seed = self->before_ns ^ getpid();
	if (thread_start(&self->thread, "depth-sampler", work, self)) {
		free(self);
		return NULL;
	}
	reader_listen(reader, on_pass, self);
	return self;
}

static void free_qp(void *item)
{
	struct sampled_qp *qp = item;

	latency_estimator_clear(&qp->estimator);
	free(qp->closed.ops);
	free(qp);
}

void depth_sampler_stop(struct depth_sampler *self)
{
	if (!self)
		return;
	reader_listen(self->reader, NULL, NULL);
	thread_stop(&self->thread);
	index_destroy(&self->by_id, free_qp);
	free(self);
}

void depth_sampler_collect(struct depth_sampler *self, const struct registry *registry)
{
	struct sampled_qp *qp, *next;
	uint64_t period_ns;

	thread_lock(&self->thread);
	take_round(self);
	period_ns = self->paced_rounds ? self->paced_ns / self->paced_rounds : QUIET_PERIOD_NS;
	self->paced_ns = self->paced_rounds = 0;
	for (qp = LIST_FIRST(&self->qps); qp; qp = next) {
		next = LIST_NEXT(qp, link);
		free(qp->closed.ops);
		qp->is_unknown = !latency_estimator_take(&qp->estimator, &qp->closed);
		if (latency_is_busy(&qp->closed))
			qp->closed.poll_period_ns = period_ns;
		if (registry_find_id(registry, &qp->id) || !source_is_orphan(&qp->id))
			continue;
		index_remove(&self->by_id, qp);
		LIST_REMOVE(qp, link);
		free_qp(qp);
	}
	wake(self);
	thread_unlock(&self->thread);
}

bool depth_sampler_take(struct depth_sampler *self, const struct qp_id *id, struct latency *latency)
{
	struct sampled_qp *qp;

	thread_lock(&self->thread);
	qp = index_find(&self->by_id, id);
	thread_unlock(&self->thread);
	if (!qp)
		return true;
	*latency = qp->closed;
	qp->closed = (struct latency){};
	return !qp->is_unknown;
}
