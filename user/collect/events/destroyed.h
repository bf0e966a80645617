/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The QPs whose destruction has just begun. A QP ends in the registry at that moment, but the NIC's
 * event about it can still be on its way: a program that sees a failure often closes at once.
 */
#ifndef COLLECT_EVENTS_DESTROYED_H
#define COLLECT_EVENTS_DESTROYED_H

#include "collect/registry/qp.h"

/* What an asynchronous event needs to know of its QP. */
struct event_qp {
	struct qp_id id;
	struct qp_identity identity;
	struct owner *owner;
	struct device *device;
	int64_t type;
	uint32_t mtu;
};

struct destroyed_qps {
	struct destroyed_qp *latest; /* a ring */
	size_t count;		     /* of all that were ever added */
};

struct event_qp event_qp_of(const struct qp *qp);

void destroyed_add(struct destroyed_qps *destroyed, const struct qp *qp, uint64_t time_ns);
/* Finds the latest that `matches`, unless an event at `time_ns` is too late to be its. */
bool destroyed_find(const struct destroyed_qps *destroyed, uint64_t time_ns,
		    bool (*matches)(const struct event_qp *qp, const void *key), const void *key,
		    struct event_qp *found);
/* Call it at each report, after which the owners that have ended are freed. */
void destroyed_forget_owners(struct destroyed_qps *destroyed);
void destroyed_clear(struct destroyed_qps *destroyed);

#endif
