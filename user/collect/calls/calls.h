/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The BPF programs that count each owner's commands, and the reading of their map. */
#ifndef COLLECT_CALLS_CALLS_H
#define COLLECT_CALLS_CALLS_H

#include "collect/registry/update.h"
#include "model/settings.h"

struct mrs {
	bool changed; /* set by the caller, when some may have come or gone */
	uint64_t listed_ns;
	uint64_t allowed_ns;
	reason_set reasons;
};

struct calls {
	struct registry *registry;
	const struct trace_settings *settings;
	struct bpf_link *peer_pinning; /* or NULL */
	struct calls_bpf *object;      /* NULL: nothing is counted */
	struct index cells;
	struct mrs mrs;
	bool sees_ulps;
	bool sees_polls;
	bool sees_removals;
	uint64_t lost; /* since the start */
	bool has_lost; /* in the latest interval */
	/* Likewise, of commands by write() while that was not hooked. */
	uint64_t unhooked;
	bool has_unhooked;
};

/* If the programs do not start, this logs why, and all that they would count is unseen. */
void calls_start(struct calls *calls, struct registry *registry,
		 const struct trace_settings *settings);
void calls_stop(struct calls *calls);

/* An observer. Kernel ULPs issue no commands, so the updates of their QPs are counted instead. */
void calls_take_update(void *context, const struct update *update);
/* Brings the owners' usage up to date, and returns how many updates were lost. */
uint64_t calls_read(struct calls *calls);
/* The quality of an owner's figures, after calls_read(). */
struct quality calls_quality(const struct calls *calls, const struct owner *owner);
/* Starts the owner's next interval. */
void calls_reported(struct owner *owner);

/*
 * Sets `mrs` and `mr_bytes` of every owner. `sees_removals`: closing a device is a change too.
 * `pd_changed_ns` is when a process last moved an MR to another PD, or zero.
 */
void mrs_count(struct mrs *mrs, struct registry *registry, bool sees_removals,
	       uint64_t pd_changed_ns);

#endif
