/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Counts are read after updates, so a new QP can have traffic before it, or its peer on this host,
 * is known to be connected. That traffic came after the interval's end. It waits for the next
 * report, in which the two ends are joined and each is credited with the other's posts.
 */
#ifndef COLLECT_ANALYSIS_HOLD_OVER_H
#define COLLECT_ANALYSIS_HOLD_OVER_H

#include "collect/registry/qp.h"

/* The QPs that are not yet known to be connected. Zero is empty. */
struct unconnected {
	const struct qp **qps;
	size_t count;
	bool is_sorted;
};

/* Give it every QP before asking about any. */
void unconnected_offer(struct unconnected *list, const struct qp *qp);
void unconnected_clear(struct unconnected *list);

bool hold_over_is_due(struct unconnected *list, const struct qp *qp);

#endif
