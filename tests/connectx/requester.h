/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The sending side of a QP. */
#ifndef CONNECTX_REQUESTER_H
#define CONNECTX_REQUESTER_H

#include "qp.h"

/* Carries out up to `limit` of the WRs that have been posted, and returns how many. */
u32 requester_run(struct qp *qp, u32 limit);
/* Counts the WRs that are left as abandoned, and starts the send queue afresh. */
void requester_reset(struct qp *qp);

#endif
