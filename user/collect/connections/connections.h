/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Keeps a connection for each selected QP that is not a datagram QP, from samples of its queues. */
#ifndef COLLECT_CONNECTIONS_CONNECTIONS_H
#define COLLECT_CONNECTIONS_CONNECTIONS_H

#include "abi/sample.h"
#include "collect/registry/registry.h"
#include "model/settings.h"

/* Has a source answer up to SAMPLES_IN_RUN samples, of QPs whose receives it is assigned. */
struct sampler {
	void (*take)(void *context, const struct source *source, struct qp_sample *samples,
		     size_t count);
	void *context;
};

struct connections;

struct connections *connections_start(struct registry *registry,
				      const struct trace_settings *settings,
				      struct sampler sampler);
/* Takes NULL. */
void connections_stop(struct connections *connections);

/* The QP has appeared, changed or ended, and has been assigned to its sources. */
void connections_follow(struct connections *connections, struct qp *qp);
/* Takes a round of samples if one is due. Returns when the next is, or UINT64_MAX. */
uint64_t connections_poll(struct connections *connections);
/* Takes a round now, with every quiet QP that has gone long without a sample. */
void connections_catch_up(struct connections *connections);
/*
 * Does the same, and adds the connections to a snapshot that has its rows. The report's queries
 * began at `closing_ns`. `is_listed` is false while a scan that the registry does not know of may
 * find more QPs.
 */
void connections_report(struct connections *connections, struct snapshot *snapshot,
			uint64_t closing_ns, bool is_listed);

#endif
