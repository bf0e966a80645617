/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How good a QP's counts are for one interval, and why. No I/O. */
#ifndef COLLECT_ANALYSIS_ACCURACY_H
#define COLLECT_ANALYSIS_ACCURACY_H

#include "collect/registry/qp.h"

/* What went wrong in the interval, beyond this QP. */
struct interval_facts {
	uint64_t trace_start_ns;
	reason_set lost; /* why updates were, that could have been any QP's */
	bool skipped;	 /* the kernel skipped a program of the source that counts it */
};

struct quality accuracy_of_sends(const struct qp *qp, const struct interval_facts *facts);
struct quality accuracy_of_receives(const struct qp *qp, const struct interval_facts *facts);
/* Moves on to the next interval, after the counts as of `now_ns` have been judged. */
void accuracy_reported(struct qp *qp, uint64_t now_ns);

#endif
