/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Recordings as Perfetto tracks: rates, UCX's totals, registrations, failures and accuracy. */
#ifndef VIEW_TIMELINE_H
#define VIEW_TIMELINE_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "model/snapshot.h"

/* The text before and after the events, unless they are merged into another trace. */
#define CHROME_HEAD "{\"displayTimeUnit\":\"ms\",\"traceEvents\":["
#define CHROME_TAIL "\n]}\n"

struct chrome {
	FILE *out;
	int64_t base_ns; /* the time on the wall clock from which events count */
	bool needs_comma;
};

/* Where an event is drawn. */
struct chrome_track {
	int64_t pid;
	int64_t tid;
};

/* `kind` is "process_name" or "thread_name". */
void chrome_name(struct chrome *chrome, const char *kind, struct chrome_track track,
		 const char *name);
/* These take ownership of `value` and `arguments`. `unit` must be a constant. */
void chrome_counter(struct chrome *chrome, int64_t pid, const char *name, uint64_t time_ns,
		    const char *unit, json_object *value);
void chrome_instant(struct chrome *chrome, struct chrome_track track, const char *name,
		    uint64_t time_ns, json_object *arguments);
void chrome_slice(struct chrome *chrome, struct chrome_track track, const char *name,
		  uint64_t start_ns, uint64_t end_ns, json_object *arguments);

struct timeline_settings {
	struct chrome chrome;
	bool has_qps; /* each QP gets tracks of its own */
	/* This host's processes keep their pids, to join those of a trace made there; or NULL. */
	const char *home;
	const struct index *named_pids; /* of int64_t: those that this trace has named; or NULL */
	int64_t highest_id;		/* of that trace's pids and tids; new ones are higher */
};

struct timeline;

struct timeline *timeline_new(const struct timeline_settings *settings);
/* Takes frames in the order of their starts, and groups their rows. Skips those before the base. */
void timeline_add(struct timeline *timeline, struct frame *frame);
/* Prints what is left, and frees it. */
void timeline_finish(struct timeline *timeline);

#endif
