// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/psn.h"

#include <sys/param.h>

#include "collect/registry/qp.h"
#include "util/util.h"

/* A WR is on the wire within this long of being posted, even on a loaded software device. */
#define POST_TO_WIRE_NS (50 * NS_PER_MS)
#define SPAN (PSN_MASK + 1.0)
/* A step back of less than this is a retransmission. No QP has as many packets in flight. */
#define MAX_REWIND (1U << 20)
/* What a QP is taken to be able to reach from rest with short messages, on any link. */
#define MESSAGE_RATE 12e6
/* More than any NIC sends. A higher rate comes from an error in the times of two queries. */
#define MAX_RATE 400e6
/* For a port whose rate has not been read. */
#define ASSUMED_RATE_BPS 400e9
/* InfiniBand's LRH, BTH and CRCs. RoCE has more. */
#define HEADER_BYTES 26
/* Just longer than the default interval. */
#define MAX_PERIOD_NS (1100 * NS_PER_MS)
/* Even an idle QP is queried before this share of a wrap at its top rate has passed. */
#define SUDDEN_SHARE 0.8
/* Queries are timed for a quarter of the PSN's range, so that one may be late. */
#define MARGIN 4
/* A second query says what the PSN is doing now if it follows within this part of the first gap. */
#define PROMPT_PART 16

static double top_rate(const struct psn_counter *counter)
{
	return MAX(counter->line_rate, MESSAGE_RATE);
}

static void move_to(struct psn_counter *counter, uint32_t psn)
{
	counter->begun = true;
	counter->furthest = psn & PSN_MASK;
	counter->latest = psn & PSN_MASK;
}

void psn_counter_begin(struct psn_counter *counter, uint32_t psn, uint64_t time_ns)
{
	counter->broken |= counter->begun;
	counter->anchored = true;
	counter->anchor_ns = time_ns;
	counter->rate = (struct rate_estimator){ .read_ns = time_ns };
	move_to(counter, psn);
}

static void psn_counter_end(struct psn_counter *counter)
{
	counter->broken |= counter->begun;
	counter->begun = false;
	counter->rate.per_second = 0;
}

void psn_counter_observe(struct psn_counter *counter, uint32_t psn, uint64_t time_ns)
{
	uint32_t forward = (psn - counter->furthest) & PSN_MASK;
	bool behind = forward > PSN_MASK - MAX_REWIND;
	bool changed = (psn & PSN_MASK) != counter->latest;
	uint64_t suspect_ns = counter->suspect_ns, gap_ns;
	struct rate_estimator before = counter->rate;

	counter->suspect_ns = 0;
	counter->is_moving = changed && time_ns < before.read_ns + suspect_ns / PROMPT_PART;
	if (!counter->begun) {
		psn_counter_begin(counter, psn, time_ns);
		counter->broken = true;
		return;
	}
	gap_ns = rate_note(&counter->rate, behind ? 0 : forward, time_ns);
	if (!changed)
		return;
	/* A second query may follow too soon for the estimator, and is then all the evidence. */
	if (suspect_ns && !behind && gap_ns)
		counter->rate.per_second =
			MAX(counter->rate.per_second,
			    MIN((double)forward * NS_PER_SECOND / (double)gap_ns, MAX_RATE));
	/* After a rewind it may have been further ahead. Retransmissions are not counted again. */
	if (behind || rate_may_have_wrapped(&before, gap_ns, SPAN, top_rate(counter)) ||
	    rate_may_have_wrapped(&counter->rate, gap_ns + suspect_ns, SPAN, 0))
		counter->broken = true;
	if (behind) {
		counter->latest = psn & PSN_MASK;
		return;
	}
	if (!suspect_ns && counter->rate.per_second > 2 * before.per_second)
		counter->suspect_ns = gap_ns;
	counter->moved += forward;
	move_to(counter, psn);
}

uint64_t psn_counter_due(const struct psn_counter *counter)
{
	uint64_t wrap_ns = (uint64_t)(SUDDEN_SHARE * SPAN / top_rate(counter) * NS_PER_SECOND);

	if (!counter->begun || !counter->anchored)
		return UINT64_MAX;
	return counter->rate.read_ns +
	       rate_time_for(&counter->rate, SPAN / MARGIN, MIN(wrap_ns, MAX_PERIOD_NS));
}

double psn_counter_reach(const struct psn_counter *counter, uint64_t time_ns)
{
	uint64_t gap_ns = time_ns - MIN(time_ns, counter->rate.read_ns);

	return MAX(top_rate(counter), 2 * counter->rate.per_second) * (double)gap_ns /
	       NS_PER_SECOND;
}

