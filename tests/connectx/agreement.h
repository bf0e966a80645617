/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the two ends of a connection have to agree on, and how it fails if they do not. */
#ifndef CONNECTX_AGREEMENT_H
#define CONNECTX_AGREEMENT_H

#include "responder.h"

/* Adds what the headers of the requester's next message would say. */
void agreement_describe(struct envelope *envelope, const struct qp *qp);
/* Whether the responder would take the packets, and its answer reach their sender. */
bool agreement_is_answered(const struct qp *qp, const struct envelope *envelope);
/* The syndrome that the requester gets for a message that is answered, or DONE. */
enum outcome agreement_check(const struct qp *qp, const struct message *message);

#endif
