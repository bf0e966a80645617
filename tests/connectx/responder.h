/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The receiving side of a QP. */
#ifndef CONNECTX_RESPONDER_H
#define CONNECTX_RESPONDER_H

#include "qp.h"

#define GID_BYTES 16

/* What a message's headers would say besides its WQE. It can be copied to another model. */
struct envelope {
	enum qp_type type; /* the sender's */
	u32 qpn, source_qpn, packets;
	u16 source_lid;
	/* Only of a connected QP, for agreement.c. */
	u32 psn, mtu, reads_outstanding;
	u8 destination_gid[GID_BYTES];
	u8 source_address[SIZE(roce_addr_layout)]; /* only on RoCE */
	bool is_probe;	     /* it only asks whether the message would be taken now */
	bool had_no_receive; /* at the last try */
};

/* A WR on its way to the responder. */
struct message {
	struct envelope envelope;
	const struct wqe *wqe;
	u8 *payload; /* with room for a GRH before it; a read or an atomic leaves its result here */
};

/* Returns what a reliable sender is told, or NO_ANSWER. */
enum outcome responder_receive(const struct message *message);
/* Flushes the receives of a QP in the error state, and returns how many there were. */
u32 responder_flush(struct qp *qp);

#endif
