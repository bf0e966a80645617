/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whether a QP moves, rests or is stuck, judged from one report to the next. No I/O. */
#ifndef COLLECT_ANALYSIS_STALL_H
#define COLLECT_ANALYSIS_STALL_H

#include "collect/registry/qp.h"

/*
 * Once for each report, before the QP's counts are marked as reported. `row` has its accuracy and
 * its packets, and gets `progress` and `active_qps`. The report's looks began at `closing_ns`.
 */
void progress_judge(struct qp *qp, struct row *row, uint64_t closing_ns, uint64_t now_ns);

#endif
