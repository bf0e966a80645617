/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reconciles owners with ports: finds what a port carried that no row of the snapshot has. */
#ifndef MODEL_RECONCILE_H
#define MODEL_RECONCILE_H

#include "model/snapshot.h"

/* What is carried from one interval to the next. It starts as zeros. */
struct carry {
	struct index ports;
};

/* The process that alone can be using a device; zero if none is now; else UNKNOWN. */
typedef int64_t exclusive_owner_fn(void *context, const char *device);

/*
 * A sample of uprobes says nothing of what was posted after it. This makes each row that was scaled
 * up from one partial, unless its port's bytes confirm it. The posts are then final, so it credits
 * them to the peers' rows. Call it before reconcile_ports().
 */
void reconcile_samples(const struct carry *carry, struct snapshot *snapshot);
/*
 * Fills in each port's owned and unaccounted bytes, from rows that are not yet grouped. A process
 * that is unseen or over its budget on a device, and is its exclusive owner or was until it left,
 * is given the rest, in a row whose source is the port.
 */
void reconcile_ports(struct carry *carry, struct snapshot *snapshot,
		     exclusive_owner_fn *exclusive_owner, void *context);
void carry_clear(struct carry *carry);

#endif
