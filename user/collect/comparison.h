/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Gives each failure of a connected QP the attributes of its end, and of the other if it is here.
 */
#ifndef COLLECT_COMPARISON_H
#define COLLECT_COMPARISON_H

#include "collect/connections/local_peers.h"
#include "collect/events/attributes.h"
#include "collect/events/event_log.h"
#include "collect/inventory.h"

struct comparer {
	struct inventory *inventory;
	struct attributes attributes;
	struct local_peers local; /* for the addresses of this host's devices */
};

struct comparer *comparer_start(struct inventory *inventory);
/* Accepts NULL. */
void comparer_stop(struct comparer *comparer);

/* Before a report: queries the older QPs that selected ones are connected to, if no report does. */
void comparer_query_peers(struct comparer *comparer);
/* Just before the log is closed. */
void comparer_explain(struct comparer *comparer, struct event_log *event_log);
/* For a snapshot that is otherwise complete: gives its connections their attributes. */
void comparer_report(struct comparer *comparer, struct snapshot *snapshot);

#endif
