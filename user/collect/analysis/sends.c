// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Holds a QP's posted WRs against its send PSN. The packets that were posted in an interval are
 * those that were sent in it, plus the backlog at its end, less the backlog at its start. Whatever
 * the counted WRs leave of them belongs to WRs that were not read.
 */
#include <math.h>
#include <sys/param.h>

#include "collect/analysis/analysis.h"
#include "util/util.h"

#define DOORBELL_SPAN 65536.0
#define MAX_WQEBBS 16.0
/* The WRs a second that a QP is taken to be able to reach from rest. */
#define SUDDEN_RATE 8e6
/* For a send queue whose size is not known: the longest that mlx5 allows. */
#define MAX_DEPTH 32768
/* A sample's packets are taken to be within so many standard errors of the truth. */
#define MAX_ERRORS 3
/* The weight that earlier samples of uprobes keep when a new one is added. */
#define MIX_MEMORY 0.5

struct sends {
	struct qp *qp;
	const struct interval_facts *facts;
	struct row *row;
	struct backlog before;
	struct wr_total read;
	struct packets counted;
	double sent;
	double largest;	       /* the packets of one WR */
	double queued;	       /* the most packets that the queue can hold */
	double late;	       /* the most that can have been sent between the query and the read */
	double likely_backlog; /* at the end, of a queue that was lapped */
	uint64_t lag_ns;
	bool is_bounded; /* `sent` is known, and what was posted will be sent */
	bool is_too_high;
};

static bool has_outstanding(const struct sends *self)
{
	return self->qp->outstanding.seen_ns &&
	       self->qp->outstanding.seen_ns >= self->facts->closing_ns;
}

/* The most packets that the WRs which were not read can have. */
static double most_unread(const struct sends *self)
{
	return self->sent + self->late + self->queued - self->before.packets.min -
	       self->counted.min;
}

/* The packets that neither the counted WRs nor the backlog can explain. */
static double unexplained(const struct sends *self)
{
	return self->sent - self->before.packets.max - self->counted.max;
}

/* Of `wrs` WRs that have these packets, only one each can be less than full. */
static double least_bytes(const struct sends *self, double packets, double wrs)
{
	return (packets - wrs) * (self->qp->mtu ?: MIN_MTU);
}

static double most_bytes(const struct sends *self, double packets)
{
	return packets * (self->qp->mtu ?: MAX_MTU);
}

/* The fewest packets that a wrap of the doorbell record adds before the queue is read. */
static double wrap_packets(const struct sends *self)
{
	return (DOORBELL_SPAN - self->qp->sends.queue_wqebbs) / MAX_WQEBBS;
}

static bool rules_out_wrap(const struct sends *self)
{
	const struct coverage *coverage = &self->qp->sends;
	double entries = (double)(coverage->read_entries + coverage->unread_entries);
	double rate = coverage->span_ns ? entries * NS_PER_SECOND / (double)coverage->span_ns : 0;
	double wqebbs =
		self->read.wrs ? (double)coverage->read_entries / (double)self->read.wrs : 1;
	double queued = self->queued, gone;

	if (!coverage->may_have_wrapped)
		return true;
	/* The PSN shows neither local operations, nor what was posted after its query. */
	if (row_op(self->row, OP_OTHER)->count ||
	    MAX(2 * rate, SUDDEN_RATE * wqebbs) * (double)self->lag_ns >=
		    DOORBELL_SPAN * NS_PER_SECOND)
		return false;
	if (has_outstanding(self) && !coverage->unread_entries)
		queued = MIN(queued, self->qp->outstanding.wrs * self->largest);
	gone = MAX(self->before.packets.min + self->counted.min - queued, 0);
	return self->sent < gone + wrap_packets(self);
}

/*
 * How many times the doorbell record wrapped: as few as fit the packets. The WQEs of one read of
 * the queue may all be alike, so each read counts as one draw.
 */
