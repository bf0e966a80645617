/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turns the samples of one QP into what its connection says of its queues. No I/O. */
#ifndef COLLECT_CONNECTIONS_TRACKER_H
#define COLLECT_CONNECTIONS_TRACKER_H

#include "collect/connections/nccl.h"

struct tracked_pending {
	struct pending pending;
	uint32_t marker; /* changes whenever one leaves */
};

/* It starts as zeros. */
struct tracker {
	bool may_be_nccl;   /* set by the caller: it is an RC QP of a process */
	struct nccl_cq *cq; /* likewise, once a sample names one */
	struct nccl_qp nccl;
	enum nccl_role role;

	struct qp_sample sample; /* the latest */
	uint64_t sampled_ns;
	uint64_t changed_ns; /* of the first sample, or the latest that showed it to have moved */
	uint64_t moved_ns;   /* only the latter; zero: never */
	uint32_t furthest_psn;
	bool gets_plain_writes; /* or other messages that take no receive */
	struct tracked_pending credits, in_flight, unpolled;

	/* Of the interval. */
	uint64_t samples;
	bool has_moved;
	bool is_profiled;
	double waiting_seconds;
};

bool tracker_wants_profile(const struct tracker *tracker);

/*
 * A round of samples has three steps, each for all of its QPs before the next. `seconds` is the
 * time since the round before, for which this one stands.
 */
void tracker_learn(struct tracker *tracker, const struct qp_sample *sample, uint64_t now_ns);
void tracker_advance(struct tracker *tracker, uint64_t now_ns, double seconds);
/* `waiters` is how many of its owner's QPs wait. */
void tracker_share(struct tracker *tracker, unsigned int waiters, double seconds);

/* Whether it has credits or WRs in flight. */
bool tracker_waits(const struct tracker *tracker);
/* Whether it has to be in every round. NCCL's QPs do, so that all ranks are sampled alike. */
bool tracker_is_busy(const struct tracker *tracker, uint64_t now_ns);
/* Fills in what the samples have shown, and leaves the rest alone. */
void tracker_report(const struct tracker *tracker, struct connection *connection);
void tracker_begin_interval(struct tracker *tracker);

#endif
