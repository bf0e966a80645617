/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A QP's state and times, as polls of its queues show them. */
#ifndef SIMULATOR_SAMPLER_H
#define SIMULATOR_SAMPLER_H

#include "job.h"
#include "model/connection.h"

struct sampled {
	struct pending pending;
	uint64_t left; /* how many had ever left, at the latest poll */
};

/* Sums since the QP was created. */
struct activity {
	uint64_t wrs;
	uint64_t bytes;
	uint64_t completed;
};

/* One QP. */
struct end {
	const struct link *link;
	const struct rank *rank;
	int qp;
	bool is_sender;
	bool is_idle;
	struct sampled awaited; /* a sender's WRs in flight, or a receiver's credits */
	struct sampled unpolled;
	double waiting_seconds;
	uint64_t samples;
	struct activity reported;
};

void sampler_attach(struct end *end);
/* Polls all the QPs of one host, `seconds` after the poll before. */
void sampler_poll(struct end *ends, size_t count, double seconds);
/* Fills in all but the identities and the state of the processes. */
void sampler_close_interval(struct end *end, struct connection *connection);

#endif
