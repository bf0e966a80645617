/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every QP that exists, or that ended since the last report, with its owner and its device. */
#ifndef COLLECT_REGISTRY_REGISTRY_H
#define COLLECT_REGISTRY_REGISTRY_H

#include "collect/registry/qp.h"
#include "host/bpf/object.h"

struct update;

/*
 * A part of the collector that keeps state of its own for QPs or owners, in their extensions. Each
 * function is optional. The last two are called only for those that have its extension.
 */
struct observer {
	void *context;
	/* The update has been applied. */
	void (*updated)(void *context, const struct update *update);
	void (*release_qp)(void *context, struct qp *qp);
	void (*release_owner)(void *context, struct owner *owner);
};

struct registry {
	const struct filter *filter;
	struct maps *maps; /* NULL without BPF */
	struct devices devices;
	struct owners owners;

	LIST_HEAD(, qp) qps;
	LIST_HEAD(, qp) due;
	struct index by_key; /* the live ones */
	struct index by_id;  /* those that have an address, as the maps name them */
	size_t count;
	int64_t serial;
	uint64_t refused;    /* QPs for which the maps had no room */
	uint64_t updated_ns; /* whatever the programs had reported by then has been applied */

	struct observer observers[MAX_OBSERVERS];

	/* How discovery's programs run, which other programs follow. */
	bool has_btf; /* they use ib_core's BTF */
	const char *why_no_btf;
	enum hook_method hooked_by;

	/* What the registry asks of discovery. */
	bool rescan_wanted; /* of every device */
	bool lost_qps;	    /* with that: updates were lost, so QPs may be missing until then */
	unsigned int scans_unprompted; /* since the kernel last asked for one */
	bool addresses_wanted;	       /* from the connection manager */
};

void registry_init(struct registry *registry, const struct filter *filter);
/* Frees the QPs, owners and devices. */
void registry_clear(struct registry *registry);

/* Returns the observer's slot. Its context must not be NULL. */
unsigned int registry_observe(struct registry *registry, struct observer observer);
/* Releases all its extensions. */
void registry_stop_observing(struct registry *registry, unsigned int slot);

/* Ends any live QP of the same key. A binding with no time of birth is not in the maps. */
struct qp *registry_add(struct registry *registry, struct qp_key key,
			const struct qp_binding *binding, struct owner *owner);
/* An ended QP stays until it has been reported and removed. */
void registry_end(struct registry *registry, struct qp *qp);
void registry_remove(struct registry *registry, struct qp *qp);
/* Removes the QPs and owners that have ended. */
void registry_remove_ended(struct registry *registry);

struct qp *registry_find_id(const struct registry *registry, const struct qp_id *id);
struct qp *registry_find_live(const struct registry *registry, struct qp_key key);
/* Of a listed QP or MR. NULL if the threads that created it, its PD and its context have gone. */
struct owner *registry_owner_of(struct registry *registry, const struct device *device,
				const struct nldev_resource *listed);

/* After a change: selects the QP if the filter matches now, and makes it due for the sources. */
void registry_qp_updated(struct registry *registry, struct qp *qp);
void registry_refresh_devices(struct registry *registry);
/* The thread through which the owner was read, and its uprobes attached, has ended. */
void registry_replace_thread(struct registry *registry, struct owner *owner);
/* Selects the QPs whose owners or devices have come to match, and ends those of lost devices. */
void registry_review(struct registry *registry);
/* Makes a QP due no later than `when_ns`; zero cancels. */
void registry_schedule(struct registry *registry, struct qp *qp, uint64_t when_ns);

/* Whether the QP belongs in reports. Its port is the one thing that may stop matching. */
bool registry_is_shown(const struct registry *registry, const struct qp *qp);

#endif