static double likely_wraps(const struct sends *self, const struct scaling *scaling,
			   const struct unread *unread)
{
	double draws = MAX(scaling->entries / MAX(self->qp->sends.queue_wqebbs, 1), 1);
	double most = scaling->packets / scaling->entries +
		      MAX_ERRORS * scaling_deviation(scaling) / sqrt(draws);

	if (scaling->packets <= 0 || unread->packets / most < unread->entries + DOORBELL_SPAN / 2)
		return 0;
	return round((unread->packets / scaling->packets * scaling->entries - unread->entries) /
		     DOORBELL_SPAN);
}

static reason_set estimate_lapped(struct sends *self)
{
	const struct coverage *coverage = &self->qp->sends;
	double entries = (double)coverage->unread_entries, packets = most_unread(self);
	double sent = self->sent + self->likely_backlog;
	double wrs = coverage->may_have_wrapped ? MAX(entries, packets) : entries, wraps = 0;
	struct unread unread = {
		.entries = entries,
		.packets = MAX(sent - self->before.packets.likely - self->counted.likely, 0),
		.bounds = { scaling_total(entries / MAX_WQEBBS,
					  least_bytes(self, unexplained(self), wrs)),
			    scaling_total(wrs, most_bytes(self, packets)) },
	};
	struct scaling scaling;

	/* Too few packets mean that the PSN wrapped, or that the WRs were never sent. */
	if (packets < entries / MAX_WQEBBS)
		return REASON(no_packet_count);
	if (!self->read.wrs)
		return REASON(wqes_missed);
	scaling_init(&scaling, self->qp);
	scaling_add_fresh(&scaling, SIDE_SENDS);
	scaling_use_wqebbs(&scaling);
	if (!rules_out_wrap(self))
		wraps = likely_wraps(self, &scaling, &unread);
	unread.entries += wraps * DOORBELL_SPAN;
	unread.noise = coverage->queue_wqebbs * scaling.packets / scaling.entries;
	if (coverage->span_ns)
		unread.noise += self->sent * 2 * (double)(self->lag_ns + self->before.pace.lag_ns) /
				(double)coverage->span_ns;
	if (coverage->span_ns && coverage->moved_ns + self->lag_ns > self->facts->read_ns)
		unread.late = unread.entries * scaling.packets / scaling.entries * 2 *
			      (double)self->lag_ns / (double)coverage->span_ns;
	/* What cannot be put down to the mix was probably in flight, and the next fit has it. */
	self->likely_backlog -= scaling_fit(&scaling, &unread, self->row);
	self->likely_backlog = MIN(MAX(self->likely_backlog, 0), MAX(unread.noise, unread.late));
	scaling_set_bounds(self->row, SIDE_SENDS, self->read, unread.bounds);
	return REASON(queue_lapped) | (wraps > 0 ? REASON(sample_may_have_wrapped) : 0);
}

/* For WRs of which nothing is known but the most packets that they can have. */
static void bound_by_packets(const struct sends *self, double packets)
{
	scaling_set_bounds(
		self->row, SIDE_SENDS, self->read,
		(struct bounds){ .high = scaling_total(packets, most_bytes(self, packets)) });
}

static void remember_mix(struct qp *qp)
{
	for (struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++) {
		if (cell_is_sent(cell)) {
			struct cell fresh = cell_fresh(cell);

			cell->mix_count = cell->mix_count * MIX_MEMORY + (double)fresh.count;
			cell->mix_bytes = cell->mix_bytes * MIX_MEMORY + (double)fresh.bytes;
		}
	}
}

/*
 * Uprobes slow what they sample, so time cannot say how much they missed. Packets can. Whether the
 * sample still holds is for the port to say: see reconcile_samples().
 */
static reason_set estimate_sampled(const struct sends *self)
{
	double missed = self->sent - self->before.packets.likely - self->counted.likely;
	const struct qp *qp = self->qp;
	struct scaling scaling;

	scaling_init(&scaling, qp);
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		scaling_add(&scaling, cell, cell->mix_count, cell->mix_bytes);
	if (missed > 0 && (scaling.packets <= 0 || !(qp->mtu || verbs_is_datagram(qp->type))))
		return REASON(over_budget);
	if (missed > 0)
		scaling_repeat(&scaling, missed / scaling.packets, self->row);
	bound_by_packets(self, most_unread(self));
	return REASON(uprobes_sampled);
}

