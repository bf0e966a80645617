/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The marks of figures that are not exact, and what causes each. */
#ifndef VIEW_MARKS_H
#define VIEW_MARKS_H

#include "view/column.h"

#define MARK_ESTIMATE '~'
#define MARK_AT_LEAST '>'
#define MARK_UNKNOWN '?'
#define MARKS "~>?"

/* The brief cause of an estimate from a sample. */
#define MARK_SAMPLE "a sample"

/* Why a figure is not exact. The texts must last as long as the snapshot. */
struct mark_cause {
	const char *text; /* NULL if nothing calls for a note */
	/*
	 * A few words, if healthy jobs are always measured this way: what an estimate is made from,
	 * or else what was not counted.
	 */
	const char *brief;
	/* If it is estimated from a sample: of how many WRs, and how many of those were read. */
	double wrs;
	double read;
};

/* The mark that a formatted figure has, or zero. */
char mark_of_cell(const char *cell);
/* The mark of a figure that is zero or not, or zero if it has none. */
char mark_of_figure(bool is_zero, enum accuracy accuracy);

struct mark_cause mark_cause_of_quality(const struct quality *quality);
/* Of the row's receives if `op` is OP_RECV, and else of its sends. */
struct mark_cause mark_cause_of_wrs(const struct row *row, enum op op);
struct mark_cause mark_cause_of_field(const struct row *row, enum field_id field);

#endif
