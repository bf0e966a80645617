/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* All the sources, driven as one, and the `counts` map into which their programs add. */
#ifndef COLLECT_SOURCES_H
#define COLLECT_SOURCES_H

#include "collect/source/source.h"

struct sources {
	struct registry *registry;
	const struct trace_settings *settings;
	struct running_source {
		const struct source *source;
		void *self;
		int error;	  /* of starting it */
		uint64_t skipped; /* as of the latest sources_take_skipped() */
		bool has_skipped;
	} * running;
	size_t count;
};

/* Tries them all, and returns the first failure. Stop them even then. */
int sources_start(struct sources *sources, struct registry *registry,
		  const struct trace_settings *settings);
void sources_stop(struct sources *sources);

/* Gives each direction of a QP to the first source that claims it, and has that follow the QP. */
uint64_t sources_assign(struct sources *sources, struct qp *qp);
uint64_t sources_poll(struct sources *sources);
/* As the `sample` of that source, if it has one. */
void sources_sample(struct sources *sources, const struct source *source, struct qp_sample *samples,
		    size_t count);
/* Brings every QP's cells up to date. No count is cleared, so none is lost to a race. */
int sources_collect(struct sources *sources, bool last);
/* NULL unless the command wants it. */
struct latency *sources_report_latency(struct sources *sources, struct qp *qp,
				       const struct row *row, reason_set lost);
void sources_report_owner(struct sources *sources, struct owner *owner, reason_set lost,
			  struct row *row);
void sources_finish(struct sources *sources, struct snapshot *snapshot);
/* Frees an ended QP's cells in the map. */
void sources_release_cells(const struct sources *sources, const struct qp *qp);

/* How many runs of their programs the kernel has skipped since the previous call. */
uint64_t sources_take_skipped(struct sources *sources);
/* Whether any of those were this source's. */
bool sources_has_skipped(const struct sources *sources, const struct source *source);

#endif