/* A hook counts a post as it returns, which may be after its packets have gone. */
static bool may_count_later(const struct sends *self)
{
	const struct coverage *coverage = &self->qp->sends;

	if (coverage->queue_wqebbs || coverage->out_of_post)
		return false;
	return coverage->in_post || self->before.packets.max + self->counted.max >= 0;
}

/* The source knows of nothing that it missed in this interval. */
static reason_set check_count(const struct sends *self)
{
	double excess = unexplained(self);

	if (!rules_out_wrap(self)) {
		double explained = isinf(self->before.packets.max) ? 0 : self->before.packets.max;

		if (self->sent >= explained + self->counted.likely + wrap_packets(self))
			return REASON(sq_wrapped);
		bound_by_packets(self, MAX(most_unread(self), DOORBELL_SPAN));
		return REASON(sample_may_have_wrapped);
	}
	if (excess <= 0 || may_count_later(self))
		return 0;
	if (!self->before.unread)
		return REASON(packets_unexplained);
	/* WRs that an earlier interval left unread were larger than its bounds allowed for. */
	bound_by_packets(self, most_unread(self));
	return self->before.unread;
}

static reason_set judge_without_packets(const struct sends *self)
{
	const struct coverage *coverage = &self->qp->sends;

	if (coverage->sampled)
		return REASON(over_budget);
	if (coverage->unread_entries)
		return REASON(queue_lapped) | REASON(no_packet_count);
	if (coverage->may_have_wrapped && !(self->row->sq_psns.whole && rules_out_wrap(self)))
		return REASON(sq_wrapped);
	/* An earlier estimate may be waiting for packets that will now never be counted. */
	return self->before.unread ? self->before.unread | REASON(no_packet_count) : 0;
}

static reason_set judge(struct sends *self)
{
	const struct coverage *coverage = &self->qp->sends;

	if (!self->is_bounded)
		return judge_without_packets(self);
	if (coverage->sampled)
		return estimate_sampled(self);
	return coverage->unread_entries ? estimate_lapped(self) : check_count(self);
}

/* Refused posts were counted too, so the count is an upper bound, and only packets are certain. */
static void allow_for_refusals(const struct sends *self)
{
	double packets = self->is_bounded && !self->qp->sends.sampled ?
				 self->sent - self->before.packets.max :
				 0;
	struct wr_total least = scaling_total(packets / self->largest,
					      least_bytes(self, packets, (double)self->read.wrs));
	struct wr_total total = row_total(self->row, SIDE_SENDS);

	row_doubt(self->row, SIDE_SENDS);
	self->row->estimate->margins[SIDE_SENDS].below =
		(struct wr_total){ total.wrs - MIN(total.wrs, least.wrs),
				   total.bytes - MIN(total.bytes, least.bytes) };
}

/* Nothing was posted or sent in the interval, and nothing is known to be waiting. */
static bool is_quiet(const struct sends *self)
{
	const struct qp *qp = self->qp;

	return !self->sent && !qp->psns.sent.moved && !self->read.wrs &&
	       !qp->sends.unread_entries && !qp->sends.sampled && qp->sends.since_ns &&
	       qp->sends.since_ns <= qp->psns.sent.rate.read_ns &&
	       qp->psns.sent.rate.read_ns >= self->facts->closing_ns &&
	       !(has_outstanding(self) && qp->outstanding.signaled);
}

static bool is_drained(const struct sends *self)
{
	if (!is_quiet(self) || !rules_out_wrap(self))
		return false;
	if (has_outstanding(self) && !self->qp->outstanding.wrs)
		return true;
	/* Where the queue is not read, nothing better than a quiet interval will ever show it. */
	return self->row->sq_psns.whole && isinf(self->before.packets.max) &&
	       !self->qp->sends.queue_wqebbs;
}

/* `reasons` are all that the interval has. */
static struct backlog backlog_after(const struct sends *self, reason_set reasons)
{
	const struct coverage *coverage = &self->qp->sends;
	const struct packets *before = &self->before.packets;
	bool turned_over = coverage->queue_wqebbs && self->before.wqebbs >= coverage->queue_wqebbs;
	double sent = self->row->sq_psns.whole ? self->sent : 0;
	struct backlog after = {};

