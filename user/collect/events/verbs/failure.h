/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Gathers what the hint for a failed uverbs command needs from the host, and no more. */
#ifndef COLLECT_EVENTS_VERBS_FAILURE_H
#define COLLECT_EVENTS_VERBS_FAILURE_H

#include "collect/events/event_log.h"
#include "collect/events/verbs/hint.h"

/* The caller has set the verb, the error, the arguments, the QP's members and the GID. */
void failure_gather(struct failure *failure, const struct call_failure *record,
		    const struct event_meta *meta, const struct registry *registry);

#endif
