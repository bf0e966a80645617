/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whether the peer wrote or read a QP's memory: it sent packets that no receive explains. */
#ifndef COLLECT_ANALYSIS_PASSIVE_H
#define COLLECT_ANALYSIS_PASSIVE_H

#include "collect/registry/qp.h"

/* Call it once for each interval, with the quality of the QP's receives. */
enum passive passive_judge(struct qp *qp, struct psn_total arrived, enum accuracy receives);

#endif
