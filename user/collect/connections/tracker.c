// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/connections/tracker.h"

#include <sys/param.h>

#include "collect/registry/psn.h"

/* No receive queue on mlx5 is longer. More come from a CQE of before a reset. */
#define MAX_RECEIVES 32768
/* A QP stays busy for this long after it has moved. */
#define QUIET_NS (5 * NS_PER_SECOND)

static bool has(const struct qp_sample *sample, uint32_t parts)
{
	return (sample->has & parts) == parts;
}

bool tracker_wants_profile(const struct tracker *tracker)
{
	return tracker->may_be_nccl && !nccl_is_ruled_out(&tracker->nccl) &&
	       (tracker->role == NCCL_NONE || !tracker->is_profiled);
}

static bool has_moved(const struct qp_sample *now, const struct qp_sample *before)
{
	uint32_t both = now->has & before->has;

	return (both & SAMPLE_SQ && now->sq_index != before->sq_index) ||
	       (both & SAMPLE_IN_FLIGHT && now->completed != before->completed) ||
	       (both & SAMPLE_RQ && now->rq_index != before->rq_index) ||
	       (both & SAMPLE_TAKEN && now->taken != before->taken) ||
	       (both & SAMPLE_PSNS && now->rq_psn != before->rq_psn);
}

static void learn_psns(struct tracker *tracker, const struct qp_sample *sample)
{
	bool is_rewound = has(&tracker->sample, SAMPLE_PSNS) && sample->in_flight &&
			  ((sample->sq_psn - tracker->furthest_psn) & PSN_MASK) > PSN_MASK / 2;

	if (!is_rewound)
		tracker->furthest_psn = sample->sq_psn & PSN_MASK;
	/* While a QP runs, its counts are read at different instants. */
	if (has(sample, SAMPLE_RQ | SAMPLE_FILLED) &&
	    sample->messages == tracker->sample.messages &&
	    sample->filled == tracker->sample.filled)
		tracker->gets_plain_writes |= (sample->messages - sample->filled) & sample->rq_mask;
}

void tracker_learn(struct tracker *tracker, const struct qp_sample *sample, uint64_t now_ns)
{
	bool moved = has_moved(sample, &tracker->sample);

	if (moved || !tracker->sample.has)
		tracker->changed_ns = now_ns;
	if (moved)
		tracker->moved_ns = now_ns;
	tracker->has_moved |= moved;
	tracker->is_profiled |= sample->wants_profile;
	if (has(sample, SAMPLE_PSNS))
		learn_psns(tracker, sample);
	nccl_learn(&tracker->nccl, tracker->cq, sample);
	tracker->sample = *sample;
}

static int64_t receives_of(const struct tracker *tracker)
{
	const struct qp_sample *sample = &tracker->sample;
	uint32_t receives = (sample->rq_index - sample->taken) & sample->rq_mask;

	if ((tracker->role == NCCL_SENDER && sample->has) ||
	    (has(sample, SAMPLE_RQ) && !(tracker->nccl.seen & SEEN_RECEIVE)))
		return 0;
	return has(sample, SAMPLE_RQ | SAMPLE_TAKEN) && receives <= MAX_RECEIVES ?
		       (int64_t)receives :
		       UNKNOWN;
}

static int64_t credits_of(struct tracker *tracker)
{
	int64_t receives = receives_of(tracker);

	if (tracker->role != NCCL_RECEIVER)
		return tracker->sample.has & (SAMPLE_SQ | SAMPLE_IN_FLIGHT) ? 0 : UNKNOWN;
	if (receives == UNKNOWN)
		return UNKNOWN;
	return nccl_credits(&tracker->nccl, tracker->cq, &tracker->sample, receives);
}

/*
 * `gap` is the time since the QP's last sample. If nothing has left, the count was above zero for
 * all of that. Otherwise this sample stands for the round's `seconds`, as every QP's does.
 */
static void advance(struct tracked_pending *tracked, int64_t count, uint32_t marker, double gap,
		    double seconds)
{
	struct pending *pending = &tracked->pending;
	bool is_stuck = count > 0 && pending->count > 0 && marker == tracked->marker;

	pending->stuck_seconds = is_stuck ? pending->stuck_seconds + gap : 0;
	pending->longest_seconds = MAX(pending->longest_seconds, pending->stuck_seconds);
	if (count > 0)
		pending->seconds += is_stuck ? gap : MIN(gap, seconds);
	pending->count = count;
	tracked->marker = marker;
}

