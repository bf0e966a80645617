/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Setting owners against ports: what a port carried that no row of the snapshot has. */
#ifndef MODEL_RECONCILE_H
#define MODEL_RECONCILE_H

#include "model/snapshot.h"

/* What is carried from one interval to the next. It starts as zeros. */
struct carry {
	struct index entries;
};

/* The process that alone can be using a device, or UNKNOWN. */
typedef int64_t exclusive_owner_fn(void *context, const char *device);

/*
 * Fills in each port's account, from rows that are not yet grouped. A process that is unseen on a
 * device, and is its sole user, is given what is left, in a row whose source is the port.
 */
void reconcile_ports(struct carry *carry, struct snapshot *snapshot,
		     exclusive_owner_fn *exclusive_owner, void *context);
void carry_clear(struct carry *carry);

#endif
