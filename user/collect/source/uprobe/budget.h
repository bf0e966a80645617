/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Limits what uprobes cost each process. A separate thread turns them off, so that a report stuck
 * in a pipe cannot leave a job slowed. Hold its lock for all but starting and stopping, and to use
 * the uprobes or a target that has a budget.
 */
#ifndef COLLECT_SOURCE_UPROBE_BUDGET_H
#define COLLECT_SOURCE_UPROBE_BUDGET_H

#include <sys/queue.h>

#include "collect/source/uprobe/attach.h"
#include "util/thread.h"
#include "util/token_bucket.h"

struct budget {
	struct thread thread;
	struct uprobes *uprobes;
	const struct maps *maps;
	LIST_HEAD(, process_budget) processes;
	bool *counter_is_taken; /* NULL unless the thread has started */
	uint32_t last_counter;
	double share;
	double trap_ns; /* zero until it has been measured */
	struct job *measurement;
	uint64_t measurement_ns; /* when that began; zero: not yet */
};

struct process_budget {
	LIST_ENTRY(process_budget) link;
	struct uprobe_target *target; /* NULL until it is opened */
	struct token_bucket time;
	uint64_t traps;
	bool off;
	bool was_off; /* at some time since the caller cleared this */
};

/* `share` is of one CPU. With zero there is no limit, and budget_open() does nothing. */
int budget_start(struct budget *budget, struct uprobes *uprobes, const struct maps *maps,
		 double share);
void budget_stop(struct budget *budget);

/* Before the target's first uprobe. Returns -E2BIG if the maps have no trap counter left. */
int budget_open(struct budget *budget, struct process_budget *process,
		struct uprobe_target *target);
void budget_close(struct budget *budget, struct process_budget *process);
/* Returns true, and its uprobes may be attached again, if the process has saved up for a sample. */
bool budget_resume(struct budget *budget, struct process_budget *process);

#endif
