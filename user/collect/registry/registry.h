/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every QP that exists, or that ended since the last report. */
#ifndef COLLECT_REGISTRY_REGISTRY_H
#define COLLECT_REGISTRY_REGISTRY_H

#include "collect/registry/qp.h"
#include "host/bpf/maps.h"

/* Whose DEVX queues the programs report. */
enum devx_sight {
	SEES_NO_DEVX,
	SEES_NEW_DEVX,
	SEES_ALL_DEVX,
};

struct registry {
	const struct filter *filter;
	const struct maps *maps; /* NULL without BPF */
	struct devices devices;
	struct owners owners;
	LIST_HEAD(, qp) qps;
	LIST_HEAD(, qp) due;
	struct index by_id;
	struct index by_address; /* the live ones */
	size_t count;
	int64_t serial;
	uint64_t refused; /* QPs for which the maps had no room */
	bool has_btf;	  /* the programs know ib_core's types */
	const char *why_no_btf;
	bool by_kprobes; /* with types, but not by fentry */
	enum devx_sight devx_sight;
	bool rescan_wanted; /* of every device */
	bool lost_qps;	    /* with that: events were lost, so QPs may be missing until then */
	uint64_t destroyed; /* QPs, as far as events have told */
	unsigned int scans_unprompted; /* since the kernel last asked for one */
	bool addresses_wanted;	       /* see listed_add_addresses() */
};

void registry_init(struct registry *registry, const struct filter *filter);
/* Frees the QPs, owners and devices. */
void registry_clear(struct registry *registry);

/* Ends any live QP at the same address. A binding with no time of birth is not in the maps. */
struct qp *registry_add(struct registry *registry, const struct qp_binding *binding,
			struct owner *owner);
/* An ended QP stays until it has been reported and removed. */
void registry_end(struct registry *registry, struct qp *qp);
void registry_remove(struct registry *registry, struct qp *qp);
/* Removes the QPs and owners that have ended. Each owner goes to `forget` first, if there is one.
 */
void registry_sweep(struct registry *registry, void (*forget)(void *context, struct owner *owner),
		    void *context);

struct qp *registry_find_id(const struct registry *registry, const struct qp_id *id);
struct qp *registry_find_live(const struct registry *registry, uint64_t address);

/* After a change: selects the QP if the filter matches now, and has the sources look at it. */
void registry_changed(struct registry *registry, struct qp *qp);
void registry_refresh_devices(struct registry *registry);
/* The thread through which the owner was read and probed has ended. */
void registry_replace_thread(struct registry *registry, struct owner *owner);
/* Selects the QPs whose owners or devices have come to match. */
void registry_review(struct registry *registry);
/* Has the sources look at a QP no later than `when_ns`; zero cancels. */
void registry_schedule(struct registry *registry, struct qp *qp, uint64_t when_ns);

/* Whether the QP belongs in reports. Its port is the one thing that may stop matching. */
bool registry_is_shown(const struct registry *registry, const struct qp *qp);

#endif
