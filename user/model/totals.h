/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The totals of recordings. Memory grows with the result, not with the recordings' length. */
#ifndef MODEL_TOTALS_H
#define MODEL_TOTALS_H

#include "model/group.h"
#include "model/join.h"
#include "model/snapshot.h"

struct totals;

struct totals *totals_new(const struct grouping *by);
/* Frames must come in the order of their start times. It may take ownership of their contents. */
void totals_add(struct totals *totals, struct frame *frame);
/* After the last frame: credits what the peers in other recordings did. */
void totals_credit(struct totals *totals, const struct join *join);
/*
 * Frees the totals, and fills an empty snapshot: a row for each group, with its peaks; the ports;
 * and the first failures. `reasons` apply to all of it.
 */
void totals_finish(struct totals *totals, struct snapshot *sum, reason_set reasons);

#endif
