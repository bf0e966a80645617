/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Making up for what a source missed, from how many packets the QP sent. No I/O. */
#ifndef COLLECT_ANALYSIS_ESTIMATE_H
#define COLLECT_ANALYSIS_ESTIMATE_H

#include "collect/registry/qp.h"

/*
 * Call it once for each interval, after the sources have counted. Adds the requests that sampled
 * probes missed, corrects the sample of a queue, and settles whether a doorbell wrapped. Leaves
 * its verdict in the QP's watch.
 */
void estimate_sends(struct qp *qp, struct psn_total sent);
/* Leaves only the sends, or the receives, that were read, so that they are a lower bound. */
void estimate_withdraw(struct qp *qp, bool receives);

#endif
