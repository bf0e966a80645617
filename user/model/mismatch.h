/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a failure can be put down to, given both ends of its connection. No I/O. */
#ifndef MODEL_MISMATCH_H
#define MODEL_MISMATCH_H

#include "model/event.h"

/* Whether the failure can be due to ends whose QP numbers do not mirror each other. */
bool mismatch_may_be_of_numbers(const char *error);

/*
 * Writes the causes that the two ends leave for this completion status or asynchronous event, or
 * the empty text if they have no bearing on it. If some certainly explain it, only those are
 * written, and the name of the first is returned.
 */
const char *mismatch_describe(char text[EVENT_HINT_SIZE], const char *error,
			      const struct qp_end *own, const struct qp_end *other);

/* Gives an event whose comparison has both ends its `mismatch`, and a new hint. */
void mismatch_explain(struct rdma_event *event);

#endif
