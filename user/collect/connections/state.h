/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the rounds of samples and the reports share. */
#ifndef COLLECT_CONNECTIONS_STATE_H
#define COLLECT_CONNECTIONS_STATE_H

#include "collect/connections/connections.h"
#include "collect/connections/local_peers.h"
#include "collect/connections/tracker.h"
#include "host/sysfs.h"
#include "util/token_bucket.h"

/* An owner's extension. */
struct followed_owner {
	uint64_t round; /* that `waiters` is of */
	unsigned int waiters;
	uint64_t read_ns; /* the `closing_ns` of the report that `is_stopped` is of */
	bool is_stopped;
};

/* A QP's extension, from when it is first connected. */
struct followed_qp {
	int64_t serial; /* first, for the index */
	struct qp *qp;
	struct followed_owner *owner;
	TAILQ_ENTRY(followed_qp) link;
	struct followed_list *list; /* NULL: it is not connected now */
	bool has_ended;		    /* and that has yet to be reported */
	unsigned int epoch;
	struct tracker tracker;
	bool peer_is_gone;
	uint64_t peer_asked_ns;
};

TAILQ_HEAD(followed_list, followed_qp);

struct connections {
	struct registry *registry;
	unsigned int slot;
	struct sampler sampler;
	struct index by_serial;
	struct index cqs;
	/* Each round samples all the busy QPs, and some of the quiet ones in turn. */
	struct followed_list busy, quiet;

	uint64_t period_ns;
	uint64_t rounds;
	uint64_t round_ns; /* when the latest began */
	uint64_t round_cpu_ns;
	uint64_t next_ns;
	struct token_bucket cpu;
	unsigned int seed;

	struct local_peers peers;
	struct sysfs sysfs;
};

/* The next round samples it, even if it is quiet. */
void connections_wake(struct connections *connections, struct followed_qp *followed);

#endif
