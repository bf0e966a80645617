/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A source counts traffic of the QPs that it can see. Exactly one counts each QP's sends. */
#ifndef COLLECT_SOURCE_SOURCE_H
#define COLLECT_SOURCE_SOURCE_H

#include "collect/registry/registry.h"
#include "model/settings.h"

struct source_settings {
	struct registry *registry;
	bool sends;	  /* they are wanted; failed completions always are */
	bool outstanding; /* likewise */
	bool ucx;	  /* likewise */
	pid_t held_pid;	  /* a process that is about to exec, or zero */
	bool no_return_probes;
	enum source_choice choice;
	double overhead; /* of one CPU, for each process; under SOURCE_AUTO */
};

/* What a source does on some device, or why it does nothing there. */
struct ability {
	const char *text;
	const char *fix; /* NULL unless it could do more */
};

struct source {
	const char *name;
	/* Says why, if it fails. */
	int (*start)(void **self, const struct source_settings *settings);
	/*
	 * Called for each selected QP when it appears, changes or ends. Fills in the watches that
	 * are this source's. Returns when it wants to be called again, or zero.
	 */
	uint64_t (*watch)(void *self, struct qp *qp);
	struct ability (*ability)(void *self, const struct device *device);
	/* Optional: called often. Returns by when it wants the next call, or zero. */
	uint64_t (*poll)(void *self);
	/* Optional: an interval is closing. Brings the QPs' cells and watches up to date. */
	void (*collect)(void *self, bool last);
	/* Optional: the owner is about to be freed. */
	void (*forget)(void *self, struct owner *owner);
	/* Optional: how often the kernel has skipped its programs. */
	uint64_t (*skipped)(void *self);
	void (*stop)(void *self);
};

/* Of two times to be called again, either of which may be zero for never. */
static inline uint64_t source_earlier(uint64_t first_ns, uint64_t second_ns)
{
	return second_ns && (!first_ns || second_ns < first_ns) ? second_ns : first_ns;
}

extern const struct source mlx5_source;
extern const struct source uprobe_source;
extern const struct source kernel_source;

#endif
