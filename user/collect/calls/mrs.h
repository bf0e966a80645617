/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * How many memory regions each owner holds, and how large. Netlink lists them with no command to
 * the firmware. They are listed again only after a change, and at a bounded cost.
 */
#ifndef COLLECT_CALLS_MRS_H
#define COLLECT_CALLS_MRS_H

#include "collect/registry/registry.h"

struct mrs {
	bool changed; /* set by the caller, when some may have come or gone */
	uint64_t listed_ns;
	uint64_t allowed_ns;
	reason_set reasons;
};

/*
 * Sets `mrs` and `mr_bytes` of every owner. `sees_removals`: closing a device is a change too.
 * `pd_changed_ns` is when a process last moved an MR to another PD, or zero.
 */
void mrs_count(struct mrs *mrs, struct registry *registry, bool sees_removals,
	       uint64_t pd_changed_ns);

#endif
