/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Asking netlink about single QPs. On a card each query is a firmware command. */
#ifndef QP_QUERY_H
#define QP_QUERY_H

#include "qp/control.h"

/* Ends the QP if the kernel no longer has it. */
void query_qp(struct registry *registry, struct control *control, struct qp *qp);

/*
 * Queries the selected QPs that are stale, and as many of the others, longest unasked first, as
 * the time since the last round pays for. A QP can fail without any call that a hook would see.
 */
void query_round(struct registry *registry, struct control *control, uint64_t elapsed_ns);

#endif
