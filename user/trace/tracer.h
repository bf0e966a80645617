/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ties discovery, the registry and the sources together, and yields snapshots. */
#ifndef TRACE_TRACER_H
#define TRACE_TRACER_H

#include "model/snapshot.h"
#include "notice.h"
#include "port/settings.h"
#include "qp/filter.h"
#include "source/choice.h"

/* What the command will show. The rest is neither hooked nor read. */
struct trace_wants {
	bool sends;
	bool calls;
	bool regions; /* with `calls`: what owners hold, and kernel users' polls */
	bool backlogs;
	bool origins;
	bool ucx;		    /* with `sends` */
	enum notices_wanted events; /* with `calls` */
};

struct trace_settings {
	struct filter filter;
	struct trace_wants wants;
	struct port_settings ports;
	uint32_t max_events;   /* of a kind, from one owner in a second */
	const char *host_root; /* where the host's files are; NULL if they are ours */
	uint32_t max_qps;
	bool awaits_listing; /* start-up lasts until every QP is listed, however long that takes */
	pid_t held_pid;	     /* a process that will exec once tracing has begun, or zero */
	bool no_return_probes;
	enum source_choice source;
	double overhead; /* of one CPU, for each process */
};

struct tracer;

enum tracer_wake {
	WAKE_DEADLINE,
	WAKE_INTERRUPTED, /* `interrupt_fd` is readable */
	WAKE_ENDED,	  /* all the processes of -p have */
};

/*
 * On return, everything that exists is being counted, unless listing it takes too long: reports
 * then say so until it is done. Failures have been explained.
 */
int tracer_start(struct tracer **tracer, const struct trace_settings *settings);
void tracer_stop(struct tracer *tracer);

const struct devices *tracer_devices(const struct tracer *tracer);

/* Follows QPs as they come and go, until there is reason to return. */
enum tracer_wake tracer_wait(struct tracer *tracer, uint64_t deadline_ns, int interrupt_fd);
/* A row for each QP with its counts, and the incidents since the previous snapshot or the start. */
int tracer_snapshot(struct tracer *tracer, struct snapshot *snapshot, bool last);

#endif
