// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Makes up for the WRs that a source missed, from the number of packets that the QP sent. */
#include <math.h>
#include <sys/param.h>

#include "collect/analysis/analysis.h"
#include "collect/registry/cells.h"

#define DOORBELL_SPAN 65536.0
/* Half of a doorbell record's range may still be queued, and a WQE has at most 16 WQEBBs. */
#define MIN_WRAP_PACKETS (DOORBELL_SPAN / 2 / 16)
/* The weight that earlier samples keep when a new one is added. */
#define MIX_MEMORY 0.5

/* What was in flight at the interval's ends is small beside so many laps of the queue. */
#define MIN_LAPS 8
/* An error in the packets may be magnified this much by the correction, and no more. */
#define MAX_GAIN 20
/* Periods that differ by more than this are not the same interval. */
#define MAX_STRETCH 0.25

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

static double mix_packets(const struct qp *qp)
{
	double packets = 0;

	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		packets += cell_packets(qp, cell, cell->mix_count, cell->mix_bytes).likely;
	return packets;
}

static void add_mix(struct qp *qp, double times)
{
	for (struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++) {
		double count = round(cell->mix_count * times);

		if (count > 0) {
			cell_infer(cell, (uint64_t)count,
				   llround(count * cell->mix_bytes / cell->mix_count));
			qp->sends.unread += (uint64_t)count;
		}
	}
}

/* Uprobes slow what they sample, so time cannot say how much they missed. Packets can. */
static void fill_in(struct qp *qp, double *unsent, struct psn_total sent, double counted)
{
	double missed = (double)sent.count - counted - *unsent, mix = mix_packets(qp);
	bool scalable = mix > 0 && (qp->mtu || verbs_is_datagram(qp->type));

	if (qp->sends.is_fallback)
		qp->sends.reasons |= REASON(queue_not_found);
	/* What was counted as it was posted, and is sent later, must not be counted again then. */
	*unsent = sent.whole && (sent.count || counted > 0) ? MAX(-missed, 0) : 0;
	if (!sent.whole || (missed > 0 && !scalable)) {
		qp->sends.reasons |= REASON(over_budget);
		return;
	}
	if (missed > 0)
		add_mix(qp, missed / mix);
	qp->sends.reasons |= REASON(uprobes_sampled);
}

/* The query precedes the last poll by a varying time, in which a fast queue sends a lot. */
static double sent_between_polls(const struct qp *qp, struct psn_total sent)
{
	double queried_ns = (double)(qp->psns.sent.rate.read_ns - qp->psns.sent.anchor_ns);
	double stretch = queried_ns > 0 ? (double)qp->sends.span_ns / queried_ns : 0;

	return (double)sent.count * (fabs(stretch - 1) < MAX_STRETCH ? stretch : 1);
}

/* An unnoticed wrap would have left more packets than the counts explain. */
static bool rules_out_wrap(const struct qp *qp, struct psn_total sent, struct packets counted)
{
	double margin = MIN_WRAP_PACKETS;

	if (!reasons_have_effect(qp->sends.reasons, EFFECT_SAMPLED))
		return sent.whole && (double)sent.count < counted.min + margin;
	margin = MAX(margin, counted.likely / (double)qp->sends.wrap_wqebbs * DOORBELL_SPAN / 2);
	return sent.whole && sent_between_polls(qp, sent) < counted.likely + margin;
}

/* Returns by how many WRs the cell has grown. */
static double scale_fresh(struct qp_cell *cell, double factor)
{
	struct cell fresh = cell_fresh(cell);
	double count = MAX(round((double)fresh.count * factor), 1);
	double bytes = MIN(count * (double)fresh.bytes / (double)fresh.count, INT64_MAX);

	cell_infer(cell, (uint64_t)count - fresh.count, (uint64_t)bytes - fresh.bytes);
	return count - (double)fresh.count;
}

/*
 * The queue is sampled at fixed times, so some kinds of WR are found too often. The totals of
 * WQEBBs and of packets are known, though. The WRs with more packets per WQEBB than the mean, and
 * the others, are scaled separately until both totals are right.
 */
static void correct_mix(struct qp *qp, double sent)
{
	struct qp_cell *end = qp->cells + qp->cell_count, *cell;
	double wqebbs[2] = {}, packets[2] = {}, all_wqebbs = 0, all_packets = 0;
	double mean, gap, traded, fewest, unread = (double)qp->sends.unread;

	for (cell = qp->cells; cell < end; cell++) {
		all_wqebbs += cell->wqebbs;
		all_packets += cell->packets;
	}
	if (!(all_packets > 0))
		return;
	mean = all_packets / all_wqebbs;
	for (cell = qp->cells; cell < end; cell++) {
		wqebbs[cell->packets > mean * cell->wqebbs] += cell->wqebbs;
		packets[cell->packets > mean * cell->wqebbs] += cell->packets;
	}
	fewest = MIN(wqebbs[false], wqebbs[true]);
	if (fewest == 0)
		return;
	gap = packets[true] / wqebbs[true] - packets[false] / wqebbs[false];
	traded = (sent - all_packets) / gap;
	if (gap * (fewest + fabs(traded)) * MAX_GAIN < all_packets || traded <= -wqebbs[true] ||
	    traded >= wqebbs[false])
		return;
	for (cell = qp->cells; cell < end; cell++)
		if (cell->wqebbs > 0)
			unread += scale_fresh(cell, cell->packets > mean * cell->wqebbs ?
							    1 + traded / wqebbs[true] :
							    1 - traded / wqebbs[false]);
	/* The WRs that were read are unchanged, so the whole difference is in the inferred. */
	qp->sends.unread = (uint64_t)MAX(unread, 0);
}

void estimate_sends(struct qp *qp, double *unsent, struct psn_total sent)
{
	struct packets counted = cells_fresh_packets(qp, false);
	bool too_low = reasons_have_effect(qp->sends.reasons, EFFECT_TOO_LOW);

	if (qp->sends.wrap_wqebbs && !too_low && !rules_out_wrap(qp, sent, counted)) {
		/* Scaled counts are no lower bound, whether or not a wrap was missed. */
		qp->sends.reasons |=
			qp->sends.unread ? REASON(sample_may_have_wrapped) : REASON(sq_wrapped);
	} else if (sent.whole && !too_low && qp->sends.queue_wqebbs &&
		   qp->sends.unread > (uint64_t)MIN_LAPS * qp->sends.queue_wqebbs) {
		correct_mix(qp, sent_between_polls(qp, sent));
	}
	if (counted.likely > 0)
		remember_mix(qp);
	if (qp->sends.sampled)
		fill_in(qp, unsent, sent, counted.likely);
	else
		*unsent = 0;
}

void estimate_withdraw(struct qp *qp, bool receives)
{
	for (struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if (receives ? cell->kind == OP_RECV : cell_is_sent(cell))
			cell_infer(cell, -cell->inferred.count, -cell->inferred.bytes);
	(receives ? &qp->receives : &qp->sends)->unread = 0;
}
