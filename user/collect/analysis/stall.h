/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whether a QP moves, rests or is stuck, judged from one report to the next. No I/O. */
#ifndef COLLECT_ANALYSIS_STALL_H
#define COLLECT_ANALYSIS_STALL_H

#include "collect/registry/qp.h"

/* What is kept from one report to the next. It starts as zeros. */
struct stall_state {
	struct outstanding outstanding; /* as last reported */
	uint64_t found_ns;
	uint64_t moved_ns;
	uint64_t stuck_ns;
};

/*
 * Once for each report, before the QP's counts are marked as reported. `row` has its accuracy and
 * its packets, and gets `progress` and `active_qps`. The report's looks began at `closing_ns`.
 */
void stall_judge(const struct qp *qp, struct stall_state *stall, struct row *row,
		 uint64_t closing_ns, uint64_t now_ns);

#endif
