/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the uprobes on providers and those on UCX share: the programs, and each process's budget. */
#ifndef COLLECT_SOURCE_UPROBE_PROCESS_H
#define COLLECT_SOURCE_UPROBE_PROCESS_H

#include "collect/source/source.h"
#include "collect/source/uprobe/functions.h"
#include "model/ucx.h"

extern const struct source uprobe_source;

struct processes {
	struct registry *registry;
	const struct trace_settings *settings;
	unsigned int slot;
	struct uprobes *uprobes; /* NULL under --source ring, or if no sends are wanted */
	struct budget budget;	 /* started if there are uprobes */
	struct ucx_bpf *ucx;	 /* NULL without --ucx */
	bool has_baseline;	 /* the first interval has closed; set only under --ucx */
	uint64_t tick_ns;	 /* when it is next checked whether a cycle is due */
	bool are_attaching;	 /* some process may have a job */
};

/* One process's use of UCX: what its uprobes have counted, and how well. */
struct ucx_usage {
	/* ucx.c fills these in. */
	uint64_t due_ns; /* when the process is next examined; zero: never */
	unsigned int retries;
	uint64_t since_ns;  /* from when the uprobes have been on; zero: they never were */
	reason_set failure; /* why they cannot be */
	reason_set reasons; /* why this interval's counts are too low */
	bool late;	    /* it had the library before it had uprobes, while we were tracing */
	bool loaded;	    /* by itself, and not by its parent */

	struct cell mapped[UCX_FUNCTIONS][UCX_UNSIZED + 1]; /* what the `counts` map last held */
	struct ucx_figures fresh;			    /* since the last report */
};

/* An owner's extension. */
struct process {
	struct owner *owner;
	struct attached_functions *attached; /* NULL until it is admitted */
	unsigned int thread_changes;	     /* the owner's, as far as the uprobes have followed */
	struct ucx_usage *ucx;		     /* NULL unless it may have UCX */
	bool ucx_is_examined;		     /* its mappings were searched after the last load */
	bool ucx_was_loaded;		     /* it has mapped the library itself since then */
};

struct process *process_of(const struct processes *processes, struct owner *owner);

/* These four need the budget's lock. This one sets up `attached`, and opens its budget. */
int process_admit(struct processes *processes, struct process *process);
/* Detaches the uprobes if the thread that they were tied to has gone, for others to be attached. */
void process_follow_thread(const struct processes *processes, struct process *process);
/* Lets the processes that have saved up for a sample have uprobes again. Returns whether any has.
 */
bool processes_resume(struct processes *processes);
/* Has the QPs followed again whose process's job has finished. Returns when to call it next, or
 * zero. */
uint64_t processes_finish_jobs(struct processes *processes);

/* Whether functions_attach() is to be tried again, in PROCESS_RETRY_NS. */
bool process_must_wait(int err);
#define PROCESS_RETRY_NS (200 * NS_PER_MS)
/* If so, the reason, unless the wait is just the usual one for the kernel. */
reason_set process_delay(struct processes *processes, const struct process *process, int err);

/* Attaches to the host's own providers in the held process, which has yet to load them. */
void processes_preload(struct processes *processes);

bool process_is_running(const struct owner *owner);
/* When to try again with a process that is not ready: 2, 4, 8... ms on, up to a second. */
uint64_t process_back_off(unsigned int *retries);

/* Explains its failure. */
int ucx_start(struct processes *processes);
void ucx_stop(struct processes *processes);
/* Attaches to UCX in the processes that are due. Returns when the next will be, or zero. */
uint64_t ucx_poll(struct processes *processes);
/* As an interval closes, with the budget's lock, and before `was_off` is cleared. */
void ucx_collect(struct processes *processes);
void ucx_forget(const struct processes *processes, struct process *process);

/* Takes a cell of the `counts` map whose kind is CELL_UCX or higher. */
void ucx_usage_take(struct ucx_usage *usage, const struct cell_key *key, struct cell now);
/* Returns the interval's figures, to be freed, or NULL while there is nothing to say. */
struct ucx_figures *ucx_usage_report(struct ucx_usage *usage, bool ended, reason_set lost);

#endif
