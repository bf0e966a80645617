/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whether the peer wrote or read a QP's memory: it sent packets that no receive explains. */
#ifndef COLLECT_ANALYSIS_PASSIVE_H
#define COLLECT_ANALYSIS_PASSIVE_H

#include "collect/registry/qp.h"

/*
 * Call it once for each interval, with the accuracy of the QP's receives. `carried` starts at zero,
 * and holds the packets of receives that were counted before their PSNs were read.
 */
enum passive passive_judge(const struct qp *qp, double *carried, struct psn_total arrived,
			   enum accuracy receives);

#endif
