/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Printing the events of Chrome's trace format, which Perfetto opens. */
#ifndef VIEW_CHROME_H
#define VIEW_CHROME_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The text before and after the events, unless they are merged into another trace. */
#define CHROME_HEAD "{\"displayTimeUnit\":\"ms\",\"traceEvents\":["
#define CHROME_TAIL "\n]}\n"

struct chrome {
	FILE *out;
	uint64_t base_ns; /* the time on the wall clock from which events count */
	bool needs_comma;
};

/* Where an event is drawn. */
struct chrome_track {
	int64_t pid;
	int64_t tid;
};

void chrome_name_process(struct chrome *chrome, int64_t pid, const char *name);
void chrome_name_thread(struct chrome *chrome, struct chrome_track track, const char *name);
/* These take ownership of `value` and `arguments`. `unit` must be a constant. */
void chrome_counter(struct chrome *chrome, int64_t pid, const char *name, uint64_t time_ns,
		    const char *unit, json_object *value);
void chrome_instant(struct chrome *chrome, struct chrome_track track, const char *name,
		    uint64_t time_ns, json_object *arguments);
void chrome_slice(struct chrome *chrome, struct chrome_track track, const char *name,
		  uint64_t start_ns, uint64_t end_ns, json_object *arguments);

#endif
