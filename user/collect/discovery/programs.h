/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The BPF programs that follow QPs in the kernel, and the ring on which they report. */
#ifndef COLLECT_DISCOVERY_PROGRAMS_H
#define COLLECT_DISCOVERY_PROGRAMS_H

#include "abi/raw_event.h"
#include "collect/registry/registry.h"

/* Whoever else wants what comes over the ring. */
struct control_listener {
	void *context;
	/* A QP was created, changed or destroyed, and the registry knows. */
	void (*take_step)(void *context, struct qp *qp, const struct kernel_update *update);
	void (*take_raw_event)(void *context, const struct raw_event *raw);
};

struct control {
	struct registry *registry;
	struct btf_bpf *has_btf; /* one of these two is loaded */
	struct nobtf_bpf *nobtf;
	struct ring_buffer *ring;
	struct control_listener listener;
	unsigned int token_bucket;
	uint64_t past_skips; /* of programs that were replaced */
	bool scanning;	     /* see update_from_event() */
};

/* Uses the modules' types if they have BTF and the programs load, else does without. */
int control_start(struct control *control, struct registry *registry);
/* With programs that fit the modules that are loaded now. What happens meanwhile is missed. */
int control_restart(struct control *control);
void control_stop(struct control *control);

/* Readable when there are events. */
int control_fd(const struct control *control);
/* Applies the waiting events to the registry. */
void control_drain(struct control *control);
/* Since the start: events that were dropped, and hooks that the kernel skipped. */
uint64_t control_lost(const struct control *control);
uint64_t control_skips(const struct control *control);
/* Those of the present programs, of queries too. */
uint64_t control_all_skips(const struct control *control);

/* With types: reports every QP of every open uverbs file. */
int control_walk_files(struct control *control);
/* With types: reports every QP of the device that the maps do not hold. */
int control_walk_table(struct control *control, const struct device *device);
/* Without: what the latest query showed. The address is zero if it showed nothing. */
struct qp_peek control_take_peek(struct control *control);

#endif
