/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What is concluded from a QP's counts and PSNs as an interval closes. None of it does I/O. */
#ifndef COLLECT_ANALYSIS_ANALYSIS_H
#define COLLECT_ANALYSIS_ANALYSIS_H

#include "collect/registry/qp.h"

/* What went wrong in the interval, beyond this QP. */
struct interval_facts {
	uint64_t trace_start_ns;
	reason_set lost; /* why updates were lost that could have been any QP's */
	bool skipped;	 /* the kernel skipped a program of the source that counts it */
};

struct quality accuracy_of_sends(const struct qp *qp, const struct interval_facts *facts);
struct quality accuracy_of_receives(const struct qp *qp, const struct interval_facts *facts);
/* Moves on to the next interval, after the counts as of `now_ns` have been judged. */
void accuracy_reported(struct qp *qp, uint64_t now_ns);

/*
 * Call it once for each interval, after the sources have counted. Adds the WRs that sampled uprobes
 * missed, corrects the sample of a queue, and decides whether a doorbell record wrapped. Leaves its
 * reasons in the QP's coverage. `unsent` starts at zero, and holds the packets of WRs that have
 * been counted and not yet sent.
 */
void estimate_sends(struct qp *qp, double *unsent, struct psn_total sent);
/* Leaves only the sends, or the receives, that were read, so that they are a lower bound. */
void estimate_withdraw(struct qp *qp, bool receives);

/*
 * Call it once for each interval, with the accuracy of the QP's receives. `carried` starts at zero,
 * and holds the packets of receives that were counted before their PSNs were read.
 */
enum passive passive_judge(const struct qp *qp, double *carried, struct psn_total arrived,
			   enum accuracy receives);

/* What is kept from one report to the next. It starts as zeros. */
struct stall_state {
	struct outstanding outstanding; /* as last reported */
	uint64_t found_ns;
	uint64_t moved_ns;
	uint64_t stuck_ns;
};

/*
 * Once for each report, before the QP's counts are marked as reported. `row` has its accuracy and
 * its packets, and gets `progress` and `active_qps`. The report's polls began at `closing_ns`.
 */
void stall_judge(const struct qp *qp, struct stall_state *stall, struct row *row,
		 uint64_t closing_ns, uint64_t now_ns);

#endif
