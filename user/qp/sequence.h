/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How far a packet sequence number has moved. It has 24 bits, and retransmission rewinds it. */
#ifndef QP_SEQUENCE_H
#define QP_SEQUENCE_H

#include "model/snapshot.h"
#include "util/pace.h"

#define PSN_MASK 0xffffff

struct sequence {
	bool begun;
	uint32_t furthest;
	uint32_t latest;
	struct pace pace;
	uint64_t suspect_ns; /* a gap in which it sped up; a second look will say by how much */
	uint64_t anchor_ns;  /* when it had last been read at the last report */
	bool anchored;	     /* it was read for the last report */

	/* Since that report. */
	uint64_t moved;
	bool broken;
};

/* The QP was given this number, and had sent nothing before. */
void sequence_begin(struct sequence *sequence, uint32_t psn, uint64_t time_ns);
void sequence_end(struct sequence *sequence);
void sequence_observe(struct sequence *sequence, uint32_t psn, uint64_t time_ns);
/* When it has to be read again, lest it wrap unseen. */
uint64_t sequence_due(const struct sequence *sequence);

/* For a report whose queries began at `closing_ns`. */
struct psn_total sequence_total(const struct sequence *sequence, uint64_t closing_ns);
void sequence_reported(struct sequence *sequence, uint64_t closing_ns);

#endif
