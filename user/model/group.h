/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Merges rows into groups, and intervals into totals. */
#ifndef MODEL_GROUP_H
#define MODEL_GROUP_H

#include "model/fields.h"
#include "model/snapshot.h"

enum group_key {
	BY_QP,
	BY_PROCESS,
	BY_CONTAINER,
	BY_POD,
	BY_JOB,
	BY_USER,
	BY_PEER,
	BY_DEVICE,
	BY_HOST,
	BY_RANK,
	GROUP_KEYS,
};

/* Each key at most once, in the order that the user gave. */
struct grouping {
	enum group_key keys[GROUP_KEYS];
	size_t count;
};

const char *group_key_name(enum group_key key);
bool grouping_has(const struct grouping *by, enum group_key key);
/* Whether it separates one owner's QPs on a port, which leaves no row for the owner's calls. */
bool grouping_splits_owners(const struct grouping *by);

/* Zero for rows of the same group. */
int group_compare(const struct row *a, const struct row *b, const struct grouping *by);
/*
 * Merges a row into a group, and frees it. The group may then point to the row's tags. If only one
 * of the two says something about traffic, that one alone gives the QP, the traffic and their
 * quality: `precedence` is positive if it is the group, and negative if it is the member.
 */
void group_merge(struct row *group, struct row *member, enum merge_axis axis, int precedence);

/* Leaves one row for each group, in the order of the keys. */
void group_rows(struct snapshot *snapshot, const struct grouping *by);

/*
 * For `hist`: moves an interval's rows into a grouped total, and clears the interval. Idle rows are
 * dropped, except that the `last` interval gives a row to each owner that has no QPs and no row
 * yet. For a measure of registrations, only rows that have registrations are kept.
 */
void group_accumulate(struct snapshot *total, struct snapshot *interval, const struct grouping *by,
		      enum measure measure, bool last);

#endif
