/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a QP's PSNs show: how many packets it sent and received, that nothing was sent before its
 * source was in place, or that WRs are bypassing that source. No I/O.
 */
#ifndef COLLECT_REGISTRY_PSN_H
#define COLLECT_REGISTRY_PSN_H

#include "model/snapshot.h"
#include "util/rate_estimator.h"

#define PSN_MASK 0xffffff

struct qp;

/* How far a PSN has moved. It has 24 bits, and retransmission rewinds it. */
struct psn_counter {
	bool begun;
	uint32_t furthest;
	uint32_t latest;
	struct rate_estimator rate;
	double line_rate;    /* in packets a second */
	uint64_t suspect_ns; /* a gap in which it sped up; a second query gives the rate */
	bool is_moving;	     /* the latest query was such a second one, and found it further on */
	uint64_t anchor_ns;  /* when it had last been read at the last report */
	bool anchored;	     /* it was read for the last report */

	/* Since that report. */
	uint64_t moved;
	bool broken;
};

/* A QP's two PSNs. */
struct qp_psns {
	struct psn_counter sent;
	struct psn_counter arrived;
	int64_t first;	  /* the send PSN that it was given, until it moves */
	int64_t previous; /* the send PSN at the last query that its source was in place for */
	uint64_t quiet_until_ns;
	bool moved;	/* since the last report */
	bool had_moved; /* in the interval before */
};

/* The QP was given this PSN, and had sent nothing before. */
void psn_counter_begin(struct psn_counter *counter, uint32_t psn, uint64_t time_ns);
void psn_counter_observe(struct psn_counter *counter, uint32_t psn, uint64_t time_ns);
/* When the PSN has to be queried again, so that it does not wrap unnoticed. */
uint64_t psn_counter_due(const struct psn_counter *counter);
/* The most that the PSN can have moved between its latest query and `time_ns`. */
double psn_counter_reach(const struct psn_counter *counter, uint64_t time_ns);

/* For a report whose queries began at `closing_ns`. */
struct psn_total psn_counter_total(const struct psn_counter *counter, uint64_t closing_ns);
void psn_counter_reported(struct psn_counter *counter, uint64_t closing_ns);

/* Takes the answer to a query that began at `asked_ns`. */
void psn_observe(struct qp *qp, int64_t sq_psn, int64_t rq_psn, uint64_t asked_ns);
/* The QP has been reset, and its next PSNs have nothing to do with its last. */
void psn_forget(struct qp *qp);
/* When a query could show that uprobes which came late missed nothing; zero if none could. */
uint64_t psn_query_due(const struct qp *qp);

/* For a report whose queries began at `closing_ns`. */
struct psn_total psn_sent(const struct qp *qp, uint64_t closing_ns);
struct psn_total psn_arrived(const struct qp *qp, uint64_t closing_ns);

#endif
