// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/events/destroyed.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/util.h"

/* A thread destroys one QP at a time, and an event is late by an interrupt and a work item. */
#define MAX_KEPT 64
#define MAX_LATE_NS NS_PER_SECOND

struct destroyed_qp {
	struct event_qp qp; /* its owner is NULL once it is forgotten */
	uint64_t time_ns;
};

struct event_qp event_qp_of(const struct qp *qp)
{
	return (struct event_qp){ qp->binding.id, qp_identify(qp), qp->owner,
				  qp->device,	  qp->type,	   qp->mtu };
}

void destroyed_add(struct destroyed_qps *destroyed, const struct qp *qp, uint64_t time_ns)
{
	if (!destroyed->latest)
		destroyed->latest = must_alloc(MAX_KEPT * sizeof(*destroyed->latest));
	destroyed->latest[destroyed->count++ % MAX_KEPT] =
		(struct destroyed_qp){ event_qp_of(qp), time_ns };
}

bool destroyed_find(const struct destroyed_qps *destroyed, uint64_t time_ns,
		    bool (*matches)(const struct event_qp *qp, const void *key), const void *key,
		    struct event_qp *found)
{
	for (size_t back = 1; back <= MIN(destroyed->count, MAX_KEPT); back++) {
		const struct destroyed_qp *kept =
			&destroyed->latest[(destroyed->count - back) % MAX_KEPT];

		if (kept->qp.owner && time_ns < kept->time_ns + MAX_LATE_NS &&
		    matches(&kept->qp, key)) {
			*found = kept->qp;
			return true;
		}
	}
	return false;
}

void destroyed_forget_owners(struct destroyed_qps *destroyed)
{
	for (size_t i = 0; i < MIN(destroyed->count, MAX_KEPT); i++) {
		struct event_qp *qp = &destroyed->latest[i].qp;

		if (qp->owner && qp->owner->ended)
			qp->owner = NULL;
	}
}

void destroyed_clear(struct destroyed_qps *destroyed)
{
	free(destroyed->latest);
}
