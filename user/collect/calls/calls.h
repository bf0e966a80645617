/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The BPF programs that count each owner's commands, and the reading of their map. */
#ifndef COLLECT_CALLS_CALLS_H
#define COLLECT_CALLS_CALLS_H

#include "abi/raw_event.h"
#include "collect/calls/mrs.h"
#include "collect/registry/update.h"

struct calls_settings {
	bool spare_data_path; /* --source ring */
	bool mrs;	      /* those that owners hold are wanted too */
	enum events_wanted events;
	uint32_t max_qps;
};

struct calls {
	struct registry *registry;
	struct calls_settings settings;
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

/* If the programs do not start, it says so, and all that they would count is unseen. */
void calls_start(struct calls *calls, struct registry *registry,
		 const struct calls_settings *settings);
void calls_stop(struct calls *calls);

/* Kernel users give no commands, so the steps of their QPs are counted. */
void calls_take_update(const struct update *update);
/* Brings the owners' usage up to date, and returns how many updates were lost. */
uint64_t calls_read(struct calls *calls);
/* Of an owner's figures, after that. */
struct quality calls_quality(const struct calls *calls, const struct owner *owner);
/* Starts the owner's next interval. */
void calls_reported(struct owner *owner);

#endif
