/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Making up for what a source missed, from how many packets the QP sent. No I/O. */
#ifndef COLLECT_ANALYSIS_ESTIMATE_H
#define COLLECT_ANALYSIS_ESTIMATE_H

#include "collect/registry/qp.h"

/*
 * Call it once for each interval, after the sources have counted. Adds the WRs that sampled uprobes
 * missed, corrects the sample of a queue, and decides whether a doorbell record wrapped. Leaves its
 * reasons in the QP's coverage. `unsent` starts at zero, and holds the packets of WRs that have
 * been counted and not yet sent.
 */
void estimate_sends(struct qp *qp, double *unsent, struct psn_total sent);
/* Leaves only the sends, or the receives, that were read, so that they are a lower bound. */
void estimate_withdraw(struct qp *qp, bool receives);

#endif
