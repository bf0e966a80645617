// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Estimates the receives whose CQEs were not read, and bounds them by the QP's receive PSN. */
#include <math.h>
#include <sys/param.h>

#include "collect/analysis/analysis.h"

#define MAX_MESSAGE_BYTES 0x1p31
/* Packets that exceed a scaled sample's by more than this share are of writes or reads too. */
#define MAX_SAMPLING_ERROR 0.1

static void estimate(const struct qp *qp, double arrived, struct bounds bounds, struct row *row)
{
	const struct coverage *coverage = &qp->receives;
	struct unread unread = { .noise = cells_most_packets(qp, SIDE_RECEIVES), .bounds = bounds };
	struct scaling scaling;
	double times;

	scaling_init(&scaling, qp);
	scaling_add_fresh(&scaling, SIDE_RECEIVES);
	if (!scaling.count)
		return;
	times = (double)coverage->unread_entries / MAX((double)coverage->read_entries, scaling.wrs);
	unread.packets = MAX(arrived - scaling.packets, 0);
	if (unread.packets > times * scaling.packets * (1 + MAX_SAMPLING_ERROR)) {
		scaling_repeat(&scaling, times, row);
	} else if (scaling.wrs < (double)coverage->read_entries) {
		/* Its share of the CQEs is only a sample, and the packets are a count. */
		times = MIN(unread.packets / scaling.packets,
			    (double)bounds.high.wrs / scaling.wrs);
		scaling_repeat(&scaling, times, row);
	} else {
		unread.entries = MIN((double)coverage->unread_entries, (double)bounds.high.wrs);
		unread.noise += MAX_SAMPLING_ERROR * unread.packets;
		scaling_fit(&scaling, &unread, row);
	}
}

reason_set receives_judge(const struct qp *qp, struct arrivals *arrivals,
			  const struct interval_facts *facts, struct row *row)
{
	double mtu = qp->mtu ?: MAX_MTU, longest = MAX_MESSAGE_BYTES / (qp->mtu ?: MIN_MTU);
	double largest = cells_most_packets(qp, SIDE_RECEIVES), packets, wrs;
	bool moved = reasons_have_effect(row->receives.reasons, EFFECT_UNCERTAIN);
	struct wr_total read = row_total(row, SIDE_RECEIVES);
	double arrived = (double)row->rq_psns.count - arrivals->late;
	struct bounds unread = {};

	arrivals->late = scaling_late_packets(&arrivals->pace, &qp->psns.arrived,
					      qp->receives.span_ns, facts->now_ns, facts->read_ns);
	/* A CQE that was moved may have been read twice, or not at all. */
	if (moved) {
		row_doubt(row, SIDE_RECEIVES);
		read = (struct wr_total){};
	}
	packets = arrivals->incomplete + (double)row->rq_psns.count -
		  (moved ? 0 : cells_fresh_packets(qp, SIDE_RECEIVES).min);
	arrivals->incomplete = row->rq_psns.whole ? MIN(MAX(packets, 0), longest) : longest;
	if (row->receives.accuracy != ACCURACY_ESTIMATED)
		return 0;
	if (!row->rq_psns.whole)
		return REASON(no_packet_count);

	packets += largest + psn_counter_reach(&qp->psns.arrived, facts->read_ns);
	wrs = moved || qp->receives.may_have_wrapped ?
		      packets :
		      MIN(packets, (double)qp->receives.unread_entries);
	unread.high = scaling_total(wrs, packets * mtu);
	/* These bounds cover every packet so far, so a sum of them will hold. */
	arrivals->incomplete = 0;
	if (qp->receives.unread_entries)
		estimate(qp, arrived + arrivals->late, unread, row);
	scaling_set_bounds(row, SIDE_RECEIVES, read, unread);
	return 0;
}
