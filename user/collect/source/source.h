/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A source counts the traffic of the QPs that it is assigned. It keeps its own state, as an
 * observer of the registry, and knows of no other source. collect/sources.c lists them all.
 */
#ifndef COLLECT_SOURCE_SOURCE_H
#define COLLECT_SOURCE_SOURCE_H

#include "abi/sample.h"
#include "collect/registry/update.h"
#include "model/settings.h"

/* The directions of a QP. Each is counted by one source at most. */
enum {
	COUNT_SENDS = 1 << 0,
	COUNT_RECEIVES = 1 << 1, /* and errors */
};

/* What a source does on some device, or why it does nothing there. */
struct ability {
	const char *text;
	const char *fix; /* NULL unless it could do more */
};

/* All but `name`, `start` and `stop` are optional. A time that is returned is zero for never. */
struct source {
	const char *name; /* as rows give it */
	bool sees_all;	  /* it sees WRs however they are posted */

	/* Says why, if it fails. It is stopped even then, if it has set `self`. */
	int (*start)(void **self, struct registry *registry, const struct trace_settings *settings);
	void (*stop)(void *self);
	struct ability (*ability)(void *self, const struct device *device);

	/* Which directions of a selected QP it could count. */
	unsigned int (*claims)(void *self, struct qp *qp);
	/*
	 * A QP of which it is assigned these `directions` has appeared, changed or ended. Fills in
	 * their coverage, and returns when it wants to be called again.
	 */
	uint64_t (*follow)(void *self, struct qp *qp, unsigned int directions);
	/* Called often. Returns by when it wants the next call. */
	uint64_t (*poll)(void *self);

	/*
	 * Answers up to SAMPLES_IN_RUN samples, of QPs whose receives it is assigned. It leaves
	 * alone those that it cannot read.
	 */
	void (*sample)(void *self, struct qp_sample *samples, size_t count);

	/* An interval is closing. Brings its QPs' cells and reasons up to date. */
	void (*collect)(void *self, bool last);
	/* Offers a `counts` cell of a kind that is some source's own. Returns whether it is the
	 * source's. */
	bool (*take_cell)(void *self, const struct cell_key *key, struct cell cell);
	/* How often the kernel has skipped its programs. */
	uint64_t (*skipped)(void *self);
	/*
	 * Fills in a QP's latency for the interval, whichever source counts its WRs. Returns false
	 * if it is not for this source to say. `row` has its counts, and `lost` is why any QP's
	 * may be too low.
	 */
	bool (*report_latency)(void *self, struct qp *qp, const struct row *row, reason_set lost,
			       struct latency *latency);
	/* Sets in `row` the figures that it has of an owner, and not of a QP. */
	void (*report_owner)(void *self, struct owner *owner, reason_set lost, struct row *row);
	/* The snapshot has all its rows and ports. */
	void (*finish)(void *self, struct snapshot *snapshot);
};

/* The earlier of two times at which to be called again. */
static inline uint64_t source_earlier(uint64_t first_ns, uint64_t second_ns)
{
	return second_ns && (!first_ns || second_ns < first_ns) ? second_ns : first_ns;
}

/* An entry of a map can be read before its QP's update. After this long, that update was lost. */
#define ORPHAN_AGE_NS (10 * NS_PER_SECOND)

/* Of a QP that the registry lacks. */
static inline bool source_is_orphan(const struct qp_id *id)
{
	return id->born_ns + ORPHAN_AGE_NS < clock_ns();
}

#endif
