/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a QP's sequence numbers show: how many packets it sent and was sent, that nothing was sent
 * before its source was in place, or that something is being sent behind that one's back.
 */
#ifndef COLLECT_REGISTRY_PSN_H
#define COLLECT_REGISTRY_PSN_H

#include "collect/registry/qp.h"

/* Takes the answer to a query that began at `asked_ns`. */
void psn_observe(struct qp *qp, int64_t sq_psn, int64_t rq_psn, uint64_t asked_ns);
/* The QP has been reset, and its next numbers have nothing to do with its last. */
void psn_forget(struct qp *qp);
/* When a query could show that probes which came late missed nothing; zero if none could. */
uint64_t psn_query_due(const struct qp *qp);

/* For a report whose queries began at `closing_ns`. */
struct psn_total psn_sent(const struct qp *qp, uint64_t closing_ns);
struct psn_total psn_arrived(const struct qp *qp, uint64_t closing_ns);

#endif
