/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the probes on providers and those on UCX share: the programs, and each process's budget. */
#ifndef COLLECT_SOURCE_UPROBE_PROCESS_H
#define COLLECT_SOURCE_UPROBE_PROCESS_H

#include "collect/source/source.h"
#include "collect/source/uprobe/functions.h"

struct prober {
	struct source_settings settings;
	struct uprobes *uprobes; /* NULL under --source ring, or if no sends are wanted */
	struct budget *budget;
};

/* These three need the budget's lock. This one makes the owner's `probed` and its account. */
int prober_admit(const struct prober *prober, struct owner *owner);
/* Takes the probes off if the thread that they were tied to has gone, for others to be put on. */
void prober_follow_thread(const struct prober *prober, struct owner *owner);
/* Lets the processes that have saved up for a sample have probes again. */
void prober_resume(const struct prober *prober);

/* Probes the host's own providers in the held process, which has yet to load them. */
void prober_anticipate(const struct prober *prober);

bool prober_is_running(const struct owner *owner);
/* When to look again at a process that is not ready: 2, 4, 8... ms on, up to a second. */
uint64_t prober_back_off(unsigned int *retries);

#endif