	if (is_drained(self))
		return after;
	if (reasons_have_effect(reasons, EFFECT_UNSEEN) ||
	    reasons_have_effect(reasons & ~REASON(packets_unexplained), EFFECT_TOO_LOW))
		return (struct backlog){ .packets.max = INFINITY };
	if (coverage->unread_entries)
		after.packets.likely = self->likely_backlog;
	else if (self->is_bounded && (self->sent || self->read.wrs))
		after.packets.likely = MAX(before->likely + self->counted.likely - sent, 0);
	if (reasons_have_effect(reasons, EFFECT_SAMPLED)) {
		after.packets.max = self->late + self->queued;
		after.unread = reasons & (REASON(queue_lapped) | REASON(uprobes_sampled));
		return after;
	}
	after.wqebbs = self->before.wqebbs + coverage->read_entries;
	if (!turned_over && !is_quiet(self))
		after.unread = self->before.unread;
	if (self->is_bounded && !self->is_too_high)
		after.packets.min = MAX(before->min + self->counted.min - sent, 0);
	after.packets.max = before->max + self->counted.max - sent;
	/* A QP that has lost WRs gets no benefit of the doubt. */
	if (reasons & REASON(packets_unexplained))
		after.packets.max = 0;
	if (turned_over)
		after.packets.max = MIN(after.packets.max, self->queued + self->counted.max);
	after.packets.likely = MIN(after.packets.likely, MAX(after.packets.max, 0));
	return after;
}

/* The packets of WRs that fail are never sent. */
static bool has_failed(const struct qp *qp, const struct row *row)
{
	return qp->state > QP_STATE_RTS || row->errors;
}

reason_set sends_judge(struct qp *qp, struct backlog *backlog, const struct interval_facts *facts,
		       struct row *row)
{
	uint64_t queried_ns = qp->psns.sent.begun ? qp->psns.sent.rate.read_ns : facts->read_ns;
	struct sends self = {
		.qp = qp,
		.facts = facts,
		.row = row,
		.before = *backlog,
		.read = row_total(row, SIDE_SENDS),
		.counted = cells_fresh_packets(qp, SIDE_SENDS),
		.sent = (double)row->sq_psns.count,
		.largest = MAX(cells_most_packets(qp, SIDE_SENDS), 1),
		.late = psn_counter_reach(&qp->psns.sent, facts->read_ns),
		.lag_ns = facts->read_ns - MIN(queried_ns, facts->read_ns),
		.is_bounded = row->sq_psns.whole && !has_failed(qp, row),
		.is_too_high = reasons_have_effect(row->sends.reasons, EFFECT_TOO_HIGH),
	};
	struct pace pace = backlog->pace;
	reason_set reasons = 0;

	self.likely_backlog = scaling_late_packets(&pace, &qp->psns.sent, qp->sends.span_ns,
						   facts->now_ns, facts->read_ns);
	/* It has stopped, though not before its query if that found it moving. */
	if (has_outstanding(&self) && !qp->outstanding.wrs)
		self.likely_backlog *= qp->psns.sent.is_moving ? 0.5 : 0;
	self.queued = (qp->sends.queue_wqebbs ?: MAX_DEPTH) * self.largest;
	/* It was in use before it was first judged. */
	if (qp->sends.reported_ns ? qp->sends.reported_ns != backlog->report_ns :
				    qp->created_ns == LONG_AGO)
		self.before = (struct backlog){ .packets.max = INFINITY };
	if (self.is_too_high)
		self.counted.min = 0;
	if (self.counted.likely > 0 && !qp->sends.sees_all)
		remember_mix(qp);
	if (row->sends.accuracy < ACCURACY_PARTIAL)
		reasons = judge(&self);
	else if (qp->sends.sampled)
		reasons = REASON(over_budget);
	if (qp->sends.sampled && qp->sends.is_fallback)
		reasons |= REASON(queue_not_found);
	if (self.is_too_high)
		allow_for_refusals(&self);
	*backlog = backlog_after(&self, row->sends.reasons | reasons);
	backlog->pace = pace;
	backlog->report_ns = facts->now_ns;
	return reasons;
}
