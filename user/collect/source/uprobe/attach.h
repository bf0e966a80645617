/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Attaching uprobe.bpf.c to places in one process, by the best means that the kernel has. */
#ifndef COLLECT_SOURCE_UPROBE_ATTACH_H
#define COLLECT_SOURCE_UPROBE_ATTACH_H

#include <sys/types.h>

#include "collect/source/uprobe/links.h"
#include "host/bpf/maps.h"

struct uprobes;

/* One process's uprobes. They are tied to `thread`, and end when it does. */
struct uprobe_target {
	pid_t pid;
	pid_t thread;
	bool return_probes;
	uint32_t counter; /* its index among the counters of traps, or zero for none */
	uint64_t number;  /* from links_new_target() */
};

struct uprobe_site {
	uint64_t offset;
	unsigned int role;
};

/* `share` is as for links_open(). */
int uprobes_open(struct uprobes **uprobes, const struct maps *maps, bool counts_ucx, double share);
void uprobes_close(struct uprobes *uprobes);
struct links *uprobes_links(const struct uprobes *uprobes);

/* Loads the programs that a target tied to another thread than the main one needs. */
int uprobes_prepare(struct uprobes *uprobes, const struct uprobe_target *target);
/* For jobs. Attaches, in order, to at most PROVIDER_MAX_FUNCTIONS sites of the open file `fd`. */
int uprobes_attach(const struct uprobes *uprobes, const struct uprobe_target *target,
		   struct link_series *series, int fd, const struct uprobe_site *sites,
		   size_t count);
/*
 * Awaits a job that attaches. Until uprobes_end_start_up(), that is for as long as it gets on,
 * and from then on only for a moment.
 */
void uprobes_await(struct uprobes *uprobes, const struct uprobe_target *target, struct job *job);
void uprobes_end_start_up(struct uprobes *uprobes);
/*
 * Before Linux 5.15 a uprobe knows its role only by its address in the process. It counts nothing
 * until that has been set. On later kernels none may be set, and forgetting them does nothing.
 */
bool uprobes_need_addresses(const struct uprobes *uprobes);
int uprobes_set_address(struct uprobes *uprobes, const struct uprobe_target *target,
			uint64_t address, unsigned int role);
void uprobes_forget_addresses(struct uprobes *uprobes, const struct uprobe_target *target);
/* Whether one of the process's threads is in a post, whose WRs count once it returns. */
bool uprobes_are_in_post(const struct uprobes *uprobes, pid_t pid);
/* Begins to detach, at once or in the next cycle. */
void uprobes_detach(struct uprobes *uprobes, const struct uprobe_target *target, bool at_once);
/* Whether that is over, as it must be before other uprobes take their place. */
bool uprobes_are_detached(struct uprobes *uprobes, const struct uprobe_target *target);

#endif