void tracker_advance(struct tracker *tracker, uint64_t now_ns, double seconds)
{
	const struct qp_sample *sample = &tracker->sample;
	double gap = (double)(now_ns - (tracker->sampled_ns ?: now_ns)) / NS_PER_SECOND;

	tracker->sampled_ns = now_ns;
	tracker->samples++;
	tracker->role =
		tracker->may_be_nccl ? nccl_role_of(&tracker->nccl, tracker->cq) : NCCL_NONE;
	advance(&tracker->credits, credits_of(tracker), sample->taken, gap, seconds);
	advance(&tracker->in_flight,
		has(sample, SAMPLE_IN_FLIGHT) ? (int64_t)sample->in_flight : UNKNOWN,
		sample->completed, gap, seconds);
	advance(&tracker->unpolled,
		has(sample, SAMPLE_UNPOLLED) ? (int64_t)sample->unpolled : UNKNOWN, sample->polled,
		gap, seconds);
}

bool tracker_waits(const struct tracker *tracker)
{
	return tracker->credits.pending.count > 0 || tracker->in_flight.pending.count > 0;
}

bool tracker_is_busy(const struct tracker *tracker, uint64_t now_ns)
{
	return tracker->role != NCCL_NONE || tracker_waits(tracker) ||
	       (tracker->moved_ns && now_ns < tracker->moved_ns + QUIET_NS);
}

void tracker_share(struct tracker *tracker, unsigned int waiters, double seconds)
{
	if (tracker_waits(tracker))
		tracker->waiting_seconds += seconds / waiters;
}

/* The count that is nearest to `estimate`, of those that have this index in the receive queue. */
static int64_t unwrap(const struct qp_sample *sample, uint32_t estimate)
{
	uint32_t half = sample->rq_mask / 2;

	return (estimate + ((sample->filled - estimate + half) & sample->rq_mask) - half) %
	       MESSAGE_SPAN;
}

/* On rxe an index wraps with its queue, so the laps have to come from another count. */
static int64_t delivered_of(const struct tracker *tracker)
{
	const struct qp_sample *sample = &tracker->sample;

	if (!(tracker->nccl.seen & SEEN_RECEIVE) && !receives_of(tracker))
		return 0;
	if (!has(sample, SAMPLE_RQ | SAMPLE_FILLED))
		return UNKNOWN;
	if (sample->rq_mask >= MESSAGE_SPAN - 1)
		return sample->filled % MESSAGE_SPAN;
	if (!has(sample, SAMPLE_PSNS))
		return UNKNOWN;
	if (sample->messages <= sample->rq_mask && sample->filled <= sample->messages)
		return sample->filled;
	/* Each clear-to-send message is one packet. */
	if (tracker->role == NCCL_RECEIVER && tracker->cq->receivers == 1 &&
	    !tracker->nccl.miscounts &&
	    !((sample->packets - sample->sq_index) & sample->sq_mask & sample->rq_mask))
		return unwrap(sample, sample->packets);
	if (!tracker->gets_plain_writes && !((sample->messages - sample->filled) & sample->rq_mask))
		return sample->messages % MESSAGE_SPAN;
	return UNKNOWN;
}

void tracker_report(const struct tracker *tracker, struct connection *connection)
{
	const struct qp_sample *sample = &tracker->sample;

	if (!tracker->sampled_ns)
		return;
	connection->role = tracker->role;
	connection->credits = tracker->credits.pending;
	connection->in_flight = tracker->in_flight.pending;
	connection->unpolled = tracker->unpolled.pending;
	connection->has_unpolled_receives = has(sample, SAMPLE_UNPOLLED | SAMPLE_UNPOLLED_RECEIVES);
	connection->needs_receive = has(sample, SAMPLE_NEEDS_RECEIVE);
	connection->receives = receives_of(tracker);
	connection->delivered = delivered_of(tracker);
	connection->samples = tracker->samples;
	connection->has_moved = tracker->has_moved;
	connection->waiting_seconds = tracker->waiting_seconds;
	if (has(sample, SAMPLE_PSNS)) {
		connection->sq_psn = tracker->furthest_psn;
		connection->rq_psn = sample->rq_psn & PSN_MASK;
	}
}

static void begin_interval(struct pending *pending)
{
	pending->seconds = pending->longest_seconds = 0;
}

void tracker_begin_interval(struct tracker *tracker)
{
	begin_interval(&tracker->credits.pending);
	begin_interval(&tracker->in_flight.pending);
	begin_interval(&tracker->unpolled.pending);
	tracker->has_moved = tracker->is_profiled = false;
	tracker->samples = 0;
	tracker->waiting_seconds = 0;
}
