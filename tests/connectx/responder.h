/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The receiving side of a QP. */
#ifndef CONNECTX_RESPONDER_H
#define CONNECTX_RESPONDER_H

#include "qp.h"

/* A WR on its way to the responder. */
struct message {
	const struct qp *sender;
	const struct wqe *wqe;
	u8 *payload; /* with room for a GRH before it; a read or an atomic leaves its result here */
};

/* NULL if nothing would answer. */
struct qp *responder_find(const struct message *message);
/* NO_RECEIVE if the message needs a receive and none is posted. */
enum outcome responder_check(struct qp *qp, const struct message *message);
/* For a message that passed the check. Returns what a reliable sender is told. */
enum outcome responder_accept(struct qp *qp, const struct message *message);
void responder_count_packets(struct qp *qp, u32 packets);
/* Flushes the receives of a QP in the error state, and returns how many there were. */
u32 responder_flush(struct qp *qp);

#endif
