/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How far a packet sequence number has moved. It has 24 bits, and retransmission rewinds it. */
#ifndef COLLECT_REGISTRY_PSN_COUNTER_H
#define COLLECT_REGISTRY_PSN_COUNTER_H

#include "model/snapshot.h"
#include "util/rate_estimator.h"

#define PSN_MASK 0xffffff

struct psn_counter {
	bool begun;
	uint32_t furthest;
	uint32_t latest;
	struct rate_estimator rate;
	uint64_t suspect_ns; /* a gap in which it sped up; a second look will say by how much */
	uint64_t anchor_ns;  /* when it had last been read at the last report */
	bool anchored;	     /* it was read for the last report */

	/* Since that report. */
	uint64_t moved;
	bool broken;
};

/* The QP was given this number, and had sent nothing before. */
void psn_counter_begin(struct psn_counter *counter, uint32_t psn, uint64_t time_ns);
void psn_counter_end(struct psn_counter *counter);
void psn_counter_observe(struct psn_counter *counter, uint32_t psn, uint64_t time_ns);
/* When it has to be read again, lest it wrap unseen. */
uint64_t psn_counter_due(const struct psn_counter *counter);

/* For a report whose queries began at `closing_ns`. */
struct psn_total psn_counter_total(const struct psn_counter *counter, uint64_t closing_ns);
void psn_counter_reported(struct psn_counter *counter, uint64_t closing_ns);

#endif
