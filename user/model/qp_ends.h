/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The ends that were seen, live or in recordings, among which a failed QP's other end is searched
 * for. Unlike in model/peers.h, that one need not mirror it, and may have gone.
 */
#ifndef MODEL_QP_ENDS_H
#define MODEL_QP_ENDS_H

#include "model/qp_end.h"
#include "util/index.h"

/* An end that has gone is of use for this long. NCCL's retries take 34 s to run out. */
#define END_KEPT_NS (60 * NS_PER_SECOND)

/* A device, by its host's name and its own. */
struct site {
	const char *host;
	const char *device;
};

/* An end, from its creation or reset to its destruction or next reset. */
struct seen_end {
	struct qp_end end; /* at its latest stage */
	uint64_t since_ns; /* when it reached RTR, or was last reset before that; zero: long ago */
	uint64_t until_ns; /* when it went, or was last watched; zero: it is still there */
};

/* Starts as zeros, but for the slack. */
struct qp_ends {
	uint64_t slack_ns; /* by which the times may be wrong */
	struct index texts;
	struct index addresses;
	struct index numbers;
};

/* The device has this GID, LID or both. */
void qp_ends_add_address(struct qp_ends *ends, struct site site, const struct endpoint *address);
/* Returns the copy that it keeps. That may be changed, but for its QP numbers and addresses. */
struct seen_end *qp_ends_add(struct qp_ends *ends, struct site site, const struct seen_end *seen);
/*
 * Sets the comparison's other end, as it was when its own, which is on `site`, failed at `time_ns`.
 * An end whose numbers do not mirror those is taken only if `is_lenient`. Returns false, and
 * changes nothing, if there is none or it cannot be told which.
 */
bool qp_ends_find(const struct qp_ends *ends, struct site site, uint64_t time_ns, bool is_lenient,
		  struct comparison *comparison);
void qp_ends_clear(struct qp_ends *ends);

#endif
