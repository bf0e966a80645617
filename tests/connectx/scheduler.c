// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Doorbells do not trap, so a post costs the guest no exit, and the model polls doorbell records.
 * A QP that has just had work is polled in every pass. The others take turns, at a rate that keeps
 * their cost to a few percent of a CPU. Not modelled: a card's latency, rate and arbitration.
 */
#include "requester.h"
#include "responder.h"
#include "scheduler.h"

/* A QP has this many WRs carried out before others get their turn. */
#define BURST 256
#define STAYS_BUSY_NS (100 * MILLISECOND)
/* 10,000 quiet QPs are thus all polled in 80 ms. */
#define QUIET_POLL_EVERY_NS (8 * MICROSECOND)
#define MIN_QUIET_POLLS 64
/* The nap is a share of the time since the last work, within these bounds. */
#define NAP_SHARE 8
#define MIN_NAP_NS (100 * MICROSECOND)
#define MAX_NAP_NS (2 * MILLISECOND)

TAILQ_HEAD(qp_list, qp);

static struct qp_list busy = TAILQ_HEAD_INITIALIZER(busy), quiet = TAILQ_HEAD_INITIALIZER(quiet);
static u64 quiet_count, last_pass, last_work;

static void enlist(struct qp *qp, u64 busy_until)
{
	struct qp_list *list = busy_until ? &busy : &quiet;

	qp->schedule.busy_until = busy_until;
	TAILQ_INSERT_TAIL(list, qp, schedule.link);
	quiet_count += !busy_until;
}

void scheduler_add(struct qp *qp)
{
	enlist(qp, 0);
}

void scheduler_remove(struct qp *qp)
{
	struct qp_list *list = qp->schedule.busy_until ? &busy : &quiet;

	TAILQ_REMOVE(list, qp, schedule.link);
	quiet_count -= !qp->schedule.busy_until;
}

static u32 poll_qp(struct qp *qp, u32 limit)
{
	u32 done = requester_run(qp, limit);

	return done + responder_flush(qp);
}

/* Returns whether a QP has more work than its burst. */
static bool poll_busy(u64 now)
{
	bool behind = false;

	for (struct qp *qp = TAILQ_FIRST(&busy), *next; qp; qp = next) {
		u32 done = poll_qp(qp, BURST);

		next = TAILQ_NEXT(qp, schedule.link);
		behind |= done >= BURST;
		if (done) {
			qp->schedule.busy_until = now + STAYS_BUSY_NS;
			last_work = now;
		} else if (now > qp->schedule.busy_until) {
			scheduler_remove(qp);
			enlist(qp, 0);
		}
	}
	return behind;
}

static void poll_quiet(u64 now)
{
	u64 turns = MAX((now - last_pass) / QUIET_POLL_EVERY_NS, MIN_QUIET_POLLS);

	for (turns = MIN(turns, quiet_count); turns; turns--) {
		struct qp *qp = TAILQ_FIRST(&quiet);
		bool worked = poll_qp(qp, BURST);

		scheduler_remove(qp);
		enlist(qp, worked ? now + STAYS_BUSY_NS : 0);
		if (worked)
			last_work = now;
	}
}

u64 scheduler_run(void)
{
	u64 now = now_ns(), nap;
	bool behind = poll_busy(now);

	poll_quiet(now);
	cq_notify_all();
	last_pass = now;
	nap = MAX((now - last_work) / NAP_SHARE, MIN_NAP_NS);
	return behind ? 0 : MIN(nap, MAX_NAP_NS);
}

void scheduler_flush(struct qp *qp)
{
	poll_qp(qp, qp->sq_wqebbs);
}

void scheduler_flush_all(void)
{
	struct qp *qp;

	TAILQ_FOREACH(qp, &busy, schedule.link)
		scheduler_flush(qp);
	TAILQ_FOREACH(qp, &quiet, schedule.link)
		scheduler_flush(qp);
}