struct psn_total psn_counter_total(const struct psn_counter *counter, uint64_t closing_ns)
{
	bool current = !counter->begun || counter->rate.read_ns >= closing_ns;

	/* Unless it was read at the interval's start, the movement may be an earlier one's. */
	if (!counter->anchored && counter->moved)
		return (struct psn_total){};
	return (struct psn_total){ counter->moved, current && !counter->broken };
}

void psn_counter_reported(struct psn_counter *counter, uint64_t closing_ns)
{
	counter->anchored = counter->rate.read_ns >= closing_ns;
	counter->anchor_ns = counter->rate.read_ns;
	counter->moved = 0;
	counter->broken = false;
}

static bool is_live(const struct qp *qp)
{
	return device_has(qp->device, DRIVER_LIVE_PSNS) && qp->type >= QP_TYPE_RC &&
	       qp->type <= QP_TYPE_UD;
}

static void check_source(struct qp *qp, int64_t psn, uint64_t asked_ns)
{
	if (!is_live(qp) || psn == UNKNOWN || qp->state != QP_STATE_RTS) {
		qp->psns.previous = UNKNOWN;
		qp->psns.moved = false;
		return;
	}
	psn &= PSN_MASK;
	if (psn != qp->psns.first)
		qp->psns.first = UNKNOWN;
	else
		qp->psns.quiet_until_ns = asked_ns - POST_TO_WIRE_NS;
	qp->psns.moved |= qp->psns.previous != UNKNOWN && psn != qp->psns.previous;
	qp->psns.previous = qp->sends.since_ns && qp->sends.since_ns <= asked_ns ? psn : UNKNOWN;
}

/* The full packets a second that the QP's link can carry. */
static double line_rate(const struct qp *qp)
{
	if (!qp->device || device_has(qp->device, DRIVER_SOFTWARE) || verbs_is_datagram(qp->type))
		return 0;
	return (qp->device->rate_bps > 0 ? (double)qp->device->rate_bps : ASSUMED_RATE_BPS) / 8 /
	       ((qp->mtu ?: MIN_MTU) + HEADER_BYTES);
}

static void observe(const struct qp *qp, struct psn_counter *counter, int64_t psn,
		    enum verbs_qp_state first_state, uint64_t asked_ns)
{
	counter->line_rate = line_rate(qp);
	if (is_live(qp) && psn != UNKNOWN && qp->state >= first_state)
		psn_counter_observe(counter, psn, asked_ns);
	else
		psn_counter_end(counter);
}

void psn_observe(struct qp *qp, int64_t sq_psn, int64_t rq_psn, uint64_t asked_ns)
{
	check_source(qp, sq_psn, asked_ns);
	observe(qp, &qp->psns.sent, sq_psn, QP_STATE_RTS, asked_ns);
	observe(qp, &qp->psns.arrived, rq_psn, QP_STATE_RTR, asked_ns);
}

void psn_forget(struct qp *qp)
{
	qp->psns.previous = UNKNOWN;
	qp->psns.moved = false;
	psn_counter_end(&qp->psns.sent);
	psn_counter_end(&qp->psns.arrived);
}

uint64_t psn_query_due(const struct qp *qp)
{
	uint64_t due_ns = qp->sends.since_ns + POST_TO_WIRE_NS;

	if (qp->ended || !is_live(qp) || qp->psns.first == UNKNOWN || !qp->ready_ns ||
	    qp->sends.since_ns <= qp->ready_ns || qp->evidence.queried_ns >= due_ns)
		return 0;
	return due_ns;
}

static struct psn_total total(const struct qp *qp, const struct psn_counter *counter,
			      enum verbs_qp_state first_state, uint64_t closing_ns)
{
	bool dormant = qp->state != UNKNOWN && qp->state < first_state && !qp->evidence.stale;

	if (!is_live(qp) || (!counter->begun && !dormant))
		return (struct psn_total){};
	return psn_counter_total(counter, closing_ns);
}

struct psn_total psn_sent(const struct qp *qp, uint64_t closing_ns)
{
	return total(qp, &qp->psns.sent, QP_STATE_RTS, closing_ns);
}

/* Datagrams come from anyone, in no sequence. */
struct psn_total psn_arrived(const struct qp *qp, uint64_t closing_ns)
{
	if (verbs_is_datagram(qp->type))
		return (struct psn_total){};
	return total(qp, &qp->psns.arrived, QP_STATE_RTR, closing_ns);
}
