/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* All the sources, driven as one. */
#ifndef COLLECT_SOURCES_H
#define COLLECT_SOURCES_H

#include "collect/source/source.h"

#define SOURCE_COUNT 3

extern const struct source *const sources_table[SOURCE_COUNT];

struct sources {
	void *selves[SOURCE_COUNT];
	uint64_t skipped[SOURCE_COUNT]; /* as of the latest sources_take_skipped() */
	bool has_skipped[SOURCE_COUNT];
};

/* Stop them even if this fails. */
int sources_start(struct sources *sources, const struct source_settings *settings);
void sources_stop(struct sources *sources);

/* Returns the earliest that one wants to see the QP again, or zero. */
uint64_t sources_watch(struct sources *sources, struct qp *qp);
uint64_t sources_poll(struct sources *sources);
void sources_collect(struct sources *sources, bool last);
void sources_forget(struct sources *sources, struct owner *owner);

/* How many runs of their programs the kernel has skipped since the previous call. */
uint64_t sources_take_skipped(struct sources *sources);
/* Whether any of those were this source's. */
bool sources_has_skipped(const struct sources *sources, const struct source *source);

#endif
