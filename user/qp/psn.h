/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a QP's send sequence number shows about its counts: that nothing was sent before the
 * probes were in place, or that something is being sent behind their back.
 */
#ifndef QP_PSN_H
#define QP_PSN_H

#include "qp/qp.h"

#define PSN_MASK 0xffffff

/* Takes the answer to a query that began at `asked_ns`. */
void psn_observe(struct qp *qp, int64_t psn, uint64_t asked_ns);
/* When a query could show that probes which came late missed nothing; zero if none could. */
uint64_t psn_query_due(const struct qp *qp);

#endif
