/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Finds the other end of a recorded failure in the other recordings. Its connection may come well
 * before or after the failure, so the files are read once more, when the first failure needs that.
 */
#ifndef RECORDING_OTHER_ENDS_H
#define RECORDING_OTHER_ENDS_H

#include "model/qp_ends.h"
#include "model/snapshot.h"

/* Starts as zeros, but for the paths. */
struct other_ends {
	char *const *paths; /* NULL ends them */
	bool were_read;
	struct qp_ends ends;
};

/* Compares the ends of the frame's event again, if the files say more than its recorder knew. */
void other_ends_explain(struct other_ends *others, struct frame *frame);
void other_ends_clear(struct other_ends *others);

#endif
