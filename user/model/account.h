/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Setting owners against ports: what a port carried that no row of the snapshot has. */
#ifndef MODEL_ACCOUNT_H
#define MODEL_ACCOUNT_H

#include "model/snapshot.h"

/* What is carried from one interval to the next. It starts as zeros. */
struct ledger {
	struct index entries;
};

/* The process that alone can be using a device, or UNKNOWN. */
typedef int64_t account_sole_user_fn(void *context, const char *device);

/*
 * Fills in each port's account, from rows that are not yet grouped. A process that is unseen on a
 * device, and is its sole user, is given what is left, in a row whose source is the port.
 */
void account_settle(struct ledger *ledger, struct snapshot *snapshot,
		    account_sole_user_fn *sole_user, void *context);
void account_clear(struct ledger *ledger);

#endif
